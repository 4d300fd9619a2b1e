//! Looks at paths below a root, never through a symlink.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, openat, readlinkat, statat};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use crate::base::error::{Code, Error, Result};
use crate::base::fs;

const OPEN: OFlags = OFlags::RDONLY
    .union(OFlags::CLOEXEC)
    .union(OFlags::NOFOLLOW)
    .union(OFlags::NONBLOCK);

/// A path that JSON can hold, UTF-8 or not.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum AnyPath {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<PathBuf> for AnyPath {
    fn from(path: PathBuf) -> Self {
        (path.into_os_string().into_string())
            .map_or_else(|it| Self::Bytes(it.into_vec()), Self::Text)
    }
}

impl std::ops::Deref for AnyPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        match self {
            Self::Text(text) => Path::new(text),
            Self::Bytes(bytes) => Path::new(OsStr::from_bytes(bytes)),
        }
    }
}

/// What is at a path, apart from a file's bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Node {
    Folder {
        mode: u32,
    },
    File {
        mode: u32,
    },
    Symlink {
        target: AnyPath,
    },
    /// A FIFO, a socket or a device. These are never output.
    Special,
}

pub(super) fn is_folder(node: &Option<Node>) -> bool {
    matches!(node, Some(Node::Folder { .. }))
}

/// A change time, as seconds and nanoseconds. No program can set one.
pub(super) type Stamp = (i64, i64);

pub(super) struct Tree {
    root: PathBuf,
}

impl Tree {
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn cursor(&self) -> Cursor<'_> {
        Cursor {
            tree: self,
            last: None,
        }
    }

    pub fn node(&self, path: &Path) -> Result<Option<Node>> {
        self.cursor().node(path)
    }

    pub fn look(&self, path: &Path) -> Result<Option<(Node, Stamp)>> {
        self.cursor().look(path)
    }

    pub fn open(&self, path: &Path) -> Result<File> {
        self.cursor().open(path)
    }

    /// A shared folder keeps its set-group-id and sticky bits.
    pub fn set_mode(&self, path: &Path, mode: u32) -> Result<()> {
        let folder = self.open(path)?;
        let changed = rustix::fs::fstat(&folder).and_then(|old| {
            let kept = Mode::from_raw_mode(old.st_mode) & (Mode::SGID | Mode::SVTX);
            rustix::fs::fchmod(&folder, as_mode(mode) | kept)
        });
        changed.map_err(|error| self.failed("change it", path, error))
    }

    pub fn damaged(&self, path: &Path) -> Error {
        let message = "is damaged: its bytes are not those that were collected; run the task again";
        Error::new(Code::InvalidFile, message).at(self.root.join(path))
    }

    /// The paths in the folder at `path`.
    pub fn children(&self, path: &Path) -> Result<Vec<PathBuf>> {
        let names = fs::children(&self.root.join(path))?.into_iter();
        Ok(names
            .filter_map(|it| Some(path.join(it.file_name()?)))
            .collect())
    }

    /// Whether `path` is exactly `node`. A file must also have the bytes of its twin in `source`.
    pub fn holds(&self, path: &Path, node: &Option<Node>, source: &Self) -> Result<bool> {
        Ok(match (self.node(path)?, node) {
            (here, _) if here != *node => false,
            (_, Some(Node::File { .. })) => fs::streams_match(self.open(path)?, source.open(path)?)
                .map_err(|error| self.failed("read it", path, error))?,
            _ => true,
        })
    }

    /// Whether `path` is or lies in a `.git` (in any case, since some filesystems fold case), or in
    /// a Git directory by another name.
    pub fn is_in_git_dir(&self, path: &Path) -> bool {
        let is_git_dir = |it: &Path| {
            it.file_name()
                .is_some_and(|name| name.eq_ignore_ascii_case(".git"))
                || (it.join("HEAD").is_file()
                    && it.join("config").is_file()
                    && it.join("objects").is_dir())
        };
        self.root.join(path).ancestors().any(is_git_dir)
    }

    pub fn failed(&self, action: &str, path: &Path, error: impl Into<io::Error>) -> Error {
        Error::io(action, self.root.join(path), error)
    }
}

/// Keeps the last folder open, since neighbouring paths share their folder.
pub(super) struct Cursor<'a> {
    tree: &'a Tree,
    last: Option<(PathBuf, OwnedFd)>,
}

impl Cursor<'_> {
    /// The open folder that holds `path`, and the path's last name. The empty path is the root.
    pub fn parent_of<'p>(&mut self, path: &'p Path) -> io::Result<(BorrowedFd<'_>, &'p OsStr)> {
        let parent = path.parent().unwrap_or(path);
        let open = match self
            .last
            .take()
            .filter(|(last, _)| last.as_os_str() == parent)
        {
            Some(open) => open,
            None => (parent.to_owned(), self.descend(parent)?),
        };
        let (_, folder) = &*self.last.insert(open);
        Ok((folder.as_fd(), path.file_name().unwrap_or(".".as_ref())))
    }

    fn descend(&self, path: &Path) -> io::Result<OwnedFd> {
        let folders = OPEN | OFlags::DIRECTORY;
        let mut folder = rustix::fs::open(&self.tree.root, folders, Mode::empty())?;
        for name in path {
            folder = match openat(&folder, name, folders, Mode::empty()) {
                Err(Errno::LOOP) => Err(Errno::NOTDIR),
                other => other,
            }?;
        }
        Ok(folder)
    }

    pub fn node(&mut self, path: &Path) -> Result<Option<Node>> {
        Ok(self.look(path)?.map(|(node, _)| node))
    }

    /// Set-id and sticky bits are left out of modes, so that no output can carry one.
    pub fn look(&mut self, path: &Path) -> Result<Option<(Node, Stamp)>> {
        let mut look = || -> io::Result<_> {
            let (folder, name) = self.parent_of(path)?;
            let stat = statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?;
            #[allow(
                clippy::useless_conversion,
                reason = "the type differs between systems"
            )]
            let mode = u32::from(stat.st_mode) & 0o777;
            let node = match FileType::from_raw_mode(stat.st_mode) {
                FileType::Directory => Node::Folder { mode },
                FileType::RegularFile => Node::File { mode },
                FileType::Symlink => {
                    let target =
                        OsString::from_vec(readlinkat(folder, name, Vec::new())?.into_bytes());
                    Node::Symlink {
                        target: PathBuf::from(target).into(),
                    }
                }
                _ => Node::Special,
            };
            #[allow(clippy::unnecessary_cast, reason = "the types differ between systems")]
            Ok((node, (stat.st_ctime as i64, stat.st_ctime_nsec as i64)))
        };
        fs::if_present(look()).map_err(|error| self.tree.failed("look at it", path, error))
    }

    pub fn open(&mut self, path: &Path) -> Result<File> {
        let opened = self
            .parent_of(path)
            .and_then(|(folder, name)| Ok(openat(folder, name, OPEN, Mode::empty())?.into()));
        opened.map_err(|error| self.tree.failed("read it", path, error))
    }
}

pub(super) fn as_mode(mode: u32) -> Mode {
    Mode::from_bits_truncate(mode as _)
}

/// Deletes a folder of Shepherd's own, even if a task took away permissions inside.
pub(super) fn remove_all(folder: &Path) -> Result<()> {
    fn unlock(folder: &Path) {
        if folder.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            let _ = rustix::fs::chmod(folder, Mode::RWXU);
            fs::children(folder)
                .unwrap_or_default()
                .iter()
                .for_each(|child| unlock(child));
        }
    }
    let remove = || fs::if_present(std::fs::remove_dir_all(folder)).map(drop);
    let retry = |_| {
        unlock(folder);
        remove()
    };
    remove()
        .or_else(retry)
        .map_err(|error| Error::io("delete it", folder, error))
}
