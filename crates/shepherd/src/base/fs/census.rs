//! Notes every entry below a folder, so that a later change is noticed and never deleted.

use std::collections::HashMap;
use std::fs::{Metadata, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use walkdir::WalkDir;

use crate::base::error::{Error, Result};
use crate::base::process::Cancel;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Folder,
    File,
    Symlink,
    /// A socket, a FIFO or a device, which holds no data.
    Special,
}

/// One entry as it was at one moment.
#[derive(Clone, Debug)]
pub(crate) struct Sighting {
    /// Relative to the folder of the census.
    pub path: PathBuf,
    pub kind: Kind,
    pub mode: u32,
    pub size: u64,
    inode: u64,
    links: u64,
    blocks: u64,
    modified: Timestamp,
    changed: Timestamp,
}

#[derive(Debug, Default)]
pub(crate) struct Census {
    /// A folder comes right before all that it holds.
    pub entries: Vec<Sighting>,
    /// The folders that could not be listed.
    pub blind_spots: Vec<Error>,
}

impl Sighting {
    fn new(path: &Path, found: &Metadata) -> Self {
        let time = |seconds, nanoseconds: i64| {
            Timestamp::new(seconds, nanoseconds as i32).unwrap_or_default()
        };
        Self {
            path: path.to_owned(),
            kind: match found.file_type() {
                it if it.is_dir() => Kind::Folder,
                it if it.is_file() => Kind::File,
                it if it.is_symlink() => Kind::Symlink,
                _ => Kind::Special,
            },
            mode: found.mode() & 0o7777,
            size: found.len(),
            inode: found.ino(),
            links: found.nlink(),
            blocks: found.blocks(),
            modified: time(found.mtime(), found.mtime_nsec()),
            changed: time(found.ctime(), found.ctime_nsec()),
        }
    }

    /// No program can set a change time back. But making or deleting another hard link renews it.
    pub fn touched_at(&self) -> Timestamp {
        match self.is_shared() {
            true => self.modified.min(self.changed),
            false => self.changed,
        }
    }

    fn is_shared(&self) -> bool {
        self.kind != Kind::Folder && self.links > 1
    }

    /// A folder is judged by its entries, and not by its own times.
    fn is_still(&self, now: &Self) -> bool {
        let content = |it: &Self| (it.inode, it.size, it.modified, it.mode);
        let is_untouched = self.changed == now.changed || self.is_shared() || now.is_shared();
        self.kind == now.kind
            && (self.kind == Kind::Folder || (content(self) == content(now) && is_untouched))
    }
}

impl Census {
    /// Follows no symlink, and enters only the folders that `may_enter` allows.
    pub fn take(cancel: &Cancel, top: &Path, may_enter: impl Fn(&Path) -> bool) -> Result<Self> {
        let mut census = Self::default();
        let walk = WalkDir::new(top).min_depth(1).sort_by_file_name();
        let mut walk = walk.into_iter();
        while let Some(entry) = walk.next() {
            cancel.check()?;
            match entry.and_then(|it| Ok((it.metadata()?, it))) {
                Ok((found, entry)) => {
                    let path = entry.path().strip_prefix(top).unwrap_or(entry.path());
                    if entry.file_type().is_dir() && !may_enter(path) {
                        walk.skip_current_dir();
                    }
                    census.entries.push(Sighting::new(path, &found));
                }
                Err(error) if error.io_error().map(|it| it.kind()) == Some(ErrorKind::NotFound) => {
                }
                Err(error) => census.blind_spots.push(super::unreadable(error)),
            }
        }
        Ok(census)
    }

    /// The paths that are new or altered since `earlier`.
    pub fn news_since<'a>(&'a self, earlier: &Self) -> Vec<&'a Path> {
        let known: HashMap<_, _> = (earlier.entries.iter().map(|it| (&it.path, it))).collect();
        let is_news = |now: &&Sighting| !known.get(&now.path).is_some_and(|it| it.is_still(now));
        let news = self.entries.iter().filter(is_news);
        news.map(|it| it.path.as_path()).collect()
    }
}

/// The space that deleting these would free. A file with a hard link elsewhere frees none.
pub(crate) fn space_of<'a>(entries: impl IntoIterator<Item = &'a Sighting>) -> u64 {
    let mut links_seen = HashMap::<u64, u64>::new();
    let mut is_last_link = |entry: &Sighting| {
        let seen = links_seen.entry(entry.inode).or_default();
        *seen += 1;
        *seen == entry.links
    };
    let freed = (entries.into_iter()).filter(|it| !it.is_shared() || is_last_link(it));
    freed.map(|it| it.blocks * 512).sum()
}

/// Deletes those of `entries` that are still as they were seen, and the folders that this leaves
/// empty. It goes on past a failure, and gives the first.
pub(crate) fn delete_seen(top: &Path, entries: &[&Sighting]) -> Result<()> {
    // Go's module cache, for one, has folders that their owner may not write to.
    let is_shut = |it: &&&Sighting| it.kind == Kind::Folder && it.mode & 0o700 != 0o700;
    for folder in entries.iter().filter(is_shut) {
        let open = Permissions::from_mode(folder.mode | 0o700);
        let _ = std::fs::set_permissions(top.join(&folder.path), open);
    }
    let delete = |seen: &Sighting| {
        let path = top.join(&seen.path);
        let deleted = path.symlink_metadata().and_then(|now| match seen.kind {
            _ if !seen.is_still(&Sighting::new(&seen.path, &now)) => Ok(()),
            Kind::Folder => std::fs::remove_dir(&path),
            _ => std::fs::remove_file(&path),
        });
        match super::if_present(deleted) {
            Err(error) if error.kind() != ErrorKind::DirectoryNotEmpty => {
                Err(Error::io("delete it", &seen.path, error))
            }
            _ => Ok(()),
        }
    };
    (entries.iter().rev().map(|it| delete(it))).fold(Ok(()), Result::and)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_seen_is_deleted() {
        let folder = tempfile::tempdir().unwrap();
        let at = |path: &str| folder.path().join(path);
        let take = || Census::take(&Cancel::on_signal(), folder.path(), |_| true).unwrap();
        for path in ["busy", "quiet"] {
            std::fs::create_dir(at(path)).unwrap();
        }
        for path in ["busy/edited", "busy/same", "quiet/same"] {
            std::fs::write(at(path), "seen").unwrap();
        }
        std::fs::hard_link(at("quiet/same"), at("quiet/twin")).unwrap();
        let seen = take();
        std::fs::write(at("busy/edited"), "unseen").unwrap();
        std::fs::write(at("busy/new"), "unseen").unwrap();

        let late = ["busy/edited", "busy/new"].map(Path::new);
        assert_eq!(take().news_since(&seen), late);
        delete_seen(folder.path(), &Vec::from_iter(&seen.entries)).unwrap();
        let left = Vec::from_iter(take().entries.into_iter().map(|it| it.path));
        assert_eq!(left, [Path::new("busy"), late[0], late[1]]);
    }
}
