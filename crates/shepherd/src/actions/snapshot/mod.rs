//! Saves all that exists only in a lane, outside the repository, and gives it back.

mod catalog;
mod draft;
mod files;
mod format;
mod history;
mod index;
mod patch;
#[cfg(feature = "internals")]
pub(crate) mod probe;
mod restore;
mod unpack;
mod vault;

use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use catalog::{Listed, Pruned, Snapshot, list, prune};
pub(crate) use draft::Draft;
pub(crate) use patch::patch;
pub(crate) use restore::{Restore, Restored, restore};

use crate::base::error::{Code, Diagnostic, Result};
use crate::lane::holdings::{Caches, Holdings};
use crate::lane::project::{Lane, Project};
use crate::lane::settings::SnapshotSettings;

/// How often a lane is read, if somebody keeps changing it meanwhile.
const ATTEMPTS: usize = 3;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Saved {
    schema: &'static str,
    /// In the order of the lanes.
    pub snapshots: Vec<Snapshot>,
    /// One for each lane that could not be saved.
    pub diagnostics: Vec<Diagnostic>,
}

/// Goes on past a lane that cannot be saved.
pub(crate) fn save(project: &Project, lanes: &[&Lane]) -> Result<Saved> {
    let caches = Caches::of(project)?;
    let outcomes =
        (project.context().scheduler()).map(lanes, |lane| save_one(project, lane, &caches));
    let mut saved = Saved {
        schema: "shepherd.snapshot-save.v1",
        snapshots: Vec::new(),
        diagnostics: Vec::new(),
    };
    for (lane, outcome) in std::iter::zip(lanes, outcomes) {
        match outcome {
            Ok(snapshot) => saved.snapshots.push(snapshot),
            Err(mut problem) => {
                problem.message = format!("{} was not saved: {}", lane.name, problem.message);
                saved.diagnostics.push(problem.into());
            }
        }
    }
    Ok(saved)
}

/// Saves the lane that the project was opened from, unless the user has turned that off.
pub(crate) fn save_automatically(project: &Project) -> Result<Option<Snapshot>> {
    let settings = SnapshotSettings::load(&project.context().home()?, Some(project.repository()))?;
    let lane = project.around(&project.here).filter(|_| settings.automatic);
    let saved = lane.map(|lane| save_one(project, lane, &Caches::of(project)?));
    saved.transpose().map_err(|mut problem| {
        problem.message = format!("no snapshot was saved: {}", problem.message);
        problem
    })
}

fn save_one(project: &Project, lane: &Lane, caches: &Caches) -> Result<Snapshot> {
    let attempt = || Draft::of(project, lane, &Holdings::of(project, lane, caches)?)?.store();
    for _ in 1..ATTEMPTS {
        match attempt() {
            Err(problem) if problem.code == Code::ChangedDuringCheck => {}
            outcome => return outcome,
        }
    }
    attempt()
}
