//! Works out which changes plain `git status` misses.

use std::collections::HashSet;

use super::change::{Change, ChangeKind};
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::git::{PlainStatus, Repository};

/// Changes inside submodules arrive marked by their own repository, and stay visible only if this
/// repository's status lists the submodule too.
pub(super) fn mark_hidden(
    repo: &Repository,
    changes: &mut [Change],
    may_ask: bool,
) -> Result<bool> {
    mark(
        changes.iter_mut().collect(),
        may_ask.then_some(|| repo.plain_status()),
    )
}

/// Says whether `ask` gave a status.
pub(super) fn mark(
    changes: Vec<&mut Change>,
    ask: Option<impl FnOnce() -> Result<PlainStatus>>,
) -> Result<bool> {
    let status = match ask.filter(|_| !changes.is_empty()).map(|ask| ask()) {
        Some(Err(stop)) if stop.is_cancellation() => return Err(stop),
        // The verdict stands without it, and an undetermined `hidden` says that it failed.
        status => status.and_then(Result::ok),
    };
    for change in changes {
        let hidden_here = status.as_ref().and_then(|status| is_hidden(status, change));
        change.hidden = match (&change.submodule, change.hidden, hidden_here) {
            (None, _, here) => here,
            (Some(_), Some(true), _) | (Some(_), _, Some(true)) => Some(true),
            (Some(_), inside, here) => inside.and(here),
        };
    }
    Ok(status.is_some())
}

fn is_hidden(status: &PlainStatus, change: &Change) -> Option<bool> {
    let path = &change.exact_path;
    let is_shown = match change.kind {
        _ if change.submodule.is_some() => {
            path.with_folders().any(|it| status.unstaged.contains(it))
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

fn lists_path_or_folder(untracked: &HashSet<GitPath>, path: &[u8]) -> bool {
    let folders = memchr::memchr_iter(b'/', path).map(|end| &path[..=end]);
    folders.chain([path]).any(|it| untracked.contains(it))
}
