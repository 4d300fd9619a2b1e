//! Finds the uncommitted changes of the main checkout that look like a lane's work.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::readiness::MAX_PATHS;
use super::{Board, Facts, Notice};
use crate::base::error::{Code, Diagnostic};
use crate::base::git_path::GitPath;
use crate::base::text::first_few;
use crate::git::advice::{self, Transfer};
use crate::inspect::{Change, ChangeKind};
use crate::lane::project::Lane;
use crate::lane::records::AllowedPaths;

#[derive(Clone, Debug)]
pub(crate) struct StrayEdit {
    lane: String,
    folder: PathBuf,
    claim: Claim,
    paths: Vec<GitPath>,
    /// The lanes with as good a claim to one of the paths.
    rivals: BTreeSet<String>,
    /// `None` if Git could not move them without loss.
    transfer: Option<Transfer>,
}

/// Why a path belongs to a lane, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Allowed,
    Changing,
}

impl Board<'_> {
    /// It looks at the other lanes only if the main checkout has changes.
    pub(super) fn stray_edits(&self, main: &Facts) -> Vec<Notice> {
        let changes = main.verdict.changes();
        // A merge fills the main checkout with a lane's paths on purpose.
        if !main.lane.is_main
            || changes.is_empty()
            || main.operation().is_some()
            || self.project.store.common_dir().join("SQUASH_MSG").exists()
        {
            return Vec::new();
        }
        let paths = BTreeSet::from_iter(changed_paths(changes));
        let lanes = Vec::from_iter(self.project.lanes.iter().filter(|it| !it.is_main));
        let claims = (self.project.context().scheduler()).map(&lanes, |it| self.claims(it, &paths));

        let mut strays = BTreeMap::new();
        for path in paths {
            let Some(best) = claims.iter().filter_map(|it| it.get(path)).max() else {
                continue;
            };
            let mut owners = (0..lanes.len()).filter(|it| claims[*it].get(path) == Some(best));
            let Some(owner) = owners.next() else { continue };
            let stray = strays.entry(owner).or_insert_with(|| StrayEdit {
                lane: lanes[owner].name.clone(),
                folder: lanes[owner].path().to_owned(),
                claim: *best,
                paths: Vec::new(),
                rivals: BTreeSet::new(),
                transfer: None,
            });
            stray.claim = stray.claim.min(*best);
            stray.paths.push(path.clone());
            stray.rivals.extend(owners.map(|it| lanes[it].name.clone()));
        }
        let with_transfer = |(owner, mut stray): (usize, StrayEdit)| {
            let there = &self.inspection(lanes[owner]).verdict;
            let exists = |path: &GitPath| main.lane.path().join(path).symlink_metadata().is_ok();
            stray.transfer = (there.doubts().is_empty())
                .then(|| transfer(&stray.paths, changes, there.changes(), exists))
                .flatten();
            Notice::StrayEdit(Box::new(stray))
        };
        strays.into_iter().map(with_transfer).collect()
    }

    fn claims<'a>(
        &self,
        lane: &Lane,
        paths: &BTreeSet<&'a GitPath>,
    ) -> BTreeMap<&'a GitPath, Claim> {
        let head = lane.registration.head;
        let Some(head) = head.filter(|_| lane.path().is_dir() && !self.is_shared_branch(lane))
        else {
            return BTreeMap::new();
        };
        let inspection = self.inspection(lane);
        let uncommitted = BTreeSet::from_iter(changed_paths(inspection.verdict.changes()));
        let history = self.history(lane, head).ok();
        let history = history.filter(|it| it.is_integrated() != Some(true));
        let is_committed =
            |path| (history.as_ref()).is_some_and(|it| it.changed.files.contains_key(path));
        let patterns = lane.record.as_ref().map(|it| &it.ledger.allowed_paths);
        let allowed = patterns.and_then(|it| AllowedPaths::new(it).ok());
        let claim = |path: &&'a GitPath| match uncommitted.contains(path) || is_committed(*path) {
            true => Some((*path, Claim::Changing)),
            false => (allowed.as_ref()?.allows(path)).then_some((*path, Claim::Allowed)),
        };
        let mut claims = BTreeMap::from_iter(paths.iter().filter_map(claim));
        let has_landed = || {
            let progress = self.progress(lane, &self.project.store, head);
            progress.is_ok_and(|(_, has_landed)| has_landed)
        };
        if claims.values().any(|it| *it == Claim::Allowed) && history.is_none() && has_landed() {
            claims.retain(|_, it| *it == Claim::Changing);
        }
        claims
    }
}

fn changed_paths(changes: &[Change]) -> impl Iterator<Item = &GitPath> {
    let of_files = changes.iter().filter(|it| !it.kind.is_operation());
    of_files.map(|it| &it.exact_path)
}

/// How to move the first few of `paths` that a stash can carry from `here` to `there`.
fn transfer(
    paths: &[GitPath],
    here: &[Change],
    there: &[Change],
    exists: impl Fn(&GitPath) -> bool,
) -> Option<Transfer> {
    use ChangeKind::*;
    if there
        .iter()
        .any(|it| it.kind.is_operation() || it.kind == Conflicted)
    {
        return None;
    }
    let (at_source, at_target) = (by_path(here), by_path(there));
    let is_plain = |it: &&Change| {
        it.hidden == Some(false)
            && it.submodule.is_none()
            && !matches!(it.kind, Conflicted | NestedRepository | SubmoduleCommit)
    };
    let mut transfer = Transfer::default();
    for path in paths {
        let [ours, theirs] =
            [&at_source, &at_target].map(|it| it.get(path).map_or(&[][..], |it| it));
        let has = |changes: &[&Change], kind| changes.iter().any(|it| it.kind == kind);
        // Staging would overwrite a version that only an index holds.
        let is_half_staged = |changes: &[&Change]| has(changes, Staged) && changes.len() > 1;
        if transfer.paths.len() == MAX_PATHS
            || !ours.iter().chain(theirs).all(is_plain)
            || is_half_staged(theirs)
            || (is_half_staged(ours) && has(ours, Untracked))
        {
            continue;
        }
        let only_if = |is_so: bool| is_so.then(|| path.clone());
        let is_removed = matches!(ours, [only] if only.kind == Staged) && !exists(path);
        transfer.paths.push(path.clone());
        transfer.new.extend(only_if(has(ours, Untracked)));
        transfer.removed.extend(only_if(is_removed));
        (transfer.unstaged_there).extend(only_if(!theirs.is_empty() && !has(theirs, Staged)));
        transfer.keeps_stash |= is_half_staged(ours);
    }
    transfer.keeps_stash |=
        (here.iter()).any(|it| it.kind == Staged && !transfer.paths.contains(&it.exact_path));
    Some(transfer).filter(|it| !it.paths.is_empty())
}

fn by_path(changes: &[Change]) -> BTreeMap<&GitPath, Vec<&Change>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for change in changes {
        found.entry(&change.exact_path).or_default().push(change);
    }
    found
}

impl StrayEdit {
    /// `main` is the main checkout's folder.
    pub(super) fn explain(&self, main: &Path) -> Diagnostic {
        let claim = match self.claim {
            Claim::Changing => "is changing",
            Claim::Allowed => "is allowed to change",
        };
        let (lane, paths) = (&self.lane, first_few(self.paths.iter()));
        let mut message = format!("stray edit? {lane} {claim} {paths}");
        if !self.rivals.is_empty() {
            message += &format!(
                "; it could also belong to {}",
                first_few(self.rivals.iter())
            );
        }
        let command = match &self.transfer {
            Some(transfer) => transfer.command(main, &self.folder),
            None => {
                message += "; Git cannot safely move that there now";
                advice::status_of(main, &self.paths[..self.paths.len().min(MAX_PATHS)])
            }
        };
        Diagnostic::new(Code::StrayEdit, message).try_running(command)
    }
}
