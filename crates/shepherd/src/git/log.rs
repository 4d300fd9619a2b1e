//! The commits of a range, each with its changes to the files.

use std::collections::BTreeMap;

use super::Store;
use super::entry::parse_path;
use super::history::{Delta, parse_delta};
use super::invocation::unexpected;
use super::listing::Malformed;
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;

/// With more paths than this, comparing whole trees is quicker than matching each path.
const MAX_PATHSPECS: usize = 200;

#[derive(Clone, Debug)]
pub(crate) struct LoggedCommit {
    pub id: ObjectId,
    pub subject: String,
    /// Whether the commit's message calls the commit a revert.
    pub is_revert: bool,
    pub files: BTreeMap<GitPath, Delta>,
}

/// Which of the commits that lead to a tip are meant.
#[derive(Clone, Copy)]
pub(crate) enum Range<'a> {
    /// The line of first parents after this commit, where a merge counts as all that the merge
    /// brought.
    LineAfter(ObjectId),
    /// The same line, for this many commits.
    Last(usize),
    /// Those that descend from this commit, on any line.
    Descendants(ObjectId),
    /// Those that are no merges, and that none of these commits holds.
    Beyond(&'a [ObjectId]),
    /// Of those, the ones that no local branch or tag holds either.
    Unheld(&'a [ObjectId]),
}

impl Store {
    /// Oldest first. If there are `paths`, a commit's other files may be left out.
    pub fn log(
        &self,
        tip: ObjectId,
        range: Range<'_>,
        paths: &[&GitPath],
    ) -> Result<Vec<LoggedCommit>> {
        const LINE: [&str; 3] = ["--first-parent", "--diff-merges=first-parent", "--not"];
        let log = match range {
            Range::Unheld(_) => self.query("log"),
            _ => self.query_by_ids("log"),
        };
        let log = log
            .env("GIT_LITERAL_PATHSPECS", "1")
            .args([
                "-z",
                "--format=%H %B",
                "--encoding=UTF-8",
                "--no-show-signature",
                "--no-color",
            ])
            .args([
                "--raw",
                "--root",
                "--no-abbrev",
                "--no-renames",
                "--no-follow",
            ])
            .args([
                "--ignore-submodules=none",
                "--reverse",
                "--topo-order",
                "--ignore-missing",
            ])
            .ids([tip]);
        let beyond = |log: super::invocation::Invocation, holders: &[ObjectId]| {
            log.args(["--no-merges", "--not"])
                .ids(holders.iter().copied())
        };
        let log = match range {
            Range::LineAfter(start) => log.args(LINE).ids([start]),
            Range::Last(count) => log.args(LINE).arg(format!("{tip}~{count}")),
            Range::Descendants(start) => log.arg("--ancestry-path").args(&LINE[1..]).ids([start]),
            Range::Beyond(holders) => beyond(log, holders),
            Range::Unheld(holders) => beyond(log, holders).args(["--branches", "--tags"]),
        };
        let paths = if paths.len() > MAX_PATHSPECS {
            &[]
        } else {
            paths
        };
        let mut fields = log.arg("--").args(paths).list(parse_path)?;

        let mut commits: Vec<LoggedCommit> = Vec::new();
        while let Some(field) = fields.pull()? {
            let garbled = || unexpected("log", &field);
            match (parse_delta(field.trim_ascii_start()), commits.last_mut()) {
                (Some(delta), Some(commit)) => {
                    commit
                        .files
                        .insert(fields.pull()?.ok_or_else(garbled)?, delta);
                }
                _ => commits.push(parse_heading(&field).map_err(|Malformed| garbled())?),
            }
        }
        Ok(commits)
    }

    /// When `commit` was made, and its subject.
    pub fn heading(&self, commit: ObjectId) -> Result<(jiff::Timestamp, String)> {
        let flags = [
            "-1",
            "--format=%ct %s",
            "--encoding=UTF-8",
            "--no-show-signature",
        ];
        let reply = self
            .query_by_ids("log")
            .args(flags)
            .ids([commit])
            .arg("--")
            .run()?;
        let text = String::from_utf8_lossy(&reply.stdout);
        let parts = text.split_once(' ').and_then(|(time, subject)| {
            let time = jiff::Timestamp::from_second(time.parse().ok()?).ok()?;
            Some((time, subject.trim_end().to_owned()))
        });
        parts.ok_or_else(|| unexpected("log", &reply.stdout))
    }

    /// Where `commit` moved files to, by their old paths.
    pub fn renames_in(&self, commit: ObjectId) -> Result<BTreeMap<GitPath, GitPath>> {
        let fields: Vec<GitPath> = self
            .query_by_ids("diff-tree")
            .args(["-r", "-z", "-M", "--name-status", "--diff-filter=R"])
            .arg(format!("{commit}^"))
            .ids([commit])
            .arg("--")
            .list(parse_path)?
            .collect()?;
        let renames = fields.as_chunks().0.iter();
        Ok(renames
            .map(|[_, from, to]| (from.clone(), to.clone()))
            .collect())
    }

    /// If a merge brought the ancestor `commit` into the line of first parents of `tip`, gives the
    /// commit of that line before the merge.
    pub fn line_before_merge(&self, commit: ObjectId, tip: ObjectId) -> Result<Option<ObjectId>> {
        let ids = |line: &[u8]| {
            let ids = line.split(|byte| *byte == b' ').map(ObjectId::from_hex);
            ids.collect::<Option<Vec<_>>>().ok_or(Malformed)
        };
        let since = |option| {
            let list = self.query_by_ids("rev-list").args([option, "--parents"]);
            let list = list.args([&format!("{commit}..{tip}"), "--"]);
            list.list_lines(ids)?.collect::<Vec<_>>()
        };
        let line = since("--first-parent")?;
        if line
            .last()
            .is_none_or(|oldest| oldest.get(1) == Some(&commit))
        {
            return Ok(None);
        }
        let descendants = since("--ancestry-path")?;
        let descendants: std::collections::HashSet<_> =
            descendants.iter().map(|it| it.first()).collect();
        let merge = line.iter().rfind(|it| descendants.contains(&it.first()));
        Ok(merge.and_then(|it| it.get(1).copied()))
    }
}

/// Parses `ID MESSAGE`.
pub(super) fn parse_heading(record: &[u8]) -> Result<LoggedCommit, Malformed> {
    let record = String::from_utf8_lossy(record);
    let (id, message) = record.split_once(' ').ok_or(Malformed)?;
    let subject = message.lines().next().unwrap_or_default();
    Ok(LoggedCommit {
        id: id.parse().map_err(|_| Malformed)?,
        is_revert: calls_itself_a_revert(message),
        subject: subject.to_owned(),
        files: BTreeMap::new(),
    })
}

/// By Git's own words, or by the verb of the subject, which may follow a `scope:` or a `[tag]`.
fn calls_itself_a_revert(message: &str) -> bool {
    const VERBS: [&str; 9] = [
        "revert",
        "partial revert",
        "partially revert",
        "roll back",
        "rolled back",
        "rollback",
        "back out",
        "backed out",
        "backout",
    ];
    let subject = message.lines().next().unwrap_or_default().to_lowercase();
    let has_verb = |clause: &str| VERBS.iter().any(|it| clause.trim_start().starts_with(it));
    subject.split([':', '[', ']']).any(has_verb)
        || message.contains("This reverts commit")
        || message.lines().any(|it| it.starts_with("Revert \""))
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("Revert \"Add a cache\"", true)]
    #[case("fix(cache): revert the new keys", true)]
    #[case("[cache] Roll back the new keys", true)]
    #[case("Back out the cache", true)]
    #[case(
        "Merge pull request #7 from me/revert-6\n\nRevert \"Add a cache\"",
        true
    )]
    #[case("Drop the cache\n\nThis reverts commit 1234567.", true)]
    #[case("Add a revert button", false)]
    #[case("Add a cache\n\nrevert if it is slow", false)]
    fn a_revert_is_told_by_its_message(#[case] message: &str, #[case] is_revert: bool) {
        assert_eq!(super::calls_itself_a_revert(message), is_revert);
    }
}
