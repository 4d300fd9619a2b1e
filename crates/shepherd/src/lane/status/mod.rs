//! The board: what is known about each lane, and what follows from that.
//!
//! [`Board`] gathers the [`Facts`], [`readiness`] decides, and `wording` finds the words.

mod activity;
mod attention;
mod bases;
mod commits;
mod facts;
mod gather;
mod guarded;
mod notices;
mod observation;
mod overlaps;
mod pulls;
mod readiness;
mod recency;
mod report;
mod scope;
mod stack;
mod stray;
mod target;
mod wording;

use jiff::Timestamp;

pub(crate) use activity::{LaneAgent, LaneTask};
pub(crate) use attention::{Attention, Only};
pub(crate) use facts::{Facts, LaneConflict, Operation};
pub(crate) use gather::{Board, Detail};
pub(crate) use guarded::GuardChange;
pub(crate) use notices::Notice;
pub(crate) use observation::Observation;
pub(crate) use overlaps::{Overlap, overlaps};
pub(crate) use pulls::{LanePull, Pull, PullChecks, PullReview, PullState, Pulls, Relation};
pub(crate) use readiness::{Action, Obstacle, Readiness};
pub(crate) use report::Report;
pub(crate) use scope::Scope;
pub(crate) use stack::{Parent, ParentState, Stack};
pub(crate) use target::{Target, Update, obstruction};
pub(crate) use wording::{Spelling, conflict_with};

use crate::base::error::Error;
use crate::lane::project::Base;

/// All that Shepherd says of one lane. It borrows nothing, and serializes as a row of the report.
#[derive(Clone, Debug)]
pub(crate) struct LaneStatus {
    pub facts: Facts,
    pub readiness: Readiness,
}

impl From<Facts> for LaneStatus {
    fn from(facts: Facts) -> Self {
        let readiness = readiness::decide(&facts);
        Self { facts, readiness }
    }
}

/// What holds for the repository as a whole.
#[derive(Debug)]
pub(crate) struct Overview {
    pub fetched_at: Option<Timestamp>,
    /// The base of the lanes that name none.
    pub base: Option<Base>,
    pub notices: Vec<Notice>,
    /// Why pull requests that were asked for are unknown.
    pub warning: Option<Error>,
}
