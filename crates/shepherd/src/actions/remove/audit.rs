//! Everything that removing a lane would lose.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::caches::Caches;
use super::files::{Loss, Survey};
use super::tracked::Tracked;
use super::{commits, occupants};
use crate::base::error::{Code, Error, Result};
use crate::base::object_id::ObjectId;
use crate::base::text::ShellCommand;
use crate::git::{FileMode, Repository, advice};
use crate::inspect::{self, Baseline, Change, ChangeKind};
use crate::lane::project::{Lane, Project};

pub(super) struct Audit {
    /// What no copy of files can make up for.
    pub blockers: Vec<Error>,
    /// What a rescue would copy.
    pub losses: BTreeMap<PathBuf, Loss>,
    /// Changes to tracked paths. A deletion is one, though it leaves nothing to copy.
    work: Vec<Change>,
    tracked: Tracked,
}

impl Audit {
    pub fn of(project: &Project, lane: &Lane, repo: &Repository, caches: &Caches) -> Result<Self> {
        let mut blockers = Vec::new();
        if let Some(reason) = &lane.registration.lock {
            let reason = if reason.is_empty() {
                String::new()
            } else {
                format!(": {reason}")
            };
            let problem = Error::new(Code::Locked, format!("the worktree is locked{reason}"));
            blockers.push(problem.try_running(advice::unlock(project.repository(), repo.top())));
        }
        let start = Baseline::take(repo)?;
        let found = inspect::inspect(repo, &start).into_findings();
        let is_known = found.doubts.is_empty();
        blockers.extend(found.doubts);

        let tracked = Tracked::of(repo)?;
        let survey = Survey {
            repo,
            tracked: &tracked,
            changes: &found.changes,
            main: project.main().map(Lane::path),
            caches,
        };
        let losses = match survey.losses() {
            // It is refused anyway, and most likely for the same cause.
            Err(_) if !is_known => BTreeMap::new(),
            losses => losses?,
        };
        let is_unfinished =
            |it: &Change| it.kind.is_operation() || it.kind == ChangeKind::Conflicted;
        let (unfinished, mut work): (Vec<_>, Vec<_>) =
            found.changes.into_iter().partition(is_unfinished);
        work.retain(|change| !change.kind.is_untracked());
        blockers.extend(unfinished.iter().map(|change| {
            let problem = Error::new(
                Code::Unfinished,
                format!("{}; conclude or abort it", change.kind.label()),
            );
            problem
                .at(&change.path)
                .try_running(advice::status(&change.repository(repo.top())))
        }));
        for folder in losses
            .keys()
            .filter(|it| repo.top().join(it).join(".git").is_file())
        {
            if Repository::discover(repo.git(), &repo.top().join(folder))
                .is_ok_and(|it| it.git_dir().starts_with(repo.git_dir()))
            {
                let message = "is a former submodule, and a copy would lack its Git directory; \
                               save what you need and delete it";
                blockers.push(
                    Error::new(Code::OnlyCopy, message)
                        .at(folder)
                        .try_running(advice::status(&repo.top().join(folder))),
                );
            }
        }
        blockers.extend(commits::find(project, repo, &tracked)?);
        if let Some(commit) = start.head.commit().filter(|_| is_known) {
            blockers.extend(repo.check_complete(commit).err().map(|problem| Error {
                message: format!(
                    "a file here may be the only copy of a committed one: {}",
                    problem.message
                ),
                ..problem
            }));
        }
        // Last, so that they are as fresh as they can be.
        blockers.extend(start.check_unchanged(repo).err());
        blockers.extend(occupants::find(project, repo.top()));
        Ok(Self {
            blockers,
            losses,
            work,
            tracked,
        })
    }

    /// The reasons to refuse that a rescue would remove.
    pub fn unsaved(&self, top: &Path, rescue: &ShellCommand) -> Vec<Error> {
        let changed = self.work.iter().map(|change| {
            let hidden = if change.is_hidden() {
                ", and hidden from git status"
            } else {
                ""
            };
            let problem = Error::new(Code::Dirty, format!("{}{hidden}", change.kind.label()));
            let save = match change.kind {
                ChangeKind::Staged => advice::commit(&change.repository(top)),
                _ => advice::commit_path(
                    &change.repository(top),
                    &change.inner_path(),
                    change.kind == ChangeKind::Deleted,
                ),
            };
            problem.at(&change.path).try_running(save)
        });
        let named: HashSet<_> = self
            .work
            .iter()
            .map(|change| change.exact_path.as_path())
            .collect();
        let lost = self
            .losses
            .iter()
            .filter(|(path, _)| !named.contains(path.as_path()))
            .map(|(path, loss)| {
                let (code, message) = match loss {
                    Loss::Work => (Code::Dirty, "is untracked, and exists nowhere else"),
                    Loss::Ignored => (Code::OnlyCopy, "is ignored, and exists nowhere else"),
                    Loss::Filtered => (
                        Code::OnlyCopy,
                        "holds something that its clean filter keeps out of every commit",
                    ),
                };
                Error::new(code, message)
                    .at(path)
                    .try_running(rescue.clone())
            });
        let mut all: Vec<_> = changed.chain(lost).collect();
        all.sort_by_key(|problem| problem.code);
        all
    }

    /// The staged blobs that the files on disk no longer match.
    pub fn staged_versions<'a>(
        &'a self,
        lane: &'a Repository,
    ) -> impl Iterator<Item = (&'a Path, &'a Repository, ObjectId)> {
        let twice = self
            .work
            .chunk_by(|a, b| a.path == b.path)
            .filter(|alike| alike.len() > 1);
        let twice = twice.filter_map(|alike| alike.iter().find(|it| it.kind == ChangeKind::Staged));
        twice.filter_map(move |change| {
            let path = change.exact_path.as_path();
            let object = self
                .tracked
                .entries
                .get(path)
                .filter(|it| it.mode != FileMode::Gitlink)?;
            let repo = change
                .exact_submodule
                .as_ref()
                .map_or(Some(lane), |it| self.tracked.submodules.get(it.as_path()))?;
            Some((path, repo, object.id))
        })
    }

    /// Whether Git's own check would object to something that this audit has cleared.
    pub fn needs_force(&self, repo: &Repository) -> Result<bool> {
        let has_submodules =
            !self.tracked.submodules.is_empty() || repo.git_dir().join("modules").exists();
        Ok(has_submodules || !repo.plain_status()?.is_empty())
    }
}
