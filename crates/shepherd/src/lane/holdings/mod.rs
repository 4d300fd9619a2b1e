//! All that lies in a lane's folder, ignored files included, and what each entry is.

mod caches;
mod forecast;
mod roles;
mod tracked;

use std::collections::HashSet;
use std::path::Path;

use tempfile::TempDir;

pub(crate) use caches::Caches;
pub(crate) use forecast::{has_own_ignored_files, may_need_snapshot};
pub(crate) use roles::Role;
pub(crate) use tracked::Tracked;

use crate::base::error::{Code, Error, Result};
use crate::base::fs::{self, Census, Sighting};
use crate::git::Repository;
use crate::inspect::{self, Baseline, Change};
use crate::lane::project::{Condition, Lane, Project};

/// One reading of every byte of a lane. Snapshots and removal rest on nothing else.
pub(crate) struct Holdings {
    pub repo: Repository,
    pub condition: Condition,
    pub start: Baseline,
    pub changes: Vec<Change>,
    pub doubts: Vec<Error>,
    pub tracked: Tracked,
    /// Taken before any file was read, so a later census shows all that the reading missed.
    pub census: Census,
    /// The same, of the files that hold the lane's HEAD, index, refs and lock.
    pub git_census: Census,
    roles: Vec<Role>,
    /// Git needs a folder to work in, even if the lane's is gone.
    _stand_in: Option<TempDir>,
}

impl Holdings {
    pub fn of(project: &Project, lane: &Lane, caches: &Caches) -> Result<Self> {
        let condition = project.condition_of(lane);
        let (repo, stand_in) = match &condition {
            Condition::Gone { git_dir } => {
                let empty = fs::scratch_folder(project.store.common_dir())?;
                let repo = Repository::without_files(project.store.git(), git_dir, empty.path())?;
                (repo, Some(empty))
            }
            Condition::HalfMade => (project.open_checkout(lane)?, None),
            _ => (project.open_lane(lane)?, None),
        };
        let (top, home) = (repo.top(), project.context().home()?);
        let foreign = project.lanes.iter().map(Lane::path).chain([home.path()]);
        let foreign: HashSet<_> = foreign.filter_map(|it| it.strip_prefix(top).ok()).collect();
        let git_census = git_census(&repo)?;
        let mut census = Census::take(repo.cancel(), top, |folder| {
            folder != Path::new(".git") && !foreign.contains(folder)
        })?;

        let start = Baseline::take(&repo)?;
        let mut found = inspect::inspect(&repo, &start).into_findings();
        if condition != Condition::Whole {
            // Whoever held the lock has been killed, or has lost its folder.
            found.doubts.retain(|it| it.code != Code::IndexLocked);
        }
        let tracked = Tracked::of(&repo)?;
        let surroundings = roles::Surroundings {
            lane: &repo,
            caches,
            foreign: &foreign,
        };
        let roles = surroundings.assign(&tracked, &found.changes, &census.entries)?;
        // An inspection that fails has most likely met the same folder.
        if !found.doubts.is_empty() {
            census.blind_spots.retain(|spot| {
                let is_named = |it: &Error| it.path.as_ref().map(|it| top.join(it)) == spot.path;
                !found.doubts.iter().any(is_named)
            });
        }
        Ok(Self {
            condition,
            start,
            changes: found.changes,
            doubts: found.doubts,
            tracked,
            census,
            git_census,
            roles,
            repo,
            _stand_in: stand_in,
        })
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Sighting, Role)> {
        std::iter::zip(&self.census.entries, self.roles.iter().copied())
    }

    pub fn with_role(&self, wanted: Role) -> impl Iterator<Item = &Sighting> {
        (self.entries()).filter_map(move |(entry, role)| (role == wanted).then_some(entry))
    }

    pub fn is_gone(&self) -> bool {
        matches!(self.condition, Condition::Gone { .. })
    }
}

/// Leaves out what Git writes even as it reads, and the objects, which only refs keep alive.
pub(crate) fn git_census(repo: &Repository) -> Result<Census> {
    let is_state = |path: &Path| {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        !(matches!(name, b"objects" | b"lfs")
            || name.starts_with(b"sharedindex.")
            || name.starts_with(b"fsmonitor"))
    };
    if !repo.is_linked() {
        return Ok(Census::default());
    }
    let mut census = Census::take(repo.cancel(), repo.git_dir(), is_state)?;
    census.entries.retain(|it| is_state(&it.path));
    Ok(census)
}
