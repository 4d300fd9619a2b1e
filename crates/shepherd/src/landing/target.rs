//! The branch that lanes land in, and the worktree that has it checked out.

use std::path::Path;

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fs;
use crate::git::{Diff, Tip};
use crate::inspect::{self, Options, Snapshot};
use crate::project::{Lane, Project};
use crate::text::{first_few, path_and_folders};

/// The branch called `into`, or else the one that all the lanes are meant for.
pub(super) fn choose(project: &Project, lanes: &[&Lane], into: Option<&str>) -> Result<Tip> {
    let invalid = |message| Diagnostic::new(Code::InvalidValue, message);
    let mut targets = match into {
        Some(name) => vec![project.store.find_ref(name)?],
        None => lanes
            .iter()
            .map(|lane| project.target_of(lane))
            .collect::<Result<_>>()?,
    };
    targets.dedup_by(|a, b| a.name == b.name);
    match &targets[..] {
        [target] if target.name.branch_name().is_some() => Ok(target.clone()),
        [target] => Err(invalid(format!(
            "{} is no local branch; name one with --into",
            target.name
        ))),
        _ => {
            let names = first_few(targets.iter().map(|it| it.name.short()));
            Err(invalid(format!(
                "the lanes are meant for {names}; choose with --into"
            )))
        }
    }
}

/// The worktree whose files the landing would update, once it is proven that this loses nothing.
pub(super) fn check_checkout<'a>(
    project: &'a Project,
    target: &Tip,
    landing: &Diff,
    options: Options<'_>,
) -> Result<Option<&'a Path>> {
    let about_target = |mut problem: Diagnostic| {
        problem.message = format!("cannot update {}: {problem}", target.name.short());
        Diagnostic {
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
                Diagnostic::new(Code::BranchShared, "is rebasing or bisecting it").at(path),
            )),
            None => Ok(None),
        };
    };
    check_safe_to_update(project, lane, landing, options).map_err(about_target)?;
    Ok(Some(lane.path()))
}

fn check_safe_to_update(
    project: &Project,
    lane: &Lane,
    landing: &Diff,
    options: Options<'_>,
) -> Result<()> {
    let repo = project.open_lane(lane)?;
    project.check_branch_unshared(&repo, lane)?;
    let found = inspect::inspect(&repo, &Snapshot::take(&repo)?, options).into_findings();
    if let Some(doubt) = found.doubts.into_iter().next() {
        return Err(doubt);
    }
    let mut work = found.changes;
    work.retain(|change| !change.kind.is_untracked());
    if !work.is_empty() {
        return Err(inspect::describe_work(repo.top(), &work));
    }
    // Untracked and ignored files may stay, unless the landing needs their place.
    for (path, _) in landing
        .files
        .iter()
        .filter(|(_, delta)| delta.before.is_none())
    {
        for place in path_and_folders(path) {
            let is_tracked = landing.removed_folders.iter().any(|it| it == place)
                || landing
                    .files
                    .get(place)
                    .is_some_and(|delta| delta.before.is_some());
            if is_tracked {
                break;
            }
            if fs::look(&repo.top().join(place))?.is_some_and(|it| place == path || !it.is_dir()) {
                let message = "is not tracked, and the landing would overwrite it; move it away";
                return Err(
                    Diagnostic::new(Code::WouldOverwrite, message).at(repo.top().join(place))
                );
            }
        }
    }
    Ok(())
}
