//! Decides whether a lane had work of its own, and its base has all of that work.

use std::collections::BTreeMap;

use super::authorship::Reflog;
use super::edit::Edit;
use super::{Historian, History, Standing, fate};
use crate::base::error::Result;
use crate::base::object_id::ObjectId;
use crate::git::{Delta, Range};

/// What is known of where a lane's commits came from.
pub(crate) struct Provenance<'a> {
    pub reflog: &'a Reflog,
    /// Whether the branch is on a remote, or once was. Its commits may have been made elsewhere.
    pub is_published: bool,
    /// The base commit in the lane's ledger.
    pub recorded_start: Option<ObjectId>,
}

impl Historian {
    pub fn has_landed(&self, history: &History, provenance: &Provenance<'_>) -> Result<bool> {
        let Provenance {
            reflog,
            is_published,
            recorded_start,
        } = *provenance;
        if history.standing != Standing::Integrated || (reflog.shows_no_work() && !is_published) {
            return Ok(false);
        }
        if !history.changed.files.is_empty() {
            return self.has_last_word(history);
        }
        // The lane has nothing beyond its base now: it is new, or it merged, or it has caught up.
        let (last, start) = match reflog.latest_work() {
            Some(work) => (work.last, work.start),
            None => (history.head, recorded_start.filter(|_| reflog.is_empty())),
        };
        let then = self.against(&history.base, last)?;
        if then.ahead > 0 {
            let is_taken = then.standing == Standing::Integrated && !then.changed.files.is_empty();
            return Ok(is_taken && self.has_last_word(&then)?);
        }
        let base = history.base.commit;
        let start = match self.store.line_before_merge(last, base)? {
            Some(line) => self.store.merge_bases(line, last)?.pop(),
            None if start.is_none() => return Ok(reflog.latest_work().is_some()),
            None => start,
        };
        let Some(start) = start else { return Ok(true) };
        let work = self.diff(start, last)?;
        if work.files.is_empty() || last == base {
            return Ok(!work.files.is_empty());
        }
        match self.fates(&work.files, start, base) {
            Err(stop) if stop.is_cancellation() => Err(stop),
            // Ancestry is proof enough where a partial clone lacks old versions.
            fates => Ok(!fates.is_ok_and(|it| fate::is_taken_back(&it, false))),
        }
    }

    /// A commit that takes back some of what was squashed leaves a lane with nothing to merge, yet
    /// the base lacks that commit.
    pub fn has_last_word(&self, history: &History) -> Result<bool> {
        if history.ahead < 2 {
            return Ok(true);
        }
        let base = history.base.commit;
        let mut drafts = BTreeMap::<_, Vec<_>>::new();
        for commit in self.store.log(history.head, Range::Beyond(&[base]), &[])? {
            for (path, delta) in commit.files {
                drafts.entry(path).or_default().push(delta.after);
            }
        }
        let differences = self.diff(history.head, base)?;
        for (path, mut drafts) in drafts {
            let Some(&Delta {
                before: ours,
                after: theirs,
            }) = differences.files.get(&path)
            else {
                continue;
            };
            drafts.pop();
            drafts.retain(|draft| *draft != ours);
            if drafts.is_empty() {
                continue;
            } else if drafts.contains(&theirs) {
                return Ok(false);
            }
            let texts = self.texts(&[&[ours, theirs], &drafts[..]].concat())?;
            if let [Some(ours), Some(theirs), drafts @ ..] = &texts[..]
                && (drafts.iter().flatten()).any(|draft| {
                    Edit::between(draft, ours).is_missing_from(&Edit::between(draft, theirs))
                })
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
