//! Lets Shepherds take turns.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::base::error::{Error, Result};
use crate::base::process::Cancel;

/// Held until dropped. The kernel releases the lock if the process dies.
pub(crate) struct Lock(#[expect(dead_code, reason = "closing it unlocks")] File);

impl Lock {
    /// Waits for the lock on the file at `path`, whose folder must exist.
    pub fn acquire(cancel: &Cancel, path: &Path) -> Result<Self> {
        loop {
            if let Some(lock) = Self::acquire_within(cancel, path, Duration::MAX)? {
                return Ok(lock);
            }
        }
    }

    pub fn acquire_within(
        cancel: &Cancel,
        path: &Path,
        patience: Duration,
    ) -> Result<Option<Self>> {
        let start = Instant::now();
        loop {
            let lock = Self::try_acquire(path)?;
            if lock.is_some() || start.elapsed() >= patience {
                return Ok(lock);
            }
            // A blocking wait would not notice Ctrl-C.
            cancel.sleep(Duration::from_millis(10))?;
        }
    }

    /// Whether a process holds the lock now. Those who only ask do not count.
    pub fn is_held(path: &Path) -> Result<bool> {
        let failed = |error| Error::io("test the lock", path, error);
        match super::if_present(File::open(path))
            .map_err(failed)?
            .map(|file| file.try_lock_shared())
        {
            None | Some(Ok(())) => Ok(false),
            Some(Err(TryLockError::WouldBlock)) => Ok(true),
            Some(Err(TryLockError::Error(error))) => Err(failed(error)),
        }
    }

    /// `None` if another process holds the lock.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        let failed = |error| Error::io("lock it", path, error);
        let file = File::options()
            .create(true)
            .append(true)
            .open(path)
            .map_err(failed)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(failed(error)),
        }
    }
}
