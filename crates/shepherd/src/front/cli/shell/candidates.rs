//! The kinds of name that an argument can take, and where each kind is found.

use std::path::Path;

use crate::actions::{snapshot, task};
use crate::agents::herd::{Address, Catalog, Herd};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::lane::evidence::Receipts;
use crate::lane::project::Project;
use crate::lane::records::Record;
use crate::lane::status::Board;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Lane,
    Branch,
    Check,
    Batch,
    Ledger,
    Snapshot,
    Run,
    Definition,
    Agent,
    Assignment,
}

impl Kind {
    /// `path` names the command, as in `["worktree", "add"]`.
    pub fn of(path: &[&str], argument: &clap::Arg) -> Option<Self> {
        if !argument.get_action().takes_values() {
            return None;
        }
        Some(match (path, argument.get_id().as_str()) {
            (_, "lane" | "lanes" | "against") => Self::Lane,
            // These take full refs only.
            (["lane-check"], "base_ref" | "branch") => return None,
            (_, "base" | "base_ref" | "branch" | "from" | "into") => Self::Branch,
            (["verify"], "name" | "forget") => Self::Check,
            (["snapshot", _], "id") => Self::Snapshot,
            (["task", _], "run") => Self::Run,
            (["herd", _], "agent") => Self::Definition,
            (["herd", "wait" | "watch"], "id") | (["herd", _], "task_id") => Self::Assignment,
            (["herd", _], "id" | "target" | "name") => Self::Agent,
            (_, "run") => Self::Batch,
            (["lane" | "lane-check" | "handoff"], "name") => Self::Ledger,
            _ => return None,
        })
    }

    /// `lane` is the one that the command line has named so far.
    pub fn names(self, context: &Context, root: &Path, lane: Option<&str>) -> Result<Vec<String>> {
        let project = || Project::open(context, root);
        let of_records = |name: fn(&Record) -> String| {
            Ok(project()?
                .lanes
                .iter()
                .flat_map(|it| &it.record)
                .map(name)
                .collect())
        };
        let agents = || {
            let address = Address::locate(context, &crate::base::fs::canonical(root)?)?;
            let roster = address
                .exists()
                .then(|| Herd::open(context, &address)?.list());
            Ok(roster.transpose()?.into_iter().flat_map(|it| it.agents))
        };
        match self {
            Self::Lane => Ok(project()?.lanes.into_iter().map(|it| it.name).collect()),
            Self::Branch => Ok(project()?
                .branches()?
                .names()
                .map(|it| it.short().into())
                .collect()),
            Self::Check => checks(&project()?, lane),
            Self::Batch => of_records(|it| it.address.batch.to_string()),
            Self::Ledger => of_records(|it| it.address.name.to_string()),
            Self::Snapshot => {
                let listed = snapshot::list(context, project().ok().as_ref(), None)?;
                Ok(listed.snapshots.into_iter().map(|it| it.id).collect())
            }
            Self::Run => Ok(task::list(context)?
                .iter()
                .flatten()
                .map(|it| it.run.to_string())
                .collect()),
            Self::Definition => {
                let catalog = Catalog::discover(context, &crate::base::fs::canonical(root)?, None)?;
                Ok(catalog
                    .agents
                    .iter()
                    .map(|it| it.definition.name.to_string())
                    .collect())
            }
            Self::Agent => agents().map(|all| all.map(|it| it.agent.id.to_string()).collect()),
            Self::Assignment => agents().map(|all| {
                let assignments = all.flat_map(|it| [it.assignment, it.prompt]).flatten();
                assignments
                    .filter_map(|it| it.id.either().map(ToString::to_string))
                    .collect()
            }),
        }
    }
}

/// Those that the project requires, and those that have run in the lane.
fn checks(project: &Project, lane: Option<&str>) -> Result<Vec<String>> {
    let (lane, board) = (project.named_or_current(lane)?, Board::new(project, None));
    let config = board.config(&board.target_of(lane)?)?;
    let (receipts, _) =
        Receipts::of(&project.context().home()?, &project.open_lane(lane)?).read()?;
    let required = config.checks.iter().map(|it| &it.name);
    let names = required.chain(receipts.iter().map(|it| &it.check));
    Ok(names.map(ToString::to_string).collect())
}
