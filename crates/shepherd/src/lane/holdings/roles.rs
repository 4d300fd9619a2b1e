//! Tells what each entry of a lane is. An entry is a cache only for a reason, and never because Git
//! did not mention it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::caches::{self, Caches};
use super::tracked::Tracked;
use crate::base::error::Result;
use crate::base::fs::{Kind, Sighting};
use crate::git::{GitDir, Holders, Repository};
use crate::inspect::{self, Baseline, Change};

/// Git ignores a folder wholly if it would ignore a new file in there, whatever the name.
const ANY_NAME: &str = "any-new-file";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// A path of the lane's index or of a submodule's, or a folder above one.
    Tracked,
    /// The `.git` of the lane or of a submodule, or a part of one.
    GitDir,
    Untracked,
    Ignored,
    /// The top of a repository that no gitlink accounts for.
    Repository {
        is_ignored: bool,
    },
    InRepository,
    /// The top of a cache, which may be a single file.
    Cache,
    InCache,
    /// Another lane, or Shepherd's home.
    Foreign,
}

pub(super) struct Surroundings<'a> {
    pub lane: &'a Repository,
    pub caches: &'a Caches,
    pub foreign: &'a HashSet<&'a Path>,
}

/// A repository's view of the entries below its top.
struct View<'a> {
    repo: &'a Repository,
    tracked: &'a Tracked,
    changes: &'a [Change],
}

impl Surroundings<'_> {
    pub fn assign(
        &self,
        tracked: &Tracked,
        changes: &[Change],
        entries: &[Sighting],
    ) -> Result<Vec<Role>> {
        let view = View {
            repo: self.lane,
            tracked,
            changes,
        };
        self.assign_in(&view, entries)
    }

    fn assign_in<'e>(&self, view: &View<'_>, entries: &'e [Sighting]) -> Result<Vec<Role>> {
        let prefix = view.repo.top().strip_prefix(self.lane.top());
        let prefix = prefix.unwrap_or(Path::new(""));
        let inner = |entry: &'e Sighting| entry.path.strip_prefix(prefix).unwrap_or(&entry.path);
        let is_tracked = |entry: &'e Sighting| match entry.kind {
            Kind::Folder => view.tracked.folders.contains(inner(entry)),
            _ => view.tracked.entries.contains_key(inner(entry)),
        };
        let untracked = view.changes.iter().filter(|it| it.kind.is_untracked());
        let not_ignored: HashSet<_> = untracked
            .flat_map(|it| it.exact_path.as_path().ancestors())
            .collect();
        let is_candidate = |entry: &'e Sighting| {
            let is_folder = entry.kind == Kind::Folder;
            !not_ignored.contains(inner(entry))
                && self.caches.covers_if_ignored(inner(entry), is_folder)
        };
        let folders = entries.iter().filter(|it| it.kind == Kind::Folder);
        let candidates = folders.filter(|it| !is_tracked(it) && is_candidate(it));
        let ignored_caches = self
            .caches
            .confirm(&Vec::from_iter(candidates.map(inner)), |folders| {
                view.wholly_ignored(folders.iter().copied())
            })?;
        let holding = |name: &str| -> HashSet<_> {
            let found = entries.iter().filter(|it| it.path.ends_with(name));
            found.filter_map(|it| it.path.parent()).collect()
        };
        let (repositories, tagged) = (holding(".git"), holding(caches::TAG_FILE));
        let git_dirs = &(&holding("HEAD") & &holding("objects")) & &holding("refs");
        let is_cache = |entry: &'e Sighting| match entry.kind {
            Kind::Folder => {
                ignored_caches.contains(inner(entry))
                    || (tagged.contains(&*entry.path)
                        && caches::is_tagged(&self.lane.top().join(&entry.path)))
            }
            _ => caches::is_tool_file(&entry.path) || is_candidate(entry),
        };

        let mut roles = Vec::with_capacity(entries.len());
        let mut cache: Option<&Path> = None;
        while let Some((entry, rest)) = entries[roles.len()..].split_first() {
            let (path, is_ignored) = (inner(entry), !not_ignored.contains(inner(entry)));
            let below = || &rest[..rest.partition_point(|it| it.path.starts_with(&entry.path))];
            let whole =
                |top, inside| std::iter::once(top).chain(below().iter().map(move |_| inside));
            let is_repository = repositories.contains(&*entry.path);
            cache = cache.filter(|top| entry.path.starts_with(top));
            if self.foreign.contains(&*entry.path)
                || (is_repository
                    && self
                        .lane
                        .has_worktree_at(&self.lane.top().join(&entry.path)))
            {
                roles.extend(whole(Role::Foreign, Role::Foreign));
            } else if is_tracked(entry) {
                roles.push(Role::Tracked);
            } else if view.owns_git_dir(path) {
                roles.extend(whole(Role::GitDir, Role::GitDir));
            } else if is_repository {
                let may_be_cache = cache.is_some() || is_cache(entry);
                match self.assign_nested(entry, below(), may_be_cache)? {
                    Some(inside) => {
                        roles.extend([Role::Repository { is_ignored }].into_iter().chain(inside))
                    }
                    None if cache.is_some() => roles.extend(whole(Role::InCache, Role::InCache)),
                    None => roles.extend(whole(Role::Cache, Role::InCache)),
                }
            } else if git_dirs.contains(&*entry.path) {
                roles.extend(match cache.is_some() && self.is_mere_copy(entry) {
                    true => whole(Role::InCache, Role::InCache),
                    false => whole(Role::Repository { is_ignored }, Role::InRepository),
                });
            } else if cache.is_some() {
                roles.push(Role::InCache);
            } else if entry.kind == Kind::Folder && path.ends_with(".git") {
                roles.extend(whole(Role::Repository { is_ignored }, Role::InRepository));
            } else if is_cache(entry) {
                cache = Some(&entry.path);
                roles.push(Role::Cache);
            } else {
                roles.push(if is_ignored {
                    Role::Ignored
                } else {
                    Role::Untracked
                });
            }
        }
        Ok(roles)
    }

    /// Whether a Git directory with no checkout around it has no commits of its own.
    fn is_mere_copy(&self, git_dir: &Sighting) -> bool {
        let (git, path) = (self.lane.git(), &self.lane.top().join(&git_dir.path));
        let custody = GitDir { git, path };
        caches::is_download(path)
            || (custody.all_tips())
                .and_then(|tips| custody.not_held(&tips, Holders::Remotes))
                .is_ok_and(|own| own.is_empty())
    }

    /// The roles inside a nested repository, which has caches of its own. `None` if it lies in a
    /// cache and is a mere clone, as a package manager makes.
    fn assign_nested(
        &self,
        top: &Sighting,
        below: &[Sighting],
        may_be_cache: bool,
    ) -> Result<Option<Vec<Role>>> {
        let folder = self.lane.top().join(&top.path);
        // Some tools put an empty `.git` in their cache, only to stop Git's search.
        let is_marker = |it: &Sighting| {
            it.kind == Kind::File && it.size == 0 && it.path == top.path.join(".git")
        };
        let has_other_repositories =
            below.iter().filter(|it| it.path.ends_with(".git")).count() > 1;
        if may_be_cache && !has_other_repositories && below.iter().any(is_marker) {
            return Ok(None);
        }
        let look = || -> Result<_> {
            let repo = Repository::at(self.lane.git(), &folder)?;
            let found = inspect::inspect(&repo, &Baseline::take(&repo)?).into_findings();
            if let Some(doubt) = found.doubts.into_iter().next() {
                return Err(doubt);
            }
            let tracked = Tracked::of(&repo)?;
            let view = View {
                repo: &repo,
                tracked: &tracked,
                changes: &found.changes,
            };
            let roles = self.assign_in(&view, below)?;
            let is_own =
                |it: &Role| matches!(it, Role::Repository { .. } | Role::Foreign | Role::Ignored);
            let mut is_clone =
                may_be_cache && found.changes.is_empty() && !roles.iter().any(is_own);
            for (_, repo) in tracked.repositories(&repo) {
                let custody = repo.custody();
                is_clone = is_clone
                    && custody
                        .not_held(&custody.all_tips()?, Holders::Remotes)?
                        .is_empty();
            }
            Ok((!is_clone).then_some(roles))
        };
        let as_part = |role| match role {
            Role::Cache | Role::InCache | Role::Foreign => role,
            _ => Role::InRepository,
        };
        match look() {
            Ok(roles) => Ok(roles.map(|it| it.into_iter().map(as_part).collect())),
            Err(stop) if stop.is_cancellation() => Err(stop),
            // What cannot be understood is kept whole.
            Err(_) => Ok(Some(vec![Role::InRepository; below.len()])),
        }
    }
}

impl View<'_> {
    fn owns_git_dir(&self, path: &Path) -> bool {
        let is_top =
            |folder: &Path| folder == Path::new("") || self.tracked.submodules.contains_key(folder);
        path.ends_with(".git") && path.parent().is_some_and(is_top)
    }

    /// Each folder is put to the innermost repository around it.
    fn wholly_ignored<'a>(
        &self,
        folders: impl Iterator<Item = &'a Path>,
    ) -> Result<HashSet<PathBuf>> {
        let mut questions = BTreeMap::<&Path, Vec<&Path>>::new();
        for folder in folders {
            let owner = folder
                .ancestors()
                .find(|it| self.tracked.submodules.contains_key(*it));
            let owner = owner.unwrap_or(Path::new(""));
            questions
                .entry(owner)
                .or_default()
                .extend(folder.strip_prefix(owner));
        }
        let mut ignored = HashSet::new();
        for (owner, folders) in questions {
            let repo = self.tracked.submodules.get(owner).unwrap_or(self.repo);
            ignored.extend(
                wholly_ignored(repo, &folders)?
                    .iter()
                    .map(|it| owner.join(it)),
            );
        }
        Ok(ignored)
    }
}

pub(super) fn wholly_ignored(repo: &Repository, folders: &[&Path]) -> Result<HashSet<PathBuf>> {
    let probes = Vec::from_iter(folders.iter().map(|it| it.join(ANY_NAME)));
    let ignored = repo.ignored_among(&probes)?;
    Ok(ignored
        .iter()
        .filter_map(|it| Some(it.parent()?.to_owned()))
        .collect())
}
