//! How a lane's commits relate to its base, and to the commits of other lanes.

mod authorship;
mod dropped;
mod edit;
mod fate;
mod footprint;
mod landed;
mod lineage;
mod overlap;
mod pairs;
mod reverted;
mod standing;
mod versions;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

pub(crate) use authorship::Reflog;
pub(crate) use dropped::{DroppedCommit, Keepers};
pub(crate) use landed::{Landing, Provenance};
pub(crate) use lineage::{Authors, Borrowed, Graph};
pub(crate) use reverted::RevertedCommit;

use crate::base::error::{Code, Error, Result};
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::base::scheduler::Memo;
use crate::base::text::MIB;
use crate::git::{Ancestry, Diff, Merge, Object, Simulation, Store, Tip, advice};
use crate::lane::project::Base;

/// A larger file is compared whole, and not line by line.
const MAX_TEXT: usize = 8 * MIB;

#[derive(Clone, Debug)]
pub(crate) struct History {
    /// What the lane was compared with.
    pub base: Tip,
    pub head: ObjectId,
    /// Where the lane and its base last met.
    pub fork: ObjectId,
    pub ahead: usize,
    pub behind: usize,
    /// What the lane's commits change, from the fork.
    pub changed: Arc<Diff>,
    pub standing: Standing,
}

/// Whether the base has the lane's content and, if not, what a merge would do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// The base has or had the content, by whatever kind of merge, and has not taken it back.
    Integrated,
    Mergeable,
    Conflicting(Conflict),
    /// The clone lacks the objects that would tell.
    Unknown(Error),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Conflict {
    pub with: Tip,
    /// Some conflicts name no path.
    pub paths: Vec<GitPath>,
    /// Whether the base and its upstream must be joined before a lane merges `with`.
    pub is_stale: bool,
}

impl History {
    /// `None` is unknown.
    pub fn is_integrated(&self) -> Option<bool> {
        match self.standing {
            Standing::Integrated => Some(true),
            Standing::Unknown(_) => None,
            _ => Some(false),
        }
    }

    pub fn conflict(&self) -> Option<&Conflict> {
        match &self.standing {
            Standing::Conflicting(conflict) => Some(conflict),
            _ => None,
        }
    }
}

/// Answers questions about commits, and asks Git each one only once.
pub(crate) struct Historian {
    store: Store,
    diffs: Memo<[ObjectId; 2], Result<Arc<Diff>>>,
    histories: Memo<(Tip, ObjectId), Result<History>>,
    merges: Memo<[ObjectId; 2], Result<Merge>>,
    footprints: Memo<[ObjectId; 2], Option<Arc<footprint::Footprint>>>,
    own_commits: Memo<[ObjectId; 2], Result<Arc<BTreeSet<ObjectId>>>>,
    displacements: Memo<[ObjectId; 2], Result<bool>>,
    has_merge_settings: OnceLock<Result<bool>>,
    simulation: OnceLock<Result<Simulation>>,
}

impl Historian {
    pub fn new(store: &Store) -> Self {
        Self {
            store: store.clone(),
            diffs: Memo::default(),
            histories: Memo::default(),
            merges: Memo::default(),
            footprints: Memo::default(),
            own_commits: Memo::default(),
            displacements: Memo::default(),
            has_merge_settings: OnceLock::new(),
            simulation: OnceLock::new(),
        }
    }

    /// `pushed` is the remote's copy of the lane's branch, to which review may have added commits.
    pub fn history(&self, base: &Base, head: ObjectId, pushed: Option<&Tip>) -> Result<History> {
        let mut history = self.against_either(base, head)?;
        let is_news = |it: &ObjectId| *it != head && *it != base.newest().commit;
        if let Some(pushed) = pushed.filter(|it| is_news(&it.commit))
            && history.is_integrated() != Some(true)
            && self.has_landed_through(pushed, base, &history)?
        {
            history.standing = Standing::Integrated;
        }
        Ok(history)
    }

    /// Whether the base has the `pushed` branch, and that still had the lane's work after review.
    fn has_landed_through(&self, pushed: &Tip, base: &Base, lane: &History) -> Result<bool> {
        let is_proven = |older, newer| Ok(self.store.ancestry(older, newer)? == Ancestry::Proven);
        let is_integrated = |it: &History| it.standing == Standing::Integrated;
        let prove = || -> Result<bool> {
            if is_proven(pushed.commit, lane.head)? {
                return Ok(false);
            }
            let reviewed = self.against_either(base, pushed.commit)?;
            if !is_integrated(&reviewed) || reviewed.changed.files.is_empty() {
                return Ok(false);
            } else if !is_proven(lane.head, pushed.commit)? {
                // Review rebased the branch.
                return Ok(is_integrated(&self.against(pushed, lane.head)?));
            }
            let fates = self.fates_since(&lane.changed.files, lane.head, pushed.commit)?;
            Ok(fate::has_landed(&fates, false))
        };
        prove().or_else(|it| {
            if it.is_cancellation() {
                Err(it)
            } else {
                Ok(false)
            }
        })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn simulation(&self) -> Result<&Simulation> {
        let simulation = self.simulation.get_or_init(|| Simulation::new(&self.store));
        simulation.as_ref().map_err(Clone::clone)
    }

    /// Where a base and its upstream have diverged, work that either holds counts, and so does a
    /// conflict with either.
    fn against_either(&self, base: &Base, head: ObjectId) -> Result<History> {
        let mut upstream = self.against(base.newest(), head)?;
        if base.diverged().is_none() {
            return Ok(upstream);
        }
        let mut local = self.against(&base.own, head)?;
        if let Standing::Conflicting(conflict) = &mut local.standing {
            conflict.is_stale = true;
        }
        if let Standing::Conflicting(conflict) = &mut upstream.standing {
            // The conflict may be the local branch's, and no lane is the place to resolve that.
            conflict.is_stale =
                (self.against(base.newest(), base.own.commit)?.conflict()).is_some();
        }
        let mut both = [upstream, local];
        let trouble = (both.iter().map(|it| it.standing.clone()))
            .find(|it| matches!(it, Standing::Conflicting(_) | Standing::Unknown(_)));
        both.sort_by_key(|it| (it.standing != Standing::Integrated, it.ahead));
        let [mut nearer, other] = both;
        nearer.ahead = (self.store).count_beyond(head, &[nearer.base.commit, other.base.commit])?;
        if nearer.standing != Standing::Integrated {
            nearer.standing = trouble.unwrap_or(Standing::Mergeable);
        }
        Ok(nearer)
    }

    fn against(&self, base: &Tip, head: ObjectId) -> Result<History> {
        self.histories.get((base.clone(), head), || {
            let (forks, (behind, ahead)) = match base.commit == head {
                true => (vec![head], (0, 0)),
                false => (
                    self.store.merge_bases(base.commit, head)?,
                    self.store.divergence(base.commit, head)?,
                ),
            };
            let Some(&fork) = forks.first() else {
                let name = base.name.short();
                let message = format!("the lane shares no history with {name} in this clone");
                let problem = Error::new(Code::NoCommonHistory, message);
                return Err(match self.store.ancestry(base.commit, head)? {
                    Ancestry::Unproven if self.store.has_remote()? => {
                        problem.try_running(advice::unshallow(self.store.common_dir()))
                    }
                    _ => problem,
                });
            };
            let mut history = History {
                base: base.clone(),
                head,
                fork,
                ahead,
                behind,
                changed: self.diff(fork, head)?,
                standing: Standing::Integrated,
            };
            if ahead > 0 {
                let fetch = advice::fetch_files(self.store.common_dir(), fork, [base.commit, head]);
                history.standing = match self.remembered_standing(&history, forks.len() > 1) {
                    Err(stop) if stop.is_cancellation() => return Err(stop),
                    found => found.unwrap_or_else(|it| Standing::Unknown(it.try_running(fetch))),
                };
            }
            Ok(history)
        })
    }

    fn merge(&self, ours: ObjectId, theirs: ObjectId) -> Result<Merge> {
        (self.merges).get([ours, theirs], || self.simulation()?.merge(ours, theirs))
    }

    pub fn diff(&self, before: ObjectId, after: ObjectId) -> Result<Arc<Diff>> {
        (self.diffs).get([before, after], || {
            self.store.diff(before, after).map(Arc::new)
        })
    }

    /// Hands `see` each version as text: empty if the file is absent, and `None` if it has no lines.
    fn read_texts(
        &self,
        versions: &[Option<Object>],
        mut see: impl FnMut(Option<Vec<u8>>),
    ) -> Result<()> {
        let is_blob = |version: &Option<Object>| version.is_some_and(|it| it.mode.is_file());
        let ids: Vec<_> = (versions.iter().filter(|it| is_blob(it)).flatten())
            .map(|it| it.id)
            .collect();
        let mut rest = versions.iter();
        let unread = |version: &Option<Object>| version.is_none().then(Vec::new);
        self.store.read_blobs(&ids, MAX_TEXT, |content| {
            (rest.by_ref().take_while(|it| !is_blob(it))).for_each(|it| see(unread(it)));
            see(content.filter(|it| !it.contains(&0)));
        })?;
        rest.for_each(|it| see(unread(it)));
        Ok(())
    }

    fn texts(&self, versions: &[Option<Object>]) -> Result<Vec<Option<Vec<u8>>>> {
        let mut texts = Vec::new();
        self.read_texts(versions, |text| texts.push(text))?;
        Ok(texts)
    }
}
