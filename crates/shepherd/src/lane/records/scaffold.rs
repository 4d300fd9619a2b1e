//! Creates records. Creation can be repeated and raced, and never replaces a record.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Address, AllowedPaths, Field, LANES, LEDGER, Ledger, PLAN, WORKSPACE};
use crate::base::error::Result;
use crate::base::fs::{self, Folder};
use crate::base::template;
use crate::base::text::ShellCommand;

const IGNORE_FILE: &str = ".gitignore";
const IGNORE_EVERYTHING: &str = "# Records are not work. Empty this file to commit them.\n*\n";

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Created {
    schema: &'static str,
    pub path: PathBuf,
    /// False if everything was already there.
    pub created: bool,
}

pub(crate) fn create_workspace(root: &Path) -> Result<Created> {
    let (batches, created) = workspace(root)?;
    Ok(Created {
        schema: "shepherd.init.v1",
        path: batches.path().to_owned(),
        created,
    })
}

pub(crate) fn create_lane(address: &Address, ledger: &Ledger) -> Result<Created> {
    AllowedPaths::new(&ledger.allowed_paths)?;
    let mut ledger = ledger.clone();
    if let Some(commit) = address
        .repeated_by(&ledger)
        .as_ref()
        .and_then(|it| it.get(Field::BaseSha))
    {
        ledger.set(Field::BaseSha, commit);
    }
    let (batch, name) = (address.batch.as_str(), address.name.as_str());
    let names = serde_json::json!({ "run": batch, "name": name });
    // The ledger goes last, so a lane that has one has it all. Racing writers have the same plan.
    let files = [
        (
            PLAN,
            template::render(template::embedded!("records/plan.md"), &names)?,
        ),
        (LEDGER, ledger.render(batch, name)?),
    ];
    let folder = open_lane_folder(address)?;
    for (file, text) in files.iter().rev() {
        let read = ShellCommand::new("cat").arg(folder.path().join(file));
        folder
            .holds(file, text.as_bytes())
            .map_err(|problem| problem.try_running(read))?;
    }
    folder.child("evidence")?;
    let mut created = false;
    for (file, text) in &files {
        created |= folder.publish(file, text.as_bytes())?;
    }
    Ok(Created {
        schema: "shepherd.lane.v1",
        path: folder.path().to_owned(),
        created,
    })
}

/// The lane's `evidence` folder. Git must ignore the folder even where records are committed, or a
/// receipt would change the content that the receipt vouches for.
pub(crate) fn open_evidence(address: &Address) -> Result<Folder> {
    let mut names = address.components().chain(["evidence"]);
    let evidence = names.try_fold(Folder::open(&address.root)?, |folder, name| {
        folder.child(name)
    })?;
    let rules = fs::read_small(&address.root.join(WORKSPACE.join("/")).join(IGNORE_FILE))?;
    if rules.as_deref() != Some(IGNORE_EVERYTHING.as_bytes()) {
        ignore_everything(&evidence)?;
    }
    Ok(evidence)
}

pub(super) fn open_lane_folder(address: &Address) -> Result<Folder> {
    let batch = workspace(&address.root)?.0.child(address.batch.as_str())?;
    batch.child(LANES)?.child(address.name.as_str())
}

fn workspace(root: &Path) -> Result<(Folder, bool)> {
    let batches = WORKSPACE
        .iter()
        .try_fold(Folder::open(root)?, |folder, name| folder.child(name))?;
    let created = ignore_everything(&batches)?;
    Ok((batches, created))
}

/// An ignore file that is already there is the user's choice.
fn ignore_everything(folder: &Folder) -> Result<bool> {
    let is_present = fs::exists(&folder.path().join(IGNORE_FILE))?;
    Ok(!is_present && folder.publish(IGNORE_FILE, IGNORE_EVERYTHING.as_bytes())?)
}
