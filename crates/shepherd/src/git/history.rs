//! Questions about commits and their differences.

use std::collections::{BTreeMap, BTreeSet};

use super::entry::{parse_path, parse_tree_entry};
use super::invocation::unexpected;
use super::listing::Malformed;
use super::{FileMode, Listing, Object, Store, TreeEntry};
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ancestry {
    Proven,
    Disproven,
    /// Not found, but the history is shallow.
    Unproven,
}

/// What a path held before and after. `None` is absence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Delta {
    pub before: Option<Object>,
    pub after: Option<Object>,
}

/// The difference between two trees, with a rename as a deletion and an addition.
#[derive(Clone, Debug, Default)]
pub(crate) struct Diff {
    pub files: BTreeMap<GitPath, Delta>,
    /// Folders that are gone altogether.
    pub removed_folders: BTreeSet<GitPath>,
}

impl Store {
    pub fn ancestry(&self, ancestor: ObjectId, descendant: ObjectId) -> Result<Ancestry> {
        let question = self
            .query_by_ids("merge-base")
            .arg("--is-ancestor")
            .ids([ancestor, descendant]);
        Ok(if ancestor == descendant || question.ask(1)?.is_some() {
            Ancestry::Proven
        } else if self.is_shallow {
            Ancestry::Unproven
        } else {
            Ancestry::Disproven
        })
    }

    /// The best common ancestors: none for unrelated histories, several after criss-cross merges.
    pub fn merge_bases(&self, left: ObjectId, right: ObjectId) -> Result<Vec<ObjectId>> {
        match self
            .query_by_ids("merge-base")
            .arg("--all")
            .ids([left, right])
            .ask(1)?
        {
            Some(reply) => reply.ids(),
            None => Ok(Vec::new()),
        }
    }

    /// How many commits only `left` has, and how many only `right`.
    pub fn divergence(&self, left: ObjectId, right: ObjectId) -> Result<(usize, usize)> {
        let range = format!("{left}...{right}");
        let count = self
            .query_by_ids("rev-list")
            .args(["--left-right", "--count", &range, "--"]);
        count.run()?.parse(|text| {
            let (left, right) = text.split_once('\t')?;
            left.parse().ok().zip(right.parse().ok())
        })
    }

    /// How many commits of `head` none of the `holders` has.
    pub fn count_beyond(&self, head: ObjectId, holders: &[ObjectId]) -> Result<usize> {
        let count = self
            .query_by_ids("rev-list")
            .arg("--count")
            .ids([head])
            .arg("--not");
        let count = count.ids(holders.iter().copied()).arg("--");
        count.run()?.parse(|text| text.parse().ok())
    }

    /// The commits of `head` that `holder` lacks.
    pub fn commits_beyond(&self, head: ObjectId, holder: ObjectId) -> Result<Vec<ObjectId>> {
        let list = self
            .query_by_ids("rev-list")
            .args([&format!("{holder}..{head}"), "--"]);
        list.list_lines(|line| ObjectId::from_hex(line).ok_or(Malformed))?
            .collect()
    }

    /// The commit that a revision such as `HEAD~2` names, if any.
    pub fn find_commit(&self, revision: &str) -> Result<Option<ObjectId>> {
        let peel = self
            .query("rev-parse")
            .args(["--verify", "--quiet", "--end-of-options"]);
        let found = peel.arg(format!("{revision}^{{commit}}")).ask(1)?;
        found
            .map(|reply| reply.parse(|text| text.parse().ok()))
            .transpose()
    }

    pub fn tree_of(&self, commit: ObjectId) -> Result<ObjectId> {
        let peel = self
            .query_by_ids("rev-parse")
            .args(["--verify", &format!("{commit}^{{tree}}")]);
        peel.run()?.parse(|text| text.parse().ok())
    }

    pub fn tree_entries(&self, tree: ObjectId) -> Result<Listing<TreeEntry>> {
        let list = self.query("ls-tree").args(["-r", "-z", "--full-tree"]);
        list.ids([tree]).list(parse_tree_entry)
    }

    /// What `commit` has at exactly this path.
    pub fn object_in(&self, commit: ObjectId, path: &str) -> Result<Option<Object>> {
        let list = self
            .query_by_ids("ls-tree")
            .env("GIT_LITERAL_PATHSPECS", "1")
            .args(["-z", "--full-tree"]);
        let entries: Vec<TreeEntry> = list
            .ids([commit])
            .args(["--", path])
            .list(parse_tree_entry)?
            .collect()?;
        Ok(entries.first().map(|entry| entry.object))
    }

    pub fn diff(&self, before: ObjectId, after: ObjectId) -> Result<Diff> {
        diff_through(self.query_by_ids("diff-tree"), before, after, None)
    }
}

pub(super) fn diff_through(
    diff_tree: super::invocation::Invocation,
    before: ObjectId,
    after: ObjectId,
    pathspec: Option<&str>,
) -> Result<Diff> {
    let mut diff = Diff::default();
    if before == after {
        return Ok(diff);
    }
    let mut fields = diff_tree
        .args([
            "-r",
            "-t",
            "-z",
            "--raw",
            "--no-renames",
            "--ignore-submodules=none",
        ])
        .ids([before, after])
        .arg("--")
        .args(pathspec)
        .list(parse_path)?;
    while let Some(header) = fields.pull()? {
        let (delta, path) = (parse_delta(&header).zip(fields.pull()?))
            .ok_or_else(|| unexpected("diff-tree", &header))?;
        let is_folder = |side: Option<Object>| side.is_some_and(|it| it.mode == FileMode::Tree);
        if is_folder(delta.before) && delta.after.is_none() {
            diff.removed_folders.insert(path);
        } else if !is_folder(delta.after) {
            diff.files.insert(path, delta);
        }
    }
    Ok(diff)
}

/// Parses `:MODE MODE ID ID STATUS`.
pub(super) fn parse_delta(header: &[u8]) -> Option<Delta> {
    let fields = Vec::from_iter(header.strip_prefix(b":")?.split(|byte| *byte == b' '));
    let [old_mode, new_mode, old_id, new_id, _] = fields[..] else {
        return None;
    };
    let side = |mode: &[u8], id| match mode {
        b"000000" => Some(None),
        _ => Object::parse(mode, id).ok().map(Some),
    };
    Some(Delta {
        before: side(old_mode, old_id)?,
        after: side(new_mode, new_id)?,
    })
}
