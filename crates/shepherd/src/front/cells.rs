//! The few words in which the board sums up each aspect of a lane.

use anstyle::Style;
use jiff::Timestamp;

use crate::base::text::count;
use crate::front::palette::{BAD, Cell, GOOD, NOTABLE, PLAIN, QUIET};
use crate::inspect::Change;
use crate::lane::evidence::{Check, CheckState};
use crate::lane::status::{Facts, LanePull, PullChecks, PullReview, PullState, Relation, Scope};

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

pub(super) fn check_state(state: CheckState) -> Cell {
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

/// The notes beneath the row have the names and the files.
pub(super) fn conflicts(facts: &Facts) -> Cell {
    let with_base = facts.base_conflict().or(facts.target_conflict.as_ref());
    match (with_base, facts.lane_conflicts.len()) {
        (None, 0) if facts.conflicts_with().is_none() => cell(BAD, "?"),
        (None, 0) => cell(QUIET, "-"),
        (None, lanes) => (BAD, count(lanes, "lane")),
        (Some(_), 0) => cell(BAD, "base"),
        (Some(_), lanes) => (BAD, format!("base + {lanes}")),
    }
}

pub(super) fn last_activity(facts: &Facts, now: Timestamp) -> Cell {
    const UNITS: [(i64, &str); 4] = [(365 * 86_400, "y"), (86_400, "d"), (3600, "h"), (60, "m")];
    let Some(seconds) = facts.recency.at.map(|it| now.duration_since(it).as_secs()) else {
        return cell(QUIET, "-");
    };
    match UNITS.into_iter().find(|(length, _)| seconds >= *length) {
        Some((length, unit)) => (PLAIN, format!("{}{unit}", seconds / length)),
        None => cell(PLAIN, "now"),
    }
}

/// None for a lane that has made no commit, whose HEAD is its base's.
pub(super) fn subject(facts: &Facts) -> Option<&str> {
    let is_borrowed = facts.history.as_ref().is_some_and(|it| it.ahead == 0)
        && !facts.is_base
        && facts.has_landed != Some(true);
    facts.recency.subject.as_deref().filter(|_| !is_borrowed)
}

/// Its state, its checks, its review, and where its head is.
pub(super) fn pull(LanePull { pull, relation, .. }: &LanePull) -> [Cell; 4] {
    let state = match pull.state {
        PullState::Open if pull.draft => (PLAIN, "draft"),
        PullState::Open => (PLAIN, "open"),
        PullState::Merged => (GOOD, "merged"),
        PullState::Closed => (NOTABLE, "closed"),
    };
    let checks = match pull.checks {
        None => (BAD, "checks unknown"),
        Some(PullChecks::None) => (QUIET, "no checks"),
        Some(PullChecks::Pending) => (NOTABLE, "checks pending"),
        Some(PullChecks::Passed) => (GOOD, "checks passed"),
        Some(PullChecks::Failed) => (BAD, "checks failed"),
    };
    let review = match pull.review {
        PullReview::None => (QUIET, "no review"),
        PullReview::Required => (NOTABLE, "needs review"),
        PullReview::Approved => (GOOD, "approved"),
        PullReview::ChangesRequested => (BAD, "changes requested"),
    };
    let place = match relation {
        Relation::Same => (PLAIN, "at the lane's head"),
        Relation::Ahead => (NOTABLE, "ahead of the lane"),
        Relation::Behind => (NOTABLE, "behind the lane"),
        Relation::Apart => (NOTABLE, "not at the lane's head"),
    };
    [state, checks, review, place].map(|(style, text)| cell(style, text))
}
