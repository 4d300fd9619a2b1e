//! File access that several features share.

mod census;
mod compare;
mod draft;
mod edited;
mod folder;
mod lock;
mod replace;
mod sync;
mod watch;

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use tempfile::TempDir;

pub(crate) use census::{Census, Kind, Sighting, delete_seen, space_of};
pub(crate) use compare::{have_same_bytes, streams_match};
pub(crate) use draft::Draft;
pub(crate) use edited::{
    Version1, decode, lookalike_hint, parse_json, parse_toml, read_input, syntax_error,
};
pub(crate) use folder::{Folder, symlink_refused};
pub(crate) use lock::Lock;
pub(crate) use replace::{read_json, replace, replace_json, replace_public};
pub(crate) use sync::{sync_filesystem, sync_paths};
pub(crate) use watch::{Event, FolderWatch};

use crate::base::error::{Code, Error, Result};
use crate::base::text::MIB;

/// Turns "there is nothing at that path" into `None`.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// What is at `path`, without following a final symlink.
pub(crate) fn look(path: &Path) -> Result<Option<Metadata>> {
    if_present(path.symlink_metadata()).map_err(|error| Error::io("look at it", path, error))
}

pub(crate) fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(|error| Error::io("open it", path, error))
}

pub(crate) fn exists(path: &Path) -> Result<bool> {
    Ok(look(path)?.is_some())
}

pub(crate) fn canonical(path: &Path) -> Result<PathBuf> {
    path.canonicalize()
        .map_err(|error| Error::io("resolve it", path, error))
}

/// What the canonical form of `path` will be, once its missing folders have been created.
pub(crate) fn canonical_once_created(path: &Path) -> Result<PathBuf> {
    let absolute =
        std::path::absolute(path).map_err(|error| Error::io("resolve it", path, error))?;
    let descend = |mut resolved: PathBuf, part| {
        match part {
            Component::ParentDir => drop(resolved.pop()),
            _ => resolved.push(part),
        }
        resolved.canonicalize().unwrap_or(resolved)
    };
    Ok(absolute.components().fold(PathBuf::new(), descend))
}

/// Reads up to `length` bytes of a file, if it exists.
pub(crate) fn read_start(path: &Path, length: usize) -> Result<Option<Vec<u8>>> {
    // Without NONBLOCK, a FIFO would wait for its writer.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let read = || {
        let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
        let mut bytes = Vec::with_capacity(length.min(file.metadata()?.len() as usize + 1));
        file.take(length as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    if_present(read()).map_err(|error| Error::io("read it", path, error))
}

/// Reads a file of at most 1 MiB, if it exists.
pub(crate) fn read_small(path: &Path) -> Result<Option<Vec<u8>>> {
    match read_start(path, MIB + 1)? {
        Some(bytes) if bytes.len() > MIB => {
            Err(Error::new(Code::TooLarge, "is larger than 1 MiB").at(path))
        }
        bytes => Ok(bytes),
    }
}

/// The entries of a folder in name order. A missing folder has none.
pub(crate) fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = |entries: std::fs::ReadDir| entries.map(|entry| Ok(entry?.path())).collect();
    let mut paths: Vec<PathBuf> = if_present(folder.read_dir().and_then(list))
        .map_err(|error| Error::io("list it", folder, error))?
        .unwrap_or_default();
    paths.sort();
    Ok(paths)
}

/// A private folder that is deleted on drop. The folder lies outside every worktree and outside
/// `common_dir`, even if `TMPDIR` does not.
pub(crate) fn scratch_folder(common_dir: &Path) -> Result<TempDir> {
    let named = Some(std::env::temp_dir()).filter(|it| !it.as_os_str().is_empty());
    let is_outside = |parent: &PathBuf| {
        !parent.starts_with(common_dir) && !parent.ancestors().any(|it| it.join(".git").exists())
    };
    let parent = named
        .map(|it| it.canonicalize().unwrap_or(it))
        .filter(is_outside);
    let parent = parent.unwrap_or("/tmp".into());
    TempDir::with_prefix_in("shepherd-", &parent)
        .map_err(|error| Error::io("create a scratch folder in TMPDIR", &parent, error))
}

pub(crate) fn unreadable(error: walkdir::Error) -> Error {
    let path = error.path().map(Path::to_owned).unwrap_or_default();
    Error::io(
        "read it",
        path,
        error
            .into_io_error()
            .unwrap_or(std::io::ErrorKind::Other.into()),
    )
}

/// Only Linux tells.
pub(crate) fn mount_points() -> Vec<PathBuf> {
    let table = std::fs::read("/proc/self/mounts").unwrap_or_default();
    let escapes = [
        ("\\040", " "),
        ("\\011", "\t"),
        ("\\012", "\n"),
        ("\\134", "\\"),
    ];
    let unescape = |text: &str| {
        escapes
            .iter()
            .fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
    };
    let table = String::from_utf8_lossy(&table);
    table
        .lines()
        .filter_map(|line| line.split(' ').nth(1))
        .map(|it| unescape(it).into())
        .collect()
}
