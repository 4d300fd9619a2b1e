//! Finds the commits that a reset dropped, and whose changes live on nowhere.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::authorship::{Reflog, Reset};
use super::edit::Edit;
use super::{Historian, Standing};
use crate::base::error::Result;
use crate::base::fs;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::git::{Ancestry, Delta, FileMode, Range};
use crate::lane::project::Base;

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

/// The places where the changes of a dropped commit may live on.
pub(crate) struct Keepers<'a> {
    pub head: ObjectId,
    pub base: &'a Base,
    pub stashes: Vec<ObjectId>,
    pub staged: Vec<&'a GitPath>,
    /// Where the lane's files are.
    pub top: &'a Path,
}

impl Historian {
    pub fn dropped_commits(
        &self,
        reflog: &Reflog,
        keepers: &Keepers<'_>,
    ) -> Result<Vec<DroppedCommit>> {
        let tips = keepers.base.tips().into_iter().map(|it| it.commit);
        let holders = Vec::from_iter([keepers.head].into_iter().chain(tips));
        let mut found = Vec::<DroppedCommit>::new();
        for reset in reflog.resets().take(MAX_RESETS) {
            let reported = found.iter().map(|it| it.commit);
            let commits = Vec::from_iter(holders.iter().copied().chain(reported));
            let commits = self.store.log(reset.from, Range::Unheld(&commits), &[])?;
            let mut changes = BTreeMap::<_, Delta>::new();
            for (path, delta) in commits.iter().flat_map(|it| &it.files) {
                changes.entry(path).or_insert(*delta).after = delta.after;
            }
            let mut holders = holders.clone();
            for stash in keepers.stashes.iter().filter(|_| !changes.is_empty()) {
                // A stash from before the reset builds on the commit, and would not bring it back.
                if self.store.ancestry(reset.from, *stash)? != Ancestry::Proven {
                    holders.push(*stash);
                }
            }
            let mut paths = Vec::new();
            for (path, change) in changes {
                if change.before != change.after
                    && !self.survives(path, change, reset, &holders, keepers)?
                {
                    paths.push(path.clone());
                }
            }
            // The base may have taken the changes, and edited those lines since.
            let has_landed = || {
                (self.against_either(keepers.base, reset.from))
                    .is_ok_and(|it| it.standing == Standing::Integrated)
            };
            if let Some(newest) = commits
                .last()
                .filter(|_| !paths.is_empty() && !has_landed())
            {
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
        keepers: &Keepers<'_>,
    ) -> Result<bool> {
        let mut versions = vec![change.before, change.after];
        for holder in holders.iter().chain(&reset.next) {
            match self.diff(reset.from, *holder)?.files.get(path) {
                Some(delta) => versions.push(delta.after),
                None => return Ok(true),
            }
        }
        // After a soft or a mixed reset, the changes are still in the files.
        let file = keepers.top.join(path);
        let found = fs::look(&file)?;
        if let Some((_, after)) =
            (change.before.zip(change.after)).filter(|(before, after)| before.id == after.id)
        {
            let is_executable = after.mode == FileMode::Executable;
            return Ok(versions[2..]
                .iter()
                .flatten()
                .any(|it| it.mode == after.mode)
                || found.is_some_and(|it| (it.mode() & 0o100 != 0) == is_executable));
        }
        let on_disk = match (found, change.after) {
            // Outside a sparse checkout, they are in the index alone.
            (None, after) if after.is_none() || keepers.staged.contains(&path) => return Ok(true),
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
