//! What Git and the disk hold. Nothing here believes Shepherd, though only it can open a snapshot.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use gitfixture::Fixture;
use walkdir::WalkDir;

use super::content::{Files, Marks, marks_in};
use crate::support::{self, SHEPHERD};

/// The texts of blobs, by id, so that Git is asked for each only once.
#[derive(Default)]
pub struct Blobs(RefCell<HashMap<String, String>>);

#[derive(Clone, Copy)]
pub struct Witness<'a> {
    pub fixture: &'a Fixture,
    pub blobs: &'a Blobs,
}

impl Witness<'_> {
    /// `None` if Git fails.
    pub fn git(self, top: &Path, args: &[&str]) -> Option<String> {
        let ran = support::run(self.fixture.git_command(top).args(args));
        (ran.code == 0).then(|| ran.stdout.trim_end_matches('\n').to_owned())
    }

    pub fn commit(self, top: &Path, rev: &str) -> Option<String> {
        self.git(top, &["rev-parse", "--verify", "-q", rev])
    }

    pub fn is_ancestor(self, older: &str, newer: &str) -> bool {
        let args = ["merge-base", "--is-ancestor", older, newer];
        self.git(self.fixture.main(), &args).is_some()
    }

    pub fn on_disk(self, top: &Path) -> Files {
        let name = |path: &Path| path.strip_prefix(top).unwrap().to_str().unwrap().to_owned();
        let texts = texts_under(&top.join("src"));
        texts.map(|(path, text)| (name(&path), text)).collect()
    }

    pub fn in_tree(self, top: &Path, rev: &str) -> Files {
        let format = "--format=%(objectname) %(path)";
        self.listed(top, &["ls-tree", "-r", format, rev, "src"])
    }

    /// A path in conflict has its last stage.
    pub fn in_index(self, top: &Path) -> Files {
        self.listed(top, &["ls-files", "--format=%(objectname) %(path)", "src"])
    }

    /// The files that merging gives, or `None` for a conflict.
    pub fn merged(self, ours: &str, theirs: &str) -> Option<Files> {
        let main = self.fixture.main();
        let tree = self.git(main, &["merge-tree", "--write-tree", ours, theirs])?;
        Some(self.in_tree(main, &tree))
    }

    pub fn has_conflicts(self, top: &Path) -> bool {
        !self.git(top, &["ls-files", "-u"]).unwrap().is_empty()
    }

    /// The Git command that has stopped here.
    pub fn operation(self, top: &Path) -> Option<&'static str> {
        let link = std::fs::read_to_string(top.join(".git"));
        let git_dir = link.map_or(top.join(".git"), |it| it["gitdir:".len()..].trim().into());
        let signs = [
            ("rebase-merge", "rebase"),
            ("MERGE_HEAD", "merge"),
            ("REVERT_HEAD", "revert"),
        ];
        let found = signs.iter().find(|(sign, _)| git_dir.join(sign).exists());
        found.map(|(_, command)| *command)
    }

    /// Every mark in any version of a file that `revs` reach.
    pub fn in_history(self, top: &Path, revs: &[&str]) -> Marks {
        let objects = self.git(top, &[&["rev-list", "--objects"], revs].concat());
        let objects = objects.unwrap();
        let blobs = objects.lines().filter_map(|it| it.split_once(" src/"));
        let texts = blobs.map(|(id, _)| self.blob(top, id));
        texts.flat_map(|it| Vec::from_iter(marks_in(&it))).collect()
    }

    /// The marks that a person can get back from a repository and its worktrees, with no snapshot.
    pub fn in_repository(self, top: &Path) -> Marks {
        let mut marks = self.in_history(top, &["--all", "--reflog", "--indexed-objects"]);
        let worktrees = self.git(top, &["worktree", "list", "--porcelain"]).unwrap();
        for top in worktrees
            .lines()
            .flat_map(|it| it.strip_prefix("worktree "))
        {
            for (_, text) in texts_under(Path::new(top)) {
                marks.extend(marks_in(&text));
            }
        }
        marks
    }

    /// Those of `marks` that are neither in the repository nor in a snapshot that restores.
    pub fn beyond_recovery(self, marks: &Marks) -> Marks {
        let mut missing = marks - &self.in_repository(self.fixture.main());
        if !missing.is_empty() {
            let listed = support::shepherd(self.fixture, &["snapshot", "list", "--all", "--json"]);
            for id in support::column(&listed.json()["snapshots"], "id") {
                missing = &missing - &self.in_snapshot(id);
                if missing.is_empty() {
                    break;
                }
            }
        }
        missing
    }

    pub fn in_snapshot(self, id: &str) -> Marks {
        let folder = tempfile::tempdir().unwrap();
        let mut restore = self.fixture.command(SHEPHERD);
        restore.args(["snapshot", "restore", id, "--to"]);
        match support::run(restore.arg(folder.path())).code {
            0 => self.in_repository(folder.path()),
            _ => Marks::new(),
        }
    }

    fn listed(self, top: &Path, args: &[&str]) -> Files {
        let listing = self.git(top, args).unwrap();
        let entries = listing.lines().flat_map(|it| it.split_once(' '));
        let read = |(id, path): (&str, &str)| (path.to_owned(), self.blob(top, id));
        entries.map(read).collect()
    }

    fn blob(self, top: &Path, id: &str) -> String {
        let read = || self.git(top, &["cat-file", "blob", id]).unwrap() + "\n";
        let mut texts = self.blobs.0.borrow_mut();
        texts.entry(id.to_owned()).or_insert_with(read).clone()
    }
}

fn texts_under(folder: &Path) -> impl Iterator<Item = (std::path::PathBuf, String)> + use<> {
    let entries = WalkDir::new(folder).into_iter();
    let entries = entries.filter_entry(|it| it.file_name() != ".git");
    let read = |path| Some((std::fs::read_to_string(&path).ok()?, path));
    let texts = entries.flatten().filter_map(move |it| read(it.into_path()));
    texts.map(|(text, path)| (path, text))
}
