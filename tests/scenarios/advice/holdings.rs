//! What a repository held before advice was followed, as Git and the disk tell it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;
use walkdir::WalkDir;

use super::{Promise, Reader, rows};

pub(super) struct Holdings {
    git_dir: PathBuf,
    branches: Vec<Branch>,
    /// The branches that some lane is judged against, or whose upstream is.
    bases: BTreeSet<String>,
    /// The index of each worktree that has a base checked out.
    base_indexes: Vec<(PathBuf, Option<String>)>,
    commits: BTreeSet<String>,
    /// By worktree: HEAD, and the paths at which the index differs from HEAD.
    staged: Vec<(PathBuf, String, BTreeSet<String>)>,
    files: BTreeMap<PathBuf, Vec<u8>>,
}

struct Branch {
    name: String,
    tip: String,
    upstream: String,
}

impl Holdings {
    pub fn of(reader: &Reader, board: &Value) -> Self {
        let common_dir = ["rev-parse", "--path-format=absolute", "--git-common-dir"];
        let git_dir = reader
            .git(&reader.folder, &common_dir)
            .map_or(reader.folder.clone(), PathBuf::from);
        let branches = branches(reader, &git_dir);
        let is_base = |it: &&Branch| {
            rows(board).any(|row| row["base_ref"] == it.name || row["base_ref"] == it.upstream)
        };
        let bases: BTreeSet<_> = branches
            .iter()
            .filter(is_base)
            .map(|it| it.name.clone())
            .collect();
        let on_a_base = rows(board).filter(|row| bases.iter().any(|it| row["branch"] == *it));
        let base_indexes = on_a_base.map(|row| reader.worktree_of(row)).map(|top| {
            let index = index(reader, &top);
            (top, index)
        });
        let staged = rows(board)
            .filter(|row| row["dirty"] != false)
            .filter_map(|row| {
                let (top, head) = (reader.worktree_of(row), row["head"].as_str()?);
                let paths = staged(reader, &top, head)?;
                Some((top, head.to_owned(), paths))
            });
        Self {
            base_indexes: base_indexes.collect(),
            commits: lines(in_git_dir(reader, &git_dir, &["rev-list", "--all"])),
            staged: staged.collect(),
            files: rows(board)
                .flat_map(|row| files(&reader.worktree_of(row)))
                .collect(),
            git_dir,
            branches,
            bases,
        }
    }

    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    pub fn moved_branches(&self, reader: &Reader) -> Vec<String> {
        let now = branches(reader, &self.git_dir);
        let has_moved = |it: &&Branch| {
            !now.iter()
                .any(|now| (&now.name, &now.tip) == (&it.name, &it.tip))
        };
        self.branches
            .iter()
            .filter(has_moved)
            .map(|it| it.name.clone())
            .collect()
    }

    /// A base is stale if its upstream has all of its commits, and more.
    pub fn assert_not_stale(&self, reader: &Reader, merged: &str) {
        for base in self
            .branches
            .iter()
            .filter(|it| self.bases.contains(&it.name) && it.tip == merged)
        {
            let is_stale = reader.is_ancestor(merged, &base.upstream)
                && !reader.is_ancestor(&base.upstream, merged);
            assert!(!is_stale, "the advice merged {}, which is stale", base.name);
        }
    }

    pub fn assert_bases_unharmed(&self, reader: &Reader, promise: Promise) {
        let moved = self.moved_branches(reader);
        let may_move = matches!(promise, Promise::Lands | Promise::FastForwards);
        for Branch {
            name,
            upstream,
            tip,
        } in self.branches.iter().filter(|it| moved.contains(&it.name))
        {
            if may_move {
                assert!(reader.is_ancestor(tip, name), "the advice rewrote {name}");
                let has_upstream = reader.is_ancestor(upstream, upstream);
                assert!(
                    !has_upstream || reader.is_ancestor(upstream, name),
                    "{name} moved without {upstream}"
                );
            } else {
                assert!(!self.bases.contains(name), "the advice committed on {name}");
            }
        }
        for (top, before) in self.base_indexes.iter().filter(|_| !may_move) {
            // Advice may repair an index that Git could not read, or forget a worktree that is gone.
            assert!(
                before.is_none() || index(reader, top) == *before,
                "the advice staged in {top:?}"
            );
        }
    }

    /// The commits that lead to `spent` may go.
    pub fn assert_no_work_lost(&self, reader: &Reader, spent: Option<&str>) {
        let git = |args: &[&str]| in_git_dir(reader, &self.git_dir, args);
        let mut kept = lines(git(&Vec::from_iter(
            ["rev-list", "--all"].into_iter().chain(spent),
        )));
        if !self.commits.is_subset(&kept) {
            kept.extend(commits_in_snapshots(reader));
        }
        let lost = Vec::from_iter(self.commits.difference(&kept));
        assert!(lost.is_empty(), "the advice lost commits: {lost:?}");

        for (top, head, before) in self.staged.iter().filter(|(.., paths)| !paths.is_empty()) {
            let after = staged(reader, top, head).unwrap_or_default();
            let lost = Vec::from_iter(before.difference(&after));
            assert!(lost.is_empty(), "the advice lost what was staged: {lost:?}");
        }

        let is_intact = |path: &PathBuf, bytes: &Vec<u8>| {
            path.is_file() && std::fs::read(path).is_ok_and(|now| now == *bytes)
        };
        let gone = Vec::from_iter(
            self.files
                .iter()
                .filter(|(path, bytes)| !is_intact(path, bytes)),
        );
        if gone.is_empty() {
            return;
        }
        let objects = git(&Vec::from_iter(
            ["rev-list", "--all", "--objects", "--missing=allow-any"]
                .into_iter()
                .chain(spent),
        ));
        let elsewhere = ["{repos}", "{home}"].map(|it| files(&reader.fixture.path(it)));
        let probe = reader.fixture.path("{home}/lost-file");
        for (path, bytes) in gone {
            let is_committed = || {
                std::fs::write(&probe, bytes).unwrap();
                let id = git(&["hash-object", "--no-filters", probe.to_str().unwrap()]).unwrap();
                std::fs::remove_file(&probe).unwrap();
                objects.as_ref().is_some_and(|it| it.contains(&id))
            };
            let has_a_copy = elsewhere.iter().flatten().any(|(_, copy)| copy == bytes);
            assert!(has_a_copy || is_committed(), "the advice lost {path:?}");
        }
    }
}

fn commits_in_snapshots(reader: &Reader) -> BTreeSet<String> {
    let shepherd =
        |args: &[&str]| crate::support::run(reader.command(crate::support::SHEPHERD).args(args));
    let listed = shepherd(&["snapshot", "list", "--all", "--json"]).json();
    let restore = |id: &str| {
        let folder = tempfile::tempdir().unwrap();
        shepherd(&[
            "snapshot",
            "restore",
            id,
            "--to",
            folder.path().to_str().unwrap(),
        ]);
        lines(reader.git(folder.path(), &["rev-list", "--all"]))
    };
    let ids = crate::support::column(&listed["snapshots"], "id");
    ids.into_iter().flat_map(restore).collect()
}

fn in_git_dir(reader: &Reader, git_dir: &Path, args: &[&str]) -> Option<String> {
    reader.git(git_dir, &[&["--git-dir=."], args].concat())
}

fn branches(reader: &Reader, git_dir: &Path) -> Vec<Branch> {
    let format = "--format=%(refname) %(objectname) %(upstream)";
    let parse = |line: String| {
        let mut words = line.split(' ').map(str::to_owned);
        let [name, tip, upstream] = [(); 3].map(|()| words.next().unwrap());
        Branch {
            name,
            tip,
            upstream,
        }
    };
    let listed = in_git_dir(reader, git_dir, &["for-each-ref", format, "refs/heads"]);
    lines(listed).into_iter().map(parse).collect()
}

fn index(reader: &Reader, top: &Path) -> Option<String> {
    reader.git(top, &["ls-files", "--stage"])
}

fn staged(reader: &Reader, top: &Path, head: &str) -> Option<BTreeSet<String>> {
    // A checkout that was killed has no index, which Git takes for an empty one.
    let index = reader.git(top, &["rev-parse", "--git-path", "index"])?;
    top.join(index).exists().then_some(())?;
    let args = [
        "diff-index",
        "--cached",
        "--name-only",
        "--ita-invisible-in-index",
        head,
    ];
    reader.git(top, &args).map(|text| lines(Some(text)))
}

/// Ignored files count too, except for the one cache that scenarios use.
fn files(top: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let is_work =
        |it: &walkdir::DirEntry| it.file_name() != ".git" && it.file_name() != "node_modules";
    let entries = WalkDir::new(top)
        .into_iter()
        .filter_entry(is_work)
        .flatten();
    let read = |path: PathBuf| std::fs::read(&path).ok().map(|bytes| (path, bytes));
    entries
        .filter(|it| it.file_type().is_file())
        .filter_map(|it| read(it.into_path()))
        .collect()
}

fn lines(text: Option<String>) -> BTreeSet<String> {
    text.unwrap_or_default()
        .lines()
        .map(str::to_owned)
        .collect()
}
