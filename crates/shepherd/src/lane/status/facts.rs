//! What has been found out about one lane. `None` is undetermined.

use schemars::JsonSchema;
use serde::Serialize;

use super::recency::Recency;
use super::{GuardChange, LaneAgent, LanePull, Notice, Scope, Stack, Target};
use crate::base::error::Error;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::base::process::Process;
use crate::base::refname::FullRef;
use crate::git::Tip;
use crate::inspect::{ChangeKind, Checked, Verdict};
use crate::lane::evidence::Evidence;
use crate::lane::history::{Conflict, History};
use crate::lane::project::Lane;

#[derive(Clone, Debug)]
pub(crate) struct Facts {
    pub lane: Lane,
    pub head: Option<ObjectId>,
    pub verdict: Verdict,
    pub checked: Checked,
    pub checkout: Checkout,
    /// Whether the worktree has its own base checked out, and so is no lane to land.
    pub is_base: bool,
    /// Whether its branch is one that lanes land in, where nobody should be told to commit.
    pub is_shared_branch: bool,
    /// Whether another lane's ledger names its branch as target, or as a base that is still needed.
    pub is_base_of_others: bool,
    pub base: Option<Tip>,
    pub history: Option<History>,
    /// A conflict with the ledger's target, where that is not the base.
    pub target_conflict: Option<Conflict>,
    /// Looked at only for a lane that is ready.
    pub target: Option<Target>,
    pub has_landed: Option<bool>,
    /// Whether a plain removal might refuse. Looked at only for a lane that has landed.
    pub needs_snapshot: bool,
    /// Whether the merge or rebase that would help could overwrite an ignored file.
    pub update_needs_snapshot: bool,
    /// Whether its branch is on a remote, or once was.
    pub is_published: bool,
    pub unpushed: Option<usize>,
    /// The upstream that its branch tracks, if that has been deleted.
    pub gone_upstream: Option<Option<FullRef>>,
    pub stashes: Option<usize>,
    pub pull: Option<LanePull>,
    /// Whether its pull request was looked for.
    pub knows_pull: bool,
    pub recency: Recency,
    pub evidence: Evidence,
    pub guard_changes: Vec<GuardChange>,
    pub stack: Stack,
    pub scope: Scope,
    /// The conflicts with other lanes that were found.
    pub lane_conflicts: Vec<LaneConflict>,
    /// Whether every other lane has been tried.
    pub knows_lane_conflicts: bool,
    pub agents: Option<Vec<LaneAgent>>,
    /// Those that are no part of an agent.
    pub processes: Option<Vec<Process>>,
    pub notices: Vec<Notice>,
    /// What could not be found out, other than cleanliness.
    pub problems: Vec<Error>,
}

/// What decides how the lane's files can be staged.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Checkout {
    pub is_sparse: bool,
    /// `git add --all` would take a worktree inside this one for a submodule.
    pub holds_lanes: bool,
    /// A new symlink is often a hook's link to a cache, which should not be committed unseen.
    pub has_new_link: bool,
    /// An empty file is marked with `git add -N`. It looks staged, but a commit would leave it out.
    pub has_placeholder: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct LaneConflict {
    pub name: String,
    /// The other lane's branch in full, or its commit if it is detached.
    pub revision: String,
    pub paths: Vec<GitPath>,
}

/// A Git command that has stopped halfway.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[schemars(rename = "GitOperation")]
#[serde(rename_all = "snake_case")]
pub(crate) enum Operation {
    // A rebase can stop in a merge or a cherry-pick of its own, so it comes first.
    Rebase,
    Am,
    Merge,
    CherryPick,
    Revert,
    Bisect,
}

impl Facts {
    /// Nothing is known but the verdict.
    pub(super) fn new(lane: Lane, head: Option<ObjectId>, verdict: Verdict) -> Self {
        Self {
            lane,
            head,
            verdict,
            checked: Checked::Full,
            checkout: Checkout::default(),
            is_base: false,
            is_shared_branch: false,
            is_base_of_others: false,
            base: None,
            history: None,
            target_conflict: None,
            target: None,
            has_landed: None,
            needs_snapshot: false,
            update_needs_snapshot: false,
            is_published: false,
            unpushed: None,
            gone_upstream: None,
            stashes: None,
            pull: None,
            knows_pull: false,
            recency: Recency::default(),
            evidence: Evidence::default(),
            guard_changes: Vec::new(),
            stack: Stack::default(),
            scope: Scope::Unknown,
            lane_conflicts: Vec::new(),
            knows_lane_conflicts: false,
            agents: None,
            processes: None,
            notices: Vec::new(),
            problems: Vec::new(),
        }
    }

    pub fn is_integrated(&self) -> Option<bool> {
        self.history.as_ref()?.is_integrated()
    }

    /// What the lane itself has done: from its parent if it is stacked, else from its base.
    pub fn own_history(&self) -> Option<&History> {
        self.stack.own.as_ref().or(self.history.as_ref())
    }

    pub fn base_conflict(&self) -> Option<&Conflict> {
        self.history.as_ref()?.conflict()
    }

    pub fn operation(&self) -> Option<Operation> {
        let own = self
            .verdict
            .changes()
            .iter()
            .filter(|it| it.submodule.is_none());
        let operations = own.filter_map(|change| match change.kind {
            ChangeKind::UnfinishedRebase => Some(Operation::Rebase),
            ChangeKind::UnfinishedAm => Some(Operation::Am),
            ChangeKind::UnfinishedMerge => Some(Operation::Merge),
            ChangeKind::UnfinishedCherryPick => Some(Operation::CherryPick),
            ChangeKind::UnfinishedRevert => Some(Operation::Revert),
            ChangeKind::UnfinishedBisect => Some(Operation::Bisect),
            _ => None,
        });
        operations.min()
    }

    /// Full refs, the base's first. A detached lane has only its commit to go by.
    pub fn conflicts_with(&self) -> Option<Vec<String>> {
        self.is_integrated().filter(|_| self.knows_lane_conflicts)?;
        let with_base = self.base_conflict().map(|it| it.with.name.to_string());
        let with_lanes = self.lane_conflicts.iter().map(|it| it.revision.clone());
        Some(with_base.into_iter().chain(with_lanes).collect())
    }
}
