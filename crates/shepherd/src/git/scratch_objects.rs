//! An object store that takes Git's writes, and reads the real one as its alternate.

use std::path::Path;

use tempfile::TempDir;

use super::Store;
use super::invocation::Invocation;
use crate::base::error::{Error, Result};
use crate::base::fs;

#[derive(Debug)]
pub(super) struct ScratchObjects(TempDir);

impl ScratchObjects {
    pub fn beside(store: &Store) -> Result<Self> {
        let folder = fs::scratch_folder(store.common_dir())?;
        let info = folder.path().join("objects/info");
        // A link, because the list of alternates cannot hold every path without quoting.
        std::os::unix::fs::symlink(
            store.common_dir().join("objects"),
            folder.path().join("real"),
        )
        .and_then(|()| std::fs::create_dir_all(&info))
        .and_then(|()| std::fs::write(info.join("alternates"), "../real\n"))
        .map_err(|error| Error::io("prepare a scratch store", &info, error))?;
        Ok(Self(folder))
    }

    /// A scratch folder that lives as long as the store.
    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn redirect(&self, invocation: Invocation) -> Invocation {
        invocation
            .env("GIT_OBJECT_DIRECTORY", self.folder().join("objects"))
            .without_touching()
    }
}
