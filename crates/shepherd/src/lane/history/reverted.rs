//! Finds the commits of the base that a lane undoes without saying so.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::authorship::Reflog;
use super::edit::Edit;
use super::{Historian, History};
use crate::base::error::Result;
use crate::base::fs;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::git::{Delta, Object, Range};

/// How far back an exact old version of a file is recognised.
const RECENT_COMMITS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RevertedCommit {
    pub commit: ObjectId,
    pub subject: String,
    pub paths: Vec<GitPath>,
}

/// What the lane has at a path.
enum Version {
    Committed(Option<Object>),
    OnDisk(Option<Vec<u8>>),
}

impl Historian {
    /// Oldest first. `uncommitted` are the changed paths among the lane's files, which are at `top`.
    pub fn reverted_commits(
        &self,
        history: &History,
        reflog: &Reflog,
        uncommitted: &[&GitPath],
        top: &Path,
    ) -> Result<Vec<RevertedCommit>> {
        let origin = reflog.origin().filter(|it| *it != history.fork);
        let changed = history
            .changed
            .files
            .iter()
            .filter(|(_, it)| it.before.is_some() || origin.is_some());
        let mut versions: BTreeMap<_, _> = changed
            .map(|(path, it)| (path, Version::Committed(it.after)))
            .collect();
        // Between a soft reset and the next commit, the damage is in the files alone.
        for path in uncommitted.iter().filter(|_| reflog.ends_in_reset()) {
            if let Ok(content) = fs::read_small(&top.join(path)) {
                versions.insert(path, Version::OnDisk(content));
            }
        }
        if versions.is_empty() {
            return Ok(Vec::new());
        }
        let paths = Vec::from_iter(versions.keys().copied());
        let mut commits = self
            .store
            .log(history.fork, Range::Last(RECENT_COMMITS), &paths)?;
        // What the lane has taken in since its start is what a reset or a bad merge can undo.
        let taken_in = match origin {
            Some(origin) => self
                .store
                .log(history.fork, Range::LineAfter(origin), &paths)?,
            None => Vec::new(),
        };
        let is_taken_in: HashSet<_> = taken_in.iter().map(|it| it.id).collect();
        commits.retain(|it| !is_taken_in.contains(&it.id));

        let mut found = Vec::new();
        for commit in commits.into_iter().chain(taken_in).rev() {
            let mut paths = Vec::new();
            for (path, delta) in commit.files {
                if let Some(version) = versions.get(&path)
                    && self.undoes(version, delta, is_taken_in.contains(&commit.id))?
                {
                    versions.remove(&path);
                    paths.push(path);
                }
            }
            if !paths.is_empty() {
                found.insert(
                    0,
                    RevertedCommit {
                        commit: commit.id,
                        subject: commit.subject,
                        paths,
                    },
                );
            }
        }
        if !found.is_empty() {
            let own = self
                .store
                .log(history.head, Range::Beyond(&[history.fork]), &[])?;
            let is_declared = |path: &GitPath| {
                own.iter()
                    .any(|it| it.is_revert && it.files.contains_key(path))
            };
            found
                .iter_mut()
                .for_each(|it| it.paths.retain(|path| !is_declared(path)));
            found.retain(|it| !it.paths.is_empty());
        }
        Ok(found)
    }

    /// Deleting a file, or some lines, that the base gained before the lane began is ordinary work.
    fn undoes(&self, version: &Version, commit: Delta, is_taken_in: bool) -> Result<bool> {
        let id_of = |object: Option<Object>| object.map(|it| it.id);
        let id = match version {
            Version::Committed(object) => id_of(*object),
            Version::OnDisk(content) => content
                .as_ref()
                .map(|it| self.store.format().hash("blob", it)),
        };
        if id == id_of(commit.after) {
            return Ok(false);
        } else if id == id_of(commit.before) {
            return Ok(id.is_some() || is_taken_in);
        } else if !is_taken_in || id.is_none() {
            return Ok(false);
        }
        let mut texts = match version {
            Version::Committed(object) => self.texts(&[commit.before, commit.after, *object])?,
            Version::OnDisk(_) => self.texts(&[commit.before, commit.after])?,
        };
        if let Version::OnDisk(content) = version {
            texts.push(content.clone());
        }
        Ok(matches!(&texts[..], [Some(before), Some(after), Some(ours)]
            if Edit::between(before, after).is_missing_from(&Edit::between(before, ours))))
    }
}
