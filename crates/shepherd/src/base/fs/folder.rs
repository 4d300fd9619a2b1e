//! Creates folders and files below a root, never through a symlink and never over other content.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, mkdirat, openat};
use rustix::io::Errno;

use super::Draft;
use crate::base::error::{Code, Error, Result};

const READ: OFlags = OFlags::RDONLY
    .union(OFlags::CLOEXEC)
    .union(OFlags::NONBLOCK);

/// An open folder. Swapping a symlink into its path afterwards redirects nothing.
#[derive(Debug)]
pub(crate) struct Folder {
    fd: OwnedFd,
    path: PathBuf,
}

impl Folder {
    /// Opens a root that the user named. That path itself may lead through symlinks.
    pub fn open(path: &Path) -> Result<Self> {
        let fd = rustix::fs::open(path, READ | OFlags::DIRECTORY, Mode::empty())
            .map_err(|error| Error::io("open the folder", path, error))?;
        let path = path.to_owned();
        Ok(Self { fd, path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Opens the folder `name`, which is created if need be.
    pub fn child(&self, name: impl AsRef<OsStr>) -> Result<Self> {
        let name = name.as_ref();
        let path = self.path.join(name);
        match mkdirat(&self.fd, name, Mode::from_raw_mode(0o777)) {
            Ok(()) | Err(Errno::EXIST) => {}
            Err(error) => return Err(Error::io("create the folder", path, error)),
        }
        let flags = READ | OFlags::DIRECTORY | OFlags::NOFOLLOW;
        match openat(&self.fd, name, flags, Mode::empty()) {
            Ok(fd) => Ok(Self { fd, path }),
            Err(_) if path.is_symlink() => Err(symlink_refused(&path)),
            Err(error) => Err(Error::io("open the folder", path, error)),
        }
    }

    /// Whether `name` already holds `content`. Any other content is an error.
    pub fn holds(&self, name: &str, content: &[u8]) -> Result<bool> {
        let path = self.path.join(name);
        let mut existing = Vec::new();
        match openat(&self.fd, name, READ | OFlags::NOFOLLOW, Mode::empty()) {
            Err(Errno::NOENT) => return Ok(false),
            Err(Errno::LOOP) => return Err(symlink_refused(&path)),
            opened => (opened.map_err(io::Error::from))
                .and_then(|fd| {
                    File::from(fd)
                        .take(content.len() as u64 + 1)
                        .read_to_end(&mut existing)
                })
                .map_err(|error| Error::io("read it", &path, error))?,
        };
        if existing == content {
            return Ok(true);
        }
        let message = "already exists with other content, and was left as it is";
        Err(Error::new(Code::WouldOverwrite, message).at(path))
    }

    /// Makes `name` hold `content`, whole or not at all. Other content there is an error. Says
    /// whether this call created the file.
    pub fn publish(&self, name: &str, content: &[u8]) -> Result<bool> {
        if self.holds(name, content)? {
            return Ok(false);
        }
        match self.create(name.as_ref(), |file| file.write_all(content)) {
            Ok(()) => Ok(true),
            // Another writer got there first.
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                self.holds(name, content).map(|_| false)
            }
            Err(error) => Err(Error::io("write it", self.path.join(name), error)),
        }
    }

    /// Creates `name` as a whole copy of `source`, with its permissions.
    pub fn publish_copy(&self, name: impl AsRef<OsStr>, mut source: &File) -> Result<()> {
        let copy = |file: &mut File| {
            file.set_permissions(source.metadata()?.permissions())?;
            source.rewind()?;
            io::copy(&mut source, file).map(drop)
        };
        let name = name.as_ref();
        (self.create(name, copy))
            .map_err(|error| Error::io("write it", self.path.join(name), error))
    }

    fn create(
        &self,
        name: &OsStr,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut draft = Draft::file_in(&self.fd, &self.path, Mode::from_raw_mode(0o666))?;
        fill(&mut draft.file)?;
        draft.file.sync_all()?;
        draft.publish(name)?;
        Ok(rustix::fs::fsync(&self.fd)?)
    }
}

pub(crate) fn symlink_refused(path: &Path) -> Error {
    let message = "is a symlink, which could lead out of the project; use a real folder or file";
    Error::new(Code::UnexpectedFileType, message).at(path)
}
