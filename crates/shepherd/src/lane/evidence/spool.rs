//! Where receipts wait if `$SHEPHERD_HOME` cannot be written, as in a host's sandbox.
//!
//! A sandbox leaves only the workspace and the temporary folder open, and the workspace is the content
//! that is being judged. The place ignores `TMPDIR`, since a reader outside has to find it.

use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::process::geteuid;

use crate::base::error::{Code, Error, Result};
use crate::base::fs::{self, Folder};
use crate::base::home;

/// The stand-in for one lane's folder of receipts.
pub(super) struct Spool {
    private: PathBuf,
    pub folder: PathBuf,
}

impl Spool {
    pub fn of(receipts: &Path) -> Self {
        let private = PathBuf::from(format!("/tmp/shepherd-receipts-{}", geteuid().as_raw()));
        Self {
            folder: private.join(home::short_hash(receipts)),
            private,
        }
    }

    pub fn open(&self) -> Result<Folder> {
        home::create_private(&self.private)?;
        if !self.is_private() {
            let message = "is not a private folder of yours, so it cannot keep a receipt";
            return Err(Error::new(Code::NotPermitted, message).at(&self.private));
        }
        home::create_private(&self.folder)?;
        Folder::open(&self.folder)
    }

    /// Anybody can take a name in `/tmp`.
    fn is_private(&self) -> bool {
        self.private.symlink_metadata().is_ok_and(|it| {
            it.is_dir() && it.uid() == geteuid().as_raw() && it.mode().trailing_zeros() >= 6
        })
    }

    pub fn files(&self) -> Result<Vec<PathBuf>> {
        match self.is_private() {
            true => fs::children(&self.folder),
            false => Ok(Vec::new()),
        }
    }

    /// Moves the receipts and their logs to `receipts`. What cannot move now still counts here.
    pub fn empty_into(&self, receipts: &Path) -> Result<()> {
        let mut waiting = self.files()?;
        waiting.retain(|it| it.extension().is_some_and(|it| it == "json"));
        for receipt in waiting {
            home::create_private(receipts)?;
            let target = Folder::open(receipts)?;
            let files = [receipt.with_extension("log"), receipt];
            for (file, name) in files.iter().filter_map(|it| Some((it, it.file_name()?))) {
                if fs::exists(file)? && !fs::exists(&receipts.join(name))? {
                    target.publish_copy(name, &fs::open(file)?)?;
                }
            }
            for file in files.iter().rev() {
                let _ = std::fs::remove_file(file);
            }
        }
        Ok(())
    }
}

/// Whether a sandbox, and not a full or broken disk, stopped a write.
pub(super) fn is_refusal(problem: &Error) -> bool {
    let cause = std::error::Error::source(problem).and_then(|it| it.downcast_ref::<io::Error>());
    cause.is_some_and(|it| {
        matches!(
            it.kind(),
            ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied
        )
    })
}
