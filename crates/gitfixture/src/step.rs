//! The vocabulary of scenario files, property tests and benchmarks.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// One change to a fixture. In TOML it is a table whose `do` is the name in snake case.
///
/// Paths are relative to the current folder, which starts as the lane. Paths, arguments and
/// values may hold placeholders:
///
/// | Placeholder | Stands for |
/// |---|---|
/// | `{lane}`, `{main}` | The lane and the main worktree |
/// | `{repos}` | The folder that holds them, and that snapshots cover |
/// | `{origin}`, `{teammate}` | The remote of [`Step::Origin`], and the teammate's clone |
/// | `{home}`, `{tmp}` | `HOME` and `TMPDIR` |
/// | `{git_dir}`, `{common_dir}` | Those of the current folder |
/// | `{base}`, `{head}`, `{rev:REV}` | The first commit, HEAD, and any revision |
/// | `{0xff}` | A byte that is not UTF-8. The scenario must state [`Need::NonUtf8Names`](crate::Need::NonUtf8Names) |
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case", deny_unknown_fields)]
#[allow(missing_docs, reason = "each variant's line describes its fields")]
pub enum Step {
    /// Makes `path` the current folder.
    Enter { path: String },
    /// Makes `{name}` a placeholder for what `value` stands for now.
    Remember { name: String, value: String },

    /// Writes a file in place, creating its folders. `keep_mtime` restores its old mtime.
    Write {
        path: String,
        text: String,
        #[serde(default)]
        keep_mtime: bool,
    },
    /// Adds to the end of a file.
    Append { path: String, text: String },
    /// Replaces text that a file must hold.
    Substitute {
        path: String,
        from: String,
        to: String,
    },
    /// Writes an executable shell script with this body.
    Script { path: String, text: String },
    /// Deletes a file, or a folder with all that it holds.
    Remove { path: String },
    /// Moves a file or folder without telling Git.
    Rename { from: String, to: String },
    /// Copies a file or folder with its modes and times.
    Copy { from: String, to: String },
    /// Creates a folder.
    Mkdir { path: String },
    /// Puts a symlink at `path`, replacing what was there.
    Symlink { path: String, target: String },
    /// Puts a FIFO at `path`, replacing what was there.
    Fifo { path: String },
    /// Sets an octal `mode`. From here on, permissions bind this thread's children even as root.
    Chmod { path: String, mode: String },
    /// Sets the mtime to a fixed day long past.
    Touch { path: String },
    /// Writes and commits `count` distinct text files of about `bytes` each, under `folder`.
    Generate {
        folder: String,
        count: usize,
        bytes: usize,
        #[serde(default)]
        crlf: bool,
    },

    /// Writes and stages `files`, then commits the index.
    Commit {
        #[serde(default)]
        files: BTreeMap<String, String>,
    },
    /// Replaces text that a file must hold, and commits the file.
    Revise {
        path: String,
        from: String,
        to: String,
    },
    /// Makes the index entry match the file, whatever flags and stat data say.
    Stage { path: String },
    /// Sets a key in the repository's configuration.
    Config { key: String, value: String },
    /// Tells Git not to look at a file.
    Flag { path: String, flag: Flag },
    /// Deletes a file and has Git write it anew, under the present attributes.
    CheckOutAgain { path: String },
    /// Adds an empty commit to `branch`, without touching any worktree.
    Advance { branch: String },
    /// Starts an operation and leaves it unfinished, with nothing staged or modified.
    Start { operation: Operation },
    /// Leaves a merge stopped on a conflict in `path`.
    Conflict { path: String },

    /// Adds and commits a submodule that holds `file.txt`. With `nested`, that has its own.
    Submodule {
        path: String,
        nested: Option<String>,
    },
    /// Creates a repository that holds `file.txt`, and tells the outer one nothing.
    InnerRepository { path: String },
    /// Commits a gitlink with no `.gitmodules` entry, to the repository at `path` if there is one.
    Gitlink { path: String },

    /// Moves the lane properly, as `git worktree move` does.
    MoveLane { to: String },
    /// Adds a worktree on `branch`, created from `main` if it is new, even if it is checked out.
    AddWorktree { path: String, branch: String },
    /// Adds the worktree `{repos}/NAME` on a new branch `lane/NAME` from `main` or `from`, and enters it.
    AddLane { name: String, from: Option<String> },
    /// Brings `branch` into `main`, in the main worktree.
    Integrate { branch: String, by: Integration },

    /// Creates the remote `origin` with a copy of `main`, which tracks it from here on.
    Origin,
    /// Pushes the current branch, by force if need be, and tracks the copy.
    Push,
    /// Fetches from `origin`, and prunes. No local branch moves.
    Fetch,
    /// A teammate takes `steps` on the remote's `main` or `branch`, and pushes. Nothing is fetched.
    Teammate {
        branch: Option<String>,
        steps: Vec<Step>,
    },
    /// Brings the remote's `branch` into the remote's `main`, as a pull request does.
    IntegrateOnRemote { branch: String, by: Integration },
    /// Deletes the remote's `branch`, which we learn at the next fetch.
    DeleteOnRemote { branch: String },

    /// Changes a file's letters, or a symlink's target, so that its size and mtime stay.
    HideEdit { path: String },
    /// Stages an edit while the index's cached tree ids still name HEAD's trees.
    StaleCacheTree { path: String, text: String },
    /// Installs a file system monitor that always answers "nothing changed".
    StaleFsmonitor,
    /// Creates a file that a stale untracked cache does not list.
    StaleUntrackedCache { path: String },
    /// Replaces HEAD by a commit with the same tree and no parent.
    OrphanHead,
    /// Orphans HEAD, and damages the commit-graph so that it still descends from the base.
    ForgeCommitGraph,
    /// Makes this a partial clone whose promisor remote has every present object.
    Promisor,
    /// Deletes the loose object that `rev` names.
    DropObject { rev: String },

    /// Runs Git, for what has no named step. With `fails`, it must exit with an error.
    Git {
        args: Vec<String>,
        #[serde(default)]
        fails: bool,
    },
    /// Runs `sh -eu`. The last resort.
    Shell { script: String },
}

/// A mark in the index that hides edits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Flag {
    /// `git update-index --assume-unchanged`
    AssumeUnchanged,
    /// `git update-index --skip-worktree`
    SkipWorktree,
}

/// A Git operation that can be left unfinished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Operation {
    /// A merge of a commit with the same tree, not committed.
    Merge,
    /// That merge, with every local edit parked in its autostash.
    MergeWithAutostash,
    /// An interactive rebase stopped at `break`. HEAD is detached.
    Rebase,
    /// A patch that did not apply.
    Am,
    /// A cherry-pick that turned out empty.
    CherryPick,
    /// A series of two, whose first has been concluded by a commit.
    CherryPickSeries,
    /// A revert of an empty commit, not committed.
    Revert,
    /// A bisection that has not moved HEAD yet.
    Bisect,
}

/// How a branch reaches `main`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Integration {
    /// No new commit.
    FastForward,
    /// A merge commit.
    Merge,
    /// One new commit with all of its changes.
    Squash,
    /// A new commit for each of its own.
    Rebase,
}
