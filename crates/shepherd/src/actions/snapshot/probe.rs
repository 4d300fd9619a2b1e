//! What the fuzzer holds a snapshot's manifests to.

#![allow(clippy::expect_used, reason = "a panic is a finding")]

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::format::{Backing, IndexDelta, State};
use super::index::Tree;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::git::{FileMode, IndexRecord, Object};

/// A manifest means the same after it is written again. A path that counts as contained is so.
pub(crate) fn manifest(bytes: &[u8]) -> Option<()> {
    if let Ok(backing) = serde_json::from_slice::<Backing>(bytes) {
        rewritten(&backing);
        return Some(());
    }
    let state: State = serde_json::from_slice(bytes).ok()?;
    assert_eq!(rewritten(&state).files, state.files);
    for path in state.files.keys().filter(|it| it.is_contained()) {
        let mut names = path.0.split(|byte| *byte == b'/');
        assert!(!path.0.starts_with(b"/") && names.all(|it| it != b".."));
    }
    for checkout in &state.checkouts {
        assert!(
            checkout
                .index
                .applied_to(&Tree::new())
                .is_sorted_by_key(|it| &it.path)
        );
    }
    Some(())
}

/// Each record is a byte of choices and a path. The index that they describe comes back from its
/// stored difference to HEAD.
pub(crate) fn index(bytes: &[u8]) -> Option<()> {
    let records = bytes
        .split(|byte| *byte == 0)
        .filter_map(<[u8]>::split_first);
    let paths = BTreeMap::from_iter(records.map(|(choices, path)| (GitPath::from(path), *choices)));
    let object = |number| Object {
        mode: FileMode::Regular,
        id: ObjectId::Sha1([number; 20]),
    };
    let (mut head, mut index) = (Tree::new(), Vec::new());
    for (path, choices) in paths {
        let has = |bit: u8| choices >> bit & 1 == 1;
        head.extend(has(4).then(|| (path.clone(), object(has(5).into()))));
        // A path is merged, or else it has some of the three sides of a conflict.
        let stages = (0..4).filter(|stage| has(*stage) && (*stage == 0 || !has(0)));
        index.extend(stages.map(|stage| IndexRecord {
            path: path.clone(),
            object: object(stage),
            stage,
            is_skipped: has(6),
            is_assumed: has(7),
        }));
    }
    let stored = rewritten(&IndexDelta::between(&head, &index));
    assert_eq!(stored.applied_to(&head), index);
    (!index.is_empty()).then_some(())
}

/// A snapshot's id is the digest of its text, so a second writing must give the first one's text.
fn rewritten<T: Serialize + DeserializeOwned>(value: &T) -> T {
    let text = serde_json::to_string(value).expect("a manifest can be written");
    let again = serde_json::from_str(&text).expect("a written manifest can be read");
    assert_eq!(serde_json::to_string(&again).ok(), Some(text));
    again
}
