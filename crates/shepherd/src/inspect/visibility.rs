//! Works out which changes plain `git status` misses, and how to bring them into view.

use std::collections::HashSet;
use std::path::Path;

use super::change::{Change, ChangeKind};
use crate::git::{PlainStatus, Repository, advice};
use crate::text::ShellCommand;

/// Changes inside submodules arrive marked by their own repository, and stay visible only if this
/// repository's status lists the submodule too.
pub(super) fn mark_hidden(repo: &Repository, changes: &mut [Change]) {
    if changes.is_empty() {
        return;
    }
    // The verdict stands without it, and an undetermined `hidden` says that it failed.
    let status = repo.plain_status().ok();
    for change in changes {
        let hidden_here = status.as_ref().and_then(|status| is_hidden(status, change));
        change.hidden = match (&change.submodule, change.hidden, hidden_here) {
            (None, _, here) => here,
            (Some(_), Some(true), _) | (Some(_), _, Some(true)) => Some(true),
            (Some(_), inside, here) => inside.and(here),
        };
    }
}

fn is_hidden(status: &PlainStatus, change: &Change) -> Option<bool> {
    let path = change.path.as_str();
    let is_shown = match change.kind {
        _ if change.submodule.is_some() => {
            let above = path.match_indices('/').map(|(end, _)| &path[..end]);
            above.chain([path]).any(|it| status.unstaged.contains(it))
        }
        ChangeKind::Staged | ChangeKind::Conflicted => {
            // `git add -N` is shown in the second column.
            let is_shown = status.staged.contains(path) || status.unstaged.contains(path);
            return Some(!is_shown);
        }
        kind if kind.is_operation() => false,
        kind if kind.is_untracked() => lists_path_or_folder(&status.untracked, path),
        _ => status.unstaged.contains(path),
    };
    match (is_shown, status.may_show_less) {
        (true, true) => None,
        _ => Some(!is_shown),
    }
}

fn lists_path_or_folder(untracked: &HashSet<String>, path: &str) -> bool {
    let folders = path.match_indices('/').map(|(end, _)| &path[..=end]);
    folders.chain([path]).any(|it| untracked.contains(it))
}

/// A command that shows `changes`, starting with those that `git status` misses.
pub(crate) fn reveal(top: &Path, changes: &[Change]) -> ShellCommand {
    /// Keeps the command short enough to read. The next check names the rest.
    const MAX_PATHS: usize = 20;
    let is_edit = |it: &&Change| matches!(it.kind, ChangeKind::Modified | ChangeKind::Mode);
    let hidden = || changes.iter().filter(|it| it.hidden != Some(false));
    if let Some(first) = hidden().find(is_edit) {
        let beside = hidden()
            .filter(is_edit)
            .filter(|it| it.submodule == first.submodule);
        let paths: Vec<_> = beside.map(Change::inner_path).take(MAX_PATHS).collect();
        return advice::stage_hidden(&first.repository(top), &paths);
    }
    match hidden().next() {
        Some(first) if first.kind == ChangeKind::NestedRepository => ShellCommand::new("ls")
            .arg("-la")
            .arg(top.join(&first.path)),
        Some(first) => advice::full_status(&first.repository(top)),
        None => advice::status(top),
    }
}
