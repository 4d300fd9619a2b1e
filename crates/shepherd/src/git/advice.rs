//! Git commands for the user to run. A command here is only text, which Shepherd cannot run.

use std::path::Path;

use super::IndexFlag;
use super::store::is_git_dir;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;
use crate::base::text::ShellCommand;

fn git(folder: &Path) -> ShellCommand {
    match folder == Path::new(".") {
        true => ShellCommand::new("git"),
        false => ShellCommand::new("git")
            .arg("-C")
            .arg(folder)
            .args(name_if_bare(folder)),
    }
}

/// Under `safe.bareRepository=explicit`, entering a Git directory is not enough.
pub(super) fn name_if_bare(folder: &Path) -> Option<&'static str> {
    (folder.is_absolute() && is_git_dir(folder)).then_some("--git-dir=.")
}

/// A command that takes `paths` as literal pathspecs.
fn on_paths(folder: &Path, words: &[&str], paths: &[GitPath]) -> ShellCommand {
    let is_pattern =
        |path: &GitPath| path.starts_with(b":") || path.iter().any(|it| b"*?[\\".contains(it));
    let literal = paths
        .iter()
        .any(is_pattern)
        .then_some("--literal-pathspecs");
    git(folder).args(literal).args(words).arg("--").args(paths)
}

pub(crate) fn status(folder: &Path) -> ShellCommand {
    git(folder).arg("status")
}

/// A status that no setting or cache keeps new files and submodules out of.
pub(crate) fn full_status(folder: &Path) -> ShellCommand {
    let settings = ["fsmonitor", "ignoreCase", "untrackedCache"];
    let overrides = settings.map(|name| ["-c".to_owned(), format!("core.{name}=false")]);
    git(folder)
        .args(overrides.concat())
        .args(["status", "-uall", "--ignore-submodules=none"])
}

/// Stages files even if their stat data says that nothing changed.
pub(crate) fn stage_hidden(folder: &Path, paths: &[GitPath], with_modes: bool) -> ShellCommand {
    let words = ["-c", "core.fileMode=true", "add", "--renormalize"];
    on_paths(folder, &words[if with_modes { 0 } else { 2 }..], paths)
}

pub(crate) fn show_unstaged(folder: &Path, path: &GitPath) -> ShellCommand {
    on_paths(
        folder,
        &["-c", "core.symlinks=true", "diff"],
        std::slice::from_ref(path),
    )
}

pub(crate) fn clear_flag(folder: &Path, flag: IndexFlag, path: &GitPath) -> ShellCommand {
    git(folder)
        .args(["update-index", &format!("--no-{}", flag.name()), "--"])
        .arg(path)
}

pub(crate) fn leave_sparse_checkout(folder: &Path) -> ShellCommand {
    git(folder).args(["sparse-checkout", "disable"])
}

pub(crate) fn show_attributes(folder: &Path, path: &GitPath) -> ShellCommand {
    git(folder).args(["check-attr", "--all", "--"]).arg(path)
}

pub(crate) fn init_submodule(folder: &Path, path: &GitPath) -> ShellCommand {
    on_paths(
        folder,
        &["submodule", "update", "--init", "--recursive"],
        std::slice::from_ref(path),
    )
}

pub(crate) fn show_location(folder: &Path) -> ShellCommand {
    git(folder).args(["rev-parse", "--show-toplevel", "--git-common-dir"])
}

pub(crate) fn list_worktrees(folder: &Path) -> ShellCommand {
    git(folder).args(["worktree", "list", "--verbose"])
}

pub(crate) fn repair_worktree(folder: &Path) -> ShellCommand {
    git(folder).args(["worktree", "repair"])
}

/// For a worktree that has moved together with its repository.
pub(crate) fn repair_moved_worktree(folder: &Path, worktree: &Path) -> ShellCommand {
    repair_worktree(folder).arg(worktree)
}

pub(crate) fn find_ref(folder: &Path, name: &FullRef) -> ShellCommand {
    let last_part = name.as_str().rsplit('/').next().unwrap_or_default();
    git(folder).args(["show-ref", "--", last_part])
}

/// Shows the commits that only one of the two has.
pub(crate) fn compare(folder: &Path, left: ObjectId, right: ObjectId) -> ShellCommand {
    let range = format!("{left}...{right}");
    git(folder).args(["log", "--oneline", "--left-right", &range])
}

pub(crate) fn unshallow(folder: &Path) -> ShellCommand {
    git(folder).args(["fetch", "--unshallow"])
}

/// Stages `paths`, or everything if there are none.
pub(crate) fn stage(folder: &Path, paths: &[GitPath], is_sparse: bool) -> ShellCommand {
    let words = &["add", "--all", "--sparse"][..2 + usize::from(is_sparse)];
    match paths {
        [] => git(folder).args(words),
        _ => on_paths(folder, words, paths),
    }
}

pub(crate) fn commit(folder: &Path) -> ShellCommand {
    git(folder).arg("commit")
}

pub(crate) fn merge(folder: &Path, commit: ObjectId) -> ShellCommand {
    git(folder).args(["merge", &commit.to_string()])
}

/// Moves the commits after `from` onto `onto`.
pub(crate) fn rebase_onto(folder: &Path, onto: ObjectId, from: ObjectId) -> ShellCommand {
    git(folder).args(["rebase", "--onto", &onto.to_string(), &from.to_string()])
}

pub(crate) fn show_since(folder: &Path, commit: ObjectId, paths: &[GitPath]) -> ShellCommand {
    on_paths(folder, &["diff", &format!("{commit:.12}")], paths)
}

pub(crate) fn status_of(folder: &Path, paths: &[GitPath]) -> ShellCommand {
    on_paths(folder, &["status", "-uall"], paths)
}

pub(crate) fn show_recent(folder: &Path, commit: ObjectId) -> ShellCommand {
    git(folder).args(["log", "--oneline", "-n10", &commit.to_string()])
}

pub(crate) fn show_recent_changes_to(folder: &Path, path: &GitPath) -> ShellCommand {
    on_paths(
        folder,
        &["log", "--patch", "-n3"],
        std::slice::from_ref(path),
    )
}

/// Commits one path, even if its stat data or `core.fileMode` says that the file has not changed.
pub(crate) fn commit_path(folder: &Path, path: &GitPath, is_deleted: bool) -> ShellCommand {
    let stage = match is_deleted {
        true => on_paths(folder, &["rm", "--cached"], std::slice::from_ref(path)),
        false => stage_hidden(folder, std::slice::from_ref(path), true),
    };
    stage.and_then(commit(folder))
}

pub(crate) fn unlock(folder: &Path, worktree: &Path) -> ShellCommand {
    git(folder).args(["worktree", "unlock"]).arg(worktree)
}

/// Deletes the branch only if the branch is still at `commit`.
pub(super) fn delete_branch(folder: &Path, branch: &FullRef, commit: ObjectId) -> ShellCommand {
    git(folder).args(["update-ref", "-d", branch.as_str(), &commit.to_string()])
}

pub(super) fn remove_settings(folder: &Path, section: &str) -> ShellCommand {
    git(folder).args(["config", "--remove-section", section])
}

pub(crate) fn keep_on_branch(folder: &Path, commit: ObjectId) -> ShellCommand {
    git(folder).args([
        "branch",
        &format!("rescued/{commit:.12}"),
        &commit.to_string(),
    ])
}

pub(crate) fn fetch_to_branch(into: &Path, from: &Path, commit: ObjectId) -> ShellCommand {
    in_git_dir(into)
        .arg("fetch")
        .arg(from)
        .arg(to_rescue_branch(commit))
}

pub(crate) fn push_to_branch(git_dir: &Path, commit: ObjectId) -> ShellCommand {
    in_git_dir(git_dir).args(["push", "origin", &to_rescue_branch(commit)])
}

/// The worktree is named, since the one in the configuration may be gone.
fn in_git_dir(git_dir: &Path) -> ShellCommand {
    git(git_dir).args(["--work-tree", "."])
}

fn to_rescue_branch(commit: ObjectId) -> String {
    format!("{commit}:refs/heads/rescued/{commit:.12}")
}

pub(crate) fn fetch(folder: &Path, remote: &str, name: &str) -> ShellCommand {
    git(folder).args(["fetch", remote, name])
}

/// Pushes exactly `commit`. It overwrites only `replaced`, and only if the branch is still there.
pub(crate) fn push(
    folder: &Path,
    remote: &str,
    commit: ObjectId,
    branch: &FullRef,
    replaced: Option<ObjectId>,
) -> ShellCommand {
    git(folder)
        .arg("push")
        .args(replaced.map(|it| format!("--force-with-lease={branch}:{it}")))
        .args([remote, &format!("{commit}:{branch}")])
}

pub(crate) fn apply_patch(top: &Path) -> ShellCommand {
    git(top).arg("apply")
}

pub(super) fn show_git_dir(folder: &Path) -> ShellCommand {
    git(folder).args(["rev-parse", "--absolute-git-dir"])
}

/// Moves the branch that is checked out in `folder`, and its files.
pub(crate) fn fast_forward_checkout(folder: &Path, commit: ObjectId) -> ShellCommand {
    git(folder).args([
        "merge",
        "--ff-only",
        "--no-overwrite-ignore",
        &commit.to_string(),
    ])
}

/// Unlike `update-ref`, this refuses a branch that has been checked out meanwhile.
pub(crate) fn fast_forward_branch(
    folder: &Path,
    branch: &FullRef,
    commit: ObjectId,
) -> ShellCommand {
    git(folder).args([
        "fetch",
        "--no-write-fetch-head",
        ".",
        &format!("{commit}:{branch}"),
    ])
}

pub(crate) fn create_tracking_branch(folder: &Path, name: &str, remote: &FullRef) -> ShellCommand {
    git(folder).args(["branch", "--track", "--", name, remote.as_str()])
}

pub(crate) fn show_commits(folder: &Path, base: ObjectId, head: ObjectId) -> ShellCommand {
    git(folder).args(["log", "--stat", &format!("{base:.12}..{head:.12}")])
}

pub(crate) fn show_commit(folder: &Path, commit: ObjectId) -> ShellCommand {
    git(folder).args(["show", &commit.to_string()])
}

/// Reading files makes a partial clone fetch the missing blobs.
pub(crate) fn fetch_files(folder: &Path, from: ObjectId, to: [ObjectId; 2]) -> ShellCommand {
    let [one, other] =
        to.map(|to| git(folder).args(["diff", "--shortstat", &from.to_string(), &to.to_string()]));
    one.and_then(other)
}

/// The same for every version of `paths` between two commits. No paths stand for all.
pub(crate) fn fetch_versions(
    folder: &Path,
    from: ObjectId,
    to: ObjectId,
    paths: &[GitPath],
) -> ShellCommand {
    let range = format!("{from:.12}..{to:.12}");
    let words = [
        "log",
        "--oneline",
        "--shortstat",
        "--diff-merges=first-parent",
        &range,
    ];
    on_paths(folder, &words, paths)
}

pub(crate) fn show_stash(folder: &Path, stash: ObjectId) -> ShellCommand {
    git(folder).args([
        "stash",
        "show",
        "--include-untracked",
        "--patch",
        &stash.to_string(),
    ])
}

/// Sets `key` in the file `config`, or unsets the key. Git need not be able to open the repository.
pub(crate) fn configure(config: &Path, key: &str, value: Option<&str>) -> ShellCommand {
    let command = git(Path::new("/")).args(["config", "--file"]).arg(config);
    match value {
        Some(value) => command.args(["--replace-all", key, value]),
        None => command.args(["--unset-all", key]),
    }
}

/// Moves uncommitted changes to another worktree through the stash, so that Git merges them with
/// what is there. If that stops at a conflict, the stash is kept.
#[derive(Clone, Debug, Default)]
pub(crate) struct Transfer {
    pub paths: Vec<GitPath>,
    /// Untracked. Only a staged file can be merged with a namesake.
    pub new: Vec<GitPath>,
    /// Gone from the index, where `git stash` would look for them.
    pub removed: Vec<GitPath>,
    /// Changed in the other worktree too. Git merges only into what is staged.
    pub unstaged_there: Vec<GitPath>,
    /// A stash records the whole index. If that holds more than is moved, only a part is applied.
    pub keeps_stash: bool,
}

impl Transfer {
    pub fn command(&self, from: &Path, to: &Path) -> ShellCommand {
        let step = |folder, words: &[&str], paths: &[GitPath]| {
            (!paths.is_empty()).then(|| on_paths(folder, words, paths))
        };
        let here = |words: &[&str]| on_paths(from, words, &self.paths);
        let apply = match self.keeps_stash {
            true => here(&[
                "diff-tree",
                "--patch",
                "--binary",
                "refs/stash^",
                "refs/stash",
            ])
            .piped_to(git(to).args(["apply", "--3way"])),
            false => git(to).args(["stash", "pop"]),
        };
        let preparations = [
            step(from, &["add"], &self.new),
            step(from, &["reset", "-q"], &self.removed),
        ];
        // With nothing to save, `git stash` succeeds, and somebody else's stash would be applied.
        let has_changes = here(&["diff", "--quiet", "HEAD"]).negated();
        let first =
            (preparations.into_iter().flatten()).rfold(has_changes, |rest, it| it.and_then(rest));
        (step(to, &["add"], &self.unstaged_there).into_iter())
            .chain([here(&["stash", "push", "-q"]), apply])
            .fold(first, ShellCommand::and_then)
    }
}
