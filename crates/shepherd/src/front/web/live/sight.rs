//! The board as it was last seen.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;

use crate::base::error::{Code, Error, Result};
use crate::lane::project::Lane;
use crate::lane::status::{LaneStatus, Overview};

#[derive(Clone, Default)]
pub struct Sight {
    pub rows: Vec<Row>,
    pub overview: Option<Arc<Overview>>,
    pub freshness: Freshness,
    /// Random, since a page can outlive the server that gave it a version.
    versions: RandomState,
}

#[derive(Clone)]
pub struct Row {
    pub lane: Arc<Lane>,
    /// `None` until the lane has been looked at.
    pub status: Option<Arc<LaneStatus>>,
    /// When the look began that gave the status.
    seen: Option<Instant>,
    /// How often its files have been touched. A second edit to a file leaves the status as it was.
    pub(super) touches: u64,
}

/// Why the rows may be out of date.
#[derive(Clone, Default, Serialize)]
pub struct Freshness {
    /// Something changed while no page was open, and has not been looked into yet.
    pub(super) is_behind: bool,
    pub(super) problem: Option<Error>,
    /// The folders that are looked at in turn, so that an edit there shows late.
    pub(super) polled_folders: usize,
}

impl Sight {
    /// Only the board's own name counts, so no request can name a path.
    pub fn row(&self, name: &str) -> Result<&Row> {
        let row = self.rows.iter().find(|it| it.lane.name == name);
        row.ok_or_else(|| {
            let message = format!("the board has no lane {name:?}; it may have been removed");
            Error::new(Code::NoSuchLane, message)
        })
    }

    pub fn statuses(&self) -> impl Iterator<Item = &LaneStatus> {
        self.rows.iter().filter_map(|it| it.status.as_deref())
    }

    /// Changes when what the lanes called `names` hold, or their checks, may have.
    pub fn version_of(&self, names: &[impl AsRef<str>]) -> String {
        let mut hasher = self.versions.build_hasher();
        for row in names.iter().filter_map(|it| self.row(it.as_ref()).ok()) {
            let facts = row.status.as_ref().map(|it| &it.facts);
            let facts = facts.map(|it| {
                (
                    it.head,
                    &it.base,
                    it.verdict.changes(),
                    &it.scope,
                    &it.evidence,
                )
            });
            (row.touches, format!("{facts:?}")).hash(&mut hasher);
        }
        format!("{:x}", hasher.finish())
    }

    /// A lane that stays keeps its status until there is a newer one.
    pub(super) fn list(&mut self, lanes: &[Lane]) {
        let row = |lane: &Lane| {
            let old = self.rows.iter().find(|it| it.is(lane));
            Row {
                lane: Arc::new(lane.clone()),
                status: old.and_then(|it| it.status.clone()),
                seen: old.and_then(|it| it.seen),
                touches: old.map_or(0, |it| it.touches),
            }
        };
        self.rows = lanes.iter().map(row).collect();
    }

    /// Two looks can be under way, and the one that `began` last is right.
    pub(super) fn put(&mut self, status: Arc<LaneStatus>, began: Instant) {
        let row = self.rows.iter_mut().find(|it| it.is(&status.facts.lane));
        if let Some(row) = row.filter(|it| it.seen <= Some(began)) {
            (row.status, row.seen) = (Some(status), Some(began));
        }
    }
}

impl Row {
    fn is(&self, lane: &Lane) -> bool {
        self.lane.path() == lane.path() && self.lane.name == lane.name
    }
}
