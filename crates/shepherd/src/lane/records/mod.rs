//! A lane's plan, ledger and evidence: plain files under `.shepherd/runs/BATCH/lanes/LANE`.

mod copies;
mod ledger;
mod scaffold;
mod scope;
pub(crate) mod slug;

use std::path::{Path, PathBuf};

pub(crate) use copies::Copies;
pub(crate) use ledger::{Amendment, Field, Ledger};
pub(crate) use scaffold::{Created, create_lane, create_workspace, open_evidence};
pub(crate) use scope::AllowedPaths;

use crate::base::error::{Error, Result};
use crate::base::fs;
use crate::base::id::Id;

const WORKSPACE: [&str; 2] = [".shepherd", "runs"];
/// The batch of the ledgers for which nobody named one.
const DEFAULT_BATCH: &str = "default";
const LANES: &str = "lanes";
const LEDGER: &str = "ledger.md";
const PLAN: &str = "plan.md";

/// Where one lane's records are, or would be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub root: PathBuf,
    pub batch: Id,
    pub name: Id,
}

/// A ledger that has been read. A record keeps what could be understood, so that even a faulty
/// ledger can be matched to its lane.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub address: Address,
    pub ledger: Ledger,
    pub fault: Option<Error>,
}

impl Address {
    pub fn unbatched(root: PathBuf, name: &str) -> Result<Self> {
        Ok(Self {
            root,
            batch: DEFAULT_BATCH.parse()?,
            name: name.parse()?,
        })
    }

    /// Renames the folder, if there is one, to a name that is no id.
    pub fn set_aside(&self, now: jiff::Timestamp) -> Result<()> {
        let folder = self.folder();
        let aside = folder.with_file_name(format!(".{}-{}", self.name, now.as_millisecond()));
        self.read_bytes(&self.ledger_path())?;
        // Nothing will be written there again, which is what would delete a killed writer's draft.
        fs::Draft::delete_abandoned(&folder);
        let moved = fs::if_present(std::fs::rename(&folder, aside));
        moved
            .map(drop)
            .map_err(|error| Error::io("rename it", folder, error))
    }

    fn components(&self) -> impl Iterator<Item = &str> {
        WORKSPACE
            .into_iter()
            .chain([self.batch.as_str(), LANES, self.name.as_str()])
    }

    pub fn folder(&self) -> PathBuf {
        let mut path = self.root.clone();
        path.extend(self.components());
        path
    }

    pub fn ledger_path(&self) -> PathBuf {
        self.folder().join(LEDGER)
    }

    pub fn read(self) -> Option<Record> {
        let path = self.ledger_path();
        let parse = |bytes: Vec<u8>| fs::decode(&bytes, &path).map(Ledger::parse);
        let read = self
            .read_bytes(&path)
            .and_then(|bytes| bytes.map(parse).transpose());
        let (ledger, fault) = match read {
            Ok(parsed) => parsed.map(|(ledger, fault)| (ledger, fault.map(|it| it.at(&path))))?,
            Err(fault) => (Ledger::default(), Some(fault)),
        };
        Some(Record {
            address: self,
            ledger,
            fault,
        })
    }

    /// The ledger that is here, if writing `wanted` would only repeat that ledger.
    pub fn repeated_by(&self, wanted: &Ledger) -> Option<Ledger> {
        self.clone()
            .read()
            .map(|it| it.ledger)
            .filter(|it| wanted.repeats(it))
    }

    pub fn read_bytes(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        let bytes = fs::read_small(path)?;
        let mut below_root = path.ancestors().take_while(|it| *it != self.root);
        match below_root.find(|it| bytes.is_some() && it.is_symlink()) {
            Some(link) => Err(fs::symlink_refused(link)),
            None => Ok(bytes),
        }
    }
}

/// The folder that holds the batches under `root`.
pub(crate) fn workspace_in(root: &Path) -> PathBuf {
    root.join(WORKSPACE.join("/"))
}

/// Every ledger under `root`.
pub(crate) fn read_all(root: &Path) -> Result<Vec<Record>> {
    Ok(addresses(root)?
        .into_iter()
        .filter_map(Address::read)
        .collect())
}

/// The ledgers under `root` that have `text` in them. The others are not parsed.
pub(crate) fn read_mentioning(root: &Path, text: &str) -> Result<Vec<Record>> {
    let mentions = |address: &Address| {
        let bytes = fs::read_small(&address.ledger_path()).ok().flatten();
        bytes.is_some_and(|it| memchr::memmem::find(&it, text.as_bytes()).is_some())
    };
    let found = addresses(root)?.into_iter().filter(mentions);
    Ok(found.filter_map(Address::read).collect())
}

fn addresses(root: &Path) -> Result<Vec<Address>> {
    let ids_in = |folder: &Path| -> Result<Vec<Id>> {
        let names = fs::children(folder)?.into_iter();
        Ok(names
            .filter_map(|it| it.file_name()?.to_str()?.parse().ok())
            .collect())
    };
    let batches = workspace_in(root);
    let mut found = Vec::new();
    for batch in ids_in(&batches)? {
        for name in ids_in(&batches.join(batch.as_str()).join(LANES))? {
            let (root, batch) = (root.to_owned(), batch.clone());
            found.push(Address { root, batch, name });
        }
    }
    Ok(found)
}
