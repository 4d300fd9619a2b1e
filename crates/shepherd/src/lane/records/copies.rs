//! Copies of a project's ledgers and plans, under `$SHEPHERD_HOME`. Git ignores the originals, so
//! `git clean -x` deletes them.

use std::path::{Path, PathBuf};

use super::scaffold::{Created, create_workspace, open_lane_folder};
use super::{Address, LEDGER, PLAN, Record, addresses};
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::home::{self, Home};

/// The copies are laid out as the originals are, and each ledger states its format.
pub(crate) struct Copies {
    folder: PathBuf,
    /// Where the originals are.
    root: PathBuf,
}

impl Copies {
    pub fn of(home: &Home, common_dir: &Path, root: &Path) -> Self {
        Self {
            folder: home.repository(common_dir).join("records"),
            root: root.to_owned(),
        }
    }

    /// Writes only what has changed.
    pub fn refresh(&self, original: &Address) -> Result<()> {
        let folder = self.copy_of(original).folder();
        for name in [PLAN, LEDGER] {
            let (copy, text) = (
                folder.join(name),
                fs::read_small(&original.folder().join(name))?,
            );
            if let Some(text) = text
                && fs::read_small(&copy)?.as_ref() != Some(&text)
            {
                home::create_private(&folder)?;
                fs::replace(&copy, &text)?;
            }
        }
        Ok(())
    }

    /// The ledgers of which only the copy is left, each with the address of its original.
    pub fn lost(&self) -> Result<Vec<Record>> {
        let if_lost = |copy: Address| {
            let address = Address {
                root: self.root.clone(),
                ..copy.clone()
            };
            let is_lost = fs::exists(&address.ledger_path()) == Ok(false);
            Some(Record {
                address,
                ..is_lost.then(|| copy.read())??
            })
        };
        Ok(addresses(&self.folder)?
            .into_iter()
            .filter_map(if_lost)
            .collect())
    }

    /// Puts back all that is lost, and replaces nothing.
    pub fn restore(&self) -> Result<Created> {
        let mut restored = create_workspace(&self.root)?;
        for Record { address, .. } in self.lost()? {
            let folder = open_lane_folder(&address)?;
            folder.child("evidence")?;
            for name in [PLAN, LEDGER] {
                if let Some(text) = fs::read_small(&self.copy_of(&address).folder().join(name))?
                    && !fs::exists(&folder.path().join(name))?
                {
                    restored.created |= folder.publish(name, &text)?;
                }
            }
        }
        Ok(restored)
    }

    /// Deletes the copy of a ledger that was deleted on purpose.
    pub fn forget(&self, original: &Address) -> Result<()> {
        if fs::exists(&original.ledger_path())? {
            let message = "still exists, so its copy would only be made again; delete it first";
            return Err(Error::new(Code::InvalidValue, message).at(original.ledger_path()));
        }
        let folder = self.copy_of(original).folder();
        let deleted = fs::if_present(std::fs::remove_dir_all(&folder));
        let deleted = deleted.map_err(|error| Error::io("delete it", &folder, error))?;
        deleted.ok_or_else(|| {
            Error::new(Code::LedgerMissing, "has no copy").at(original.ledger_path())
        })
    }

    fn copy_of(&self, original: &Address) -> Address {
        Address {
            root: self.folder.clone(),
            ..original.clone()
        }
    }
}
