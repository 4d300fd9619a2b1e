//! One lane's receipts, as files under `$SHEPHERD_HOME`.

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;

use super::receipt::Receipt;
use crate::base::error::{Error, Result};
use crate::base::fs::{self, Folder};
use crate::base::home::{self, Home};
use crate::git::Repository;

const KEPT_PER_CHECK: usize = 10;
const MAIN: &str = "main";
const LINKED: &str = "linked";

pub(crate) struct Receipts {
    /// The receipts of all the repository's lanes.
    root: PathBuf,
    folder: PathBuf,
    common_dir: PathBuf,
}

impl Receipts {
    /// A linked worktree goes by the name of its Git directory, which survives a move.
    pub fn of(home: &Home, repo: &Repository) -> Self {
        let root = home.repository(repo.common_dir()).join("receipts");
        let folder = match repo.git_dir().file_name().filter(|_| repo.is_linked()) {
            Some(name) => root.join(LINKED).join(name),
            None => root.join(MAIN),
        };
        let common_dir = repo.common_dir().to_owned();
        Self {
            root,
            folder,
            common_dir,
        }
    }

    pub fn open(&self) -> Result<Folder> {
        home::create_private(&self.folder)?;
        Folder::open(&self.folder)
    }

    /// Newest first. It stops at one that cannot be read, which might overrule any older one.
    pub fn all(&self) -> Result<Vec<Receipt>> {
        let read = self
            .newest_first()?
            .into_iter()
            .map(|path| fs::read_json::<Receipt>(&path));
        Ok(read.map_while(Result::ok).flatten().collect())
    }

    pub fn log_path(&self, receipt: &Receipt) -> PathBuf {
        self.folder.join(&receipt.log)
    }

    /// Deletes all but the newest receipts of each check, and those of worktrees that are gone.
    /// What cannot be deleted now is tried again the next time.
    pub fn prune(&self) {
        let mut kept = HashMap::new();
        for path in self.newest_first().unwrap_or_default() {
            let Ok(Some(receipt)) = fs::read_json::<Receipt>(&path) else {
                continue;
            };
            let count = kept.entry(receipt.check).or_insert(0);
            *count += 1;
            if *count > KEPT_PER_CHECK {
                let _ = std::fs::remove_file(&path);
                let _ = std::fs::remove_file(path.with_extension("log"));
            }
        }
        for lane in fs::children(&self.root.join(LINKED)).unwrap_or_default() {
            let git_dir = self
                .common_dir
                .join("worktrees")
                .join(lane.file_name().unwrap_or_default());
            if fs::exists(&git_dir) == Ok(false) {
                let _ = std::fs::remove_dir_all(lane);
            }
        }
    }

    /// Names start with the time.
    fn newest_first(&self) -> Result<Vec<PathBuf>> {
        let is_receipt = |path: &PathBuf| path.extension().is_some_and(|it| it == "json");
        Ok(fs::children(&self.folder)?
            .into_iter()
            .rev()
            .filter(is_receipt)
            .collect())
    }
}

/// Stores the log first, so that a receipt never lacks one. Gives the receipt's path.
pub(crate) fn store(folder: &Folder, receipt: &Receipt, log: &File) -> Result<PathBuf> {
    let name = format!("{}json", receipt.log.trim_end_matches("log"));
    let path = folder.path().join(&name);
    let json =
        serde_json::to_vec_pretty(receipt).map_err(|error| Error::io("write it", &path, error))?;
    folder.publish_copy(&receipt.log, log)?;
    folder.publish(&name, &json)?;
    Ok(path)
}
