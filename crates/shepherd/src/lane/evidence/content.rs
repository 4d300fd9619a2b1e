//! Identifies a lane's content by the tree that committing everything would give.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::tree::TreeHasher;
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::git::{Edits, FileMode, IndexEntry, IndexFlag, Object, Repository, Simulation, Store};
use crate::inspect::{self, Baseline, Change, ChangeKind, Verdict};

/// JSON keys are text, and a receipt must keep every name exact.
pub(super) mod stored_edits {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{BTreeMap, Edits, GitPath, Object};

    pub fn serialize<S: Serializer>(edits: &Edits, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(edits.iter().map(|(path, it)| (path.to_stored(), it)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Edits, D::Error> {
        let stored = BTreeMap::<String, Option<Object>>::deserialize(from)?.into_iter();
        Ok(stored
            .map(|(path, it)| (GitPath::from_stored(&path), it))
            .collect())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Content {
    pub tree: ObjectId,
    /// With `edits`, this lets a later difference be named without storing a list of all files.
    head: Option<ObjectId>,
    #[serde(with = "stored_edits")]
    edits: Edits,
    /// A tree holds only a submodule's commit, so work inside one is identified here.
    #[serde(with = "stored_edits")]
    submodule_edits: Edits,
}

impl Content {
    /// What `repo` holds now, from every byte.
    pub fn read(repo: &Repository) -> Result<Self> {
        let start = Baseline::take(repo)?;
        Self::of(repo, &start, &inspect::inspect(repo, &start))
    }

    /// The content that `verdict` saw. It is unknown if the verdict is.
    pub fn of(repo: &Repository, start: &Baseline, verdict: &Verdict) -> Result<Self> {
        if let Some(doubt) = verdict.doubts().first() {
            return Err(doubt.clone());
        }
        let mut by_repository: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for change in verdict
            .changes()
            .iter()
            .filter(|it| !it.kind.is_operation())
        {
            if change.kind == ChangeKind::NestedRepository {
                let message = "is a nested repository, whose files no commit here would hold; \
                               make it a submodule or ignore it";
                return Err(Error::new(Code::UnexpectedFileType, message).at(&change.path));
            }
            by_repository
                .entry(change.exact_submodule.as_ref())
                .or_default()
                .push(change);
        }

        let head = start.head.commit();
        let mut edits = hash_changes(repo, &by_repository.remove(&None).unwrap_or_default())?;
        let tree = apply(repo, head, &mut edits)?;
        let mut submodule_edits = Edits::new();
        for (folder, changes) in by_repository {
            let Some(folder) = folder else { continue };
            let submodule = Repository::discover(repo.git(), &repo.top().join(folder))?;
            let mut inner = hash_changes(&submodule, &changes)?;
            apply(&submodule, submodule.head()?.commit(), &mut inner)?;
            submodule_edits.extend(inner.into_iter().map(|(path, it)| (folder.join(path), it)));
        }
        if !verdict.changes().is_empty() {
            start.check_unchanged(repo)?;
        }
        Ok(Self {
            tree,
            head,
            edits,
            submodule_edits,
        })
    }

    /// A commit with this content, for which uncommitted files are read from `repo` again.
    pub fn commit(&self, repo: &Repository, simulation: &Simulation) -> Result<ObjectId> {
        if let Some(path) = self.submodule_edits.keys().next() {
            let message = "is uncommitted work in a submodule; commit it there first";
            return Err(Error::new(Code::Dirty, message).at(path));
        }
        let unborn = || Error::new(Code::HeadMismatch, "the lane has no commit yet");
        let head = self.head.ok_or_else(unborn)?;
        if self.edits.is_empty() {
            return Ok(head);
        }
        if simulation.with_work(repo, head, &self.edits)? != self.tree {
            let message = "the lane's files changed while they were being copied";
            return Err(Error::new(Code::ChangedDuringCheck, message));
        }
        simulation.commit(self.tree, [head])
    }

    /// The paths that differ from HEAD and exist.
    pub fn uncommitted_files(&self) -> Vec<&GitPath> {
        let edits = self.edits.iter().chain(&self.submodule_edits);
        edits.filter_map(|(path, it)| it.and(Some(path))).collect()
    }

    #[cfg(test)]
    pub(super) fn numbered(number: u8) -> Self {
        Self {
            tree: ObjectId::Sha1([number; 20]),
            head: None,
            edits: Edits::new(),
            submodule_edits: Edits::new(),
        }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.tree == other.tree && self.submodule_edits == other.submodule_edits
    }

    /// The paths at which `later` differs. It fails if this content's commit has been pruned.
    pub fn paths_changed_in(&self, later: &Self, store: &Store) -> Result<Vec<GitPath>> {
        let or_empty = |head: Option<ObjectId>| head.unwrap_or(store.format().hash("tree", b""));
        let committed = store.diff(or_empty(self.head), or_empty(later.head))?.files;
        let differs = |path: &&GitPath| {
            let (then, now) = (self.edits.get(*path), later.edits.get(*path));
            match committed.get(*path) {
                Some(delta) => then.unwrap_or(&delta.before) != now.unwrap_or(&delta.after),
                None => then != now,
            }
        };
        let own = committed
            .keys()
            .chain(self.edits.keys())
            .chain(later.edits.keys());
        let (then, now) = (&self.submodule_edits, &later.submodule_edits);
        let inner = then
            .keys()
            .chain(now.keys())
            .filter(|it| then.get(*it) != now.get(*it));
        let paths: BTreeSet<_> = own.filter(differs).chain(inner).cloned().collect();
        Ok(paths.into_iter().collect())
    }
}

/// What `git add --all` would make of each changed path of one repository.
pub(crate) fn hash_changes(repo: &Repository, changes: &[&Change]) -> Result<Edits> {
    let mut edits: Edits = changes.iter().map(|it| (it.inner_path(), None)).collect();
    if edits.is_empty() {
        return Ok(edits);
    }
    let (mut listing, mut entries) = (repo.index_entries()?, Vec::<IndexEntry>::new());
    while let Some(entry) = listing.pull()? {
        // Of a conflict's sides, one is enough to say that the path is tracked.
        if edits.contains_key(&entry.path) && entries.last().is_none_or(|it| it.path != entry.path)
        {
            entries.push(entry);
        }
    }
    let of_kind = |kind| {
        changes
            .iter()
            .filter(move |it| it.kind == kind)
            .map(|it| it.inner_path())
    };
    let deleted: BTreeSet<_> = of_kind(ChangeKind::Deleted).collect();
    let mut kept = Vec::new();
    for entry in entries.iter().filter(|it| !deleted.contains(&it.path)) {
        // A folder in a file's place holds untracked files, which are listed on their own.
        let on_disk = fs::look(&repo.top().join(&entry.path))?;
        if on_disk.is_none() && entry.flag == Some(IndexFlag::SkipWorktree) {
            edits.insert(entry.path.clone(), Some(entry.object));
        } else if on_disk.is_some_and(|it| !it.is_dir() || entry.object.mode == FileMode::Gitlink) {
            kept.push(entry);
        }
    }
    let tracked = kept.iter().map(|entry| entry.path.clone());
    let paths: BTreeSet<_> = tracked.chain(of_kind(ChangeKind::Untracked)).collect();
    if !paths.is_empty() {
        let hashed = repo.hash_through_git(&Vec::from_iter(&paths), &kept)?;
        edits.extend(
            hashed
                .into_iter()
                .map(|(path, object)| (path, Some(object))),
        );
    }
    Ok(edits)
}

/// The id of `head`'s tree with `edits` made. Edits that change nothing are dropped.
fn apply(store: &Store, head: Option<ObjectId>, edits: &mut Edits) -> Result<ObjectId> {
    if let Some(head) = head.filter(|_| edits.is_empty()) {
        return store.tree_of(head);
    }
    let mut tree = TreeHasher::new(store.format());
    let mut committed = store.tree_entries(head.unwrap_or(store.format().hash("tree", b"")))?;
    for (path, edited) in std::mem::take(edits) {
        while let Some(entry) = committed.pull_if(|entry| entry.path < path)? {
            tree.add(&entry.path, entry.object);
        }
        let original = committed.pull_if(|entry| entry.path == path)?;
        if let Some(object) = edited {
            tree.add(&path, object);
        }
        if original.map(|entry| entry.object) != edited {
            edits.insert(path, edited);
        }
    }
    while let Some(entry) = committed.pull()? {
        tree.add(&entry.path, entry.object);
    }
    Ok(tree.finish())
}
