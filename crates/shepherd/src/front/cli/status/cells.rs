//! The few words in which the board sums up each aspect of a lane.

use anstyle::Style;

use crate::front::cli::render::{BAD, Cell, GOOD, NOTABLE, PLAIN, QUIET};
use crate::inspect::Change;
use crate::lane::evidence::{Check, CheckState};
use crate::lane::status::{Facts, Scope};

fn cell(style: Style, text: &str) -> Cell {
    (style, text.to_owned())
}

pub(super) fn work(facts: &Facts) -> Cell {
    let changes = facts.verdict.changes();
    let hidden = changes.iter().filter(|it| Change::is_hidden(it)).count();
    match (facts.verdict.dirty(), changes.len(), hidden) {
        (None, ..) => cell(BAD, "unknown"),
        (Some(false), ..) => cell(GOOD, "clean"),
        (_, _, _) if let Some(operation) = facts.operation() => (
            NOTABLE,
            format!(
                "in {}",
                crate::base::text::name_of(&operation).replace('_', "-")
            ),
        ),
        (_, total, 0) => (NOTABLE, format!("{total} changed")),
        (_, total, _) if hidden == total => (BAD, format!("{hidden} hidden")),
        (_, total, _) => (BAD, format!("{} + {hidden} hidden", total - hidden)),
    }
}

pub(super) fn commits(facts: &Facts) -> Cell {
    match &facts.history {
        _ if facts.is_base => cell(QUIET, "base"),
        None => cell(BAD, "?"),
        Some(_) if facts.has_landed == Some(true) => cell(GOOD, "landed"),
        Some(it) => (PLAIN, format!("+{} -{}", it.ahead, it.behind)),
    }
}

pub(in crate::front::cli) fn check_state(state: CheckState) -> Cell {
    match state {
        CheckState::Passed => cell(GOOD, "passed"),
        CheckState::None => cell(QUIET, "none"),
        CheckState::Stale => cell(NOTABLE, "stale"),
        CheckState::Failed => cell(BAD, "failed"),
    }
}

/// What `--base-tests` and `--fails-on-base` have shown of the present content.
pub(super) fn trials(check: &Check) -> impl Iterator<Item = Cell> {
    let say = |state, passed, failed| match state {
        CheckState::Passed => Some(cell(GOOD, passed)),
        CheckState::Failed => Some(cell(BAD, failed)),
        CheckState::None | CheckState::Stale => None,
    };
    let base_tests = say(
        check.base_tests,
        "passes the base's tests",
        "fails the base's tests",
    );
    let bites = say(
        check.fails_on_base,
        "its tests fail on the base's code",
        "its tests are not shown to fail on the base's code",
    );
    base_tests.into_iter().chain(bites)
}

pub(super) fn scope(facts: &Facts) -> Cell {
    match &facts.scope {
        Scope::Unset => cell(QUIET, "-"),
        Scope::Within => cell(GOOD, "ok"),
        Scope::Outside(paths) => (BAD, format!("{} out", paths.len())),
        Scope::Unknown => cell(BAD, "?"),
    }
}

/// The short names of what the lane conflicts with.
pub(super) fn conflict_names(facts: &Facts) -> Option<Vec<String>> {
    let shorten = |name: String| match name.parse::<crate::base::refname::FullRef>() {
        Ok(name) => name.short().to_owned(),
        Err(_) => format!("{name:.12}"),
    };
    Some(facts.conflicts_with()?.into_iter().map(shorten).collect())
}

pub(super) fn conflicts(facts: &Facts) -> Cell {
    match conflict_names(facts).as_deref() {
        None => cell(BAD, "?"),
        Some([]) => cell(QUIET, "-"),
        Some([only]) => cell(BAD, only),
        Some([first, rest @ ..]) => (BAD, format!("{first} & {} more", rest.len())),
    }
}
