//! Repositories inside and beside the lane.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::files;
use crate::{Fixture, Layout};

impl Fixture {
    pub(crate) fn init_repository(&self, path: &Path) {
        fs::create_dir_all(path.join(".git/info")).unwrap();
        // No template: its sample hooks would only slow the snapshots down.
        self.git_in(path, ["init", "-q", "--template="]);
    }

    pub(super) fn small_repository(&self, path: &Path) {
        self.init_repository(path);
        files::write(&path.join("file.txt"), "inner\n".as_ref(), false);
        self.git_in(path, ["add", "."]);
        self.git_in(path, ["commit", "-qm", "inner"]);
    }

    pub(super) fn submodule(&self, path: &str, nested: Option<&str>) {
        let add = |parent: &Path, upstream: &Path, path: &str| {
            let add = ["submodule", "-q", "add"].map(OsStr::new);
            self.git_in(
                parent,
                add.into_iter().chain([upstream.as_ref(), path.as_ref()]),
            );
            self.git_in(parent, ["commit", "-qm", "submodule"]);
        };
        let upstream = self.new_upstream();
        if let Some(nested) = nested {
            add(&upstream, &self.new_upstream(), nested);
        }
        add(&self.here, &upstream, path);
        if nested.is_some() {
            self.git_in(&self.path(path), ["submodule", "-q", "update", "--init"]);
        }
    }

    fn new_upstream(&self) -> PathBuf {
        let name = |number: u32| self.sandbox.path(&format!("repos/upstream-{number}"));
        let path = (0..).map(name).find(|path| !path.exists()).unwrap();
        self.small_repository(&path);
        path
    }

    pub(super) fn gitlink(&self, path: &str) {
        let has_repository = self.path(path).join(".git").exists();
        let source = if has_repository {
            self.path(path)
        } else {
            self.here.clone()
        };
        let commit = self.git_in(&source, ["rev-parse", "HEAD"]);
        self.git([
            "update-index",
            "--add",
            "--cacheinfo",
            "160000",
            &commit,
            path,
        ]);
        self.commit_index();
    }

    pub(super) fn move_lane(&mut self, to: PathBuf) {
        match self.variant.layout {
            Layout::Linked => {
                let args = [
                    "worktree".as_ref(),
                    "move".as_ref(),
                    self.lane.as_path(),
                    &to,
                ];
                self.git_in(&self.main, args);
            }
            Layout::Main => {
                fs::rename(&self.lane, &to).unwrap();
                self.main.clone_from(&to);
            }
        }
        (self.lane, self.here) = (to.clone(), to);
    }

    pub(super) fn add_lane_from(&mut self, name: &str, from: Option<&str>) {
        let (path, branch) = (
            self.sandbox.path("repos").join(name),
            format!("lane/{name}"),
        );
        if let Some(start) = from {
            self.git(["branch", "--no-track", &branch, start].map(|it| self.expand(it)));
        }
        self.add_worktree(&path, &branch);
        self.here = path;
    }

    pub(super) fn add_worktree(&self, path: &Path, branch: &str) {
        if self.git(["branch", "--list", branch]).is_empty() {
            self.git(["branch", branch, "main"]);
        }
        let add = ["worktree", "add", "-q", "--force"].map(OsStr::new);
        self.git(add.into_iter().chain([path.as_ref(), branch.as_ref()]));
    }
}
