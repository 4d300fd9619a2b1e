//! git-crypt keeps its keys in one worktree's Git directory, where a new worktree does not look.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Store, advice, git_dir_of};
use crate::base::error::Result;
use crate::base::fs::{self, Folder};
use crate::base::text::{ShellCommand, quote_bytes};

const KEYS: &str = "git-crypt";

/// The keys of an unlocked repository.
#[derive(Debug)]
pub(crate) struct CryptKeys {
    git_dir: PathBuf,
    filters: Vec<(String, String)>,
}

impl Store {
    pub fn crypt_keys(&self) -> Result<Option<CryptKeys>> {
        let mut git_dirs = self.git_dirs()?.into_iter();
        let found = git_dirs.find(|it| it.join(KEYS).join("keys").is_dir());
        let read = |git_dir| {
            let filters = self.git_crypt_filters()?;
            Ok(CryptKeys { git_dir, filters })
        };
        found.map(read).transpose()
    }
}

impl CryptKeys {
    /// Options under which Git's filters find the keys during the first checkout.
    pub(super) fn lend(&self) -> impl Iterator<Item = OsString> {
        let git_dir = quote_bytes(self.git_dir.as_os_str());
        let lend = move |(key, command): &(String, String)| {
            [
                "-c".into(),
                format!("{key}=GIT_DIR={git_dir} {command}").into(),
            ]
        };
        self.filters.iter().flat_map(lend)
    }

    /// Gives the new worktree its own copy, since the lender may be removed first.
    pub fn copy_to(&self, worktree: &Path) -> Result<()> {
        let Some(git_dir) = git_dir_of(worktree) else {
            return Ok(());
        };
        for entry in WalkDir::new(self.git_dir.join(KEYS)) {
            let entry = entry.map_err(fs::unreadable)?;
            let copy = git_dir.join(
                entry
                    .path()
                    .strip_prefix(&self.git_dir)
                    .unwrap_or(KEYS.as_ref()),
            );
            if entry.file_type().is_dir() {
                crate::base::home::create_private(&copy)?;
            } else if let (Some(folder), false) = (copy.parent(), fs::exists(&copy)?) {
                Folder::open(folder)?.publish_copy(entry.file_name(), &fs::open(entry.path())?)?;
            }
        }
        Ok(())
    }

    pub fn printed_copy(&self, worktree: &Path) -> ShellCommand {
        let copy = ShellCommand::new("cp")
            .arg("-Rp")
            .arg(self.git_dir.join(KEYS));
        copy.output_of(&advice::show_git_dir(worktree))
    }
}
