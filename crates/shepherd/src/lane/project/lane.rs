//! One entry of Git's list of worktrees.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::error::Error;
use crate::base::refname::FullRef;
use crate::base::text::display_path;
use crate::git::Registration;
use crate::lane::records::{Field, Record};

#[derive(Clone, Debug)]
pub(crate) struct Lane {
    pub registration: Registration,
    pub is_main: bool,
    /// The branch to which a detached HEAD returns when its rebase or bisection ends.
    pub suspended_branch: Option<FullRef>,
    /// False for a lane whose provisioning failed before Git knew of the lane.
    pub is_registered: bool,
    /// Whether the folder moved with the repository, and Git still lists the old path.
    pub has_moved: bool,
    /// Why the lane may not be fully provisioned.
    pub incomplete: Option<Error>,
    /// The lane's name in a command: the branch if unambiguous, else the path.
    pub name: String,
    pub record: Option<Record>,
    /// Why its ledger, or the lack of one, cannot be relied on.
    pub record_fault: Option<Error>,
    /// Whether `record` is the copy of a ledger that has been deleted.
    pub is_ledger_lost: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "LanePlace")]
pub(crate) struct Place<'a> {
    schema: &'static str,
    name: &'a str,
    worktree: String,
}

impl Lane {
    pub fn new(registration: Registration, is_main: bool) -> Self {
        Self {
            registration,
            is_main,
            suspended_branch: None,
            is_registered: true,
            has_moved: false,
            incomplete: None,
            name: String::new(),
            record: None,
            record_fault: None,
            is_ledger_lost: false,
        }
    }

    pub fn path(&self) -> &Path {
        &self.registration.path
    }

    pub fn place(&self) -> Place<'_> {
        Place {
            schema: "shepherd.path.v1",
            name: &self.name,
            worktree: display_path(self.path()),
        }
    }

    pub fn branch(&self) -> Option<&FullRef> {
        self.registration.branch.as_ref()
    }

    /// The branch that the lane works on, even in the middle of a rebase.
    pub fn own_branch(&self) -> Option<&FullRef> {
        self.branch().or(self.suspended_branch.as_ref())
    }

    pub fn field(&self, field: Field) -> Option<&str> {
        self.record.as_ref()?.ledger.get(field)
    }
}

pub(super) fn give_names(lanes: &mut [Lane]) {
    let branches: Vec<_> = lanes.iter().filter_map(Lane::own_branch).cloned().collect();
    for lane in lanes {
        let is_unique = |branch: &&FullRef| branches.iter().filter(|it| it == branch).count() == 1;
        lane.name = match lane.own_branch().filter(is_unique) {
            Some(branch) if branch.short().starts_with('-') => branch.to_string(),
            Some(branch) => branch.short().to_owned(),
            None => display_path(lane.path()),
        };
    }
}
