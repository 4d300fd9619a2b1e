//! Sorts and picks lanes by what they ask of a person. Nothing here does I/O.

use super::{LaneStatus, Notice, Obstacle, Scope};
use crate::lane::evidence::CheckState;

/// A state by which lanes are picked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Only {
    /// Can land now
    Ready,
    /// Has uncommitted work, or may have
    Dirty,
    /// A check failed on its present content
    Failed,
    /// Conflicts with its base, its target or another lane
    Conflicting,
    /// The base has all its work
    Landed,
}

/// From most urgent to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Attention {
    /// Something is wrong, which carrying on with the work would not mend.
    Trouble,
    Ready,
    Working,
    Landed,
    /// It has no work at all.
    Idle,
}

impl Only {
    pub fn fits(self, status: &LaneStatus) -> bool {
        let facts = &status.facts;
        match self {
            Self::Ready => status.readiness.is_ready,
            Self::Dirty => facts.verdict.dirty() != Some(false),
            Self::Failed => facts.evidence.state == CheckState::Failed,
            Self::Conflicting => {
                facts
                    .base_conflict()
                    .or(facts.target_conflict.as_ref())
                    .is_some()
                    || !facts.lane_conflicts.is_empty()
            }
            Self::Landed => facts.has_landed == Some(true),
        }
    }

    /// With no `states`, every lane is picked.
    pub fn any_of(states: &[Self], status: &LaneStatus) -> bool {
        states.is_empty() || states.iter().any(|it| it.fits(status))
    }
}

impl LaneStatus {
    pub fn attention(&self) -> Attention {
        let facts = &self.facts;
        let is_routine = |obstacle: &Obstacle| {
            matches!(
                obstacle,
                Obstacle::Uncommitted {
                    may_be_hidden: false
                } | Obstacle::Unverified(..)
                    | Obstacle::WaitsFor(_)
            )
        };
        let is_remark = |it: &Notice| {
            matches!(
                it,
                Notice::TestsChanged { .. } | Notice::Stash(_) | Notice::BaseGone { .. }
            )
        };
        let has_trouble = !self
            .readiness
            .obstacles
            .iter()
            .all(|(it, _)| is_routine(it))
            || !facts.notices.iter().all(is_remark)
            || Only::Failed.fits(self)
            || Only::Conflicting.fits(self)
            || facts.operation().is_some()
            || facts.scope == Scope::Unknown;
        match () {
            () if has_trouble => Attention::Trouble,
            () if self.readiness.is_ready => Attention::Ready,
            () if !self.readiness.obstacles.is_empty() => Attention::Working,
            () if Only::Landed.fits(self) => Attention::Landed,
            () => Attention::Idle,
        }
    }
}
