//! The base that a ledger names, and what takes its place once that has landed.

use super::{Board, Notice};
use crate::base::error::{Code, Error, Result};
use crate::base::object_id::ObjectId;
use crate::git::{Ancestry, advice};
use crate::lane::history::{Landing, Reflog};
use crate::lane::project::{Base, Lane};
use crate::lane::records::Field;

impl Board<'_> {
    /// The branch that the lane is meant to land in.
    pub fn target_of(&self, lane: &Lane) -> Result<Base> {
        match lane.field(Field::Target) {
            Some(name) => self.base_named(Some(name)),
            None => self.check_base(lane).and_then(|_| self.base_of(lane)),
        }
    }

    pub fn is_base_of_others(&self, lane: &Lane) -> bool {
        let names_it = |other: &Lane, field| {
            other.field(field).is_some_and(|name| {
                let look_up = || self.project.base(Some(name));
                let base = self.bases.get(Some(name.to_owned()), look_up);
                base.is_ok_and(|it| lane.own_branch() == Some(&it.own.name))
            })
        };
        let mut others = (self.project.lanes.iter()).filter(|it| it.path() != lane.path());
        others.any(|it| {
            names_it(it, Field::Target) || (names_it(it, Field::BaseRef) && !self.has_moved_on(it))
        })
    }

    /// Whether the lane would lose nothing if the branch that its ledger names as base were deleted.
    /// The default branch would take that place, and a lane that has yet to restack needs the reflog.
    fn has_moved_on(&self, lane: &Lane) -> bool {
        let names = [lane.field(Field::BaseRef), None].map(|it| self.base_named(it));
        let ([Ok(named), Ok(default)], Ok(base)) = (names, self.base_of(lane)) else {
            return false;
        };
        base.own.name != named.own.name
            && base.own.name == default.own.name
            && self.parents(lane).is_ok_and(|it| it.is_empty())
    }

    pub(super) fn base_of(&self, lane: &Lane) -> Result<Base> {
        self.base_within(lane, self.project.lanes.len())
    }

    /// Ledgers can name each other, so the way down has a limit.
    fn base_within(&self, lane: &Lane, steps: usize) -> Result<Base> {
        let name = lane.field(Field::BaseRef);
        let base = match self.base_named(name) {
            Err(gone) if is_deleted(lane, &gone) => return self.base_named(None).or(Err(gone)),
            base => base?,
        };
        // A branch with no ledger of its own may be a release's, which stays a base for good.
        let is_passing =
            |it: &&Lane| it.field(Field::BaseRef).is_some() && it.path() != lane.path();
        let present = name.and_then(|_| self.lane_on(&base.own.name));
        let is_default = || {
            self.base_named(None)
                .is_ok_and(|it| it.own.name == base.own.name)
        };
        let former = (name.is_some() && present.is_none() && !is_default())
            .then(|| self.project.former_lane_on(&base.own))
            .flatten()
            .filter(|it| !self.is_shared_branch(it));
        if let Some(parent) = present.or(former.as_ref()).filter(is_passing)
            && let Some(steps) = steps.checked_sub(1)
            && let Ok(below) = self.base_within(parent, steps)
            && self.has_landed_in(parent, &below)
        {
            return Ok(below);
        }
        Ok(base)
    }

    /// Where the ledger's base has been deleted: a notice if the default branch can take its place,
    /// and an error if that would land commits which were meant for the deleted branch.
    pub(super) fn check_base(&self, lane: &Lane) -> Result<Option<Notice>> {
        let name = lane.field(Field::BaseRef);
        let is_gone = self.base_named(name).is_err_and(|it| is_deleted(lane, &it));
        let (true, Some(name), Some(start), Some(head), Ok(base)) = (
            is_gone,
            name,
            recorded_start(lane),
            self.tip_of(lane),
            self.base_named(None),
        ) else {
            return Ok(None);
        };
        let store = self.historian.store();
        let is_held = store.find_commit(&start.to_string())?.is_some()
            && store.ancestry(start, head)? != Ancestry::Disproven;
        let then = is_held.then(|| self.historian.history(&base, start, None));
        let Some(then) = (then.transpose()?).filter(|it| it.is_integrated() != Some(true)) else {
            return Ok(Some(Notice::BaseGone {
                recorded: name.to_owned(),
                instead: base.own.name,
            }));
        };
        let message = format!(
            "the ledger's base {name} is gone, and {} lacks its work; name another base in the ledger",
            base.own.name.short()
        );
        let show = advice::show_commits(lane.path(), then.fork, start);
        Err(Error::new(Code::BaseMissing, message).try_running(show))
    }

    pub(super) fn has_landed_in(&self, lane: &Lane, base: &Base) -> bool {
        let prove = |head| -> Result<bool> {
            let history = (self.historian).history(base, head, self.pushed(lane).as_ref())?;
            if history.is_integrated() != Some(true) || lane.own_branch() == Some(&base.own.name) {
                return Ok(false);
            }
            let reflog = Reflog::read(&self.project.store, None, lane.own_branch())?;
            Ok(self.landing(lane, &history, &reflog)? == Landing::Landed)
        };
        let key = (lane.path().to_owned(), base.newest().commit);
        let ask = || self.tip_of(lane).is_some_and(|it| prove(it) == Ok(true));
        self.stacks.landings.get(key, ask)
    }
}

/// A base with no recorded commit may never have existed.
fn is_deleted(lane: &Lane, problem: &Error) -> bool {
    problem.code == Code::BaseMissing && recorded_start(lane).is_some()
}

fn recorded_start(lane: &Lane) -> Option<ObjectId> {
    lane.field(Field::BaseSha)?.parse().ok()
}
