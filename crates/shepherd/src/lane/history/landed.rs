//! Decides whether a lane had work of its own, and its base has all of that work.

use std::collections::{BTreeMap, BTreeSet};

use super::authorship::{Authored, Reflog};
use super::edit::Edit;
use super::fate::{self, Fate};
use super::{Historian, History, Standing};
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;
use crate::git::{Ancestry, Object, Range, Tip};

/// How many of the tips that a lane has replaced are compared with its base.
const MAX_REPLACED: usize = 5;

/// How many of a lane's earlier series of commits are followed through its base.
const MAX_EARLIER_WORK: usize = 5;

/// What is known of where a lane's commits came from.
pub(crate) struct Provenance<'a> {
    pub reflog: &'a Reflog,
    /// The remote's copy that the branch tracks, where its commits may have been made.
    pub copy: Option<&'a FullRef>,
    /// The base commit in the lane's ledger.
    pub recorded_start: Option<ObjectId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Landing {
    Landed,
    /// The lane has no work of its own, or the base lacks some.
    Unproven,
    /// The base has the lane's commits, and has undone them.
    TakenBack,
    /// The base has an earlier version of the work, and a merge would not bring the rest.
    Superseded,
}

impl Historian {
    pub fn landing(&self, history: &History, provenance: &Provenance<'_>) -> Result<Landing> {
        let Provenance {
            reflog,
            copy,
            recorded_start,
        } = *provenance;
        // A lane that was reset to an earlier commit of its own has given up the later ones.
        let work = (reflog.work_ending_at(history.head)).or_else(|| reflog.latest_work());
        let is_empty = (reflog.shows_no_work() || recorded_start == Some(history.head))
            && work.is_none()
            && !copy.is_some_and(|it| reflog.has_taken_from(it));
        if history.standing != Standing::Integrated || is_empty {
            return Ok(Landing::Unproven);
        }
        if !history.changed.files.is_empty() {
            return self.landing_by_copy(history, reflog);
        }
        // The lane has nothing beyond its base now: it is new, or it merged, or it has caught up.
        let (last, start) = match work {
            Some(work) => (work.last, work.start),
            None => (
                history.head,
                recorded_start.filter(|_| reflog.origin().is_none()),
            ),
        };
        let then = self.against(&history.base, last)?;
        if then.ahead > 0 {
            return match then.standing == Standing::Integrated && !then.changed.files.is_empty() {
                true => self.landing_by_copy(&then, reflog),
                false => Ok(Landing::Unproven),
            };
        }
        let base = history.base.commit;
        let start = match self.store.line_before_merge(last, base)? {
            Some(line) => self.store.merge_bases(line, last)?.pop(),
            None if start.is_none() && work.is_none() => return Ok(Landing::Unproven),
            None => start,
        };
        let Some(start) = start else {
            return Ok(Landing::Landed);
        };
        match self.landing_by_ancestry(start, last, base)? {
            Landing::Landed => self.landing_before(start, last, base, reflog),
            other => Ok(other),
        }
    }

    /// Whether what is fetched shows that `base` is without what the commit `merge` brought: it has
    /// reverted that, has gone another way, or was reset. A base that is merely stale shows nothing.
    pub fn is_undone(&self, merge: ObjectId, base: &Tip) -> Result<bool> {
        let Some(before) = self.store.find_commit(&format!("{merge}^"))? else {
            return Ok(false);
        };
        if self.store.ancestry(merge, base.commit)? == Ancestry::Proven {
            let landing = self.landing_by_ancestry(before, merge, base.commit)?;
            return Ok(landing == Landing::TakenBack);
        }
        let past = self.store.reflog(Some(&base.name))?;
        Ok(past.iter().any(|it| it.commit == merge)
            || self.store.ancestry(base.commit, merge)? != Ancestry::Proven)
    }

    /// The commits from `start` to `last` are the base's too.
    fn landing_by_ancestry(
        &self,
        start: ObjectId,
        last: ObjectId,
        base: ObjectId,
    ) -> Result<Landing> {
        let work = &self.diff(start, last)?.files;
        if work.is_empty() {
            return Ok(Landing::Unproven);
        } else if last == base {
            return Ok(Landing::Landed);
        }
        let fates =
            self.fates(work, start, base)
                .and_then(|fates| match fates.contains(&Fate::Never) {
                    true => self.fates_since(work, last, base),
                    false => Ok(fates),
                });
        match fates {
            Err(stop) if stop.is_cancellation() => Err(stop),
            Ok(fates) if fate::is_taken_back(&fates, false) => Ok(Landing::TakenBack),
            // Ancestry is proof enough where a partial clone lacks old versions.
            _ => Ok(Landing::Landed),
        }
    }

    /// Taking back some of what was squashed, by a commit or an amend, leaves a lane with nothing
    /// to merge, yet the base lacks that change.
    fn landing_by_copy(&self, history: &History, reflog: &Reflog) -> Result<Landing> {
        let base = history.base.commit;
        let mut drafts = match history.ahead {
            ..2 => BTreeMap::new(),
            _ => self.versions_beyond(history.head, &[base])?,
        };
        for versions in drafts.values_mut() {
            versions.pop();
        }
        let committed = BTreeSet::from_iter(drafts.keys().cloned());
        for replaced in reflog.replaced().take(MAX_REPLACED) {
            for (path, versions) in self.versions_beyond(replaced, &[base, history.head])? {
                drafts.entry(path).or_default().extend(versions);
            }
        }
        let ours = &history.changed.files;
        for (path, drafts) in &drafts {
            if !self.keeps_a_draft(history, path, drafts)? {
                continue;
            }
            let paths = Vec::from_iter(ours.keys().chain([path]));
            let log = self
                .store
                .log(base, Range::LineAfter(history.fork), &paths)?;
            let mut commits = log.iter().filter_map(|it| Some((it, it.files.get(path)?)));
            let is_innocent = match ours.get(path) {
                // The base had the last version, and went back by itself.
                Some(last) => {
                    !drafts.contains(&last.after) && commits.any(|(_, it)| it.after == last.after)
                }
                // The file was moved to another lane, and landed from there.
                None => {
                    !committed.contains(path)
                        && !commits.any(|(it, _)| it.files.keys().any(|it| ours.contains_key(it)))
                }
            };
            if !is_innocent {
                return Ok(Landing::Superseded);
            }
        }
        self.landing_before(history.fork, history.head, base, reflog)
    }

    /// A lane may go on from `fork` after a merge. If the base reverts that merge, then merging
    /// the lane again brings only the later commits.
    fn landing_before(
        &self,
        fork: ObjectId,
        head: ObjectId,
        base: ObjectId,
        reflog: &Reflog,
    ) -> Result<Landing> {
        let is_lost = |Authored { last, start }| -> Result<bool> {
            let Some(start) = start else {
                return Ok(false);
            };
            if self.store.ancestry(last, fork)? != Ancestry::Proven {
                return Ok(false);
            }
            let work = &self.diff(start, last)?.files;
            let in_base = self.fates(work, start, base)?;
            Ok(in_base.contains(&Fate::Reverted)
                && std::iter::zip(in_base, self.fates_since(work, last, head)?)
                    .any(|fates| fates == (Fate::Reverted, Fate::Held)))
        };
        for work in reflog.work_before(fork).take(MAX_EARLIER_WORK) {
            match is_lost(work) {
                Ok(true) => return Ok(Landing::TakenBack),
                Err(stop) if stop.is_cancellation() => return Err(stop),
                // As for the latest work, ancestry is proof enough where old versions are missing.
                Ok(false) | Err(_) => {}
            }
        }
        Ok(Landing::Landed)
    }

    /// The versions of each file in the commits of `tip` that the `holders` lack, oldest first.
    fn versions_beyond(
        &self,
        tip: ObjectId,
        holders: &[ObjectId],
    ) -> Result<BTreeMap<GitPath, Vec<Option<Object>>>> {
        let mut versions = BTreeMap::<_, Vec<_>>::new();
        for commit in self.store.log(tip, Range::Beyond(holders), &[])? {
            for (path, delta) in commit.files {
                versions.entry(path).or_default().push(delta.after);
            }
        }
        Ok(versions)
    }

    /// Whether the base still has what the lane changed after one of the `drafts` of a file.
    fn keeps_a_draft(
        &self,
        history: &History,
        path: &GitPath,
        drafts: &[Option<Object>],
    ) -> Result<bool> {
        let differences = self.diff(history.head, history.base.commit)?;
        let Some(delta) = differences.files.get(path) else {
            return Ok(false);
        };
        let (ours, theirs) = (delta.before, delta.after);
        let drafts = Vec::from_iter(drafts.iter().copied().filter(|it| *it != ours));
        if drafts.is_empty() || drafts.contains(&theirs) {
            return Ok(!drafts.is_empty());
        }
        let texts = self.texts(&[&[ours, theirs], &drafts[..]].concat())?;
        Ok(matches!(&texts[..], [Some(ours), Some(theirs), drafts @ ..]
        if drafts.iter().flatten().any(|draft| {
            Edit::between(draft, ours).is_missing_from(&Edit::between(draft, theirs))
        })))
    }
}
