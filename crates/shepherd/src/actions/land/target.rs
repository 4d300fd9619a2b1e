//! The branch that lanes land in, and the worktree that has it checked out.

use std::path::Path;

use crate::base::error::{Code, Error, Result};
use crate::base::text::{count, first_few};
use crate::git::{Diff, Tip};
use crate::inspect::{self, Baseline};
use crate::lane::project::{Base, Lane, Project};
use crate::lane::status::{Board, Spelling, Target, obstruction};

/// The branch called `into`, or else the one that all the lanes are meant for.
pub(super) fn choose(
    project: &Project,
    ledgers: &Board<'_>,
    lanes: &[&Lane],
    into: Option<&str>,
) -> Result<Base> {
    let mut targets = match (into, lanes) {
        (Some(name), _) => vec![project.with_upstream(project.store.find_ref(name)?)?],
        (None, []) => vec![project.base(None)?],
        (None, _) => (lanes.iter().map(|lane| ledgers.target_of(lane))).collect::<Result<_>>()?,
    };
    // A stack lands where its lowest lane does.
    let is_landing = |it: &Base| {
        lanes
            .iter()
            .any(|lane| lane.own_branch() == Some(&it.own.name))
    };
    if !targets.iter().all(is_landing) {
        targets.retain(|it| !is_landing(it));
    }
    targets.dedup_by(|a, b| a.own.name == b.own.name);
    let message = match &targets[..] {
        [target] if target.own.name.branch_name().is_some() => return Ok(target.clone()),
        [target] => format!(
            "{} is no local branch; name one with --into",
            target.own.name
        ),
        _ => {
            let names = first_few(targets.iter().map(|it| it.own.name.short()));
            format!("the lanes are meant for {names}; choose with --into")
        }
    };
    let remedy = match &targets[..] {
        [Base { own, .. }] if into.is_none() && own.name.is_remote() => {
            Target::RemoteOnly(own.name.clone()).remedy(project.repository(), Spelling::Absolute)
        }
        _ => None,
    };
    let problem = Error::new(Code::InvalidValue, message);
    Err(remedy.into_iter().fold(problem, Error::try_running))
}

/// A landing on a branch that lacks commits of its upstream could not be pushed.
pub(super) fn check_current(board: &Board<'_>, project: &Project, target: &Base) -> Result<()> {
    let Some(upstream) = &target.newer else {
        return Ok(());
    };
    let (local, remote) = (target.own.name.short(), upstream.tip.name.short());
    let state = board.target(target, false);
    let behind = format!(
        "{local} is {} behind {remote}",
        count(upstream.gained, "commit")
    );
    let (code, message) = match state {
        Target::Diverged { .. } => (
            Code::BaseDiverged,
            format!("{local} and {remote} have diverged; merge or rebase {local} first"),
        ),
        Target::Occupied { .. } => (
            Code::BaseBehind,
            format!("{behind}, and its checkout has work that a fast-forward could harm"),
        ),
        Target::Obstructed(_) => (
            Code::BaseBehind,
            format!(
                "{behind}, and an untracked file is in the way of a fast-forward; move it away"
            ),
        ),
        _ => (Code::BaseBehind, format!("{behind}; fast-forward it first")),
    };
    let remedy = state.remedy(project.repository(), Spelling::Absolute);
    Err(remedy
        .into_iter()
        .fold(Error::new(code, message), Error::try_running))
}

/// The worktree whose files the landing would update, once it is proven that this loses nothing.
pub(super) fn check_checkout<'a>(
    project: &'a Project,
    target: &Tip,
    landing: &Diff,
) -> Result<Option<&'a Path>> {
    let about_target = |mut problem: Error| {
        problem.message = format!("cannot update {}: {problem}", target.name.short());
        Error {
            path: None,
            ..problem
        }
    };
    let Some(lane) = project
        .lanes
        .iter()
        .find(|lane| lane.branch() == Some(&target.name))
    else {
        return match project.store.worktrees_operating_on(&target.name)?.pop() {
            Some((_, path)) => Err(about_target(
                Error::new(Code::BranchShared, "is rebasing or bisecting it").at(path),
            )),
            None => Ok(None),
        };
    };
    check_safe_to_update(project, lane, landing).map_err(about_target)?;
    Ok(Some(lane.path()))
}

fn check_safe_to_update(project: &Project, lane: &Lane, landing: &Diff) -> Result<()> {
    if let Some(leak) = project.hiding_leak().filter(|_| lane.is_main) {
        return Err(leak.describe(&project.store.shared_config_file()));
    }
    let repo = project.open_lane(lane)?;
    project.check_branch_unshared(&repo, lane)?;
    let found = inspect::inspect(&repo, &Baseline::take(&repo)?).into_findings();
    if let Some(doubt) = found.doubts.into_iter().next() {
        return Err(doubt);
    }
    let mut work = found.changes;
    work.retain(|change| !change.kind.is_untracked());
    if !work.is_empty() {
        return Err(inspect::describe_work(repo.top(), &work));
    }
    // Untracked and ignored files may stay, unless the landing needs their place.
    let message = "is not tracked, and the landing would overwrite it; move it away";
    obstruction(repo.top(), landing)?.map_or(Ok(()), |path| {
        Err(Error::new(Code::WouldOverwrite, message).at(path))
    })
}
