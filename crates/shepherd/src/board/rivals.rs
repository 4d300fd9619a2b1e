//! Finds the lanes whose commits conflict with each other.

use std::sync::Arc;

use super::{Board, History, Row, overlap};
use crate::git::Merge;
use crate::parallel;
use crate::project::Lane;

/// A lane with commits that have yet to land.
struct Contender<'a> {
    lane: &'a Lane,
    history: Arc<History>,
    /// Its place among the rows that were asked for.
    row: Option<usize>,
}

impl<'a> Board<'a> {
    /// Fills in each row's conflicts with all the other lanes of the project.
    pub fn find_rivals(&self, rows: &mut [Row<'a>]) {
        let contenders = parallel::map(&self.project.lanes, |lane| self.contender(lane, rows));
        let contenders: Vec<_> = contenders.into_iter().flatten().collect();
        let mut pairs = Vec::new();
        for (position, left) in contenders.iter().enumerate() {
            for right in &contenders[..position] {
                let is_wanted = left.row.or(right.row).is_some();
                if is_wanted && overlap::may_conflict(&left.history.changed, &right.history.changed)
                {
                    pairs.push((left, right));
                }
            }
        }
        let merges = parallel::map(&pairs, |(left, right)| {
            self.simulation()?
                .merge(left.history.head, right.history.head)
        });
        for ((left, right), merge) in std::iter::zip(pairs, merges) {
            for (one, other) in [(left, right), (right, left)] {
                match (one.row.and_then(|row| rows.get_mut(row)), &merge) {
                    (Some(row), Ok(Merge::Conflict(paths))) => {
                        row.rivals.push((other.lane, paths.clone()))
                    }
                    (Some(row), Err(problem)) => row.problems.push(problem.clone()),
                    _ => {}
                }
            }
        }
    }

    fn contender(&self, lane: &'a Lane, rows: &[Row<'a>]) -> Option<Contender<'a>> {
        let row = rows.iter().position(|row| std::ptr::eq(row.lane, lane));
        let history = match row {
            Some(row) => rows[row].history.clone()?,
            None => self
                .history(&self.base_of(lane).ok()?, lane.registration.head?)
                .ok()?,
        };
        history
            .is_pending()
            .then_some(Contender { lane, history, row })
    }
}
