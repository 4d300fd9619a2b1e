//! What one worktree has in Git beside its files: the exact index, its past, and its settings.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use jiff::Timestamp;

use super::config::matching;
use super::entry::{parse_index_entry, parse_path, parse_text};
use super::listing::Malformed;
use super::{GitDir, Holders, Object, Repository, Store, advice};
use crate::base::error::Result;
use crate::base::fs;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;
use crate::base::text::ShellCommand;

/// Names for commits that an operation has parked, or may have dropped.
const PARKED_REFS: [&str; 3] = ["ORIG_HEAD", "MERGE_HEAD", "MERGE_AUTOSTASH"];
const PARKED_FILES: [&str; 2] = ["rebase-merge/autostash", "rebase-apply/autostash"];

/// The settings that a copy needs to see its files alike, and to fetch. None names a command.
const PORTABLE_SETTINGS: &str = concat!(
    r"^(core\.(autocrlf|eol|sparsecheckout|sparsecheckoutcone)",
    r"|remote\..*\.(url|fetch|promisor|partialclonefilter)|submodule\..*\.(url|active))$"
);

/// An index entry with all that Git keeps of it, but for its stat data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct IndexRecord {
    pub path: GitPath,
    pub object: Object,
    /// Above zero for one side of a conflict.
    pub stage: u8,
    pub is_skipped: bool,
    pub is_assumed: bool,
}

impl Repository {
    pub fn custody(&self) -> GitDir<'_> {
        GitDir {
            git: self.git(),
            path: self.git_dir(),
        }
    }

    /// The commits that go with this worktree's Git directory, unless a ref holds them.
    pub fn tips_at_stake(&self) -> Result<BTreeSet<ObjectId>> {
        let common = GitDir {
            git: self.git(),
            path: self.common_dir(),
        };
        // What a branch was before a rewrite is in that branch's reflog. A detached HEAD is in none.
        let rewritten =
            common.not_held(&self.custody().tips_before_rewrites()?, Holders::Reflogs)?;
        Ok(&self.custody().worktree_tips()? | &rewritten)
    }

    pub fn index_records(&self) -> Result<Vec<IndexRecord>> {
        let parse = |record: &[u8]| {
            let entry = parse_index_entry(record)?;
            let stage = record[..record.len() - entry.path.len()].iter().nth_back(1);
            Ok(IndexRecord {
                path: entry.path,
                object: entry.object,
                stage: stage.and_then(|it| it.checked_sub(b'0')).ok_or(Malformed)?,
                is_skipped: matches!(record.first(), Some(b'S' | b's')),
                is_assumed: record.first().is_some_and(u8::is_ascii_lowercase),
            })
        };
        self.ls_files()
            .args(["-v", "--stage"])
            .list(parse)?
            .collect()
    }

    /// The paths that the next commit would hold as new. One marked with `git add -N` is not among them.
    pub fn paths_to_commit(&self) -> Result<HashSet<GitPath>> {
        self.literal("diff-index")
            .args(["--cached", "--ita-invisible-in-index", "--diff-filter=A"])
            .args(["--name-only", "-z", "--no-renames"])
            .ids([self.format().hash("tree", b"")])
            .arg("--")
            .list(parse_path)?
            .collect()
    }

    /// Ignored paths, with a folder that holds nothing else as one entry.
    pub fn ignored_roots(&self) -> Result<Vec<GitPath>> {
        let flags = ["--others", "--ignored", "--exclude-standard", "--directory"];
        self.ls_files().args(flags).list(parse_path)?.collect()
    }

    pub fn parked_commits(&self) -> Result<BTreeSet<ObjectId>> {
        let list = self
            .query("rev-list")
            .args(["--no-walk", "--ignore-missing"]);
        let mut commits = BTreeSet::from_iter(list.args(PARKED_REFS).arg("--").run()?.ids()?);
        for file in PARKED_FILES {
            let text = fs::read_small(&self.git_dir().join(file))?;
            commits.extend(text.and_then(|it| ObjectId::from_hex(it.trim_ascii())));
        }
        Ok(commits)
    }

    /// When HEAD last moved, or else when its commit was made.
    pub fn head_moved_at(&self) -> Result<Option<Timestamp>> {
        let seconds = |flags: &[&str]| -> Result<Option<i64>> {
            let log = self
                .query("log")
                .args(["-1", "--no-show-signature"])
                .args(flags);
            let reply = log.args(["--ignore-missing", "HEAD", "--"]).run()?;
            let text = String::from_utf8_lossy(&reply.stdout);
            Ok(text
                .trim_matches(|c: char| !c.is_ascii_digit())
                .parse()
                .ok())
        };
        let moved = match seconds(&["-g", "--date=unix", "--format=%gd"])? {
            None => seconds(&["--format=%ct"])?,
            logged => logged,
        };
        Ok(moved.and_then(|it| Timestamp::from_second(it).ok()))
    }

    /// Only those of the repository itself, and not the user's.
    pub fn portable_settings(&self) -> Result<Vec<(String, String)>> {
        let mut settings = Vec::new();
        for file in [
            self.shared_config_file(),
            self.git_dir().join("config.worktree"),
        ] {
            if !fs::exists(&file)? {
                continue;
            }
            for (key, value) in matching(
                self.query("config").arg("--file").arg(file),
                PORTABLE_SETTINGS,
            )? {
                let value = value.map_or(Ok("true".into()), String::from_utf8);
                settings.extend(String::from_utf8(key).ok().zip(value.ok()));
            }
        }
        Ok(settings)
    }
}

impl Store {
    /// Each ref's object, and the commit behind it if that is a tag.
    pub fn all_refs(&self) -> Result<BTreeMap<String, [ObjectId; 2]>> {
        let list = self
            .query("for-each-ref")
            .arg("--format=%(refname) %(objectname) %(*objectname)");
        let lines: Vec<String> = list.list_lines(parse_text)?.collect()?;
        let parse = |line: &String| {
            let mut words = line.split(' ');
            let (name, object) = (words.next()?, words.next()?.parse().ok()?);
            let peeled = words.next().and_then(|it| it.parse().ok());
            Some((name.to_owned(), [object, peeled.unwrap_or(object)]))
        };
        Ok(lines.iter().filter_map(parse).collect())
    }

    /// The command that deletes the branch unless it has moved, and then its settings, which a
    /// later branch of that name would inherit.
    pub fn branch_deletion(
        &self,
        folder: &Path,
        branch: &FullRef,
        commit: ObjectId,
    ) -> ShellCommand {
        let section = format!("branch.{}", branch.short());
        let config = self
            .query("config")
            .arg("--file")
            .arg(self.shared_config_file());
        let is_of_branch =
            |key: &[u8]| key.rsplitn(2, |byte| *byte == b'.').nth(1) == Some(section.as_bytes());
        let settings = matching(config, r"^branch\.").unwrap_or_default();
        let delete = advice::delete_branch(folder, branch, commit);
        match settings.iter().any(|(key, _)| is_of_branch(key)) {
            true => delete.and_then(advice::remove_settings(folder, &section)),
            false => delete,
        }
    }
}

/// The commits whose parents a shallow clone lacks.
pub(crate) fn shallow_commits_in(common_dir: &Path) -> Result<BTreeSet<ObjectId>> {
    let text = fs::read_start(&common_dir.join("shallow"), usize::MAX)?.unwrap_or_default();
    Ok(text
        .split(|byte| *byte == b'\n')
        .filter_map(ObjectId::from_hex)
        .collect())
}
