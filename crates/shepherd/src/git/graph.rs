//! Questions about many lanes at once, each answered by one Git command.

use std::collections::{BTreeMap, HashMap};

use super::entry::parse_tree_entry;
use super::listing::Malformed;
use super::reflog::parse_reflog_entry;
use super::{Object, ReflogEntry, Store, TreeEntry};
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;

/// More paths than this might not fit on a command line.
const MAX_PATHS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Commit {
    pub id: ObjectId,
    pub parents: Vec<ObjectId>,
}

impl Store {
    /// The commits of the `heads` that none of the `holders` has, parents first.
    pub fn graph_beyond(&self, heads: &[ObjectId], holders: &[ObjectId]) -> Result<Vec<Commit>> {
        let parse = |line: &[u8]| {
            let mut ids = line.split(|byte| *byte == b' ').map(ObjectId::from_hex);
            let id = ids.next().flatten().ok_or(Malformed)?;
            let parents = ids.collect::<Option<_>>().ok_or(Malformed)?;
            Ok(Commit { id, parents })
        };
        let excluded = holders.iter().map(|it| format!("^{it}"));
        self.query_by_ids("rev-list")
            .args(["--parents", "--topo-order", "--reverse"])
            .args(["--ignore-missing", "--stdin"])
            .lines(heads.iter().map(ToString::to_string).chain(excluded))
            .list_lines(parse)?
            .collect()
    }

    /// The reflog of each branch that has one, newest first.
    pub fn reflogs(&self, branches: &[&FullRef]) -> Result<HashMap<FullRef, Vec<ReflogEntry>>> {
        let mut reflogs = HashMap::<_, Vec<_>>::new();
        if branches.is_empty() {
            return Ok(reflogs);
        }
        let parse = |record: &[u8]| {
            let space = memchr::memchr(b' ', record).ok_or(Malformed)?;
            let selector = String::from_utf8_lossy(&record[..space]);
            let branch = selector.split("@{").next().and_then(|it| it.parse().ok());
            Ok((branch, parse_reflog_entry(&record[space + 1..])?))
        };
        let mut entries = self
            .query("log")
            .args(["-g", "-z", "--no-show-signature", "--encoding=UTF-8"])
            .args(["--format=%gD %H %gs", "--ignore-missing", "--stdin"])
            .lines(branches.iter().map(|it| it.as_str()))
            .list::<(Option<FullRef>, _)>(parse)?;
        while let Some((branch, entry)) = entries.pull()? {
            if let Some(branch) = branch {
                reflogs.entry(branch).or_default().push(entry);
            }
        }
        Ok(reflogs)
    }

    /// What `commit` has at those of the `paths` that it has.
    pub fn objects_in(
        &self,
        commit: ObjectId,
        paths: &[&GitPath],
    ) -> Result<BTreeMap<GitPath, Object>> {
        let mut found = BTreeMap::new();
        for paths in paths.chunks(MAX_PATHS) {
            let entries: Vec<TreeEntry> = self
                .query("ls-tree")
                .env("GIT_LITERAL_PATHSPECS", "1")
                .args(["-z", "--full-tree"])
                .ids([commit])
                .arg("--")
                .args(paths)
                .list(parse_tree_entry)?
                .collect()?;
            found.extend(entries.into_iter().map(|it| (it.path, it.object)));
        }
        Ok(found)
    }

    /// The whole message of each commit, in the order given.
    pub fn messages(&self, commits: &[ObjectId]) -> Result<Vec<String>> {
        if commits.is_empty() {
            return Ok(Vec::new());
        }
        self.query("log")
            .args(["-z", "--no-show-signature", "--encoding=UTF-8"])
            .args(["--format=%B", "--no-walk=unsorted", "--stdin"])
            .lines(commits.iter().map(ToString::to_string))
            .list(|message| Ok(String::from_utf8_lossy(message).trim().to_owned()))?
            .collect()
    }
}
