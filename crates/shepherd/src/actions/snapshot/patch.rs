//! Shows a snapshot's files as a patch against its HEAD.

use std::collections::BTreeSet;
use std::path::Path;

use super::format::{Entry, Exact, Source};
use super::unpack::{FromBlob, Opened, create_folder};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::fs;
use crate::base::git_path::GitPath;
use crate::git::{FileMode, Object};

/// `git apply` takes the patch. It has the files of a nested repository, but not the `.git`.
pub(crate) fn patch(context: &Context, here: &Path, id: &str) -> Result<Vec<u8>> {
    let opened = Opened::new(context, here, id)?;
    opened.record.verify(context, &opened.vault)?;
    let scratch = fs::scratch_folder(opened.record.common_dir.path())?;
    let [before, after, repositories] = ["a", "b", "git"].map(|it| scratch.path().join(it));
    [&before, &after]
        .into_iter()
        .try_for_each(|it| create_folder(it))?;

    let is_shown = |(path, entry): &(&Exact, &Entry)| {
        let is_as_in_index =
            matches!(entry, Entry::File { source, .. } if !matches!(source, Source::Stored(_)));
        !is_as_in_index && !path.path().iter().any(|it| it == ".git")
    };
    let mut shown = BTreeSet::new();
    for (path, entry) in opened.state.files.iter().filter(is_shown) {
        opened.write_entry(&after.join(path.path()), entry)?;
        shown.insert(&path.0);
    }
    for part in opened.rebuild(&repositories)? {
        let side = |folder: &Path, path: &GitPath, object: Object| FromBlob {
            path: folder.join(part.in_lane(path)),
            object,
            mode: opened.state.usual_modes.of(object.mode),
            has_crlf: false,
        };
        let is_staged = |path: &GitPath| {
            part.checkout
                .index
                .entries
                .contains_key(&Exact(path.clone()))
        };
        let is_shown = |path: &GitPath| shown.contains(&part.in_lane(path));
        let old = (part.head.iter()).filter(|(path, _)| is_staged(path) || is_shown(path));
        let new = (part.index.iter())
            .filter(|it| it.stage == 0 && is_staged(&it.path) && !is_shown(&it.path));
        let sides = (old.map(|(path, object)| side(&before, path, *object)))
            .chain(new.map(|it| side(&after, &it.path, it.object)));
        part.write_blobs(&Vec::from_iter(
            sides.filter(|it| it.object.mode != FileMode::Gitlink),
        ))?;
    }
    opened.git.patch_between_a_and_b(scratch.path())
}
