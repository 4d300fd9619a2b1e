//! Finds out what would go with a worktree's Git directory, and whether anything else holds the
//! same work.

use std::collections::BTreeSet;
use std::path::Path;

use super::Git;
use super::invocation::Invocation;
use super::listing::Malformed;
use super::reflog::{self, ReflogEntry};
use crate::base::error::Result;
use crate::base::object_id::ObjectId;

/// A Git directory, whose worktree may be gone.
pub(crate) struct GitDir<'a> {
    pub git: &'a Git,
    pub path: &'a Path,
}

/// The refs that belong to one worktree.
const OWN_REFS: [&str; 3] = ["refs/worktree/", "refs/bisect/", "refs/rewritten/"];

impl GitDir<'_> {
    /// The commits of this worktree alone: its HEAD, its own refs, and any detached HEAD that a
    /// checkout left behind.
    pub fn worktree_tips(&self) -> Result<BTreeSet<ObjectId>> {
        let mut tips = self.tips(OWN_REFS.map(|prefix| format!("--glob={prefix}*")))?;
        let left = |ReflogEntry { subject, .. }| {
            subject
                .strip_prefix("checkout: moving from ")?
                .split(' ')
                .next()?
                .parse::<ObjectId>()
                .ok()
        };
        tips.extend(self.reflog()?.into_iter().filter_map(left));
        Ok(tips)
    }

    /// Those, and the commits of every ref.
    pub fn all_tips(&self) -> Result<BTreeSet<ObjectId>> {
        Ok(&self.worktree_tips()? | &self.tips(["--all".to_owned()])?)
    }

    /// Where HEAD was each time a rebase or a reset moved HEAD.
    pub fn tips_before_rewrites(&self) -> Result<BTreeSet<ObjectId>> {
        let reflog = self.reflog()?;
        let pairs = std::iter::zip(&reflog, reflog.iter().skip(1));
        Ok(pairs
            .filter(|(entry, before)| {
                let is_reset = entry.subject.starts_with("reset:") && entry.commit != before.commit;
                is_reset || entry.subject.contains(" (start): checkout ")
            })
            .map(|(_, before)| before.commit)
            .collect())
    }

    /// HEAD's commits and the reason for each move, newest first.
    fn reflog(&self) -> Result<Vec<ReflogEntry>> {
        reflog::read(self.query("log"), "HEAD", "%gs")
    }

    /// Those of `tips` that the `holders` do not reach. A tip that this repository lacks counts as
    /// not reached.
    pub fn not_held(
        &self,
        tips: &BTreeSet<ObjectId>,
        holders: Holders<'_>,
    ) -> Result<BTreeSet<ObjectId>> {
        let holders = match holders {
            Holders::Remotes => vec!["--remotes".to_owned()],
            Holders::Reflogs => vec!["--single-worktree".to_owned(), "--reflog".to_owned()],
            Holders::Refs(heads) => ["--glob=refs/*".to_owned()]
                .into_iter()
                .chain(heads.iter().map(ObjectId::to_string))
                .collect(),
        };
        let present = self.walk(tips, ["--no-walk".to_owned()])?;
        let unreached = self.walk(&present, ["--not".to_owned()].into_iter().chain(holders))?;
        Ok(&(tips - &present) | &(tips & &unreached))
    }

    pub fn has_all(&self, commits: &BTreeSet<ObjectId>) -> Result<bool> {
        Ok(self.walk(commits, ["--no-walk".to_owned()])? == *commits)
    }

    fn tips(&self, selection: impl IntoIterator<Item = String>) -> Result<BTreeSet<ObjectId>> {
        let list = self
            .query("log")
            .args(["--no-walk", "--ignore-missing", "HEAD"]);
        commit_ids(list.args(selection))
    }

    fn walk(
        &self,
        tips: &BTreeSet<ObjectId>,
        more: impl IntoIterator<Item = String>,
    ) -> Result<BTreeSet<ObjectId>> {
        if tips.is_empty() {
            return Ok(BTreeSet::new());
        }
        let list = self.query("log").args(["--ignore-missing", "--stdin"]);
        commit_ids(list.lines(tips.iter().map(ObjectId::to_string)).args(more))
    }

    /// The worktree is named so that Git does not try to enter a `core.worktree` that is gone.
    fn query(&self, verb: &'static str) -> Invocation {
        self.git
            .literal(self.path, verb)
            .env("GIT_DIR", self.path)
            .env("GIT_WORK_TREE", self.path)
    }
}

pub(crate) enum Holders<'a> {
    /// Remote-tracking refs.
    Remotes,
    /// The reflogs of shared refs.
    Reflogs,
    /// Any ref, or one of these HEADs.
    Refs(&'a [ObjectId]),
}

fn commit_ids(log: Invocation) -> Result<BTreeSet<ObjectId>> {
    log.args(["-z", "--no-show-signature", "--format=%H", "--"])
        .list(|id| ObjectId::from_hex(id).ok_or(Malformed))?
        .collect()
}
