//! Commits, and operations left unfinished.

use std::collections::BTreeMap;
use std::path::Path;

use super::files;
use crate::fixture::succeed;
use crate::{Fixture, Integration, Operation};

impl Fixture {
    pub(super) fn commit_files(&self, files: &BTreeMap<String, String>) {
        for (name, text) in files {
            let path = self.path(name);
            files::write(&path, &self.expand(text), false);
            files::age(&path);
        }
        if !files.is_empty() {
            self.stage(&Vec::from_iter(files.keys()));
        }
        self.commit_index();
    }

    pub(super) fn commit_index(&self) {
        self.git(["commit", "-q", "--allow-empty", "-m", "step"]);
    }

    pub(super) fn stage(&self, paths: &[&String]) {
        // Dropping the entry first drops its flags and its stat data.
        let update = |options: &[&str]| {
            let mut git = self.git_command(&self.here);
            git.args(["-c", "core.fileMode=true", "update-index"]);
            let paths = paths.iter().map(|path| self.expand(path));
            succeed(git.args(options).arg("--").args(paths));
        };
        update(&["--force-remove"]);
        update(&["--add", "--remove", "--replace"]);
    }

    pub(super) fn advance(&self, branch: &str) {
        let commit = self.empty_commit_on(branch, "advance");
        self.git(["update-ref", &format!("refs/heads/{branch}"), &commit]);
    }

    pub(super) fn integrate(&self, checkout: &Path, branch: &str, by: Integration) {
        let git = |args: &[&str]| self.git_in(checkout, args);
        match by {
            Integration::FastForward => git(&["merge", "--ff-only", branch]),
            Integration::Merge => git(&["merge", "--no-ff", "-m", "merge", branch]),
            Integration::Squash => {
                git(&["merge", "--squash", branch]);
                git(&["commit", "-m", "squash"])
            }
            // With -x the commits are new ones, even on an unmoved main and a fixed clock.
            Integration::Rebase => git(&["cherry-pick", "-x", &format!("main..{branch}")]),
        };
    }

    pub(super) fn orphan_head(&self) {
        let orphan = self.git(["commit-tree", "-m", "orphan", "HEAD^{tree}"]);
        self.git(["reset", "-q", "--soft", &orphan]);
    }

    pub(super) fn start(&self, operation: Operation) {
        let side = self.empty_commit_on("HEAD", "side");
        match operation {
            Operation::Merge => drop(self.git(["merge", "--no-ff", "--no-commit", &side])),
            Operation::MergeWithAutostash => {
                self.git(["merge", "--autostash", "--no-ff", "--no-commit", &side]);
            }
            Operation::Rebase => {
                self.commit_index();
                let mut git = self.git_command(&self.here);
                git.env("GIT_SEQUENCE_EDITOR", "echo break >");
                succeed(git.args(["rebase", "-q", "-i", "HEAD~"]));
            }
            Operation::Am => {
                let patch = self.sandbox.path("home/failing.patch");
                let text = "From: Fixture <fixture@example.invalid>\nSubject: patch\n\n\
                            --- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-absent\n+new\n";
                files::write(&patch, text.as_ref(), false);
                self.git_fails(["am".as_ref(), patch.as_os_str()]);
            }
            Operation::CherryPick => self.git_fails(["cherry-pick", &side]),
            Operation::CherryPickSeries => {
                let second = self.empty_commit_on(&side, "second");
                self.git_fails(["cherry-pick", &side, &second]);
                self.commit_index();
            }
            Operation::Revert => drop(self.git(["revert", "--no-commit", &side])),
            Operation::Bisect => drop(self.git(["bisect", "start"])),
        }
    }

    pub(super) fn conflict(&self, path: &str) {
        let commit = |text: &str| self.commit_files(&[(path.into(), text.into())].into());
        commit("theirs\n");
        let theirs = self.git(["rev-parse", "HEAD"]);
        self.git(["reset", "-q", "--hard", "HEAD~"]);
        commit("ours, longer\n");
        self.git_fails(["merge", &theirs]);
    }

    fn empty_commit_on(&self, parent: &str, message: &str) -> String {
        let tree = format!("{parent}^{{tree}}");
        self.git(["commit-tree", "-p", parent, "-m", message, &tree])
    }
}
