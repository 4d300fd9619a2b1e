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
const OPEN_FOLDER: OFlags = OPEN.union(OFlags::DIRECTORY);

/// The open top folder of a worktree.
pub(super) struct Worktree {
    top: OwnedFd,
}

impl Worktree {
    pub fn open(repo: &Repository) -> Result<Self> {
        let top = rustix::fs::open(repo.top(), OPEN_FOLDER, Mode::empty())
            .map_err(|error| Error::io("open it", repo.top(), error))?;
        Ok(Self { top })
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

/// Remembers the folder that it last opened, which sorted paths mostly share.
pub(super) struct Reader<'a> {
    worktree: &'a Worktree,
    folder: Option<(Vec<u8>, OwnedFd)>,
}

impl<'a> Reader<'a> {
    pub fn new(worktree: &'a Worktree) -> Self {
        Self {
            worktree,
            folder: None,
        }
    }

    pub fn open(&mut self, path: &GitPath) -> Result<OnDisk> {
        let (folder, name) = path.split_name();
        match self.enter(folder).and_then(|folder| open_in(folder, name)) {
            // A file or a symlink stands where a parent folder should, or nothing does.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(OnDisk::Nothing),
            other => other.map_err(|error| Error::io("open it", path, error)),
        }
    }

    /// Opens `folder` one name at a time, so that no part of it can be a symlink.
    fn enter(&mut self, folder: &[u8]) -> rustix::io::Result<BorrowedFd<'_>> {
        let top = self.worktree.top.as_fd();
        if self.folder.as_ref().is_none_or(|(open, _)| open != folder) {
            let (mut fd, rest) = match self.folder.take() {
                Some((open, fd)) => match folder
                    .strip_prefix(&open[..])
                    .and_then(|it| it.strip_prefix(b"/"))
                {
                    Some(rest) => (Some(fd), rest),
                    None => (None, folder),
                },
                None => (None, folder),
            };
            for name in rest.split(|byte| *byte == b'/').filter(|it| !it.is_empty()) {
                let parent = fd.as_ref().map_or(top, AsFd::as_fd);
                fd = Some(openat(parent, name, OPEN_FOLDER, Mode::empty())?);
            }
            self.folder = fd.map(|fd| (folder.to_owned(), fd));
        }
        Ok(self.folder.as_ref().map_or(top, |(_, fd)| fd.as_fd()))
    }
}

fn open_in(folder: BorrowedFd<'_>, name: &[u8]) -> rustix::io::Result<OnDisk> {
    let kind = |stat: &Stat| FileType::from_raw_mode(stat.st_mode);
    let (stat, opened) = match openat(folder, name, OPEN, Mode::empty()) {
        Ok(fd) => (fstat(&fd)?, Ok(fd)),
        Err(error) => (statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?, Err(error)),
    };
    Ok(match kind(&stat) {
        FileType::RegularFile => OnDisk::File(OpenFile {
            handle: opened?.into(),
            size: stat.st_size as u64,
            is_executable: Mode::from_raw_mode(stat.st_mode).contains(Mode::XUSR),
        }),
        FileType::Symlink => OnDisk::Symlink(readlinkat(folder, name, Vec::new())?.into_bytes()),
        FileType::Directory => OnDisk::Folder,
        _ => OnDisk::Special,
    })
}
