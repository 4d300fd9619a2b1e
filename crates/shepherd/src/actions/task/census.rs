//! What the real folders held when a run began, as far as that is known.
//!
//! Listing a large tree would delay every task. So only the top is listed before the command
//! starts, and the rest while the command runs. A listing counts only if its folder has not changed
//! since the start.

use std::collections::{HashMap, VecDeque};
use std::ffi::OsStr;
use std::fs::Metadata;
use std::hash::{BuildHasher, RandomState};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Grant;
use super::record::Record;

/// A device and an inode.
pub(super) type Identity = (u64, u64);

pub(super) fn identity(folder: &Metadata) -> Identity {
    (folder.dev(), folder.ino())
}

/// All paths are absolute.
#[derive(Default)]
pub(super) struct Census {
    listings: HashMap<PathBuf, Listing>,
    /// Each folder with its parent's device, nearest to the top first.
    unlisted: VecDeque<(PathBuf, Option<u64>)>,
    hasher: RandomState,
}

struct Listing {
    folder: Identity,
    /// The sorted hashes of the names, which keep a large tree small.
    names: Vec<u64>,
}

impl Census {
    /// Lists the first few milliseconds' worth of the read-write folders.
    pub fn begin(record: &Record) -> Self {
        const FIRST_ENTRIES: usize = 2000;
        let writable = record
            .bindings
            .iter()
            .filter(|it| it.grant == Grant::ReadWrite);
        let mut census = Self {
            unlisted: writable.map(|it| (it.root.clone(), None)).collect(),
            ..Self::default()
        };
        let mut budget = 0..FIRST_ENTRIES;
        census.extend(record, || budget.next().is_some());
        census
    }

    /// Lists more folders, for as long as `may_go_on` allows another entry.
    pub fn extend(&mut self, record: &Record, mut may_go_on: impl FnMut() -> bool) {
        let look = |folder: &Path| folder.symlink_metadata().ok().filter(Metadata::is_dir);
        while let Some((folder, device)) = self.unlisted.pop_front() {
            // Another filesystem could be remote, and hang.
            let before = look(&folder).filter(|it| device.is_none_or(|device| device == it.dev()));
            let Some((before, entries)) = before.and_then(|it| Some((it, folder.read_dir().ok()?)))
            else {
                continue;
            };
            let (mut names, mut inner, mut is_whole) = (Vec::new(), Vec::new(), true);
            for entry in entries {
                if !may_go_on() {
                    return self.unlisted.push_front((folder, device));
                }
                let Ok(entry) = entry else {
                    is_whole = false;
                    break;
                };
                let name = entry.file_name();
                names.push(self.hash(&name));
                if name != ".git" && entry.file_type().is_ok_and(|it| it.is_dir()) {
                    inner.push((entry.path(), Some(before.dev())));
                }
            }
            self.unlisted.extend(inner);
            let is_as_at_start = |after: Metadata| {
                identity(&after) == identity(&before) && !record.has_changed(&after)
            };
            if is_whole && look(&folder).is_some_and(is_as_at_start) {
                names.sort_unstable();
                let listing = Listing {
                    folder: identity(&before),
                    names,
                };
                self.listings.insert(folder, listing);
            }
        }
    }

    /// Whether anything was at `path`.
    pub fn had(&self, path: &Path) -> Option<bool> {
        let (folder, name) = (path.parent()?, path.file_name()?);
        match self.listings.get(folder) {
            Some(listing) => Some(listing.names.binary_search(&self.hash(name)).is_ok()),
            None => self.had(folder).filter(|had_folder| !had_folder),
        }
    }

    /// Which folder was at `path`.
    pub fn folder_at(&self, path: &Path) -> Option<Identity> {
        self.listings.get(path).map(|it| it.folder)
    }

    fn hash(&self, name: &OsStr) -> u64 {
        self.hasher.hash_one(name)
    }
}
