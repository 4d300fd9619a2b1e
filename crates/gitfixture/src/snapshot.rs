//! The state of a folder tree as a value that tests compare.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sha1::{Digest, Sha1};
use walkdir::WalkDir;

/// The mode, inode, modification time and content of everything under a folder.
///
/// Folders count too, so a lock file that came and went still shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot(BTreeMap<PathBuf, State>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct State {
    mode: u32,
    inode: u64,
    modified: Option<(i64, i64)>,
    content: Option<[u8; 20]>,
}

impl Snapshot {
    /// Reads everything under `root` that can be read.
    pub fn of(root: &Path) -> Self {
        let entries = WalkDir::new(root).into_iter().flatten();
        let states = entries.filter_map(|entry| {
            let metadata = entry.metadata().ok()?;
            // Git touches the shared part of a split index on every read.
            let is_shared_index = entry
                .file_name()
                .as_encoded_bytes()
                .starts_with(b"sharedindex.");
            // Git touches an object that it would have written, and only Linux lets a parent forbid that.
            let is_open_object = !cfg!(target_os = "linux")
                && metadata.is_file()
                && entry.path().iter().any(|it| it == "objects");
            let bytes = metadata.is_file().then(|| fs::read(entry.path()).ok());
            let state = State {
                mode: metadata.mode(),
                inode: metadata.ino(),
                modified: (!is_shared_index && !is_open_object)
                    .then(|| (metadata.mtime(), metadata.mtime_nsec())),
                content: bytes.flatten().map(|bytes| Sha1::digest(bytes).into()),
            };
            Some((entry.path().strip_prefix(root).ok()?.to_owned(), state))
        });
        Self(states.collect())
    }

    /// The paths that were added, removed or changed.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let paths: BTreeSet<_> = self.0.keys().chain(other.0.keys()).collect();
        let differing = (paths.into_iter()).filter(|path| self.0.get(*path) != other.0.get(*path));
        differing.map(|path| path.display().to_string()).collect()
    }
}
