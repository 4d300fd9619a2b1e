//! How a lane's commits relate to its base, and to the commits of other lanes.

mod authorship;
mod dropped;
mod edit;
mod fate;
mod landed;
mod overlap;
mod reverted;
mod versions;

use std::sync::{Arc, OnceLock};

pub(crate) use authorship::Reflog;
pub(crate) use dropped::DroppedCommit;
pub(crate) use landed::Provenance;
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
    /// The merge could not be simulated.
    Unknown(Error),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Conflict {
    pub with: Tip,
    /// Some conflicts name no path.
    pub paths: Vec<GitPath>,
    /// Whether `with` lacks commits of its upstream, so that a lane should not merge it.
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
    simulation: OnceLock<Result<Simulation>>,
}

impl Historian {
    pub fn new(store: &Store) -> Self {
        Self {
            store: store.clone(),
            diffs: Memo::default(),
            histories: Memo::default(),
            merges: Memo::default(),
            simulation: OnceLock::new(),
        }
    }

    /// `pushed` is the remote's copy of the lane's branch, to which review may have added commits.
    pub fn history(
        &self,
        base: &Base,
        head: ObjectId,
        pushed: Option<ObjectId>,
    ) -> Result<History> {
        let mut history = self.against_either(base, head)?;
        if let Some(pushed) =
            pushed.filter(|it| *it != head && history.is_integrated() != Some(true))
            && self.store.ancestry(head, pushed)? == Ancestry::Proven
        {
            let reviewed = self.against_either(base, pushed)?;
            if reviewed.standing == Standing::Integrated && !reviewed.changed.files.is_empty() {
                history.standing = Standing::Integrated;
            }
        }
        Ok(history)
    }

    /// The paths in which two lanes conflict, if they do.
    pub fn conflict_between(&self, one: &History, other: &History) -> Result<Option<Vec<GitPath>>> {
        if one.head == other.head || !overlap::may_conflict(&one.changed, &other.changed) {
            return Ok(None);
        }
        Ok(
            match self.merge(one.head.min(other.head), one.head.max(other.head))? {
                Merge::Clean(_) => None,
                Merge::Conflict(_, paths) => Some(paths),
            },
        )
    }

    pub fn simulation(&self) -> Result<&Simulation> {
        let simulation = self.simulation.get_or_init(|| Simulation::new(&self.store));
        simulation.as_ref().map_err(Clone::clone)
    }

    /// Where a base and its upstream have diverged, work that either holds counts, and so does a
    /// conflict with either.
    fn against_either(&self, base: &Base, head: ObjectId) -> Result<History> {
        let upstream = self.against(base.newest(), head)?;
        if base.diverged().is_none() {
            return Ok(upstream);
        }
        let mut local = self.against(&base.own, head)?;
        if let Standing::Conflicting(conflict) = &mut local.standing {
            conflict.is_stale = true;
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
                let base = base.name.short();
                let message = format!("the lane shares no history with {base} in this clone");
                return Err(Error::new(Code::NoCommonHistory, message));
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
                history.standing = self.standing(&history, forks.len() > 1)?;
            }
            Ok(history)
        })
    }

    fn standing(&self, history: &History, is_criss_cross: bool) -> Result<Standing> {
        let (base, ours) = (history.base.commit, &history.changed);
        let theirs = self.diff(history.fork, base)?;
        let mut contested = ours.files.clone();
        contested.retain(|path, delta| theirs.files.get(path) != Some(delta));
        // With one fork, the two differences often settle the matter without a merge.
        let (standing, affected) = if contested.is_empty() && !is_criss_cross {
            return Ok(Standing::Integrated);
        } else if !is_criss_cross && !overlap::may_conflict(ours, &theirs) {
            (Standing::Mergeable, None)
        } else {
            match self.merge(base, history.head) {
                Ok(Merge::Clean(tree)) if tree == self.store.tree_of(base)? => {
                    return Ok(Standing::Integrated);
                }
                Ok(Merge::Clean(tree)) => (Standing::Mergeable, Some(tree)),
                Ok(Merge::Conflict(tree, paths)) => {
                    let (with, is_stale) = (history.base.clone(), false);
                    (
                        Standing::Conflicting(Conflict {
                            with,
                            paths,
                            is_stale,
                        }),
                        Some(tree),
                    )
                }
                Err(stop) if stop.is_cancellation() => return Err(stop),
                Err(problem) => {
                    let tips = [base, history.head];
                    let fetch = advice::fetch_files(self.store.common_dir(), history.fork, tips);
                    (Standing::Unknown(problem.try_running(fetch)), None)
                }
            }
        };
        // The base may have taken the work and changed it since, which only its log can show.
        let is_untouched = |(path, delta): (&GitPath, &crate::git::Delta)| {
            delta.before.is_some() && !theirs.files.contains_key(path)
        };
        if history.behind == 0 || contested.is_empty() || contested.iter().any(is_untouched) {
            return Ok(standing);
        }
        if let Some(merged) = affected {
            let changes = self.simulation()?.diff(base, merged)?.files;
            let conflicts = match &standing {
                Standing::Conflicting(conflict) => &conflict.paths[..],
                _ => &[],
            };
            let is_gone = |path| theirs.files.get(path).is_none_or(|it| it.after.is_none());
            let doubtful =
                |path| changes.contains_key(path) || conflicts.contains(path) || is_gone(path);
            let doubtful: Vec<_> = ours.files.keys().filter(|path| doubtful(*path)).collect();
            contested.retain(|path, _| doubtful.binary_search(&path).is_ok());
        }
        let others_are_held = contested.len() < ours.files.len();
        match self.fates(&contested, history.fork, base) {
            Ok(fates) if !fates.is_empty() && fate::has_landed(&fates, others_are_held) => {
                Ok(Standing::Integrated)
            }
            Err(stop) if stop.is_cancellation() => Err(stop),
            // A partial clone may lack old versions, and then nothing is proven.
            _ => Ok(standing),
        }
    }

    fn merge(&self, ours: ObjectId, theirs: ObjectId) -> Result<Merge> {
        (self.merges).get([ours, theirs], || self.simulation()?.merge(ours, theirs))
    }

    fn diff(&self, before: ObjectId, after: ObjectId) -> Result<Arc<Diff>> {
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
