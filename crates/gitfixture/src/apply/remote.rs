//! A remote, and a teammate who works in another clone of it.

use crate::{Fixture, Integration, Step};

impl Fixture {
    pub(super) fn origin(&self) {
        let git = |args: &[&str]| self.git_in(&self.main, args.iter().map(|it| self.expand(it)));
        git(&["init", "-q", "--bare", "--template=", "{origin}"]);
        git(&["remote", "add", "origin", "{origin}"]);
        git(&["push", "-q", "--set-upstream", "origin", "main"]);
        git(&["remote", "set-head", "origin", "main"]);
    }

    pub(super) fn as_teammate(&mut self, branch: &str, work: impl FnOnce(&mut Self)) {
        let (origin, clone) = (self.path("{origin}"), self.path("{teammate}"));
        if clone.exists() {
            self.git_in(&clone, ["fetch", "-q", "--prune"]);
        } else {
            let words = ["clone", "-q", "--template="].map(Into::into);
            self.git_in(&self.main, words.into_iter().chain([origin, clone.clone()]));
            // On a fixed clock, only the name keeps the teammate's commits apart from ours.
            self.git_in(&clone, ["config", "user.name", "Teammate"]);
        }
        self.git_in(
            &clone,
            ["switch", "-qC", branch, &format!("origin/{branch}")],
        );
        let ours = std::mem::replace(&mut self.here, clone.clone());
        work(self);
        self.here = ours;
        self.git_in(&clone, ["push", "-q", "--force", "origin", branch]);
    }

    pub(super) fn teammate(&mut self, branch: Option<&str>, steps: &[Step]) {
        self.as_teammate(branch.unwrap_or("main"), |teammate| {
            teammate.steps(steps);
        });
    }

    pub(super) fn integrate_on_remote(&mut self, branch: &str, by: Integration) {
        self.as_teammate("main", |teammate| {
            teammate.integrate(&teammate.here, &format!("origin/{branch}"), by);
        });
    }

    pub(super) fn delete_on_remote(&self, branch: &str) {
        let words = ["--git-dir=.", "branch", "-D", branch];
        self.git_in(&self.path("{origin}"), words);
    }
}
