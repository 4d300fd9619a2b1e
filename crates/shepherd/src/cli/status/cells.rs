//! The few words in which the board sums up each aspect of a lane.

use anstyle::Style;

use crate::board::{Row, Scope};
use crate::cli::render::{BAD, GOOD, NOTABLE, PLAIN, QUIET};
use crate::evidence::CheckState;
use crate::inspect::Change;

pub(super) type Cell = (Style, String);

fn cell(style: Style, text: &str) -> Cell {
    (style, text.to_owned())
}

pub(super) fn work(row: &Row<'_>) -> Cell {
    let changes = row.verdict.changes();
    let hidden = changes.iter().filter(|it| Change::is_hidden(it)).count();
    match (row.verdict.dirty(), changes.len(), hidden) {
        (None, ..) => cell(BAD, "unknown"),
        (Some(false), ..) => cell(GOOD, "clean"),
        (_, total, 0) => (NOTABLE, format!("{total} changed")),
        (_, total, _) if hidden == total => (BAD, format!("{hidden} hidden")),
        (_, total, _) => (BAD, format!("{} + {hidden} hidden", total - hidden)),
    }
}

pub(super) fn commits(row: &Row<'_>) -> Cell {
    match &row.history {
        _ if row.is_base() => cell(QUIET, "base"),
        None => cell(BAD, "?"),
        Some(_) if row.has_landed => cell(GOOD, "landed"),
        Some(it) => (PLAIN, format!("+{} -{}", it.ahead, it.behind)),
    }
}

pub(super) fn check_state(state: CheckState) -> Cell {
    match state {
        CheckState::Passed => cell(GOOD, "passed"),
        CheckState::None => cell(QUIET, "none"),
        CheckState::Stale => cell(NOTABLE, "stale"),
        CheckState::Failed => cell(BAD, "failed"),
    }
}

pub(super) fn scope(row: &Row<'_>) -> Cell {
    match &row.scope {
        Scope::Unset => cell(QUIET, "-"),
        Scope::Within => cell(GOOD, "ok"),
        Scope::Outside(paths) => (BAD, format!("{} out", paths.len())),
        Scope::Unknown => cell(BAD, "?"),
    }
}

/// The short names of what it conflicts with.
pub(super) fn conflict_names(row: &Row<'_>) -> Option<Vec<String>> {
    let shorten = |name: String| match name.parse::<crate::refname::FullRef>() {
        Ok(name) => name.short().to_owned(),
        Err(_) => format!("{name:.12}"),
    };
    Some(row.conflicts_with()?.into_iter().map(shorten).collect())
}

pub(super) fn conflicts(row: &Row<'_>) -> Cell {
    match conflict_names(row).as_deref() {
        None => cell(BAD, "?"),
        Some([]) => cell(QUIET, "-"),
        Some([only]) => cell(BAD, only),
        Some([first, rest @ ..]) => (BAD, format!("{first} & {} more", rest.len())),
    }
}
