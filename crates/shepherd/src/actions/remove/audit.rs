//! Everything that stands against removing a lane.

use std::collections::HashSet;
use std::path::Path;

use super::refusal::Refusal;
use super::{commits, files, occupants};
use crate::actions::snapshot::Draft;
use crate::base::error::Result;
use crate::base::fs;
use crate::git::git_dir_of;
use crate::inspect::{Change, ChangeKind};
use crate::lane::holdings::{Holdings, Role};
use crate::lane::project::{Lane, Project, moved_to};

/// What no snapshot can make up for comes first.
pub(crate) fn refusals(
    project: &Project,
    lane: &Lane,
    holdings: &Holdings,
) -> Result<Vec<Refusal>> {
    let repo = &holdings.repo;
    let is_half_made = lane.has_checkout_lock(repo.git_dir());
    let mut found = Vec::new();
    // The list of worktrees may be older than the lock.
    if let Some(reason) = fs::read_small(&repo.git_dir().join("locked"))?.filter(|_| !is_half_made)
    {
        let reason = String::from_utf8_lossy(&reason).trim().to_owned();
        found.push(Refusal::Locked { reason });
    }
    let doubts = holdings.doubts.iter().chain(&holdings.census.blind_spots);
    found.extend(doubts.cloned().map(Refusal::Unknown));
    let is_known = holdings.doubts.is_empty() && holdings.census.blind_spots.is_empty();
    found.extend(commits::find(project, lane, holdings)?);

    // With no index, every path of HEAD seems to be deleted.
    let changes = holdings
        .changes
        .iter()
        .filter(|it| !is_half_made && !it.kind.is_untracked());
    if holdings.is_gone() {
        found.extend(moved_to(lane, repo.git_dir()).map(Refusal::Moved));
        let staged =
            changes.filter(|it| matches!(it.kind, ChangeKind::Staged | ChangeKind::Conflicted));
        found.extend(staged.map(|it| Refusal::StagedOnly(it.exact_path.as_path().to_owned())));
        return Ok(found);
    }

    let is_unfinished = |it: &&Change| it.kind.is_operation() || it.kind == ChangeKind::Conflicted;
    let (unfinished, work): (Vec<_>, Vec<_>) = changes.partition(is_unfinished);
    found.extend(unfinished.into_iter().cloned().map(Refusal::Unfinished));
    found.extend(former_submodules(holdings));
    if let Some(commit) = holdings.start.head.commit().filter(|_| is_known) {
        found.extend(
            repo.check_complete(commit)
                .err()
                .map(Refusal::MissingObject),
        );
    }
    let mut losses = match files::losses(holdings, project.main().map(Lane::path)) {
        // It is refused anyway, and most likely for the same cause.
        Err(_) if !is_known => files::Losses::new(),
        losses => losses?,
    };
    if is_half_made {
        files::discount_checked_out(holdings, &mut losses)?;
    }
    found.extend(
        holdings
            .start
            .check_unchanged(repo)
            .err()
            .map(Refusal::Unknown),
    );
    found.extend(occupants::find(repo.top()));
    found.extend(guests(project, holdings)?);

    let named: HashSet<&Path> = work.iter().map(|it| it.exact_path.as_path()).collect();
    let mut lost = Vec::from_iter(
        losses
            .into_iter()
            .filter(|(path, _)| !named.contains(path.as_path())),
    );
    lost.sort_by_key(|(_, loss)| *loss != files::Loss::Work);
    found.extend(work.into_iter().cloned().map(Refusal::Changed));
    found.extend(
        lost.into_iter()
            .map(|(path, loss)| Refusal::Lost(path, loss)),
    );
    Ok(found)
}

impl Refusal {
    /// Whether some snapshot could hold what is at stake.
    pub fn suits_a_snapshot(&self) -> bool {
        match self {
            Self::UnsharedCommit(_) => true,
            Self::SubmoduleCommit(submodule, _) => submodule.name.is_relative(),
            other => other.is_about_files(),
        }
    }

    pub fn is_held_by(&self, snapshot: &Draft<'_>) -> bool {
        match self {
            Self::UnsharedCommit(commit) => snapshot.holds_commit(Path::new(""), *commit),
            Self::SubmoduleCommit(submodule, commit) => {
                snapshot.holds_commit(&submodule.name, *commit)
            }
            other => other.is_about_files(),
        }
    }
}

fn former_submodules(holdings: &Holdings) -> impl Iterator<Item = Refusal> {
    let (top, own) = (holdings.repo.top(), holdings.repo.git_dir());
    let nested = holdings
        .entries()
        .filter(|(_, role)| matches!(role, Role::Repository { .. }));
    nested
        .filter(move |(entry, _)| {
            git_dir_of(&top.join(&entry.path)).is_some_and(|it| it.starts_with(own))
        })
        .map(|(entry, _)| Refusal::FormerSubmodule(entry.path.clone()))
}

fn guests(project: &Project, holdings: &Holdings) -> Result<Vec<Refusal>> {
    let home = project.context().home()?;
    let mut folders = Vec::from_iter(
        holdings
            .with_role(Role::Foreign)
            .map(|it| holdings.repo.top().join(&it.path)),
    );
    folders.dedup_by(|inner, outer| inner.starts_with(outer));
    let refuse = |folder: std::path::PathBuf| match folder == home.path() {
        true => Refusal::HoldsHome(folder),
        false => Refusal::InnerLane(folder),
    };
    Ok(folders.into_iter().map(refuse).collect())
}
