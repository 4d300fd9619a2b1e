//! Decides what a sweep does with a lane. Nothing here does I/O.

use std::time::Duration;

use crate::base::text::{age, count};

/// What is known of a lane that may be touched at all.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Facts {
    pub is_gone: bool,
    pub progress: Progress,
    pub changes: usize,
    /// The time since its last commit, edit or creation.
    pub quiet_for: Duration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Progress {
    #[default]
    NoCommits,
    Open,
    Landed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    MainCheckout,
    BaseOfOthers,
    CurrentLane,
    Gone,
    Progress(Progress),
    Uncommitted(usize),
    Idle(Duration),
    Active(Duration),
    /// It is too large for a snapshot, and holds nothing that exists only there.
    NeedsNoSnapshot,
    NotChosen,
}

/// Whether the lane is finished, and why or why not.
pub(super) fn decide(facts: Facts, idle: Option<Duration>) -> (bool, Vec<Reason>) {
    if facts.is_gone {
        return (true, vec![Reason::Gone]);
    }
    let mut reasons = vec![Reason::Progress(facts.progress)];
    reasons.extend((facts.changes > 0).then_some(Reason::Uncommitted(facts.changes)));
    let is_done = facts.progress == Progress::Landed && facts.changes == 0;
    let is_idle = idle.is_some_and(|limit| facts.quiet_for >= limit);
    match () {
        () if is_done || idle.is_none() => {}
        () if is_idle => reasons.insert(0, Reason::Idle(facts.quiet_for)),
        () => reasons.push(Reason::Active(facts.quiet_for)),
    }
    (is_done || is_idle, reasons)
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let age = |time: &Duration| age(time.as_secs().try_into().unwrap_or(i64::MAX));
        match self {
            Self::MainCheckout => write!(f, "the main checkout"),
            Self::BaseOfOthers => write!(f, "the base of other lanes"),
            Self::CurrentLane => write!(f, "the current lane"),
            Self::Gone => write!(f, "its folder is gone"),
            Self::Progress(Progress::NoCommits) => write!(f, "no commits yet"),
            Self::Progress(Progress::Open) => write!(f, "not landed"),
            Self::Progress(Progress::Landed) => write!(f, "landed"),
            Self::Uncommitted(changes) => write!(f, "{}", count(*changes, "uncommitted change")),
            Self::Idle(time) => write!(f, "idle, last touched {}", age(time)),
            Self::Active(time) => write!(f, "touched {}", age(time)),
            Self::NeedsNoSnapshot => write!(f, "too large for a snapshot, and needs none"),
            Self::NotChosen => write!(f, "not confirmed"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Progress::*;
    use super::*;

    #[rstest::rstest]
    #[case::landed(Landed, 0, None, true)]
    #[case::landed_and_dirty(Landed, 1, None, false)]
    #[case::open(Open, 0, None, false)]
    #[case::fresh(NoCommits, 0, None, false)]
    #[case::landed_lately(Landed, 0, Some(11), true)]
    #[case::idle_and_dirty(Open, 3, Some(10), true)]
    #[case::idle_and_fresh(NoCommits, 0, Some(9), true)]
    #[case::busy(Open, 3, Some(11), false)]
    fn a_lane_that_was_quiet_for_ten_seconds(
        #[case] progress: Progress,
        #[case] changes: usize,
        #[case] idle: Option<u64>,
        #[case] is_finished: bool,
    ) {
        let quiet_for = Duration::from_secs(10);
        let facts = Facts {
            is_gone: false,
            progress,
            changes,
            quiet_for,
        };
        assert_eq!(decide(facts, idle.map(Duration::from_secs)).0, is_finished);
    }
}
