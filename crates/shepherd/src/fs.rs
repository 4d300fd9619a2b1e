//! File access that several features share.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use tempfile::TempDir;

use crate::diagnostic::{Code, Diagnostic, Result};

/// The limit for control files and for one record of a Git listing.
pub(crate) const MIB: usize = 1 << 20;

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
    if_present(path.symlink_metadata()).map_err(|error| Diagnostic::io("look at it", path, error))
}

pub(crate) fn exists(path: &Path) -> Result<bool> {
    Ok(look(path)?.is_some())
}

pub(crate) fn canonical(path: &Path) -> Result<PathBuf> {
    path.canonicalize()
        .map_err(|error| Diagnostic::io("resolve it", path, error))
}

/// Reads up to `length` bytes of a file, if it exists.
pub(crate) fn read_start(path: &Path, length: usize) -> Result<Option<Vec<u8>>> {
    // Without NONBLOCK, a FIFO would wait for its writer.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let read = || {
        let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
        let mut bytes = Vec::new();
        file.take(length as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    if_present(read()).map_err(|error| Diagnostic::io("read it", path, error))
}

/// Reads a file of at most 1 MiB, if it exists.
pub(crate) fn read_small(path: &Path) -> Result<Option<Vec<u8>>> {
    match read_start(path, MIB + 1)? {
        Some(bytes) if bytes.len() > MIB => {
            Err(Diagnostic::new(Code::TooLarge, "is larger than 1 MiB").at(path))
        }
        bytes => Ok(bytes),
    }
}

/// The entries of a folder in name order. A missing folder has none.
pub(crate) fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = |entries: std::fs::ReadDir| entries.map(|entry| Ok(entry?.path())).collect();
    let mut paths: Vec<PathBuf> = if_present(folder.read_dir().and_then(list))
        .map_err(|error| Diagnostic::io("list it", folder, error))?
        .unwrap_or_default();
    paths.sort();
    Ok(paths)
}

/// A private folder that is deleted on drop, and that lies outside `worktree` even if `TMPDIR`
/// does not.
pub(crate) fn scratch_folder(worktree: &Path) -> Result<TempDir> {
    let mut parent = canonical(&std::env::temp_dir())?;
    if parent.starts_with(worktree) {
        parent = PathBuf::from("/tmp");
    }
    TempDir::with_prefix_in("shepherd-", &parent)
        .map_err(|error| Diagnostic::io("create a scratch folder", &parent, error))
}
