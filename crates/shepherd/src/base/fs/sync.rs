//! Makes many files and folders survive a power cut.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use crate::base::error::{Error, Result};

/// Up to here, single syncs beat one sync that also waits for every other program's writes.
const FEW: usize = 32;

/// Syncs the files at `paths`, and the folders that name them. A path may have been deleted.
pub(crate) fn sync_paths(paths: &[PathBuf]) -> Result<()> {
    let folders: HashSet<&Path> = paths.iter().filter_map(|it| it.parent()).collect();
    let mut each = (paths.iter().map(PathBuf::as_path)).chain(folders.iter().copied());
    if paths.len() <= FEW || !cfg!(target_os = "linux") {
        match each.try_for_each(|path| sync_one(path).map_err(|error| (path, error))) {
            // A file without the right to read cannot be opened.
            Err((_, error)) if error.kind() == ErrorKind::PermissionDenied => {}
            other => return other.map_err(|(path, error)| Error::io("sync it", path, error)),
        }
    }
    let mut devices = HashSet::new();
    for folder in folders {
        let opened = folder.ancestors().find_map(|it| open(it).ok());
        if let Some(opened) = opened
            && devices.insert(opened.metadata().map(|it| it.dev()).ok())
        {
            sync_device(&opened).map_err(|error| Error::io("sync it", folder, error))?;
        }
    }
    Ok(())
}

/// Syncs everything on the filesystem that holds `folder`.
pub(crate) fn sync_filesystem(folder: &Path) -> Result<()> {
    let synced = open(folder).and_then(|it| sync_device(&it));
    synced.map_err(|error| Error::io("sync it", folder, error))
}

fn sync_one(path: &Path) -> io::Result<()> {
    match super::if_present(path.symlink_metadata())? {
        Some(found) if found.is_file() || found.is_dir() => match open(path)?.sync_all() {
            // Some filesystems cannot sync a folder.
            Err(error) if found.is_dir() && error.kind() == ErrorKind::InvalidInput => Ok(()),
            other => other,
        },
        _ => Ok(()),
    }
}

fn open(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

#[cfg(target_os = "linux")]
fn sync_device(inside: &File) -> io::Result<()> {
    Ok(rustix::fs::syncfs(inside)?)
}

#[cfg(not(target_os = "linux"))]
fn sync_device(inside: &File) -> io::Result<()> {
    rustix::fs::sync();
    inside.sync_all()
}
