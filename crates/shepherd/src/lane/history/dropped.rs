//! Finds the commits that a reset dropped, and whose changes live on nowhere.

use std::collections::BTreeMap;
use std::path::Path;

use super::Historian;
use super::authorship::{Reflog, Reset};
use super::edit::Edit;
use crate::base::error::Result;
use crate::base::fs;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::git::{Delta, Range};

/// Only the latest resets are looked at, since each costs a few Git commands.
const MAX_RESETS: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DroppedCommit {
    /// The newest of those that one reset dropped. A branch on this one keeps them all.
    pub commit: ObjectId,
    pub subject: String,
    /// Where the changes are lost.
    pub paths: Vec<GitPath>,
}

impl Historian {
    /// `holders` are the lane's HEAD and its base, and `top` is where the lane's files are.
    pub fn dropped_commits(
        &self,
        reflog: &Reflog,
        holders: &[ObjectId],
        top: &Path,
    ) -> Result<Vec<DroppedCommit>> {
        let mut found = Vec::<DroppedCommit>::new();
        for reset in reflog.resets().take(MAX_RESETS) {
            let reported = found.iter().map(|it| it.commit);
            let commits = Vec::from_iter(holders.iter().copied().chain(reported));
            let commits = self.store.log(reset.from, Range::Unheld(&commits), &[])?;
            let mut changes = BTreeMap::<_, Delta>::new();
            for (path, delta) in commits.iter().flat_map(|it| &it.files) {
                changes.entry(path).or_insert(*delta).after = delta.after;
            }
            let mut paths = Vec::new();
            for (path, change) in changes {
                if change.before != change.after
                    && !self.survives(path, change, reset, holders, top)?
                {
                    paths.push(path.clone());
                }
            }
            if let Some(newest) = commits.last().filter(|_| !paths.is_empty()) {
                let (commit, subject) = (newest.id, newest.subject.clone());
                found.push(DroppedCommit {
                    commit,
                    subject,
                    paths,
                });
            }
        }
        Ok(found)
    }

    fn survives(
        &self,
        path: &GitPath,
        change: Delta,
        reset: Reset,
        holders: &[ObjectId],
        top: &Path,
    ) -> Result<bool> {
        let mut versions = vec![change.before, change.after];
        for holder in holders.iter().chain(&reset.next) {
            match self.diff(reset.from, *holder)?.files.get(path) {
                Some(delta) => versions.push(delta.after),
                None => return Ok(true),
            }
        }
        // After a soft or a mixed reset, the changes are still in the files.
        let file = top.join(path);
        let on_disk = match (fs::look(&file)?, change.after) {
            (None, after) if after.is_none() => return Ok(true),
            (None, _) => None,
            (Some(_), None) => None,
            (Some(found), Some(_)) if found.is_file() && found.len() <= super::MAX_TEXT as u64 => {
                std::fs::read(&file).ok()
            }
            (Some(_), Some(_)) => return Ok(versions[2].is_none()),
        };
        let id_on_disk = on_disk
            .as_ref()
            .map(|it| self.store.format().hash("blob", it));
        if change.after.is_none() || id_on_disk == change.after.map(|it| it.id) {
            return Ok(change.after.is_some());
        }
        let texts = self.texts(&versions)?;
        let [Some(before), Some(after), others @ ..] = &texts[..] else {
            return Ok(false);
        };
        let edit = Edit::between(before, after);
        Ok(others
            .iter()
            .chain([&on_disk])
            .flatten()
            .any(|text| edit.survives_in(text)))
    }
}
