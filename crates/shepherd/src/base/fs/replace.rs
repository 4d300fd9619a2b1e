//! Updates Shepherd's own files, whole or not at all.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use crate::base::error::{Code, Error, Result};

/// Makes `path` hold `content`, or leaves the file unchanged. A symlink, as in a dotfiles checkout,
/// stays one.
pub(crate) fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let real = path.canonicalize().unwrap_or(path.to_owned());
    let write = || -> std::io::Result<()> {
        let mut draft = NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
        draft.write_all(content)?;
        if let Ok(old) = real.metadata() {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.as_file().sync_all()?;
        draft.persist(&real)?;
        File::open(real.parent().unwrap_or(&real))?.sync_all()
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
