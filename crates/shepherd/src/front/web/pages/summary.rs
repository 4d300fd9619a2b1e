//! A lane in a few words, as every list of lanes shows it.

use std::path::Path;

use serde::Serialize;

use crate::base::error::Diagnostic;
use crate::base::text::display_path;
use crate::front::palette::{BAD, Cell, GOOD, NOTABLE, PLAIN, QUIET, class_of};
use crate::front::web::live::{Row, Sight};
use crate::front::{activity, cells};
use crate::lane::evidence::CheckState::Failed;
use crate::lane::status::{LaneStatus, Obstacle, Spelling, conflict_with};

/// Words, and the tone that gives them their colour and their sign.
#[derive(Clone, Serialize)]
pub struct Label {
    tone: &'static str,
    text: String,
}

impl From<Cell> for Label {
    fn from((style, text): Cell) -> Self {
        Self {
            tone: class_of(style),
            text,
        }
    }
}

#[derive(Serialize)]
pub struct Summary<'a> {
    pub name: &'a str,
    /// Tells the row from the others, from one rendering to the next.
    key: String,
    worktree: String,
    pub has_work_to_land: bool,
    standing: Label,
    /// `None` until the lane has been looked at.
    known: Option<Known<'a>>,
}

#[derive(Serialize)]
struct Known<'a> {
    is_base: bool,
    work: Label,
    commits: Label,
    checks: Label,
    scope: Label,
    conflicts: Label,
    subject: Option<&'a str>,
    /// In seconds since the epoch.
    touched: Option<i64>,
    lane_conflicts: Vec<Diagnostic>,
    stacked_on: Option<&'a str>,
    pull: Option<Pull<'a>>,
    /// Its agents, and the other processes there.
    occupants: Vec<(&'static str, String)>,
    obstacles: Vec<Diagnostic>,
    notices: Vec<Diagnostic>,
    next: Option<String>,
}

#[derive(Serialize)]
struct Pull<'a> {
    number: u32,
    url: &'a str,
    labels: [Label; 4],
}

impl<'a> Summary<'a> {
    pub fn of_all(sight: &'a Sight) -> Vec<Self> {
        sight.rows.iter().map(Self::of).collect()
    }

    pub fn of(row: &'a Row) -> Self {
        let status = row.status.as_deref();
        let is_open =
            |it: &LaneStatus| !it.facts.is_shared_branch && it.facts.is_integrated() != Some(true);
        Self {
            name: &row.lane.name,
            key: key_of(row.lane.path()),
            worktree: display_path(row.lane.path()),
            has_work_to_land: status.map_or(!row.lane.is_main, is_open),
            standing: status.map_or((QUIET, "Looking…".into()), standing).into(),
            known: status.map(Known::of),
        }
    }
}

impl<'a> Known<'a> {
    fn of(status: &'a LaneStatus) -> Self {
        let facts = &status.facts;
        Self {
            is_base: facts.is_shared_branch,
            work: cells::work(facts).into(),
            commits: cells::commits(facts).into(),
            checks: cells::check_state(facts.evidence.state).into(),
            scope: cells::scope(facts).into(),
            conflicts: cells::conflicts(facts).into(),
            subject: cells::subject(facts),
            touched: facts.recency.at.map(jiff::Timestamp::as_second),
            lane_conflicts: (facts.lane_conflicts.iter())
                .map(|it| conflict_with(&it.name, &it.paths))
                .collect(),
            stacked_on: facts.stack.stacked_on().map(|it| it.short()),
            pull: facts.pull.as_ref().map(|it| Pull {
                number: it.pull.number,
                url: &it.pull.url,
                labels: cells::pull(it).map(Label::from),
            }),
            occupants: activity::lines(facts),
            obstacles: status.diagnostics(),
            notices: status.notices(),
            // A browser has no folder that a path could be relative to.
            next: status.next_to_type(Spelling::Absolute),
        }
    }
}

pub fn key_of(path: &Path) -> String {
    crate::base::home::short_hash(path)
}

/// The most urgent obstacle by name, or else what there is to say of a lane that has none.
fn standing(status: &LaneStatus) -> Cell {
    let facts = &status.facts;
    let (style, text) = match status.readiness.obstacles.first().map(|it| &it.0) {
        Some(Obstacle::UnknownWork(_) | Obstacle::Undetermined(_)) => (BAD, "Unknown"),
        Some(Obstacle::Uncommitted {
            may_be_hidden: true,
        }) => (BAD, "Hidden work"),
        Some(Obstacle::Uncommitted { .. }) => (NOTABLE, "Uncommitted"),
        Some(Obstacle::OutOfScope(_)) => (BAD, "Out of scope"),
        Some(Obstacle::Conflict(_)) => (BAD, "Conflicts"),
        Some(Obstacle::Unverified(Failed, _)) => (BAD, "Check failed"),
        Some(Obstacle::Unverified(..)) => (NOTABLE, "Unverified"),
        Some(Obstacle::GuardChanged(_)) => (BAD, "Changed tests"),
        Some(Obstacle::ParentRewritten(_)) => (BAD, "Parent moved"),
        Some(Obstacle::WaitsFor(_)) => (NOTABLE, "Waiting"),
        None if facts.is_shared_branch => (QUIET, "Base"),
        None if status.readiness.is_ready => (GOOD, "Ready"),
        None if facts.has_landed == Some(true) => (PLAIN, "Landed"),
        None => (QUIET, "Nothing to land"),
    };
    (style, text.to_owned())
}
