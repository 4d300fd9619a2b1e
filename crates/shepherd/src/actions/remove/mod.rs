//! Removes a linked worktree, once it is proven that nothing would be lost.

mod audit;
mod commits;
mod deletion;
mod files;
mod occupants;
mod reflogs;
mod refusal;
mod rescue;

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use audit::refusals;
pub(crate) use deletion::{Ending, delete, finish_killed};
pub(crate) use reflogs::{branch_has_last_trace, worktree_has_last_trace};
pub(crate) use refusal::Refusal;

use crate::actions::snapshot::Draft;
use crate::base::error::{Diagnostic, Error, Result};
use crate::base::fs;
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;
use crate::base::text::{ShellCommand, display_path};
use crate::git::{Force, WorktreeChange};
use crate::lane::holdings::{Caches, Holdings};
use crate::lane::project::{Condition, Incomplete, Lane, Project, lock_worktrees};
use crate::lane::status::Board;
use rescue::Rescue;

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    /// Gives the verdict and the commands, and changes nothing.
    pub is_check: bool,
    pub safeguard: Option<Safeguard<'a>>,
}

/// Where to save what the removal would lose.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Safeguard<'a> {
    Rescue(&'a Path),
    Snapshot,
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
    /// The id of the snapshot that was saved: for `--keep`, or for commits that only a reflog had.
    pub snapshot: Option<String>,
    #[serde(skip)]
    pub is_snapshot_for_reflog: bool,
    /// The command that removes the worktree.
    pub command: Option<String>,
    /// If a snapshot would hold all that it was refused for, the command that saves one and removes it.
    pub keep_command: Option<String>,
    /// If the base has the branch's content, the command that deletes it unless it has moved.
    pub delete_branch: Option<String>,
    pub diagnostics: Vec<Diagnostic>,
}

pub(crate) fn remove(project: &Project, lane: &Lane, request: Request<'_>) -> Removal {
    let mut removal = Removal {
        schema: "shepherd.worktree-remove.v1",
        ok: false,
        removed: false,
        worktree: display_path(lane.path()),
        branch: lane.branch().cloned(),
        rescued: Vec::new(),
        snapshot: None,
        is_snapshot_for_reflog: false,
        command: None,
        keep_command: None,
        delete_branch: None,
        diagnostics: Vec::new(),
    };
    let attempted = match request.is_check || lane.is_main {
        true => attempt(project, lane, request, &mut removal),
        false => attempt_in_turn(project, lane, request, &mut removal),
    };
    let problems = match attempted {
        Ok(refusals) => {
            let is_keepable =
                !refusals.is_empty() && refusals.iter().all(Refusal::suits_a_snapshot);
            let suggests_keeping = is_keepable && request.safeguard != Some(Safeguard::Snapshot);
            removal.keep_command = suggests_keeping.then(|| lane.removal_command(true).to_string());
            refusals
                .iter()
                .map(|it| it.explain(project, lane))
                .collect()
        }
        Err(problem) => vec![problem],
    };
    removal.ok = problems.is_empty();
    removal.diagnostics = Diagnostic::abridge(&problems);
    removal
}

/// Looks at the worktrees anew, since the wait for the lock may have been long.
fn attempt_in_turn(
    project: &Project,
    lane: &Lane,
    request: Request<'_>,
    removal: &mut Removal,
) -> Result<Vec<Refusal>> {
    let _lock = lock_worktrees(&project.context().home()?, &project.store)?;
    if project.condition_of(lane) == Condition::SetAside {
        removal.removed = deletion::finish_unregistering(project, lane)?;
        if !removal.removed {
            deletion::put_back(project, lane)?;
        }
    }
    let project = Project::open(project.context(), &project.here)?;
    let remains = finish_killed(&project)?;
    if removal.removed {
        return remains.into_iter().next().map_or(Ok(Vec::new()), Err);
    }
    attempt(&project, project.lane_at(lane.path())?, request, removal)
}

fn attempt(
    project: &Project,
    lane: &Lane,
    request: Request<'_>,
    removal: &mut Removal,
) -> Result<Vec<Refusal>> {
    if lane.is_main {
        return Ok(vec![Refusal::MainWorktree]);
    } else if !lane.is_registered || was_never_checked_out(project, lane) {
        return give_up_adding(project, lane, request, removal);
    }
    let holdings = Holdings::of(project, lane, &Caches::of(project)?)?;
    let mut refusals = refusals(project, lane, &holdings)?;
    let mut draft = None;
    match request.safeguard {
        None => {}
        Some(Safeguard::Rescue(folder)) => {
            let rescue = Rescue::new(&holdings, folder)?;
            refusals.retain(|it| !it.is_about_files());
            if refusals.is_empty() {
                let copies = rescue.save(project.main().map(Lane::path))?;
                removal.rescued = copies.iter().map(|it| display_path(it)).collect();
            }
        }
        Some(Safeguard::Snapshot) => draft = cover(project, lane, &holdings, &mut refusals)?,
    }
    if !refusals.is_empty() {
        return Ok(refusals);
    }

    let change = WorktreeChange::Remove {
        path: lane.path(),
        force: force_for_git_alone(lane, &holdings)?,
    };
    let board = Board::new(project, None);
    let mut delete_branch = (holdings.start.head.commit())
        .and_then(|head| branch_deletion(project, &board, lane, head));
    if draft.is_none() {
        let doomed = lane.branch().filter(|_| delete_branch.is_some());
        let forgets = doomed.map_or(Ok(false), |it| branch_has_last_trace(&holdings.repo, it))?;
        if worktree_has_last_trace(&holdings.repo)? {
            draft = Some(Draft::of(project, lane, &holdings)?);
        } else if forgets && !request.is_check {
            draft = Draft::of(project, lane, &holdings).ok();
        }
        removal.is_snapshot_for_reflog = draft.is_some();
        // With no snapshot, the branch stays for the sake of its reflog.
        delete_branch.take_if(|_| forgets && (draft.is_none() || request.is_check));
    }
    if let Some(draft) = draft.filter(|_| !request.is_check) {
        removal.snapshot = Some(draft.store()?.id);
    }
    removal.command = Some(change.printed(project.repository()).to_string());
    removal.delete_branch = delete_branch.map(|it| it.to_string());
    if !request.is_check {
        match delete(project, lane, &holdings)? {
            Ending::Removed => removal.removed = true,
            Ending::Remains(problem) => return Err(problem),
            Ending::Refused(late) => {
                (removal.command, removal.delete_branch) = (None, None);
                return Ok(late);
            }
        }
    }
    Ok(Vec::new())
}

/// Drafts a snapshot, and strikes out the refusals that it answers. There is none if others remain.
pub(crate) fn cover<'a>(
    project: &'a Project,
    lane: &'a Lane,
    holdings: &'a Holdings,
    refusals: &mut Vec<Refusal>,
) -> Result<Option<Draft<'a>>> {
    if !refusals.iter().all(Refusal::suits_a_snapshot) {
        refusals.retain(|it| !it.suits_a_snapshot());
        return Ok(None);
    }
    let draft = Draft::of(project, lane, holdings)?;
    refusals.retain(|it| !it.is_held_by(&draft));
    Ok(refusals.is_empty().then_some(draft))
}

/// The command that deletes the lane's branch, if the base has all of it and no other lane uses it.
pub(crate) fn branch_deletion(
    project: &Project,
    board: &Board<'_>,
    lane: &Lane,
    head: ObjectId,
) -> Option<ShellCommand> {
    let branch = lane.branch()?;
    let checkouts = project
        .lanes
        .iter()
        .filter(|it| it.own_branch() == Some(branch));
    let is_spent = checkouts.count() == 1 && board.is_spent(lane, head).ok()?;
    is_spent.then(|| {
        project
            .store
            .branch_deletion(project.repository(), branch, head)
    })
}

/// Whether `git worktree add` was killed before it had even set HEAD.
fn was_never_checked_out(project: &Project, lane: &Lane) -> bool {
    lane.registration.head.is_none()
        && (project.store.git_dir_registered_for(lane.path()))
            .is_some_and(|it| lane.has_checkout_lock(&it))
}

/// Forgets a lane that has no checkout to examine.
fn give_up_adding(
    project: &Project,
    lane: &Lane,
    request: Request<'_>,
    removal: &mut Removal,
) -> Result<Vec<Refusal>> {
    let git_dir = project.store.git_dir_registered_for(lane.path());
    let link = lane.path().join(".git");
    let is_link = |path: &std::path::PathBuf| git_dir.is_some() && *path == link && link.is_file();
    if !fs::children(lane.path())?.iter().all(is_link) {
        return Ok(vec![Refusal::HookLeftovers]);
    } else if request.is_check {
        return Ok(Vec::new());
    }
    if let Some(git_dir) = git_dir {
        fs::if_present(std::fs::remove_file(&link))
            .map_err(|error| Error::io("delete it", &link, error))?;
        deletion::unregister(project, lane, &git_dir)?;
    }
    let notes = Incomplete::folder(&project.context().home()?, project.store.common_dir());
    Incomplete::clear(&notes, lane.path())?;
    removal.removed = true;
    Ok(Vec::new())
}

/// What the printed command needs, since Git's own check objects to things that have been cleared.
fn force_for_git_alone(lane: &Lane, holdings: &Holdings) -> Result<Force> {
    let repo = &holdings.repo;
    let has_submodules =
        !holdings.tracked.submodules.is_empty() || repo.git_dir().join("modules").exists();
    Ok(match () {
        () if lane.has_checkout_lock(repo.git_dir()) => Force::OverLock,
        () if holdings.is_gone() => Force::None,
        () if has_submodules || !repo.plain_status()?.is_empty() => Force::OverChanges,
        () => Force::None,
    })
}
