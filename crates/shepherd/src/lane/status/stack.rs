//! Lanes that are built on other lanes.
//!
//! Two Git commands serve all the lanes of one base. Only a stacked lane costs more.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::{Board, Detail, Facts};
use crate::base::error::Result;
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;
use crate::base::scheduler::Memo;
use crate::git::Tip;
use crate::lane::history::{Authors, Borrowed, Graph, History};
use crate::lane::project::{Base, Lane};
use crate::lane::records::Field;

#[derive(Clone, Debug, Default)]
pub(crate) struct Stack {
    /// The nearest first.
    pub parents: Vec<Parent>,
    /// The lane's base, where that is another lane's branch.
    pub base_lane: Option<FullRef>,
    /// The lane's history less what its parents did.
    pub own: Option<History>,
    /// The names of the lanes that have to land with it, lowest first.
    pub below: Vec<String>,
    /// The lowest of those that is not ready.
    pub waits_for: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Parent {
    /// `None` if its lane has been removed.
    pub branch: Option<FullRef>,
    /// The newest of its commits that the lane has.
    pub commit: ObjectId,
    pub state: ParentState,
    /// As in [`Borrowed`].
    pub is_guess: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ParentState {
    Current,
    /// It has made more commits since.
    Advanced,
    /// It no longer has that commit.
    Rewritten(Restack),
    /// The base has its work, but not that commit.
    Squashed(Restack),
}

/// How a lane gets onto the commit that has replaced its parent's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Restack {
    pub onto: ObjectId,
    /// False if the lane has merged the base since, whose commits a rebase would copy.
    pub may_rebase: bool,
}

/// What a board has found out about stacks.
#[derive(Default)]
pub(super) struct Stacks {
    authors: OnceLock<Result<Authors>>,
    graphs: Memo<Vec<ObjectId>, Result<Arc<Graph>>>,
    parents: Memo<PathBuf, Result<Vec<Parent>>>,
    own_readiness: Memo<PathBuf, bool>,
    pub landings: Memo<(PathBuf, ObjectId), bool>,
}

impl Stack {
    pub fn stacked_on(&self) -> Option<&FullRef> {
        let mut named = self.parents.iter().filter_map(|it| it.branch.as_ref());
        named.next().or(self.base_lane.as_ref())
    }
}

impl Board<'_> {
    pub(super) fn stack(&self, facts: &Facts, detail: Detail) -> Result<Stack> {
        let Some(history) = facts.history.as_ref().filter(|_| !facts.is_shared_branch) else {
            return Ok(Stack::default());
        };
        let base_lane = self.base_of(&facts.lane)?.own.name;
        let is_lane = |it: &FullRef| self.lane_on(it).is_some_and(|it| !it.is_main);
        let mut stack = Stack {
            base_lane: Some(base_lane).filter(is_lane),
            ..Stack::default()
        };
        if history.is_integrated() == Some(true) {
            return Ok(stack);
        }
        stack.parents = self.parents(&facts.lane)?;
        if stack.parents.is_empty() {
            return Ok(stack);
        }
        stack.own = Some(self.own_history(history, &stack.parents)?);
        if detail != Detail::Alone {
            let below = self.lanes_below(&facts.lane)?;
            let is_ready = |lane: &Lane| {
                let alone = || self.status(lane, Detail::Alone).readiness.is_ready;
                self.stacks.own_readiness.get(lane.path().to_owned(), alone)
            };
            stack.waits_for = (below.iter().find(|it| !is_ready(it))).map(|it| it.name.clone());
            stack.below = below.iter().map(|it| it.name.clone()).collect();
        }
        Ok(stack)
    }

    /// The lanes whose commits would land with this one's, lowest first.
    pub fn lanes_below(&self, lane: &Lane) -> Result<Vec<&Lane>> {
        let mut below = Vec::new();
        self.descend(
            lane,
            &mut HashSet::from([lane.path().to_owned()]),
            &mut below,
        )?;
        Ok(below)
    }

    fn descend<'a>(
        &'a self,
        lane: &Lane,
        seen: &mut HashSet<PathBuf>,
        below: &mut Vec<&'a Lane>,
    ) -> Result<()> {
        for parent in self.parents(lane)?.iter().rev() {
            if let ParentState::Current | ParentState::Advanced = parent.state
                && let Some(lane) = parent.branch.as_ref().and_then(|it| self.lane_on(it))
                && seen.insert(lane.path().to_owned())
            {
                self.descend(lane, seen, below)?;
                below.push(lane);
            }
        }
        Ok(())
    }

    /// The lane that works on `branch`, unless lanes land in that branch by default.
    pub(super) fn lane_on(&self, branch: &FullRef) -> Option<&Lane> {
        let found = (self.project.lanes.iter()).find(|it| it.own_branch() == Some(branch));
        found.filter(|it| !self.is_shared_branch(it))
    }

    /// In mid-rebase, HEAD is not the branch's commit.
    pub(super) fn tip_of(&self, lane: &Lane) -> Option<ObjectId> {
        match &lane.suspended_branch {
            Some(branch) => Some(self.project.branches().ok()?.tip(branch)?.commit),
            None => lane.registration.head,
        }
    }

    pub(super) fn parents(&self, lane: &Lane) -> Result<Vec<Parent>> {
        self.stacks.parents.get(lane.path().to_owned(), || {
            let (Some(head), Ok(base)) = (self.tip_of(lane), self.base_of(lane)) else {
                return Ok(Vec::new());
            };
            let graph = self.graph(&base)?;
            let start = lane.field(Field::BaseSha).and_then(|it| it.parse().ok());
            let mut parents = Vec::new();
            for borrowed in (self.authors()?).borrowed(&graph, lane.own_branch(), head, start) {
                parents.extend(self.judge(lane, head, &base, &graph, borrowed)?);
            }
            Ok(parents)
        })
    }

    /// `None` if the borrowed commits are now the lane's own to land.
    fn judge(
        &self,
        lane: &Lane,
        head: ObjectId,
        base: &Base,
        graph: &Graph,
        Borrowed {
            from,
            commit,
            is_guess,
        }: Borrowed,
    ) -> Result<Option<Parent>> {
        let against = |base: &Base, commit| self.historian.history(base, commit, None);
        let is_integrated = |it: &History| it.is_integrated() == Some(true);
        let lender = from.as_ref().and_then(|it| self.lane_on(it));
        let tip = lender.and_then(|it| self.tip_of(it));
        let is_base = from.as_ref() == Some(&base.own.name);
        if lender.is_some_and(|it| self.is_meant_for(it, lane)) {
            return Ok(None);
        }
        let (ours, then) = (against(base, head)?, against(base, commit)?);
        let restack = |onto| Restack {
            onto,
            may_rebase: ours.fork == then.fork,
        };
        let has_landed = lender.is_some_and(|it| !is_base && self.has_landed_in(it, base));
        let state = if is_base {
            ParentState::Rewritten(restack(base.newest().commit))
        } else if has_landed || is_integrated(&then) {
            let fork = Base::alone(Tip {
                name: ours.base.name.clone(),
                commit: ours.fork,
            });
            let landed = tip.filter(|_| has_landed).unwrap_or(commit);
            if is_integrated(&against(&fork, landed)?) {
                return Ok(None);
            }
            ParentState::Squashed(restack(then.base.commit))
        } else {
            let Some(tip) = tip else { return Ok(None) };
            let now = against(base, tip)?;
            let is_redone =
                (then.changed.files.keys()).any(|it| now.changed.files.contains_key(it));
            match () {
                () if is_integrated(&now) => return Ok(None),
                () if tip == commit => ParentState::Current,
                () if graph.holds(tip, commit) => ParentState::Advanced,
                // The parent was reset to hand its last commits over.
                () if graph.holds(commit, tip) => {
                    let (branch, state) = (from, ParentState::Current);
                    return Ok(Some(Parent {
                        branch,
                        commit: tip,
                        state,
                        is_guess,
                    }));
                }
                () if is_redone || self.was_amended(from.as_ref(), commit)? => {
                    ParentState::Rewritten(restack(tip))
                }
                () => return Ok(None),
            }
        };
        // A lane that has merged its rewritten base has caught up.
        let is_caught_up = is_base && ours.behind == 0;
        Ok((!is_caught_up).then_some(Parent {
            branch: from,
            commit,
            state,
            is_guess,
        }))
    }

    fn was_amended(&self, branch: Option<&FullRef>, commit: ObjectId) -> Result<bool> {
        let reflog = self.project.store.reflog(branch)?;
        let mut moves = reflog.array_windows();
        Ok(moves
            .any(|[to, from]| from.commit == commit && to.subject.starts_with("commit (amend)")))
    }

    /// Whether the ledger of `lane` says that it lands in `other`.
    fn is_meant_for(&self, lane: &Lane, other: &Lane) -> bool {
        let name = lane.field(Field::Target).or(lane.field(Field::BaseRef));
        let branch = other.own_branch().zip(name);
        branch.is_some_and(|(it, name)| [it.as_str(), it.short()].contains(&name))
    }

    fn own_history(&self, history: &History, parents: &[Parent]) -> Result<History> {
        let mut own = history.clone();
        for (position, parent) in parents.iter().enumerate() {
            let base = Base::alone(history.base.clone());
            let theirs = self.historian.history(&base, parent.commit, None)?.changed;
            let since = self.historian.diff(parent.commit, history.head)?;
            let mut changed = (*since).clone();
            // What came with a merge of the base, or of another parent, is not the lane's doing.
            changed.files.retain(|path, _| {
                own.changed.files.contains_key(path)
                    || (position == 0 && theirs.files.contains_key(path))
            });
            own.changed = Arc::new(changed);
        }
        own.fork = parents.first().map_or(own.fork, |it| it.commit);
        Ok(own)
    }

    fn graph(&self, base: &Base) -> Result<Arc<Graph>> {
        let floor = Vec::from_iter(base.tips().iter().map(|it| it.commit));
        self.stacks.graphs.get(floor.clone(), || {
            let heads = Vec::from_iter(self.project.lanes.iter().filter_map(|it| self.tip_of(it)));
            let commits = self.historian.store().graph_beyond(&heads, &floor)?;
            Ok(Arc::new(Graph::new(commits)))
        })
    }

    fn authors(&self) -> Result<&Authors> {
        let read = || {
            let lanes = (self.project.lanes.iter()).filter(|it| !self.is_shared_branch(it));
            let tips = Vec::from_iter(lanes.filter_map(|it| it.own_branch().zip(self.tip_of(it))));
            let branches = Vec::from_iter(tips.iter().map(|(branch, _)| *branch));
            let reflogs = self.project.store.reflogs(&branches)?;
            let mut authors = Authors::default();
            for (branch, tip) in tips {
                authors.add(branch, tip, reflogs.get(branch).map_or(&[], Vec::as_slice));
            }
            Ok(authors)
        };
        (self.stacks.authors.get_or_init(read).as_ref()).map_err(Clone::clone)
    }
}
