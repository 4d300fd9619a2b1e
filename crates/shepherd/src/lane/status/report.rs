//! The board as `shepherd.status.v1`.

use std::path::Path;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::{LaneAgent, LanePull, LaneStatus, Operation, Overview, Scope, Spelling};
use crate::base::error::Diagnostic;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::base::process::Process;
use crate::base::refname::FullRef;
use crate::base::text::display_path;
use crate::inspect::{self, Change, Checked};
use crate::lane::evidence::{self, CheckState};

#[derive(Serialize, JsonSchema)]
pub(crate) struct Report<'a> {
    schema: &'static str,
    /// When the repository last fetched.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    fetched_at: Option<Timestamp>,
    notices: Vec<Diagnostic>,
    #[schemars(with = "Vec<LaneReport<'a>>")]
    lanes: &'a [LaneStatus],
}

#[derive(Serialize, JsonSchema)]
struct LaneReport<'a> {
    name: &'a str,
    worktree: String,
    branch: Option<&'a FullRef>,
    head: Option<ObjectId>,
    /// That of the head commit.
    subject: Option<&'a str>,
    /// The latest commit or uncommitted edit.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    last_activity: Option<Timestamp>,
    base_ref: Option<&'a FullRef>,
    base_sha: Option<ObjectId>,
    /// The branch of the lane that this one is built on.
    stacked_on: Option<&'a FullRef>,
    ledger: Option<String>,
    checked: Checked,
    dirty: Option<bool>,
    changes: Vec<&'a Change>,
    changes_total: usize,
    operation: Option<Operation>,
    stashes: Option<usize>,
    ahead: Option<usize>,
    behind: Option<usize>,
    unpushed: Option<usize>,
    upstream_gone: Option<bool>,
    checks: CheckState,
    evidence: &'a [evidence::Check],
    scope: &'static str,
    out_of_scope: Option<&'a [GitPath]>,
    conflicts_with: Option<Vec<String>>,
    integrated: Option<bool>,
    landed: Option<bool>,
    /// Null if it has none, or if `pr_known` is false.
    pr: Option<&'a LanePull>,
    /// Whether `--pr` was given, and GitHub answered for this lane.
    pr_known: bool,
    incomplete: bool,
    /// The herds' agents that were started in the lane.
    agents: Option<&'a [LaneAgent]>,
    /// The other processes whose current folder is in the lane.
    processes: Option<&'a [Process]>,
    ready: bool,
    next: Option<String>,
    diagnostics: Vec<Diagnostic>,
    notices: Vec<Diagnostic>,
}

impl<'a> Report<'a> {
    /// `repository` is where the commands of the overview's notices run.
    pub fn of(overview: &Overview, repository: &Path, lanes: &'a [LaneStatus]) -> Self {
        Self {
            schema: "shepherd.status.v1",
            fetched_at: overview.fetched_at,
            notices: overview
                .notices
                .iter()
                .map(|it| it.explain(repository))
                .chain(overview.warning.iter().map(Diagnostic::from))
                .collect(),
            lanes,
        }
    }
}

impl Serialize for LaneStatus {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (facts, lane) = (&self.facts, &self.facts.lane);
        let changes = facts.verdict.changes();
        let report = LaneReport {
            name: &lane.name,
            worktree: display_path(lane.path()),
            branch: lane.branch(),
            head: facts.head,
            subject: facts.recency.subject.as_deref(),
            last_activity: facts.recency.at,
            base_ref: facts.base.as_ref().map(|base| &base.name),
            base_sha: facts.base.as_ref().map(|base| base.commit),
            stacked_on: facts.stack.stacked_on(),
            ledger: (lane.record.as_ref()).map(|it| display_path(&it.address.ledger_path())),
            checked: facts.checked,
            dirty: facts.verdict.dirty(),
            changes: inspect::hidden_first(changes)
                .take(inspect::LISTED_CHANGES)
                .collect(),
            changes_total: changes.len(),
            operation: facts.operation(),
            stashes: facts.stashes,
            ahead: facts.history.as_ref().map(|it| it.ahead),
            behind: facts.history.as_ref().map(|it| it.behind),
            unpushed: facts.unpushed,
            upstream_gone: facts.gone_upstream.as_ref().map(Option::is_some),
            checks: facts.evidence.state,
            evidence: &facts.evidence.checks,
            scope: facts.scope.name(),
            out_of_scope: match &facts.scope {
                Scope::Unset | Scope::Within => Some(&[]),
                Scope::Outside(paths) => Some(paths),
                Scope::Unknown => None,
            },
            conflicts_with: facts.conflicts_with(),
            integrated: facts.is_integrated(),
            landed: facts.has_landed,
            pr: facts.pull.as_ref(),
            pr_known: facts.knows_pull,
            incomplete: lane.incomplete.is_some(),
            agents: facts.agents.as_deref(),
            processes: facts.processes.as_deref(),
            ready: self.readiness.is_ready,
            next: self.next(Spelling::Absolute),
            diagnostics: self.diagnostics(),
            notices: self.notices(),
        };
        report.serialize(serializer)
    }
}
