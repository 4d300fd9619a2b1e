//! The commands that take a ready lane to GitHub. Building them needs neither gh nor the network.

use std::ffi::OsString;
use std::path::Path;

use super::remotes::Remotes;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::logging::without_secrets;
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;
use crate::base::text::{ShellCommand, escape_controls, start_of};
use crate::git::{Ancestry, Range, Store, Tip, advice};
use crate::lane::evidence::{Check, CheckState};
use crate::lane::project::Project;
use crate::lane::status::{Board, Facts, LaneStatus, PullState, Relation, Spelling};

/// GitHub's limit for a title.
const MAX_TITLE: usize = 256;

pub(crate) enum Proposal {
    /// To run in this order: the push and, unless one is open, what opens the pull request.
    Commands(Vec<ShellCommand>),
    /// The remote's branch has commits that the lane never had. The command shows them.
    Overtaken(FullRef, ShellCommand),
}

impl Proposal {
    /// `None` unless the lane is ready, a remote is on GitHub, and there is something to do there.
    pub fn of(project: &Project, status: &LaneStatus, spelling: Spelling<'_>) -> Option<Self> {
        let facts = &status.facts;
        if !status.readiness.is_ready || facts.is_shared_branch {
            return None;
        }
        let open = (facts.pull.as_ref()).filter(|it| it.pull.state == PullState::Open);
        if open.is_some_and(|it| {
            !it.pull.is_from_own_branch || matches!(it.relation, Relation::Same | Relation::Ahead)
        }) {
            return None;
        }
        let (branch, head) = (facts.lane.branch()?, facts.head?);
        let branches = project.branches().ok()?;
        // Such a branch has most often been merged already, and only GitHub can tell.
        let was_deleted =
            (branches.tracked_copy(branch)).is_some_and(|it| branches.tip(it).is_none());
        if was_deleted && !facts.knows_pull {
            return None;
        }
        let (remotes, name) = (Remotes::of(project).ok()??, branch.branch_name()?);
        let (remote, folder) = (remotes.push_remote(name), spelling.of(facts.lane.path()));
        let copy = remotes.copy_on(&remote.name, name);
        let replaced =
            copy.filter(|it| project.store.ancestry(it.commit, head) != Ok(Ancestry::Proven));
        let is_spent =
            (replaced.as_ref()).is_some_and(|it| open.is_none() && has_landed(project, facts, it));
        if let Some(copy) = &replaced
            && !is_spent
            && !has_rewritten(&project.store, branch, head, copy).ok()?
        {
            let show = advice::compare(&folder, head, copy.commit);
            return Some(Self::Overtaken(copy.name.clone(), show));
        }
        let lease = replaced.map(|it| it.commit);
        let push = |lease| advice::push(&folder, &remote.name, head, branch, lease);
        // GitHub may have deleted the merged branch, and a lease fails on one that is gone.
        let mut commands = vec![match is_spent {
            true => push(None).or_else(push(lease)),
            false => push(lease),
        }];
        if open.is_none() {
            let from = match remote.repo.is_same_as(remotes.base()) {
                true => name.to_owned(),
                false => format!("{}:{name}", remote.repo.owner),
            };
            let create = ShellCommand::new("gh")
                .args(["pr", "create", "--repo", &remotes.base().to_string()])
                .args([
                    "--base",
                    &base_of(project, &remotes, facts)?,
                    "--head",
                    &from,
                ])
                .args([
                    "--title",
                    &title(&project.store, facts).unwrap_or(name.to_owned()),
                ])
                .args([
                    "--body",
                    &body(project.context(), head, &facts.evidence.checks),
                ]);
            commands.push(create);
        }
        Some(Self::Commands(commands))
    }
}

/// Whether the target has the work of the remote's branch, which is then an earlier use of the name.
fn has_landed(project: &Project, facts: &Facts, copy: &Tip) -> bool {
    let board = Board::new(project, None);
    let target = board.target_of(&facts.lane);
    let history = target.and_then(|it| board.historian.history(&it, copy.commit, None));
    history.is_ok_and(|it| it.is_integrated() == Some(true))
}

/// Whether the lane has rewritten the remote's commit, which a forced push may then replace.
fn has_rewritten(store: &Store, branch: &FullRef, head: ObjectId, copy: &Tip) -> Result<bool> {
    let reflog = store.reflog(Some(branch))?;
    Ok(reflog.iter().any(|it| it.commit == copy.commit)
        && store.ancestry(head, copy.commit)? == Ancestry::Disproven)
}

/// A stacked lane is proposed to its parent, once the repository has that branch.
fn base_of(project: &Project, remotes: &Remotes<'_>, facts: &Facts) -> Option<String> {
    let is_there = |name: &&str| {
        let remote = remotes.push_remote(name);
        remote.repo.is_same_as(remotes.base()) && remotes.copy_on(&remote.name, name).is_some()
    };
    let parent = facts.stack.stacked_on().and_then(FullRef::branch_name);
    parent.filter(is_there).map(str::to_owned).or_else(|| {
        let target = Board::new(project, None).target_of(&facts.lane).ok()?;
        project.branches().ok()?.name_on_remote(&target.own.name)
    })
}

/// The subject of the lane's first commit.
fn title(store: &Store, facts: &Facts) -> Option<String> {
    let history = facts.own_history()?;
    let range = Range::Beyond(&[history.base.commit, history.fork]);
    let subject = store
        .log(history.head, range, &[])
        .ok()?
        .into_iter()
        .next()?
        .subject;
    Some(start_of(&escape_controls(subject.trim()), MAX_TITLE).to_owned())
        .filter(|it| !it.is_empty())
}

/// One line, so that the command can be shown and pasted.
fn body(context: &Context, head: ObjectId, checks: &[Check]) -> String {
    let describe = |check: &Check| {
        let mut text = check.name.to_string();
        if let Some((program, args)) = check.command.as_deref().and_then(<[_]>::split_first) {
            let args = Vec::from_iter(args.iter().map(OsString::from));
            let command = without_secrets(Path::new(program), &args, context.variables());
            text += &format!(" ({})", code_span(&escape_controls(&command)));
        }
        if check.base_tests == CheckState::Passed {
            text += ", also with the tests of the base";
        }
        if check.fails_on_base == CheckState::Passed {
            text += ", whose tests fail on the code of the base";
        }
        text
    };
    let passed = checks.iter().filter(|it| it.state == CheckState::Passed);
    let passed = Vec::from_iter(passed.map(describe)).join("; ");
    format!("Passed locally on the content of {head}: {passed}.")
}

/// Inside one, GitHub neither renders Markdown nor notifies an @name.
fn code_span(text: &str) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let (fence, gap) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{gap}{text}{gap}{fence}")
}
