//! Whether the branch that a lane is meant for can take a landing now.

use std::path::{Path, PathBuf};

use super::{Board, Facts};
use crate::base::error::Result;
use crate::base::fs;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;
use crate::git::{Diff, Store, Tip};
use crate::lane::holdings::{Caches, has_own_ignored_files};
use crate::lane::project::{Base, Project, Upstream};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    /// `into` is the branch, if `land` has to be told.
    Open {
        into: Option<FullRef>,
    },
    /// The branch lacks commits of its upstream, and can be fast-forwarded.
    Behind {
        branch: FullRef,
        upstream: Tip,
        checkout: Option<PathBuf>,
    },
    Diverged {
        branch: Tip,
        upstream: Tip,
    },
    /// The worktree with this name has the branch checked out, and is in no state to be updated.
    Occupied {
        lane: String,
    },
    /// The branch is behind, and a fast-forward needs the place of this untracked or ignored file.
    Obstructed(PathBuf),
    /// Only a remote has the branch.
    RemoteOnly(FullRef),
    /// A tag, for one.
    NoBranch,
}

impl Board<'_> {
    pub fn target(&self, base: &Base, is_named: bool) -> Target {
        let branch = base.own.name.clone();
        if branch.is_remote() {
            return Target::RemoteOnly(branch);
        } else if branch.branch_name().is_none() {
            return Target::NoBranch;
        } else if let Some(Upstream { tip, .. }) = base.diverged() {
            return Target::Diverged {
                branch: base.own.clone(),
                upstream: tip.clone(),
            };
        }
        let holder = self
            .project
            .lanes
            .iter()
            .find(|it| it.own_branch() == Some(&branch));
        if let Some(lane) = holder {
            let verdict = &self.inspection(lane).verdict;
            let is_misled = lane.is_main && self.project.hiding_leak().is_some();
            let has_work = verdict.changes().iter().any(|it| !it.kind.is_untracked());
            if is_misled || has_work || verdict.dirty().is_none() {
                return Target::Occupied {
                    lane: lane.name.clone(),
                };
            }
        }
        match base.newer.clone() {
            Some(Upstream { tip: upstream, .. }) => {
                let checkout = holder.map(|it| it.path().to_owned());
                let obstruction = checkout.as_deref().and_then(|top| {
                    let update = self.project.store.diff(base.own.commit, upstream.commit);
                    obstruction(top, &update.ok()?).ok()?
                });
                if let Some(path) = obstruction {
                    return Target::Obstructed(path);
                }
                Target::Behind {
                    branch,
                    upstream,
                    checkout,
                }
            }
            None => Target::Open {
                into: is_named.then_some(branch),
            },
        }
    }
}

/// A merge or a rebase that a lane is advised to make.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Update {
    pub commit: ObjectId,
    pub is_rebase: bool,
}

impl Update {
    /// Whether it may need the place of an ignored file, which Git overwrites without a word.
    pub fn may_overwrite(self, project: &Project, store: &Store, facts: &Facts) -> bool {
        let look = |head| -> Result<bool> {
            let diff = store.diff(head, self.commit)?;
            // Replayed commits and renamed folders put files where the diff shows none.
            let may_stray = self.is_rebase || !diff.removed_folders.is_empty();
            let has_ignored_files =
                || has_own_ignored_files(&project.open_lane(&facts.lane)?, &Caches::of(project)?);
            Ok(obstruction(facts.lane.path(), &diff)?.is_some()
                || (may_stray && has_ignored_files()?))
        };
        facts.head.is_some_and(|head| look(head).unwrap_or(true))
    }
}

/// The first file in the checkout at `top` that Git does not track, and whose place `update` needs.
pub(crate) fn obstruction(top: &Path, update: &Diff) -> Result<Option<PathBuf>> {
    let added = update.files.iter().filter(|(_, it)| it.before.is_none());
    for (path, _) in added {
        for place in path.with_folders().map(GitPath::from) {
            let is_tracked = update.removed_folders.contains(&place)
                || (update.files.get(&place)).is_some_and(|delta| delta.before.is_some());
            if is_tracked {
                break;
            }
            if fs::look(&top.join(&place))?.is_some_and(|it| place == *path || !it.is_dir()) {
                return Ok(Some(top.join(place)));
            }
        }
    }
    Ok(None)
}
