//! Turns obstacles and notices into diagnostics, and actions into commands.

use std::path::{Path, PathBuf};

use super::{
    Action, GuardChange, LaneStatus, Notice, Obstacle, Parent, ParentState, Target, readiness,
};
use crate::base::error::{Code, Diagnostic};
use crate::base::git_path::GitPath;
use crate::base::text::{ShellCommand, count, display_path, first_few};
use crate::git::advice;
use crate::inspect;
use crate::lane::evidence::{Check, CheckState};

/// How commands spell a folder.
#[derive(Clone, Copy)]
pub(crate) enum Spelling<'a> {
    Absolute,
    /// The shorter of its two paths, for a command that is typed in this folder.
    From(&'a Path),
}

impl Spelling<'_> {
    pub fn of(self, absolute: &Path) -> PathBuf {
        let Self::From(here) = self else {
            return absolute.to_owned();
        };
        match pathdiff::diff_paths(absolute, here) {
            Some(relative) if relative.as_os_str().is_empty() => ".".into(),
            Some(relative) if relative.as_os_str().len() < absolute.as_os_str().len() => relative,
            _ => absolute.to_owned(),
        }
    }
}

impl LaneStatus {
    /// All that keeps the lane from being ready, most urgent first.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let all = self.readiness.obstacles.iter().map(|it| self.explain(it));
        let mut all = all.collect();
        Diagnostic::merge_cancellations(&mut all);
        Diagnostic::abridge(all)
    }

    /// What the lane's own agent is likely to have missed.
    pub fn oversights(&self) -> Vec<Diagnostic> {
        let mut missed = self.readiness.oversights();
        // With nothing to land, a stale check is no obstacle, but the agent may still believe in it.
        let is_unlisted = self.facts.is_integrated() != Some(false)
            && self.facts.evidence.state == CheckState::Stale;
        let stale = readiness::unverified(&self.facts).filter(|_| is_unlisted);
        missed.extend(&stale);
        missed.into_iter().map(|it| self.explain(it)).collect()
    }

    pub fn notices(&self) -> Vec<Diagnostic> {
        let folder = self.facts.lane.path();
        Diagnostic::abridge(Vec::from_iter(
            self.facts.notices.iter().map(|it| it.explain(folder)),
        ))
    }

    /// The one command to run next, if there is anything to do.
    pub fn next(&self, spelling: Spelling<'_>) -> Option<String> {
        Some(self.command(self.readiness.next.as_ref()?, spelling))
    }

    /// The same for a person, with the `| sh` that runs a landing script.
    pub fn next_to_type(&self, spelling: Spelling<'_>) -> Option<String> {
        let is_script = matches!(self.readiness.next, Some(Action::Land(Target::Open { .. })));
        Some(self.next(spelling)? + if is_script { " | sh" } else { "" })
    }

    pub fn explain(&self, (obstacle, action): &(Obstacle, Option<Action>)) -> Diagnostic {
        let mut diagnostic = match obstacle {
            Obstacle::UnknownWork(problem) | Obstacle::Undetermined(problem) => problem.into(),
            Obstacle::Uncommitted { .. } => {
                inspect::describe_work(self.facts.lane.path(), self.facts.verdict.changes()).into()
            }
            Obstacle::OutOfScope(paths) => Diagnostic::new(
                Code::OutOfScope,
                format!("out of scope: {}", first_few(paths.iter())),
            ),
            Obstacle::Conflict(conflict) => {
                conflict_with(conflict.with.name.short(), &conflict.paths)
            }
            Obstacle::Unverified(state, check) => unverified(*state, check.as_ref()),
            Obstacle::GuardChanged(change) => guard_changed(change),
            Obstacle::ParentRewritten(parent) => parent_rewritten(parent),
            Obstacle::WaitsFor(lane) => Diagnostic::new(
                Code::Stacked,
                format!("is stacked on {lane}, which is not ready"),
            ),
        };
        diagnostic.command = action
            .as_ref()
            .map(|it| self.command(it, Spelling::Absolute));
        diagnostic
    }

    fn command(&self, action: &Action, spelling: Spelling<'_>) -> String {
        let (facts, name) = (&self.facts, &self.facts.lane.name);
        let folder = &spelling.of(facts.lane.path());
        let inside = |submodule: &Option<GitPath>| {
            submodule
                .as_ref()
                .map_or(folder.clone(), |it| folder.join(it))
        };
        let update = |command| (facts.lane).safeguarded(command, facts.update_needs_snapshot);
        let command = match action {
            Action::Remedy(command) => command.clone(),
            Action::ShowDetails(lane) => shepherd(["status", lane]),
            Action::RevealWork => inspect::reveal(folder, facts.verdict.changes()),
            Action::ShowWork => advice::status(folder),
            Action::Stage { submodule, paths } => advice::stage(
                &inside(submodule),
                paths,
                facts.checkout.is_sparse && submodule.is_none(),
            ),
            Action::Commit { submodule } => advice::commit(&inside(submodule)),
            Action::ShowPaths {
                since: Some(fork),
                paths,
            } => advice::show_since(folder, *fork, paths),
            Action::ShowPaths { since: None, paths } => advice::status_of(folder, paths),
            Action::ShowCommits { fork, head } => advice::show_commits(folder, *fork, *head),
            Action::Merge(commit) => update(advice::merge(folder, *commit)),
            Action::Rebase { onto, from } => update(advice::rebase_onto(folder, *onto, *from)),
            Action::Verify => facts.evidence.rerun(name, folder),
            Action::VerifyBaseTests(check) => match facts.evidence.required(check) {
                Some(check) => check.rerun(name, folder, Some("--base-tests")),
                None => shepherd(["verify", "--lane", name, "--base-tests"]),
            },
            Action::Land(target) => target.remedy(folder, spelling).unwrap_or_else(|| {
                let into = match target {
                    Target::Open { into: Some(branch) } => vec!["--into", branch.short()],
                    _ => Vec::new(),
                };
                shepherd(["land"])
                    .args(&facts.stack.below)
                    .arg(name)
                    .args(into)
            }),
            Action::ShowPull { repo, number } => {
                shepherd(["pr", "status", &number.to_string(), "--repo", repo])
            }
            Action::ShowLock => advice::list_worktrees(folder),
            Action::Remove { with_snapshot } => facts.lane.removal_command(*with_snapshot),
        };
        command.to_string()
    }
}

impl Target {
    /// The step towards opening a target that is not open. `folder` is any of the repository's.
    pub fn remedy(&self, folder: &Path, spelling: Spelling<'_>) -> Option<ShellCommand> {
        Some(match self {
            Self::Open { .. } | Self::NoBranch => return None,
            Self::Behind {
                upstream,
                checkout: Some(checkout),
                ..
            } => advice::fast_forward_checkout(&spelling.of(checkout), upstream.commit),
            Self::Behind {
                branch, upstream, ..
            } => advice::fast_forward_branch(folder, branch, upstream.commit),
            Self::Diverged { branch, upstream } => {
                advice::compare(folder, branch.commit, upstream.commit)
            }
            Self::Occupied { lane } => shepherd(["status", lane]),
            Self::Obstructed(path) => ShellCommand::new("ls")
                .args(["-ld", "--"])
                .arg(spelling.of(path)),
            Self::RemoteOnly(remote) => {
                let (_, name) = remote.short().split_once('/')?;
                advice::create_tracking_branch(folder, name, remote)
            }
        })
    }
}

impl Notice {
    /// `folder` is the lane's, or any of the repository's for a notice about the whole.
    pub fn explain(&self, folder: &Path) -> Diagnostic {
        let (code, message, command) = match self {
            Self::SharedConfig { leak, file } => return leak.describe(file).into(),
            Self::StrayEdit(stray) => return stray.explain(folder),
            Self::DamagedReceipt(problem) => return problem.into(),
            Self::TestsChanged { paths, since } => {
                let shown = &paths[..paths.len().min(readiness::MAX_PATHS)];
                (
                    Code::TestsChanged,
                    format!(
                        "edits or deletes existing tests: {}",
                        first_few(paths.iter())
                    ),
                    Some(advice::show_since(folder, *since, shown)),
                )
            }
            Self::LedgerMissing(address) => (
                Code::LedgerMissing,
                format!(
                    "the ledger {}/{} has been deleted, and its copy stands in",
                    address.batch, address.name
                ),
                Some(shepherd(["init", "--restore", "--root"]).arg(&address.root)),
            ),
            Self::BaseGone { recorded, instead } => (
                Code::BaseMissing,
                format!(
                    "the ledger's base {recorded} is gone; {} takes its place",
                    instead.short()
                ),
                None,
            ),
            Self::Stash(stash) => (
                Code::Stash,
                format!("work is stashed: {}", stash.subject),
                Some(advice::show_stash(folder, stash.commit)),
            ),
            Self::DroppedCommit(it) => (
                Code::DroppedCommit,
                format!(
                    "a reset dropped {:.12} ({}), with changes to {}",
                    it.commit,
                    it.subject,
                    first_few(it.paths.iter())
                ),
                Some(advice::keep_on_branch(folder, it.commit)),
            ),
            Self::RevertsBase(it) => (
                Code::RevertsBase,
                format!(
                    "undoes the base's {:.12} ({}) in {}",
                    it.commit,
                    it.subject,
                    first_few(it.paths.iter())
                ),
                Some(advice::show_commit(folder, it.commit)),
            ),
            Self::UpstreamGone(upstream) => (
                Code::UpstreamGone,
                format!(
                    "{} is gone, but the work is not proven to have landed",
                    upstream.short()
                ),
                None,
            ),
            Self::TakenBack(base) => (
                Code::NotLanded,
                format!(
                    "{} merged this work, and has undone it; merging again would change nothing",
                    base.short()
                ),
                None,
            ),
            Self::Superseded(base) => (
                Code::NotLanded,
                format!(
                    "{} has work that the lane has since taken out; a merge would not remove it",
                    base.short()
                ),
                None,
            ),
            Self::ConflictUnknown { lane, cause } => (
                Code::ConflictUnknown,
                format!("cannot try a merge with {lane}: {cause}"),
                None,
            ),
            Self::BaseDiverged { branch, upstream } => {
                let (local, remote) = (branch.name.short(), upstream.tip.name.short());
                let (own, gained) = (count(upstream.lacks, "commit"), upstream.gained);
                (
                    Code::BaseDiverged,
                    format!(
                        "{local} and {remote} have diverged: {local} is {own} ahead and {gained} behind"
                    ),
                    Some(advice::compare(folder, branch.commit, upstream.tip.commit)),
                )
            }
        };
        let diagnostic = Diagnostic::new(code, message);
        command
            .into_iter()
            .fold(diagnostic, Diagnostic::try_running)
    }
}

pub(crate) fn conflict_with(other: &str, paths: &[GitPath]) -> Diagnostic {
    Diagnostic::new(
        Code::Conflict,
        format!("conflicts with {other}: {}", first_few(paths.iter())),
    )
}

fn unverified(state: CheckState, check: Option<&Check>) -> Diagnostic {
    let changed = check
        .and_then(|it| it.changed_since.as_ref())
        .filter(|it| !it.is_empty());
    let foreign = check.and_then(|it| it.foreign_code.first());
    let log = check.and_then(|it| it.log.as_deref()).map(display_path);
    let why = match (state, check.map(Check::title), changed) {
        (_, None, _) => "no check has run".to_owned(),
        (CheckState::Failed, Some(name), _) => {
            format!(
                "the check {name} failed on this content; its log is {}",
                log.unwrap_or_default()
            )
        }
        (_, Some(name), _) if let Some(source) = foreign => {
            format!("the check {name} could load another checkout's source, {source}")
        }
        (CheckState::Stale, Some(name), Some(paths)) => {
            format!(
                "the check {name} is stale: {} changed",
                first_few(paths.iter())
            )
        }
        (CheckState::Stale, Some(name), None) => format!("the check {name} is stale"),
        (_, Some(name), _) if check.is_some_and(|it| it.required) => {
            format!("the required check {name} has not run")
        }
        (_, Some(name), _) => format!("the check {name} has not run in the lane"),
    };
    Diagnostic::new(Code::Unverified, format!("unverified: {why}"))
}

fn guard_changed(change: &GuardChange) -> Diagnostic {
    let (paths, check) = (first_few(change.paths.iter()), &change.check);
    let mut message = format!("edits or deletes {paths}, which the check {check} guards");
    if change.has_failed {
        message += ", and fails with the base's version; a person has to review that change";
    }
    Diagnostic::new(Code::GuardChanged, message)
}

fn parent_rewritten(parent: &Parent) -> Diagnostic {
    let name = parent
        .branch
        .as_ref()
        .map_or("a former lane", |it| it.short());
    let fate = match parent.state {
        ParentState::Squashed(_) => "has landed as other commits",
        _ => "has since been rewritten",
    };
    let message = format!(
        "is stacked on {:.12} of {name}, which {fate}",
        parent.commit
    );
    Diagnostic::new(Code::ParentRewritten, message)
}

fn shepherd<const N: usize>(words: [&str; N]) -> ShellCommand {
    ShellCommand::new("shepherd").args(words)
}
