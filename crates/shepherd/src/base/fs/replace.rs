//! Updates Shepherd's own files, whole or not at all.

use std::fs::{File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::Mode;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Draft;
use crate::base::error::{Code, Error, Result};

/// Makes `path` hold `content`, or leaves the file unchanged. A symlink, as in a dotfiles checkout,
/// stays one.
pub(crate) fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let old = path.metadata().ok().map(|it| it.permissions());
    replace_with(path, content, old)
}

/// The same, for a file that every user may read. One that is right already is left alone.
pub(crate) fn replace_public(path: &Path, content: &[u8]) -> Result<()> {
    const MODE: u32 = 0o644;
    let is_public = (path.metadata()).is_ok_and(|it| it.permissions().mode() & 0o777 == MODE);
    let old = super::read_start(path, content.len() + 1);
    match is_public && old.is_ok_and(|it| it.as_deref() == Some(content)) {
        true => Ok(()),
        false => replace_with(path, content, Some(Permissions::from_mode(MODE))),
    }
}

/// Without `permissions`, the file is private.
fn replace_with(path: &Path, content: &[u8], permissions: Option<Permissions>) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let real = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let parent = real.parent().unwrap_or(&real);
        let folder = File::open(parent)?;
        let mut draft = Draft::file_in(&folder, parent, Mode::RUSR | Mode::WUSR)?;
        draft.file.write_all(content)?;
        if let Some(permissions) = permissions {
            draft.file.set_permissions(permissions)?;
        }
        draft.file.sync_all()?;
        draft.replace(real.file_name().unwrap_or_default())?;
        folder.sync_all()
    };
    write().map_err(|error| Error::io("write it", path, error))
}

pub(crate) fn replace_json(path: &Path, value: &impl Serialize) -> Result<()> {
    replace(
        path,
        &serde_json::to_vec(value).map_err(|error| Error::io("write it", path, error))?,
    )
}

/// Reads a file that Shepherd wrote, if it exists.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let bytes = super::if_present(std::fs::read(path))
        .map_err(|error| Error::io("read it", path, error))?;
    let value = bytes
        .map(|bytes| serde_json::from_slice(&bytes))
        .transpose();
    value.map_err(|error| Error::new(Code::InvalidFile, error.to_string()).at(path))
}
