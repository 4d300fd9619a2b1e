//! The repository that every fixture starts with. Git builds each kind once, and the rest are copies.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use crate::image::Image;
use crate::{Fixture, Layout, Step, Variant};

const FILES: [(&str, &str); 3] = [
    ("a.txt", "alpha\n"),
    ("run.sh", "echo hi\n"),
    ("src/lib.txt", "lib\n"),
];
const LINK: &str = "link";

struct Seed {
    repos: Image,
    commit: String,
}

/// By Git and variant.
type Seeds = HashMap<(PathBuf, Variant), Arc<OnceLock<Seed>>>;

impl Fixture {
    /// Fills the empty sandbox, and gives the id of the one commit.
    pub(crate) fn plant(&mut self) -> String {
        static SEEDS: LazyLock<Mutex<Seeds>> = LazyLock::new(Mutex::default);
        let kind = (self.sandbox.git.clone(), self.variant);
        let seed = SEEDS.lock().unwrap().entry(kind).or_default().clone();
        let seed = seed.get_or_init(|| Self::empty(self.sandbox.git.clone(), self.variant).grow());

        seed.repos.write_to(&self.sandbox.path("repos"));
        if self.variant.layout == Layout::Linked {
            let registration = "{main}/.git/worktrees/lane";
            self.write(&format!("{registration}/gitdir"), "{lane}/.git\n");
            self.write("{lane}/.git", &format!("gitdir: {registration}\n"));
            self.git_in(&self.main, ["update-index", "--refresh"]);
        }
        self.git_in(&self.lane, ["update-index", "--refresh"]);
        seed.commit.clone()
    }

    fn grow(mut self) -> Seed {
        self.here = self.main.clone();
        self.init_repository(&self.main);
        let (path, target) = (LINK.into(), "a.txt".into());
        self.step(Step::Symlink { path, target });
        for (path, text) in FILES {
            self.write(path, text);
        }
        self.git(["add", "."]);
        self.git(["commit", "-qm", "base"]);
        match self.variant.layout {
            Layout::Main => self.git(["switch", "-qc", "lane/demo.1"]),
            Layout::Linked => self.git(["worktree", "add", "-qb", "lane/demo.1", "../lane"]),
        };
        // Otherwise it would depend on the clock whether Git trusts these files' stat data.
        for name in FILES.map(|(name, _)| name).into_iter().chain([LINK]) {
            for top in ["{main}", "{lane}"] {
                let path = format!("{top}/{name}");
                self.step(Step::Touch { path });
            }
        }
        Seed {
            repos: Image::of(&self.sandbox.path("repos")),
            commit: self.git(["rev-parse", "HEAD"]),
        }
    }
}
