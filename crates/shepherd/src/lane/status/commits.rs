//! Gathers the facts about a lane's commits: what is pushed, what has landed, and what conflicts.

use super::{Board, Facts, LaneConflict, Notice};
use crate::base::error::Result;
use crate::base::logging::Timer;
use crate::base::object_id::ObjectId;
use crate::git::{Branches, Store};
use crate::lane::history::{History, Landing, Provenance, Reflog, Standing};
use crate::lane::project::{Base, Lane};
use crate::lane::records::Field;

impl Board<'_> {
    /// Whether the target has all that the lane's branch holds, so that deleting it loses nothing.
    pub fn is_spent(&self, lane: &Lane, head: ObjectId) -> Result<bool> {
        let target = self.target_of(lane)?;
        let history = self
            .historian
            .history(&target, head, self.pushed(lane).as_ref())?;
        let is_target = lane.own_branch() == Some(&target.own.name) || self.is_shared_branch(lane);
        if is_target || self.is_base_of_others(lane) {
            return Ok(false);
        }
        let repo = self.project.open_lane(lane).ok();
        let reflog = Reflog::read(&self.project.store, repo.as_deref(), lane.own_branch())?;
        Ok(match self.landing(lane, &history, &reflog)? {
            Landing::Landed => true,
            Landing::Unproven => history.ahead == 0,
            Landing::TakenBack | Landing::Superseded => false,
        })
    }

    /// The lane's history at `head`, and whether the lane has landed. No file is read.
    pub fn progress(&self, lane: &Lane, store: &Store, head: ObjectId) -> Result<(History, bool)> {
        let history = self.history(lane, head)?;
        if self.is_merged(lane, &history) {
            return Ok((history, true));
        } else if let Standing::Unknown(problem) = &history.standing {
            return Err(problem.clone());
        }
        let reflog = Reflog::read(&self.project.store, Some(store), lane.own_branch())?;
        let has_landed = history.is_integrated() == Some(true)
            && lane.suspended_branch.is_none()
            && self.landing(lane, &history, &reflog)? == Landing::Landed;
        Ok((history, has_landed))
    }

    pub(super) fn add_remote_state(&self, facts: &mut Facts) {
        let gone = |branches: &Branches| branches.gone_upstream(facts.lane.own_branch()?).cloned();
        facts.gone_upstream = self.project.branches().ok().map(gone);
        facts.is_published = self.is_published(&facts.lane);
        facts.unpushed = facts.head.and_then(|head| {
            self.historian
                .store()
                .count_unpushed(head, self.project.branches().ok()?)
                .ok()
        });
    }

    /// `store` is the lane's own, which has the reflog of a detached HEAD.
    pub(super) fn add_past(&self, facts: &mut Facts, store: Option<&Store>, base: Option<&Base>) {
        let _timer = Timer::of_phase("reflog", facts.lane.path());
        let reflog = Reflog::read(&self.project.store, store, facts.lane.own_branch());
        let stashes = self.stashes_on(facts.lane.own_branch(), reflog.as_ref().ok());
        facts.stashes = stashes.as_ref().ok().map(Vec::len);
        facts.notices.extend(stashes.into_iter().flatten());
        let (Some(history), Some(base), Ok(reflog)) = (&facts.history, base, reflog) else {
            return;
        };
        facts.has_landed = match history.is_integrated() {
            _ if facts.is_base || facts.lane.suspended_branch.is_some() => Some(false),
            Some(true) => {
                let landing = self.landing(&facts.lane, history, &reflog).ok();
                facts
                    .notices
                    .extend(landing.and_then(|it| Notice::of_landing(it, history)));
                landing.map(|it| it == Landing::Landed)
            }
            not_integrated => not_integrated,
        };
        let notices = self.history_notices(facts, base, &reflog, facts.lane.path());
        facts.notices.extend(notices);
    }

    pub(super) fn landing(
        &self,
        lane: &Lane,
        history: &History,
        reflog: &Reflog,
    ) -> Result<Landing> {
        if self.is_merged(lane, history) {
            return Ok(Landing::Landed);
        }
        let branches = self.project.branches().ok().zip(lane.own_branch());
        let provenance = Provenance {
            reflog,
            copy: branches.and_then(|(branches, branch)| branches.tracked_copy(branch)),
            recorded_start: lane.field(Field::BaseSha).and_then(|it| it.parse().ok()),
        };
        self.historian.landing(history, &provenance)
    }

    pub(super) fn add_lane_conflicts(&self, facts: &mut Facts) {
        let _timer = Timer::of_phase("conflicts", facts.lane.path());
        facts.knows_lane_conflicts = true;
        let Some(ours) = facts
            .history
            .clone()
            .filter(|it| it.is_integrated() != Some(true))
        else {
            return;
        };
        // A lane can be another's base.
        let is_other =
            |it: &&Lane| it.path() != facts.lane.path() && it.branch() != Some(&ours.base.name);
        for other in Vec::from_iter(self.project.lanes.iter().filter(is_other)) {
            let Some(head) = other.registration.head else {
                continue;
            };
            let conflict = match self.history(other, head) {
                Ok(theirs) if theirs.is_integrated() == Some(true) => continue,
                Ok(theirs) => self.historian.conflict_between(&ours, &theirs),
                Err(stop) if stop.is_cancellation() => Err(stop),
                // With no base or no common history, the other lane cannot land beside this one.
                Err(_) => continue,
            };
            let name = other.name.clone();
            match conflict {
                Ok(None) => {}
                Ok(Some(paths)) => {
                    let revision = other.branch().map_or(head.to_string(), ToString::to_string);
                    facts.lane_conflicts.push(LaneConflict {
                        name,
                        revision,
                        paths,
                    });
                }
                Err(cause) if std::mem::take(&mut facts.knows_lane_conflicts) => {
                    facts
                        .notices
                        .push(Notice::ConflictUnknown { lane: name, cause });
                }
                Err(_) => {}
            }
        }
    }
}
