//! Decides what keeps a lane from landing, and what to do next. Nothing here does I/O.

#[cfg(test)]
mod tests;

use super::{
    Facts, GuardChange, Notice, Parent, ParentState, PullState, Relation, Scope, Target, Update,
};
use crate::base::error::Error;
use crate::base::git_path::GitPath;
use crate::base::id::Id;
use crate::base::object_id::ObjectId;
use crate::base::text::ShellCommand;
use crate::inspect::{Change, ChangeKind};
use crate::lane::evidence::{Check, CheckState};
use crate::lane::history::Conflict;

/// Keeps a command short enough to read. The next board names the rest.
pub(super) const MAX_PATHS: usize = 20;

#[derive(Clone, Debug)]
pub(crate) struct Readiness {
    /// Most urgent first, each with the action that helps.
    pub obstacles: Vec<(Obstacle, Option<Action>)>,
    pub is_ready: bool,
    pub next: Option<Action>,
}

/// Why a lane is not ready.
#[derive(Clone, Debug)]
pub(crate) enum Obstacle {
    /// Shepherd could not tell what is in the files.
    UnknownWork(Error),
    /// Shepherd could not find out something else.
    Undetermined(Error),
    Uncommitted {
        may_be_hidden: bool,
    },
    OutOfScope(Vec<GitPath>),
    Conflict(Conflict),
    /// The state of the lane's checks, and the check that decides it.
    Unverified(CheckState, Option<Check>),
    GuardChanged(GuardChange),
    /// The lane holds commits that this parent has replaced.
    ParentRewritten(Parent),
    /// The lane is built on the lane with this name, which is not ready.
    WaitsFor(String),
}

/// What would help.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// A command that came with an error.
    Remedy(ShellCommand),
    /// Show the lane with this name, file by file.
    ShowDetails(String),
    /// Show the uncommitted work, or make Git see it.
    RevealWork,
    /// Show the uncommitted work, and leave the index alone.
    ShowWork,
    /// No paths stand for all.
    Stage {
        submodule: Option<GitPath>,
        paths: Vec<GitPath>,
    },
    Commit {
        submodule: Option<GitPath>,
    },
    ShowPaths {
        since: Option<ObjectId>,
        paths: Vec<GitPath>,
    },
    ShowCommits {
        fork: ObjectId,
        head: ObjectId,
    },
    Merge(ObjectId),
    Rebase {
        onto: ObjectId,
        from: ObjectId,
    },
    Verify,
    /// Run this check with the base's tests.
    VerifyBaseTests(Id),
    /// Land or, if the target is not open, take the step that opens it.
    Land(Target),
    /// Show what the lane's open pull request waits for.
    ShowPull {
        repo: String,
        number: u32,
    },
    /// Show why the lane is locked. Only whoever locked it should unlock it.
    ShowLock,
    Remove {
        with_snapshot: bool,
    },
}

pub(crate) fn decide(facts: &Facts) -> Readiness {
    let obstacles = obstacles(facts);
    let is_ready = facts.is_integrated() == Some(false) && obstacles.is_empty();
    let details = || Action::ShowDetails(facts.lane.name.clone());
    let next = match (obstacles.first(), review_first(facts)) {
        (first, Some(review)) if first.is_none_or(|(it, _)| it.concerns_landing()) => Some(review),
        (Some((_, action)), _) => Some(action.clone().unwrap_or_else(details)),
        _ if facts.has_landed == Some(true) => removal(facts),
        _ if is_ready && let Some(follow) = follow_pull(facts) => Some(follow),
        _ if is_ready && !facts.is_shared_branch => facts
            .target
            .clone()
            .filter(|it| *it != Target::NoBranch)
            .map(Action::Land),
        _ => None,
    };
    Readiness {
        obstacles,
        is_ready,
        next,
    }
}

impl Obstacle {
    /// Whether it matters only if the lane is still meant to land.
    fn concerns_landing(&self) -> bool {
        !matches!(
            self,
            Self::UnknownWork(_)
                | Self::Undetermined(_)
                | Self::Uncommitted { .. }
                | Self::OutOfScope(_)
        )
    }
}

impl Readiness {
    pub fn updates(&self) -> Vec<Update> {
        let update = |(_, action): &(_, Option<Action>)| {
            let (commit, is_rebase) = match *action {
                Some(Action::Merge(commit)) => (commit, false),
                Some(Action::Rebase { onto, .. }) => (onto, true),
                _ => return None,
            };
            Some(Update { commit, is_rebase })
        };
        self.obstacles.iter().filter_map(update).collect()
    }

    /// What the lane's own agent is likely to have missed. Ordinary unfinished work is not among it.
    pub fn oversights(&self) -> Vec<&(Obstacle, Option<Action>)> {
        let mut missed = Vec::from_iter(self.obstacles.iter().filter(
            |(obstacle, _)| match obstacle {
                Obstacle::UnknownWork(_) | Obstacle::OutOfScope(_) => true,
                Obstacle::Uncommitted { may_be_hidden } => *may_be_hidden,
                Obstacle::Unverified(state, _) => *state == CheckState::Stale,
                Obstacle::Undetermined(_)
                | Obstacle::Conflict(_)
                | Obstacle::GuardChanged(_)
                | Obstacle::ParentRewritten(_)
                | Obstacle::WaitsFor(_) => false,
            },
        ));
        missed.sort_by_key(|(it, _)| matches!(it, Obstacle::UnknownWork(_)));
        missed
    }
}

fn obstacles(facts: &Facts) -> Vec<(Obstacle, Option<Action>)> {
    let remedy = |problem: &Error| problem.remedy.clone().map(Action::Remedy);
    let doubts = facts
        .verdict
        .doubts()
        .iter()
        .map(|it| (Obstacle::UnknownWork(it.clone()), remedy(it)));
    let problems = facts
        .problems
        .iter()
        .map(|it| (Obstacle::Undetermined(it.clone()), remedy(it)));
    let mut found: Vec<_> = doubts.chain(problems).collect();
    found.extend(facts.target_conflict.iter().map(|it| conflict(facts, it)));

    // Hidden work comes before all else that is known, since nothing else will show it.
    let changes = facts.verdict.changes();
    let may_be_hidden = changes.iter().any(|it| it.hidden != Some(false));
    let work = (!changes.is_empty()).then(|| {
        (
            Obstacle::Uncommitted { may_be_hidden },
            Some(save_work(facts, may_be_hidden)),
        )
    });
    let mut work_and_scope = [work, out_of_scope(facts)];
    if !may_be_hidden {
        work_and_scope.reverse();
    }
    found.extend(work_and_scope.into_iter().flatten());

    if facts.is_integrated() == Some(false) {
        found.extend(
            facts
                .stack
                .parents
                .iter()
                .filter_map(|it| rewritten(facts, it)),
        );
        // The lane below may be what conflicts, and has to merge the base first.
        let waiting = facts.stack.waits_for.iter().map(|lane| {
            let details = Action::ShowDetails(lane.clone());
            (Obstacle::WaitsFor(lane.clone()), Some(details))
        });
        let is_conflicting = facts.base_conflict().is_some();
        found.extend(waiting.clone().filter(|_| is_conflicting));
        found.extend(facts.base_conflict().map(|it| conflict(facts, it)));
        found.extend(unverified(facts));
        found.extend(facts.guard_changes.iter().map(guard_changed));
        found.extend(waiting.filter(|_| !is_conflicting));
    }
    found
}

fn rewritten(facts: &Facts, parent: &Parent) -> Option<(Obstacle, Option<Action>)> {
    let (ParentState::Rewritten(restack) | ParentState::Squashed(restack)) = parent.state else {
        return None;
    };
    let (onto, from) = (restack.onto, parent.commit);
    // A rebase would also flatten what the lane has merged from a second parent.
    let action = match restack.may_rebase && facts.stack.parents.len() == 1 {
        true => Action::Rebase { onto, from },
        false => Action::Merge(onto),
    };
    let action = facts.operation().is_none().then_some(action);
    Some((
        Obstacle::ParentRewritten(parent.clone()),
        review_first(facts).or(action),
    ))
}

/// Once the base's tests have failed, a person has to look at what the lane did to them.
fn guard_changed(change: &GuardChange) -> (Obstacle, Option<Action>) {
    let action = match change.has_failed {
        true => Action::ShowPaths {
            since: Some(change.since),
            paths: change.paths.iter().take(MAX_PATHS).cloned().collect(),
        },
        false => Action::VerifyBaseTests(change.check.clone()),
    };
    (Obstacle::GuardChanged(change.clone()), Some(action))
}

pub(super) fn unverified(facts: &Facts) -> Option<(Obstacle, Option<Action>)> {
    let (state, check) = (facts.evidence.state, facts.evidence.decisive().cloned());
    (state != CheckState::Passed)
        .then_some((Obstacle::Unverified(state, check), Some(Action::Verify)))
}

/// A branch that was deleted on its remote has most often been merged there in some altered form.
/// Merging it again would bring back what review took out, so a person has to look.
fn review_first(facts: &Facts) -> Option<Action> {
    let history = facts
        .history
        .as_ref()
        .filter(|it| it.is_integrated() != Some(true))?;
    let is_gone = matches!(facts.gone_upstream, Some(Some(_)));
    is_gone.then_some(Action::ShowCommits {
        fork: history.fork,
        head: history.head,
    })
}

/// A lane that is under review lands there. Its details have the push that brings that up to date.
fn follow_pull(facts: &Facts) -> Option<Action> {
    let open = (facts.pull.as_ref()).filter(|it| it.pull.state == PullState::Open)?;
    Some(match open.relation {
        Relation::Behind | Relation::Apart if open.pull.is_from_own_branch => {
            Action::ShowDetails(facts.lane.name.clone())
        }
        _ => Action::ShowPull {
            repo: open.pull.repo.clone(),
            number: open.pull.number,
        },
    })
}

fn removal(facts: &Facts) -> Option<Action> {
    let is_needed = facts.lane.is_main || facts.is_shared_branch || facts.is_base_of_others;
    // A removal refuses a lane that has another inside.
    (!is_needed && !facts.checkout.holds_lanes).then_some(match facts.lane.registration.lock {
        Some(_) => Action::ShowLock,
        None => Action::Remove {
            with_snapshot: facts.needs_snapshot,
        },
    })
}

fn conflict(facts: &Facts, conflict: &Conflict) -> (Obstacle, Option<Action>) {
    let may_merge = !conflict.is_stale && !facts.is_shared_branch && facts.operation().is_none();
    let merge = may_merge.then_some(Action::Merge(conflict.with.commit));
    (
        Obstacle::Conflict(conflict.clone()),
        review_first(facts).or(merge),
    )
}

fn save_work(facts: &Facts, may_be_hidden: bool) -> Action {
    let changes = facts.verdict.changes();
    let needs_a_look = |it: &Change| {
        it.kind.is_operation()
            || matches!(
                it.kind,
                ChangeKind::Conflicted | ChangeKind::NestedRepository
            )
    };
    let is_deleted_attributes = |it: &Change| {
        it.kind == ChangeKind::Deleted
            && it.hidden == Some(false)
            && it.exact_path.split_name().1 == b".gitattributes"
    };
    let undoes_the_base = |notice: &Notice| matches!(notice, Notice::RevertsBase(it) if changes.iter().any(|change| it.paths.contains(&change.exact_path)));
    if (facts.notices.iter()).any(|it| matches!(it, Notice::StrayEdit(_))) {
        // Only a person can tell whether the edit should move. The details have the command.
        return Action::ShowDetails(facts.lane.name.clone());
    } else if facts.is_shared_branch
        || facts.is_base_of_others
        || facts.checkout.has_placeholder
        || facts.notices.iter().any(undoes_the_base)
    {
        return if may_be_hidden {
            Action::ShowDetails(facts.lane.name.clone())
        } else {
            Action::ShowWork
        };
    } else if let Some(rules) = changes
        .iter()
        .find(|it| may_be_hidden && is_deleted_attributes(it))
    {
        // Until the deletion is staged, Git goes by the index's copy and sees no other change.
        return Action::Stage {
            submodule: rules.exact_submodule.clone(),
            paths: vec![rules.inner_path()],
        };
    } else if may_be_hidden || facts.checkout.has_new_link || changes.iter().any(needs_a_look) {
        return Action::RevealWork;
    }
    // Work in a submodule has to be committed there first.
    let submodules = changes.iter().filter_map(|it| it.exact_submodule.as_ref());
    let submodule = submodules.max_by_key(|it| it.len()).cloned();
    let beside = || changes.iter().filter(|it| it.exact_submodule == submodule);
    let unstaged = || beside().filter(|it| it.kind != ChangeKind::Staged);
    if unstaged().next().is_none() {
        return Action::Commit { submodule };
    }
    // Staging again would overwrite a version that only the index holds.
    let is_staged = |path: &GitPath| {
        let start = changes.partition_point(|it| it.path < path.to_string());
        let mut same = changes[start..]
            .iter()
            .take_while(|it| it.exact_path == *path);
        same.any(|it| it.kind == ChangeKind::Staged)
    };
    if unstaged().any(|it| is_staged(&it.exact_path)) {
        return Action::ShowWork;
    }
    let named = if facts.checkout.holds_lanes && submodule.is_none() {
        MAX_PATHS
    } else {
        0
    };
    let paths = unstaged().take(named).map(Change::inner_path).collect();
    Action::Stage { submodule, paths }
}

fn out_of_scope(facts: &Facts) -> Option<(Obstacle, Option<Action>)> {
    let Scope::Outside(outside) = &facts.scope else {
        return None;
    };
    let paths: Vec<_> = outside.iter().take(MAX_PATHS).cloned().collect();
    let history = facts.own_history();
    let committed =
        history.filter(|it| paths.iter().any(|path| it.changed.files.contains_key(path)));
    let show = Action::ShowPaths {
        since: committed.map(|it| it.fork),
        paths,
    };
    Some((Obstacle::OutOfScope(outside.clone()), Some(show)))
}
