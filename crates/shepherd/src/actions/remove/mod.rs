//! Removes a linked worktree, once it is proven that nothing would be lost.

mod audit;
mod caches;
mod commits;
mod files;
mod occupants;
mod rescue;
mod tracked;

use std::collections::BTreeSet;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::error::{Code, Diagnostic, Error, Result};
use crate::base::fs;
use crate::base::home::Home;
use crate::base::refname::FullRef;
use crate::base::text::{ShellCommand, display_path};
use crate::git::{Repository, WorktreeChange, advice};
use crate::lane::project::{Incomplete, Lane, Project, lock_worktrees};
use crate::lane::settings::WorktreeSettings;
use crate::lane::status::Board;
use audit::Audit;
use caches::Caches;
use rescue::Rescue;

#[derive(Clone, Copy)]
pub(crate) enum Mode<'a> {
    /// Gives the verdict and the commands, and changes nothing.
    Check,
    Remove {
        rescue: Option<&'a Path>,
    },
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Removal {
    schema: &'static str,
    /// Whether nothing would be, or was, lost.
    pub ok: bool,
    pub removed: bool,
    pub worktree: String,
    pub branch: Option<FullRef>,
    pub rescued: Vec<String>,
    /// The command that removes the worktree.
    pub command: Option<String>,
    /// If the base has the branch's content, the command that deletes it unless it has moved.
    pub delete_branch: Option<String>,
    pub diagnostics: Vec<Diagnostic>,
}

pub(crate) fn remove(project: &Project, lane: &Lane, mode: Mode<'_>) -> Removal {
    let mut removal = Removal {
        schema: "shepherd.worktree-remove.v1",
        ok: false,
        removed: false,
        worktree: display_path(lane.path()),
        branch: lane.branch().cloned(),
        rescued: Vec::new(),
        command: None,
        delete_branch: None,
        diagnostics: Vec::new(),
    };
    let refusals =
        attempt(project, lane, mode, &mut removal).unwrap_or_else(|problem| vec![problem]);
    removal.ok = refusals.is_empty();
    removal.diagnostics = Diagnostic::abridge(&refusals);
    removal
}

/// Gives the reasons to refuse, if there are any.
fn attempt(
    project: &Project,
    lane: &Lane,
    mode: Mode<'_>,
    removal: &mut Removal,
) -> Result<Vec<Error>> {
    if lane.is_main {
        return Err(Error::new(
            Code::InvalidValue,
            "is the main worktree, which is never removed",
        )
        .at(lane.path()));
    }
    let home = project.context().home()?;
    let notes = Incomplete::folder(&home, project.store.common_dir());
    if !lane.is_registered {
        if !fs::children(lane.path())?.is_empty() {
            let message = "holds what a hook left, and is no worktree of this repository; delete \
                           it yourself, then repeat this";
            let problem = Error::new(Code::NotRegistered, message).at(lane.path());
            return Err(problem.try_running(ShellCommand::new("ls").arg("-la").arg(lane.path())));
        }
        // A hook failed before it made anything, and the note is all that there is.
        if let Mode::Remove { .. } = mode {
            Incomplete::clear(&notes, lane.path())?;
            removal.removed = true;
        }
        return Ok(Vec::new());
    }
    let repo = project.open_lane(lane)?;
    let caches =
        Caches::new(&WorktreeSettings::load(&home, Some(project.repository()))?.disposable)?;
    let examine = || Audit::of(project, lane, &repo, &caches);
    let rescue = match mode {
        Mode::Remove {
            rescue: Some(folder),
        } => Some(Rescue::new(&repo, folder)?),
        _ => None,
    };

    let mut audit = examine()?;
    if let Some(rescue) = rescue.as_ref().filter(|_| audit.blockers.is_empty()) {
        // Copying takes time, so the lane is examined again, and all of that is saved too.
        let mut copies = BTreeSet::from_iter(rescue.save(&audit)?);
        audit = examine()?;
        copies.extend(rescue.save(&audit)?);
        removal.rescued = copies.iter().map(|it| display_path(it)).collect();
    }
    let mut refusals = std::mem::take(&mut audit.blockers);
    if rescue.is_none() {
        refusals.extend(audit.unsaved(
            repo.top(),
            &rescue_command(&home, lane, project.context().now()),
        ));
    }
    if !refusals.is_empty() {
        return Ok(refusals);
    }

    let change = WorktreeChange::Remove {
        path: repo.top(),
        force: audit.needs_force(&repo)?,
    };
    removal.command = Some(change.printed(project.repository()).to_string());
    removal.delete_branch = delete_branch(project, lane).map(|it| it.to_string());
    if let Mode::Remove { .. } = mode {
        let _lock = lock_worktrees(&home, &project.store)?;
        change
            .run(&project.store, project.repository())
            .map_err(|it| explain_half_removal(&repo, it))?;
        removal.removed = true;
        project.memory(false).inspect(|it| it.forget(repo.top()));
        Incomplete::clear(&notes, repo.top())?;
    }
    Ok(Vec::new())
}

/// Git drops the registration even if it cannot delete every file.
fn explain_half_removal(repo: &Repository, problem: Error) -> Error {
    if repo.git_dir().exists() {
        return problem;
    }
    let message = format!(
        "nothing is lost, and the lane is gone, but files remain: {}",
        problem.message
    );
    let unlock = ShellCommand::new("chmod")
        .args(["-R", "u+rwX"])
        .arg(repo.top());
    Error::new(Code::Io, message)
        .try_running(unlock.and_then(ShellCommand::new("rm").arg("-rf").arg(repo.top())))
}

fn rescue_command(home: &Home, lane: &Lane, now: jiff::Timestamp) -> ShellCommand {
    let mut name = lane.path().file_name().unwrap_or_default().to_owned();
    name.push(now.strftime("-%Y%m%d-%H%M%S").to_string());
    let folder = home.path().join("rescued").join(name);
    ShellCommand::new("shepherd")
        .args(["worktree", "remove", &lane.name, "--rescue"])
        .arg(folder)
}

fn delete_branch(project: &Project, lane: &Lane) -> Option<ShellCommand> {
    let (branch, head) = (lane.branch()?, lane.registration.head?);
    let checkouts = project
        .lanes
        .iter()
        .filter(|it| it.own_branch() == Some(branch));
    let is_spent = checkouts.count() == 1 && Board::new(project, None).is_spent(lane, head).ok()?;
    is_spent.then(|| advice::delete_branch(project.repository(), branch, head))
}
