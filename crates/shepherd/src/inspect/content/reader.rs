//! Opens tracked paths without following a symlink or blocking on a FIFO.

use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat, fstat, openat, readlinkat, statat};
use rustix::io::Errno;

use crate::base::error::{Error, Result};
use crate::base::git_path::GitPath;
use crate::git::Repository;

const OPEN: OFlags = (OFlags::RDONLY.union(OFlags::CLOEXEC))
    .union(OFlags::NOFOLLOW)
    .union(OFlags::NONBLOCK)
    .union(OFlags::NOCTTY);
const MAX_OPEN_FOLDERS: usize = 6;
const OPEN_FOLDER: OFlags = OPEN.union(OFlags::DIRECTORY);

pub(crate) type Looked = rustix::io::Result<Stat>;
pub(crate) type Witness<'a> = &'a (dyn Fn(&GitPath, Looked) + Sync);

/// The open top folder of a worktree.
pub(crate) struct Worktree {
    top: OwnedFd,
}

impl Worktree {
    pub fn open(repo: &Repository) -> Result<Self> {
        let top = rustix::fs::open(repo.top(), OPEN_FOLDER, Mode::empty())
            .map_err(|error| Error::io("open it", repo.top(), error))?;
        Ok(Self { top })
    }

    /// Unlike a [`Reader`], this follows a symlink in a folder's place above `path`.
    pub fn look(&self, path: &[u8]) -> Looked {
        let path = if path.is_empty() { b"." } else { path };
        statat(&self.top, path, AtFlags::SYMLINK_NOFOLLOW)
    }
}

/// What is at a tracked path.
pub(super) enum OnDisk {
    Nothing,
    File(OpenFile),
    Symlink(Vec<u8>),
    Folder,
    /// A FIFO, a socket or a device.
    Special,
}

pub(super) struct OpenFile {
    pub handle: File,
    pub size: u64,
    pub is_executable: bool,
}

/// Keeps the folders above the last path open, since sorted paths mostly share them.
pub(crate) struct Reader<'a> {
    worktree: &'a Worktree,
    /// The path of the innermost open folder.
    path: Vec<u8>,
    /// Outermost first, each with the length of its own path.
    folders: Vec<(usize, OwnedFd)>,
}

impl<'a> Reader<'a> {
    pub fn new(worktree: &'a Worktree) -> Self {
        Self {
            worktree,
            path: Vec::new(),
            folders: Vec::new(),
        }
    }

    pub fn look(&mut self, folder: &[u8], name: &[u8]) -> Looked {
        statat(self.enter(folder)?, name, AtFlags::SYMLINK_NOFOLLOW)
    }

    /// Tells `witness` exactly what was opened.
    pub(super) fn open(&mut self, path: &GitPath, witness: Witness<'_>) -> Result<OnDisk> {
        let (folder, name) = path.split_name();
        let opened = self.enter(folder).and_then(|folder| open_in(folder, name));
        witness(
            path,
            opened.as_ref().map(|(_, stat)| *stat).map_err(|it| *it),
        );
        match opened.map(|(on_disk, _)| on_disk) {
            // A file or a symlink stands where a parent folder should, or nothing does.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(OnDisk::Nothing),
            other => other.map_err(|error| Error::io("open it", path, error)),
        }
    }

    /// Opens `folder` one name at a time, so that no part of it can be a symlink.
    fn enter(&mut self, folder: &[u8]) -> rustix::io::Result<BorrowedFd<'_>> {
        if self.path != folder {
            let is_above = |(length, _): &(usize, _)| {
                folder.starts_with(&self.path[..*length])
                    && matches!(folder.get(*length), None | Some(b'/'))
            };
            self.folders
                .truncate(self.folders.iter().take_while(|it| is_above(it)).count());
            self.path
                .truncate(self.folders.last().map_or(0, |(length, _)| *length));
            for name in folder[self.path.len()..]
                .split(|byte| *byte == b'/')
                .filter(|it| !it.is_empty())
            {
                let opened = openat(self.innermost(), name, OPEN_FOLDER, Mode::empty())?;
                self.path
                    .extend((!self.path.is_empty()).then_some(b'/').iter().chain(name));
                // A very deep path must not use up the process's descriptors.
                self.folders.truncate(MAX_OPEN_FOLDERS - 1);
                self.folders.push((self.path.len(), opened));
            }
        }
        Ok(self.innermost())
    }

    fn innermost(&self) -> BorrowedFd<'_> {
        self.folders
            .last()
            .map_or(&self.worktree.top, |(_, it)| it)
            .as_fd()
    }
}

fn open_in(folder: BorrowedFd<'_>, name: &[u8]) -> rustix::io::Result<(OnDisk, Stat)> {
    let kind = |stat: &Stat| FileType::from_raw_mode(stat.st_mode);
    let (stat, opened) = match openat(folder, name, OPEN, Mode::empty()) {
        Ok(fd) => (fstat(&fd)?, Ok(fd)),
        Err(error) => (statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?, Err(error)),
    };
    let on_disk = match kind(&stat) {
        FileType::RegularFile => OnDisk::File(OpenFile {
            handle: opened?.into(),
            size: stat.st_size as u64,
            is_executable: Mode::from_raw_mode(stat.st_mode).contains(Mode::XUSR),
        }),
        FileType::Symlink => OnDisk::Symlink(readlinkat(folder, name, Vec::new())?.into_bytes()),
        FileType::Directory => OnDisk::Folder,
        _ => OnDisk::Special,
    };
    Ok((on_disk, stat))
}
