//! Decides which of a checkout's objects a snapshot stores, and which it leaves to the base.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::format::{Checkout, Exact, History, IndexDelta, Rules};
use super::index::Tree;
use crate::base::error::Result;
use crate::base::fs;
use crate::base::git_path::GitPath;
use crate::base::object_id::{ObjectFormat, ObjectId};
use crate::base::refname::FullRef;
use crate::base::text::MIB;
use crate::git::{FileMode, GitDir, Holders, IndexRecord, ObjectKind, Repository, Store};
use crate::lane::project::{Lane, Project};

type Ids = BTreeSet<ObjectId>;

/// How much of the base's unpushed history a snapshot copies. More is left to the repository.
const MAX_UNPUSHED_COMMITS: usize = 50;
const MAX_UNPUSHED_BYTES: u64 = 2 * MIB as u64;

/// One checkout of a snapshot that is yet to be stored.
pub(super) struct Part<'a> {
    pub repo: &'a Repository,
    pub checkout: Checkout,
    pub index: Vec<IndexRecord>,
    /// It has no objects until they are stored.
    pub history: History,
    pub objects: BTreeMap<ObjectId, Wanted>,
}

pub(super) struct Wanted {
    pub kind: ObjectKind,
    pub size: u64,
    /// Empty for a commit.
    pub path: GitPath,
}

impl<'a> Part<'a> {
    pub fn of_lane(project: &Project, lane: &Lane, repo: &'a Repository) -> Result<Self> {
        let mut part = Self::read(repo, Path::new(""))?;
        let mut moves = repo.reflog(None)?;
        if lane.is_main {
            // The main checkout has visited every branch of the project's past.
            let arrival = moves
                .iter()
                .position(|it| it.subject.starts_with("checkout:"));
            moves.truncate(arrival.map_or(moves.len(), |it| it + 1));
        } else {
            part.checkout.past.extend(repo.custody().worktree_tips()?);
        }
        if let Some(branch) = lane.own_branch() {
            moves.extend(repo.reflog(Some(branch))?);
        }
        part.checkout.past.extend(moves.iter().map(|it| it.commit));
        let holders = part.lasting_tips(project, lane.own_branch())?;
        part.divide(&holders)?;
        part.list_objects(BTreeMap::new())
    }

    /// A submodule's Git directory goes with the lane, so only the main checkout's clone can lend.
    pub fn of_submodule(
        project: &Project,
        lane: &Repository,
        folder: &Path,
        repo: &'a Repository,
    ) -> Result<Self> {
        let mut part = Self::read(repo, folder)?;
        let is_fetched = |(name, _): &(String, _)| name.starts_with("refs/remotes/");
        let (fetched, own): (BTreeMap<_, _>, _) =
            repo.all_refs()?.into_iter().partition(is_fetched);
        part.checkout.refs = own;
        let moves = repo.reflog(None)?.into_iter().chain(repo.stashes()?);
        part.checkout.past.extend(moves.map(|it| it.commit));
        part.checkout.past.extend(repo.custody().worktree_tips()?);
        part.divide(&fetched.values().map(|[_, commit]| *commit).collect())?;

        if let Some(path) = twin_of(project, lane, folder, repo) {
            let twin = GitDir {
                git: repo.git(),
                path: &path,
            };
            let heads = Vec::from_iter(twin.worktree_tips()?);
            if twin
                .not_held(&part.history.anchors, Holders::Refs(&heads))?
                .is_empty()
            {
                part.history.lender = path.strip_prefix(lane.common_dir()).unwrap_or(&path).into();
                return part.list_objects(BTreeMap::new());
            }
        }
        // With no lender the anchors' files are stored too, and their history stays on the remote.
        let at_anchors = repo.objects_at(&part.history.anchors)?;
        let mut part = part.list_objects(at_anchors)?;
        part.history.shallow.append(&mut part.history.anchors);
        Ok(part)
    }

    fn read(repo: &'a Repository, folder: &Path) -> Result<Self> {
        let (head, index) = (repo.head()?, repo.index_records()?);
        let mut delta = IndexDelta::between(&tree_at(repo, head.commit())?, &index);
        let empty = repo.format().hash("blob", b"");
        let blanks = Vec::from_iter(index.iter().filter(|it| {
            it.object.id == empty
                && it.stage == 0
                && delta.entries.contains_key(&Exact(it.path.clone()))
        }));
        if !blanks.is_empty() {
            let real = repo.paths_to_commit()?;
            let intended = blanks.iter().filter(|it| !real.contains(&it.path));
            delta.intended = intended.map(|it| Exact(it.path.clone())).collect();
        }
        let mut history = History {
            settings: repo.portable_settings()?,
            shallow: crate::git::shallow_commits_in(repo.common_dir())?,
            ..History::default()
        };
        for (rules, git_dir) in [
            (Rules::Attributes, repo.common_dir()),
            (Rules::Exclude, repo.common_dir()),
            (Rules::Sparse, repo.git_dir()),
        ] {
            let text = fs::read_start(&git_dir.join(rules.file()), usize::MAX)?;
            history
                .rules
                .extend(text.map(|it| (rules, Exact(it[..].into()))));
        }
        let checkout = Checkout {
            folder: folder.into(),
            is_sha256: repo.format() == ObjectFormat::Sha256,
            branch: head.branch().map(ToString::to_string),
            head: head.commit(),
            past: repo
                .parked_commits()?
                .into_iter()
                .chain(head.commit())
                .collect(),
            refs: BTreeMap::new(),
            index: delta,
        };
        Ok(Self {
            repo,
            checkout,
            index,
            history,
            objects: BTreeMap::new(),
        })
    }

    /// The default branch and its upstream. Any other base, such as a lane's branch, may be deleted soon.
    /// A reset or a `pull --rebase` drops unpushed commits, so the upstream alone is best.
    fn lasting_tips(&self, project: &Project, own: Option<&FullRef>) -> Result<Ids> {
        let branches = project.branches()?;
        let Ok(default) = project.default_branch() else {
            return Ok(Ids::new());
        };
        let Some(upstream) = branches.remote_copy(&default.name) else {
            return Ok(Ids::from([default.commit]));
        };
        let pushed = Ids::from([upstream.commit]);
        let both = Ids::from([upstream.commit, default.commit]);
        let needs_local = both != pushed
            && own != Some(&default.name)
            && self.shares_too_much_to_copy(&pushed, &both)?;
        Ok(if needs_local { both } else { pushed })
    }

    /// Weighs the checkout's commits that the `base` has and the `pushed` commits lack.
    fn shares_too_much_to_copy(&self, pushed: &Ids, base: &Ids) -> Result<bool> {
        let tips = self.checkout.tips();
        let own = self.repo.parents_beyond(&tips, base)?;
        let unpushed = self.repo.parents_beyond(&tips, pushed)?.into_keys();
        let shared: Ids = unpushed.filter(|it| !own.contains_key(it)).collect();
        if shared.is_empty() || shared.len() > MAX_UNPUSHED_COMMITS {
            return Ok(!shared.is_empty());
        }
        let objects = self.repo.objects_beyond(&shared, pushed)?;
        let described = self.repo.describe_objects(objects.into_keys())?;
        let sizes = described.into_values().map(|(_, size)| size);
        Ok(sizes.fold(0, u64::saturating_add) > MAX_UNPUSHED_BYTES)
    }

    /// Finds where the checkout's own commits meet those of the `holders`, and names the loose ends.
    fn divide(&mut self, holders: &Ids) -> Result<()> {
        let Checkout { head, refs, .. } = &self.checkout;
        let own = self.repo.parents_beyond(&self.checkout.tips(), holders)?;
        let parents: Ids = own.values().flatten().copied().collect();
        let anchors = parents
            .iter()
            .chain(head)
            .filter(|it| !own.contains_key(it));
        self.history.anchors = anchors.copied().collect();

        let own_refs = refs
            .iter()
            .filter(|(_, [_, commit])| own.contains_key(commit));
        self.history.refs = own_refs
            .map(|(name, [object, _])| (name.clone(), *object))
            .collect();
        let named: Ids = refs
            .values()
            .map(|[_, commit]| commit)
            .chain(head)
            .copied()
            .collect();
        let dropped = own
            .keys()
            .filter(|it| !parents.contains(it) && !named.contains(it));
        self.history
            .refs
            .extend(dropped.map(|it| (format!("refs/heads/dropped-{it:.12}"), *it)));
        Ok(())
    }

    fn list_objects(mut self, mut paths: BTreeMap<ObjectId, GitPath>) -> Result<Self> {
        let mut staged = BTreeMap::new();
        for (path, stages) in &self.checkout.index.entries {
            let blobs = stages.iter().filter(|(_, it)| it.mode != FileMode::Gitlink);
            staged.extend(blobs.map(|(_, it)| (it.id, &path.0)));
        }
        let tips = self
            .history
            .refs
            .values()
            .chain(&self.checkout.head)
            .chain(staged.keys());
        paths.extend(
            self.repo
                .objects_beyond(&tips.copied().collect(), &self.history.anchors)?,
        );
        let described = self.repo.describe_objects(paths.keys().copied())?;
        for (id, path) in paths {
            let path = staged.get(&id).map_or(path, |it| (*it).clone());
            self.objects.extend(
                described
                    .get(&id)
                    .map(|&(kind, size)| (id, Wanted { kind, size, path })),
            );
        }
        Ok(self)
    }
}

pub(super) fn tree_at(store: &Store, commit: Option<ObjectId>) -> Result<Tree> {
    let Some(commit) = commit else {
        return Ok(Tree::new());
    };
    let entries: Vec<_> = store.tree_entries(commit)?.collect()?;
    Ok(entries.into_iter().map(|it| (it.path, it.object)).collect())
}

/// The Git directory of the main checkout's clone of a submodule.
fn twin_of(
    project: &Project,
    lane: &Repository,
    folder: &Path,
    submodule: &Repository,
) -> Option<PathBuf> {
    let beside = submodule.git_dir().strip_prefix(lane.git_dir()).ok();
    let beside = beside
        .map(|it| lane.common_dir().join(it))
        .filter(|it| it.join("HEAD").exists());
    let embedded = || crate::git::git_dir_of(&project.main()?.path().join(folder));
    beside
        .or_else(embedded)
        .filter(|it| !lane.is_linked() || !it.starts_with(lane.top()))
}
