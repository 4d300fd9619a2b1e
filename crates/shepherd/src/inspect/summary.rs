//! Puts a list of changes into words.

use std::path::Path;

use super::change::{Change, ChangeKind};
use crate::base::error::{Code, Error};
use crate::base::text::{ShellCommand, count, first_few};
use crate::git::advice;

/// Changes that a report lists. The rest are counted.
pub(crate) const LISTED_CHANGES: usize = 200;

/// The order in which to show changes, since nothing else would show the hidden ones.
pub(crate) fn hidden_first(changes: &[Change]) -> impl Iterator<Item = &Change> {
    let those = |hidden| changes.iter().filter(move |it| it.is_hidden() == hidden);
    those(true).chain(those(false))
}

pub(crate) fn describe_work(top: &Path, changes: &[Change]) -> Error {
    let names = hidden_first(changes).map(|change| match change.kind.is_operation() {
        true => change.kind.label(),
        false => &change.path,
    });
    let hidden = match changes.iter().filter(|change| change.is_hidden()).count() {
        0 => String::new(),
        hidden => format!(" ({hidden} hidden from git status)"),
    };
    let total = count(changes.len(), "uncommitted change");
    let message = format!("{total}{hidden}: {}", first_few(names));
    Error::new(Code::Dirty, message).try_running(reveal(top, changes))
}

/// A command that shows `changes`, starting with those that `git status` misses.
pub(crate) fn reveal(top: &Path, changes: &[Change]) -> ShellCommand {
    /// Keeps the command short enough to read. The next check names the rest.
    const MAX_PATHS: usize = 20;
    let is_edit = |it: &&Change| matches!(it.kind, ChangeKind::Modified | ChangeKind::Mode);
    let hidden = || changes.iter().filter(|it| it.hidden != Some(false));
    if let Some(first) = hidden().find(is_edit) {
        if let Some(flag) = first.flag {
            return advice::clear_flag(&first.repository(top), flag, &first.inner_path());
        }
        let beside = hidden()
            .filter(is_edit)
            .filter(|it| it.submodule == first.submodule && it.flag.is_none());
        let paths: Vec<_> = beside.map(Change::inner_path).take(MAX_PATHS).collect();
        let with_modes = hidden().any(|it| it.kind == ChangeKind::Mode);
        return advice::stage_hidden(&first.repository(top), &paths, with_modes);
    }
    match hidden().next() {
        Some(first) if let Some(flag) = first.flag => {
            advice::clear_flag(&first.repository(top), flag, &first.inner_path())
        }
        Some(first) if first.kind == ChangeKind::NestedRepository => ShellCommand::new("ls")
            .arg("-la")
            .arg(top.join(&first.exact_path)),
        Some(first) => advice::full_status(&first.repository(top)),
        None => advice::status(top),
    }
}
