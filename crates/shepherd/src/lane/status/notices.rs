//! What people should know about a lane or a repository, though it keeps nothing from landing.

use std::path::{Path, PathBuf};

use super::stray::StrayEdit;
use super::{Board, Facts, Operation};
use crate::base::error::{Error, Result};
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;
use crate::git::{Ancestry, ReflogEntry, Tip};
use crate::inspect::ChangeKind;
use crate::lane::history::{DroppedCommit, History, Keepers, Landing, Reflog, RevertedCommit};
use crate::lane::project::{Base, Leak, Upstream};
use crate::lane::records::Address;

#[derive(Clone, Debug)]
pub(crate) enum Notice {
    Stash(ReflogEntry),
    DroppedCommit(DroppedCommit),
    RevertsBase(RevertedCommit),
    /// The lane's work is not proven to have landed, and its pushed branch has been deleted.
    UpstreamGone(FullRef),
    /// The base, by this name, merged the lane's commits and has undone them.
    TakenBack(FullRef),
    /// The base has an earlier version of the lane's work, and a merge would not bring the rest.
    Superseded(FullRef),
    /// The lane edits or deletes these tests, which the commit `since` has.
    TestsChanged {
        paths: Vec<GitPath>,
        since: ObjectId,
    },
    StrayEdit(Box<StrayEdit>),
    DamagedReceipt(Error),
    /// The ledger at this address is gone, and its copy stands in.
    LedgerMissing(Address),
    /// The ledger's base has been deleted, and its work has landed.
    BaseGone {
        recorded: String,
        instead: FullRef,
    },
    ConflictUnknown {
        lane: String,
        cause: Error,
    },
    BaseDiverged {
        branch: Tip,
        upstream: Upstream,
    },
    SharedConfig {
        leak: Leak,
        file: PathBuf,
    },
}

impl Notice {
    pub(super) fn of_stored_files(facts: &Facts) -> Vec<Self> {
        let lost = facts
            .lane
            .record
            .iter()
            .filter(|_| facts.lane.is_ledger_lost);
        let damaged = facts.evidence.damaged.iter().cloned();
        (lost.map(|it| Self::LedgerMissing(it.address.clone())))
            .chain(damaged.map(Self::DamagedReceipt))
            .collect()
    }

    /// Why a lane with nothing to merge has not landed, if it has work.
    pub(super) fn of_landing(landing: Landing, history: &History) -> Option<Self> {
        match landing {
            Landing::TakenBack => Some(Self::TakenBack(history.base.name.clone())),
            Landing::Superseded => Some(Self::Superseded(history.base.name.clone())),
            Landing::Landed | Landing::Unproven => None,
        }
    }
}

impl Board<'_> {
    pub(super) fn project_notices(&self, base: Option<&Base>) -> Vec<Notice> {
        let file = self.project.store.shared_config_file();
        let leaks = self.project.leaks().unwrap_or_default().iter().cloned();
        let leaks = leaks.map(|leak| Notice::SharedConfig {
            leak,
            file: file.clone(),
        });
        let diverged = base.and_then(|base| {
            let (branch, upstream) = (base.own.clone(), base.diverged()?.clone());
            // In a shallow clone, the commits that join the two may only be missing.
            let (store, ours, theirs) = (&self.project.store, branch.commit, upstream.tip.commit);
            let is_cut = store.ancestry(ours, theirs) == Ok(Ancestry::Unproven)
                && store
                    .merge_bases(ours, theirs)
                    .is_ok_and(|it| it.is_empty());
            (!is_cut).then_some(Notice::BaseDiverged { branch, upstream })
        });
        leaks.chain(diverged).collect()
    }

    pub(super) fn stashes_on(
        &self,
        branch: Option<&FullRef>,
        reflog: Option<&Reflog>,
    ) -> Result<Vec<Notice>> {
        let stashes = self.stashes.get_or_init(|| self.project.store.stashes());
        let is_vacant =
            |name: &FullRef| (self.project.branches()).is_ok_and(|it| it.tip(name).is_none());
        let former = reflog
            .into_iter()
            .flat_map(Reflog::former_names)
            .filter(is_vacant);
        let names = Vec::from_iter(branch.cloned().into_iter().chain(former));
        let is_ours = |stash: &&ReflogEntry| {
            (names.iter()).any(|it| stashed_on(&stash.subject) == it.branch_name())
        };
        let ours = stashes
            .as_ref()
            .map_err(Clone::clone)?
            .iter()
            .filter(is_ours);
        Ok(ours.cloned().map(Notice::Stash).collect())
    }

    /// A notice that cannot be worked out, as in a partial clone, is left out.
    pub(super) fn history_notices(
        &self,
        facts: &Facts,
        base: &Base,
        reflog: &Reflog,
        top: &Path,
    ) -> Vec<Notice> {
        let mut notices = Vec::new();
        let Some(history) = facts
            .history
            .as_ref()
            .filter(|_| facts.operation() != Some(Operation::Rebase))
        else {
            return notices;
        };
        let stash = |notice: &Notice| match notice {
            Notice::Stash(it) => Some(it.commit),
            _ => None,
        };
        let staged = (facts.verdict.changes().iter()).filter(|it| it.kind == ChangeKind::Staged);
        let keepers = Keepers {
            head: history.head,
            base,
            stashes: facts.notices.iter().filter_map(stash).collect(),
            staged: staged.map(|it| &it.exact_path).collect(),
            top,
        };
        let dropped = self.historian.dropped_commits(reflog, &keepers);
        notices.extend(dropped.into_iter().flatten().map(Notice::DroppedCommit));

        if facts.has_landed != Some(true) && facts.operation().is_none() {
            let tracked = facts
                .verdict
                .changes()
                .iter()
                .filter(|it| !it.kind.is_untracked());
            let uncommitted: Vec<_> = tracked.map(|it| &it.exact_path).collect();
            let reverted = self
                .historian
                .reverted_commits(history, reflog, &uncommitted, top);
            notices.extend(reverted.into_iter().flatten().map(Notice::RevertsBase));
        }
        let is_unproven = history.is_integrated() != Some(true);
        let gone = facts
            .gone_upstream
            .clone()
            .flatten()
            .filter(|_| is_unproven);
        notices.extend(gone.map(Notice::UpstreamGone));
        notices
    }
}

/// No branch has a colon in its name.
fn stashed_on(subject: &str) -> Option<&str> {
    let rest = subject
        .strip_prefix("WIP on ")
        .or_else(|| subject.strip_prefix("On "))?;
    rest.split(':').next()
}
