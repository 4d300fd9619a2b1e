//! Updates Shepherd's own files: whole, and one process at a time.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::diagnostic::{Diagnostic, Result};
use crate::process::Cancel;

/// Makes `path` hold `content`, or leaves it as it was. A symlink, as in a dotfiles checkout,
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
        Ok(())
    };
    write().map_err(|error| Diagnostic::io("write it", path, error))
}

/// Held until it is dropped. The kernel releases it if the process dies.
pub(crate) struct Lock(#[expect(dead_code, reason = "closing it unlocks")] File);

impl Lock {
    /// Waits for the lock on the file at `path`, whose folder must exist.
    pub fn acquire(path: &Path) -> Result<Self> {
        let failed = |error| Diagnostic::io("lock it", path, error);
        let file = File::options()
            .create(true)
            .append(true)
            .open(path)
            .map_err(failed)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::Error(error)) => return Err(failed(error)),
                // A blocking wait would not notice Ctrl-C.
                Err(TryLockError::WouldBlock) => Cancel::default().check()?,
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}
