//! Tells a whole checkout from one that is gone, or that a killed command left halfway.

use std::path::{Path, PathBuf};

use super::{Lane, Project};
use crate::base::error::{Code, Error};
use crate::base::text::ShellCommand;
use crate::base::{fs, home};

/// Why Git locks a worktree until its checkout is complete.
const INITIALIZING: &str = "initializing";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Condition {
    Whole,
    /// `git worktree add` has not finished the checkout.
    HalfMade,
    /// A removal has moved the folder aside, and has deleted nothing.
    SetAside,
    /// The folder is missing or empty. The Git directory still has the lane's HEAD and index.
    Gone {
        git_dir: PathBuf,
    },
}

impl Lane {
    /// Where a removal puts the folder, out of every writer's way, before its last look.
    pub fn aside(&self) -> PathBuf {
        let name = format!(".shepherd-removing-{}", home::short_hash(self.path()));
        self.path().with_file_name(name)
    }

    pub fn removal_command(&self, with_snapshot: bool) -> ShellCommand {
        self.named_to(["worktree", "remove"])
            .args(with_snapshot.then_some("--keep"))
    }

    pub fn safeguarded(&self, command: ShellCommand, needs_snapshot: bool) -> ShellCommand {
        match needs_snapshot {
            true => self.named_to(["snapshot", "save"]).and_then(command),
            false => command,
        }
    }

    fn named_to(&self, subcommand: [&str; 2]) -> ShellCommand {
        let command = ShellCommand::new("shepherd").args(subcommand);
        match self.path().to_str().is_none() && Path::new(&self.name).is_absolute() {
            true => command.arg(self.path()),
            false => command.arg(&self.name),
        }
    }

    /// Whether the lock is Git's own. Its reason may be translated, but then a note tells.
    pub fn has_checkout_lock(&self, git_dir: &Path) -> bool {
        let lock = self.registration.lock.as_deref();
        lock.is_some_and(|it| it == INITIALIZING || self.incomplete.is_some())
            && !git_dir.join("index").exists()
    }
}

impl Project {
    pub fn condition_of(&self, lane: &Lane) -> Condition {
        let is_plain = lane.registration.lock.is_none() && lane.path().join(".git").exists();
        let git_dir = (!is_plain && !lane.is_main && !lane.has_moved)
            .then(|| self.store.git_dir_registered_for(lane.path()));
        let Some(git_dir) = git_dir.flatten() else {
            return Condition::Whole;
        };
        let is_empty =
            fs::children(lane.path()).is_ok_and(|it| it.is_empty()) && !lane.path().is_file();
        match is_empty {
            true if crate::git::git_dir_of(&lane.aside()).as_ref() == Some(&git_dir) => {
                Condition::SetAside
            }
            true => Condition::Gone { git_dir },
            false if lane.has_checkout_lock(&git_dir) => Condition::HalfMade,
            false => Condition::Whole,
        }
    }

    /// Why the lane's files say nothing about its work, if that is so.
    pub(super) fn fault_of(&self, lane: &Lane) -> Option<Error> {
        let mut remedy = Some(lane.removal_command(true));
        let (code, message) = match self.condition_of(lane) {
            Condition::Whole => return None,
            Condition::HalfMade => (
                Code::Incomplete,
                "Git was killed during this checkout, or is still at it",
            ),
            Condition::SetAside => (
                Code::Incomplete,
                "a removal was killed before it deleted a file, or is still running",
            ),
            Condition::Gone { git_dir } => {
                if let Some(folder) = moved_to(lane, &git_dir) {
                    remedy = Some(crate::git::advice::repair_worktree(&folder));
                } else if lane.registration.lock.is_some() && !lane.has_checkout_lock(&git_dir) {
                    remedy = None;
                }
                (
                    Code::NotAWorktree,
                    "the folder is gone; if it moved, run `git worktree repair` there",
                )
            }
        };
        let fault = Error::new(code, message).at(lane.path());
        Some(remedy.into_iter().fold(fault, Error::try_running))
    }
}

/// The lane's folder, if it was renamed without Git's knowledge and has stayed among its neighbours.
pub(crate) fn moved_to(lane: &Lane, git_dir: &Path) -> Option<PathBuf> {
    let mut neighbours = fs::children(lane.path().parent()?).ok()?.into_iter();
    neighbours.find(|it| crate::git::git_dir_of(it).as_deref() == Some(git_dir))
}
