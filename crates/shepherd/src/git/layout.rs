//! Where a worktree's parts lie, read from its links. No Git is started, so it takes microseconds.

use std::path::{Path, PathBuf};

use super::worktrees::{claimed_branches, git_dir_of, path_in_line, worktree_of};
use crate::base::fs;
use crate::base::refname::FullRef;

/// What every worktree takes its behaviour from, in the common directory.
const SHARED: [&str; 3] = ["config", "hooks", "info"];
/// The main worktree's own state, which lies among the shared files.
const OF_MAIN: [&str; 5] = ["HEAD", "index", "logs/HEAD", "config.worktree", "modules"];
/// Where Git keeps the state of an unfinished operation.
const OPERATIONS: [&str; 3] = ["rebase-apply", "rebase-merge", "sequencer"];
const LINKED: &str = "worktrees";

/// All paths are canonical.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub top: PathBuf,
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
}

impl Layout {
    /// `None` unless `top` is the top level of a worktree.
    pub fn at(top: &Path) -> Option<Self> {
        let git_dir = git_dir_of(top)?;
        let common_dir = match fs::read_small(&git_dir.join("commondir")).ok()? {
            Some(link) => git_dir.join(path_in_line(&link)),
            // A `.git` file can also lead to a bare repository, which has no index.
            None if top.join(".git").is_dir() || git_dir.join("index").exists() => git_dir.clone(),
            None => return None,
        };
        Some(Self {
            top: top.to_owned(),
            common_dir: common_dir.canonicalize().ok()?,
            git_dir,
        })
    }

    /// The worktrees that hold the canonical `path`, innermost first.
    pub fn around(path: &Path) -> impl Iterator<Item = Self> {
        path.ancestors().filter_map(Self::at)
    }

    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// Whether the refs are plain files, so that [`Self::own_branch`] can tell.
    pub fn has_readable_head(&self) -> bool {
        !self.common_dir.join("reftable").exists()
    }

    /// The branch that the worktree works on, even in the middle of a rebase.
    pub fn own_branch(&self) -> Option<FullRef> {
        let head = fs::read_small(&self.git_dir.join("HEAD")).ok()??;
        match str::from_utf8(&head).ok()?.strip_prefix("ref:") {
            Some(name) => name.trim_ascii().parse().ok(),
            None => claimed_branches(&self.git_dir).ok()?.into_iter().next(),
        }
    }

    /// The repository's other linked worktrees, as they are now.
    pub fn siblings(&self) -> Vec<PathBuf> {
        let git_dirs = fs::children(&self.common_dir.join(LINKED)).unwrap_or_default();
        let top_of = |git_dir: PathBuf| {
            let top = worktree_of(&git_dir).ok()??;
            (git_dir != self.git_dir && git_dir_of(&top) == Some(git_dir)).then_some(top)
        };
        git_dirs.into_iter().filter_map(top_of).collect()
    }

    /// The parts of the common directory that are not this worktree's to write. One of them may
    /// hold its own Git directory.
    pub fn foreign_state(&self) -> Vec<PathBuf> {
        let of_main = OF_MAIN.into_iter().filter(|_| self.is_linked());
        let names = SHARED.into_iter().chain([LINKED]).chain(of_main);
        let paths = names.map(|it| self.common_dir.join(it));
        paths.map(|it| it.canonicalize().unwrap_or(it)).collect()
    }

    /// The state of what the main worktree is in the middle of now, if this is another worktree.
    pub fn operations_of_main(&self) -> Vec<PathBuf> {
        let paths = OPERATIONS.into_iter().map(|it| self.common_dir.join(it));
        paths.filter(|it| self.is_linked() && it.exists()).collect()
    }

    /// The folders in which Git replaces that state, or adds to it.
    pub fn state_folders(&self) -> Vec<PathBuf> {
        Vec::from(["", "logs", LINKED].map(|it| self.common_dir.join(it)))
    }

    pub fn hooks_folder(&self) -> PathBuf {
        self.common_dir.join("hooks")
    }
}

#[cfg(test)]
mod tests {
    use gitfixture::{Fixture, Variant};

    use super::*;

    #[test]
    fn a_name_may_end_in_a_space() {
        let fixture = Fixture::new(Variant::default());
        let home = fixture.path("{home}").canonicalize().unwrap();
        let (top, git_dir) = (home.join("top"), home.join("store "));
        let script = "git init -q -b 'topic\u{a0}' --separate-git-dir \"$2\" \"$1\"
            git -C \"$1\" read-tree --empty";
        let mut init = fixture.command("sh");
        init.args(["-ec", script, "sh"]).args([&top, &git_dir]);
        assert!(init.status().unwrap().success());
        let layout = Layout::at(&top).unwrap();
        assert_eq!(layout.git_dir, git_dir);
        assert_eq!(layout.own_branch().unwrap().short(), "topic\u{a0}");
    }
}
