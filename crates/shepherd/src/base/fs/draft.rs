//! A file or folder that gets its name only once it is whole.
//!
//! A draft has one of a few fixed names, and its writer holds a lock on it. So the next writer in
//! that folder knows the draft of a killed process, and deletes it before it can pass for work.

use std::ffi::OsStr;
use std::fs::{File, TryLockError};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{
    AtFlags, FileType, Mode, OFlags, RenameFlags, fstat, linkat, mkdirat, openat, renameat,
    renameat_with, statat, unlinkat,
};
use rustix::io::Errno;

const LOOK: OFlags = OFlags::RDONLY
    .union(OFlags::CLOEXEC)
    .union(OFlags::NOFOLLOW)
    .union(OFlags::NONBLOCK);

/// Deleted on drop, unless it has been given its name.
pub(crate) struct Draft<'a> {
    folder: BorrowedFd<'a>,
    path: PathBuf,
    name: String,
    pub file: File,
}

impl<'a> Draft<'a> {
    /// `folder` is open, and lies at `path`.
    pub fn file_in(folder: &'a impl AsFd, path: &Path, mode: Mode) -> io::Result<Self> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Self::claim(folder.as_fd(), path, |name| {
            openat(folder, name, flags, mode).map(File::from)
        })
    }

    pub fn folder_in(folder: &'a impl AsFd, path: &Path) -> io::Result<Self> {
        Self::claim(folder.as_fd(), path, |name| {
            mkdirat(folder, name, Mode::from_raw_mode(0o777))?;
            match openat(folder, name, LOOK | OFlags::DIRECTORY, Mode::empty()) {
                // Another writer took it for abandoned.
                Err(Errno::NOENT | Errno::NOTDIR) => Err(Errno::EXIST),
                opened => opened.map(File::from),
            }
        })
    }

    fn claim(
        folder: BorrowedFd<'a>,
        parent: &Path,
        create: impl Fn(&str) -> Result<File, Errno>,
    ) -> io::Result<Self> {
        let mut number = 0;
        loop {
            drop(Self::abandoned(folder, parent, number));
            match create(&name_of(number)) {
                // Where nothing can be locked, no draft is ever taken for abandoned.
                Ok(file) if !matches!(file.try_lock(), Err(TryLockError::WouldBlock)) => {
                    let draft = Self::new(folder, parent, number, file);
                    if draft.is_in_place() {
                        return Ok(draft);
                    }
                }
                Ok(_) | Err(Errno::EXIST) => {}
                Err(error) => return Err(error.into()),
            }
            number += 1;
        }
    }

    /// This user's draft of that number, if its writer is gone.
    fn abandoned(folder: BorrowedFd<'a>, parent: &Path, number: u64) -> Option<Self> {
        let file = File::from(openat(folder, name_of(number), LOOK, Mode::empty()).ok()?);
        let is_own = fstat(&file).ok()?.st_uid == rustix::process::geteuid().as_raw();
        (is_own && file.try_lock().is_ok()).then(|| Self::new(folder, parent, number, file))
    }

    fn new(folder: BorrowedFd<'a>, parent: &Path, number: u64, file: File) -> Self {
        let name = name_of(number);
        Self {
            path: parent.join(&name),
            folder,
            name,
            file,
        }
    }

    /// Does what the next writer in the folder at `path` would do first.
    pub fn delete_abandoned(path: &Path) {
        if let Ok(folder) = rustix::fs::open(path, LOOK | OFlags::DIRECTORY, Mode::empty()) {
            drop(Draft::abandoned(folder.as_fd(), path, 0));
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Takes the place of a file, or of an empty folder.
    pub fn replace(self, name: &OsStr) -> io::Result<()> {
        Ok(renameat(self.folder, &self.name, self.folder, name)?)
    }

    /// Fails if the name is taken.
    pub fn publish(self, name: &OsStr) -> io::Result<()> {
        let (folder, draft) = (self.folder, &self.name);
        match renameat_with(folder, draft, folder, name, RenameFlags::NOREPLACE) {
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
                Ok(linkat(folder, draft, folder, name, AtFlags::empty())?)
            }
            renamed => Ok(renamed?),
        }
    }

    /// Only the holder of the lock takes a draft's name away, so a yes stays true.
    fn is_in_place(&self) -> bool {
        let named = statat(self.folder, &self.name, AtFlags::SYMLINK_NOFOLLOW);
        let both = named.and_then(|named| Ok((named, fstat(&self.file)?)));
        both.is_ok_and(|(a, b)| (a.st_dev, a.st_ino) == (b.st_dev, b.st_ino))
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        if !self.is_in_place() {
            return;
        }
        let kind = fstat(&self.file).map(|it| FileType::from_raw_mode(it.st_mode));
        let _ = match kind {
            Ok(FileType::Directory) => std::fs::remove_dir_all(&self.path),
            _ => unlinkat(self.folder, &self.name, AtFlags::empty()).map_err(Into::into),
        };
    }
}

fn name_of(number: u64) -> String {
    format!(".shepherd-draft-{number}.tmp")
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::base::fs::children;

    #[test]
    fn an_abandoned_draft_is_deleted_and_a_living_one_is_not() {
        let place = tempfile::tempdir().unwrap();
        let (path, folder) = (place.path(), File::open(place.path()).unwrap());
        let living = Draft::folder_in(&folder, path).unwrap();
        std::fs::create_dir_all(path.join(".shepherd-draft-1.tmp/deep")).unwrap();
        let draft = Draft::file_in(&folder, path, Mode::RUSR).unwrap();
        draft.publish("file".as_ref()).unwrap();
        let expected = [living.path().to_owned(), path.join("file")];
        assert_eq!(children(path).unwrap(), expected);
    }

    #[test]
    fn racing_writers_each_publish_their_own_text() {
        let place = tempfile::tempdir().unwrap();
        let (path, folder) = (place.path(), &File::open(place.path()).unwrap());
        let write = move |name: String| {
            let mut draft = Draft::file_in(folder, path, Mode::RUSR).unwrap();
            draft.file.write_all(name.as_bytes()).unwrap();
            draft.publish(name.as_ref()).unwrap();
            assert_eq!(std::fs::read_to_string(path.join(&name)).unwrap(), name);
        };
        std::thread::scope(|scope| {
            for writer in 0..8 {
                scope.spawn(move || (0..200).for_each(|it| write(format!("{writer}-{it}"))));
            }
        });
        assert_eq!(children(path).unwrap().len(), 1600);
    }
}
