//! Compares the index with HEAD entry by entry. Git's own comparison trusts the index's cached
//! tree ids, which can be stale.

use super::change::ChangeKind;
use super::findings::{Findings, Outcome};
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::git::{FileMode, IndexEntry, Listing, Repository, TreeEntry};

pub(super) struct IndexMatchesHead(());

/// Walks HEAD's tree in step with the index.
pub(super) struct Comparison<'a> {
    repo: &'a Repository,
    head: Option<(ObjectId, Listing<TreeEntry>)>,
    found: Findings,
    empty_blob: ObjectId,
    /// Entries that seem to match, but may only be `git add -N` placeholders.
    empty_files: Vec<GitPath>,
    is_sparse: bool,
}

impl<'a> Comparison<'a> {
    pub fn start(repo: &'a Repository, head: Option<ObjectId>) -> Result<Self> {
        let list = |commit| repo.tree_entries(commit).map(|entries| (commit, entries));
        Ok(Self {
            repo,
            head: head.map(list).transpose()?,
            found: Findings::default(),
            empty_blob: repo.format().hash("blob", b""),
            empty_files: Vec::new(),
            is_sparse: false,
        })
    }

    /// Takes each index path once, in order.
    pub fn see(&mut self, entry: &IndexEntry) -> Result<()> {
        while let Some(deleted) = self.committed_if(|path| *path < entry.path)? {
            self.found.change(deleted.path, ChangeKind::Staged);
        }
        if entry.object.mode == FileMode::Tree {
            // Its flag already makes the verdict unknown.
            self.is_sparse = true;
            while (self.committed_if(|path| path.starts_with(&entry.path))?).is_some() {}
            return Ok(());
        }
        let committed = self.committed_if(|path| *path == entry.path)?;
        if entry.conflicted {
            self.found.change(&entry.path, ChangeKind::Conflicted);
        } else if committed.is_none_or(|committed| committed.object != entry.object) {
            self.found.change(&entry.path, ChangeKind::Staged);
        } else if entry.object.id == self.empty_blob {
            self.empty_files.push(entry.path.clone());
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Outcome<IndexMatchesHead>> {
        while let Some(deleted) = self.committed_if(|_| true)? {
            self.found.change(deleted.path, ChangeKind::Staged);
        }
        // Asking would expand a sparse index, which writes trees.
        if let Some((commit, _)) = self.head
            && !self.empty_files.is_empty()
            && !self.is_sparse
        {
            let deletions = self.repo.staged_deletions(commit)?;
            for path in self.empty_files.iter().filter(|it| deletions.contains(*it)) {
                self.found.change(path, ChangeKind::Staged);
            }
        }
        Ok(self.found.or_prove(IndexMatchesHead(())))
    }

    fn committed_if(&mut self, wanted: impl FnOnce(&GitPath) -> bool) -> Result<Option<TreeEntry>> {
        match &mut self.head {
            Some((_, entries)) => entries.pull_if(|entry| wanted(&entry.path)),
            None => Ok(None),
        }
    }
}
