//! `$SHEPHERD_HOME`: where state that is not a project record lives.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::base::error::{Error, Result};
use crate::base::fs::{self, Lock, Version1};
use crate::base::process::Cancel;

#[derive(Clone, Debug)]
pub(crate) struct Home(PathBuf);

impl Home {
    /// The folder need not exist yet.
    pub fn at(path: &Path) -> Result<Self> {
        fs::canonical_once_created(path).map(Self)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The folder for the repository with this canonical common directory. A rename of the
    /// repository does not move the folder, since worktrees live there.
    pub fn repository(&self, common_dir: &Path) -> PathBuf {
        let paths = self.paths_of(common_dir);
        let first = paths.first().map_or(common_dir, PathBuf::as_path);
        self.0.join("repos").join(short_hash(first))
    }

    /// The paths under which `folder` has been noted, oldest first.
    pub fn paths_of(&self, folder: &Path) -> Vec<PathBuf> {
        let file = self.trail_file(folder);
        let trail = file
            .as_ref()
            .and_then(|it| fs::read_json::<Trail>(it).ok()?);
        let paths = trail.map(|it| it.paths).unwrap_or_default();
        // Another filesystem can have a folder with the same numbers.
        let is_anothers = |path: &PathBuf| {
            self.trail_file(path) == file && path.canonicalize().is_ok_and(|it| it != folder)
        };
        match paths.iter().any(is_anothers) {
            true => Vec::new(),
            false => paths,
        }
    }

    /// Notes where `folder` is, so that its stored state can be found after a rename. A failure
    /// only loses that link.
    pub fn note_path(&self, folder: &Path) {
        let mut paths = self.paths_of(folder);
        if let Some(file) = self
            .trail_file(folder)
            .filter(|_| !paths.iter().any(|it| it == folder))
        {
            paths.push(folder.to_owned());
            let trail = Trail {
                version: Version1,
                paths,
            };
            let _ =
                create_private(&self.0.join(TRAILS)).and_then(|()| fs::replace_json(&file, &trail));
        }
    }

    /// A rename keeps a folder's inode and its time of birth, and a copy or a new clone has neither.
    fn trail_file(&self, folder: &Path) -> Option<PathBuf> {
        let metadata = folder.metadata().ok()?;
        let born = metadata.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
        let name = format!("{}-{}.json", metadata.ino(), born.as_nanos());
        Some(self.0.join(TRAILS).join(name))
    }
}

const TRAILS: &str = "renames";

/// The paths that one folder has had.
#[derive(Serialize, Deserialize)]
struct Trail {
    version: Version1,
    paths: Vec<PathBuf>,
}

/// A folder name that stands for `path`.
pub(crate) fn short_hash(path: &Path) -> String {
    const_hex::encode(&Sha256::digest(path.as_os_str().as_bytes())[..8])
}

/// Creates folders that only the user can enter, since logs and settings may hold secrets.
pub(crate) fn create_private(folder: &Path) -> Result<()> {
    let created = std::fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder);
    created.map_err(|error| Error::io("create the folder", folder, error))
}

/// Waits for the lock called `name` in `folder`, which is created if need be.
pub(crate) fn lock(cancel: &Cancel, folder: &Path, name: &str) -> Result<Lock> {
    create_private(folder)?;
    Lock::acquire(cancel, &folder.join(format!("{name}.lock")))
}
