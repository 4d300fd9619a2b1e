//! Decides which ledger speaks for which worktree.

use std::collections::BTreeSet;
use std::path::Path;

use super::Lane;
use crate::base::error::{Code, Error};
use crate::base::text::ShellCommand;
use crate::lane::records::{self, Field, Record};

/// How well a ledger fits a worktree. Paths are reused more often than branch names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    PathButOtherBranch,
    BranchButOtherPath,
    OneAndTheOtherBlank,
    Both,
}

pub(super) fn attach(lanes: &mut [Lane], records_home: &Path, here: &Path) {
    let (records, unreadable) = collect(lanes, records_home, here);
    // A ledger that cannot be read might be any lane's, and might restrict that lane.
    let is_nameless = |it: &&Record| {
        [Field::Worktree, Field::Branch]
            .iter()
            .all(|field| it.ledger.get(*field).is_none())
    };
    let ownerless = unreadable.or_else(|| {
        records
            .iter()
            .filter(is_nameless)
            .find_map(|it| it.fault.clone())
    });

    let fits: Vec<Vec<_>> = (records.iter())
        .map(|record| lanes.iter().map(fit_of(record)).collect())
        .collect();
    for (position, lane) in lanes.iter_mut().enumerate() {
        // A ledger speaks only for the worktree with the best fit.
        let claims = std::iter::zip(&records, &fits).filter_map(|(record, fits)| {
            let fit = fits[position]?;
            (fits.iter().max() == Some(&Some(fit))).then_some((fit, record))
        });
        // The project's own ledgers outrank any that a lane wrote for itself.
        let rank = |(fit, record): &(Fit, &Record)| (record.address.root == records_home, *fit);
        let claims: Vec<_> = claims.collect();
        let best = claims.iter().map(rank).max();
        let mut claims = claims.into_iter().filter(|claim| Some(rank(claim)) == best);
        let Some((fit, record)) = claims.next() else {
            lane.record_fault.clone_from(&ownerless);
            continue;
        };
        let rival = claims.next().map(|(_, rival)| rival);
        lane.record_fault = record
            .fault
            .clone()
            .or_else(|| disagreement(record, fit, rival));
        lane.record = Some(record.clone());
    }
}

/// The ledgers in `records_home`, in every worktree, and in the folders above `here`. Of committed
/// copies the one in `records_home` wins, so that a lane cannot widen its own scope.
pub(super) fn collect(
    lanes: &[Lane],
    records_home: &Path,
    here: &Path,
) -> (Vec<Record>, Option<Error>) {
    let inside = |folder: &&Path| {
        lanes
            .iter()
            .any(|lane| folder.starts_with(lane.path()) && *folder != lane.path())
    };
    let worktrees = lanes
        .iter()
        .map(Lane::path)
        .filter(|it| *it != records_home);
    let roots = [records_home]
        .into_iter()
        .chain(worktrees)
        .chain(here.ancestors().take_while(inside));
    let (mut records, mut seen, mut unreadable) = (Vec::new(), BTreeSet::new(), None);
    for root in roots {
        match records::read_all(root) {
            Ok(found) => records.extend(found),
            // A worktree that cannot be entered is its own row's problem.
            Err(_) if root.join(".").metadata().is_err() => {}
            Err(problem) => unreadable = Some(problem),
        }
    }
    records.retain(|it| seen.insert((it.address.batch.clone(), it.address.name.clone())));
    (records, unreadable)
}

/// The lane that `record` fits best, and whether nothing in the record speaks against that lane.
pub(super) fn best_fit<'a>(
    record: &Record,
    lanes: impl Iterator<Item = &'a mut Lane>,
) -> Option<(&'a mut Lane, bool)> {
    let fit = fit_of(record);
    let fits = lanes.filter_map(|lane| Some((fit(lane)?, lane)));
    let (fit, lane) = fits.max_by_key(|(fit, _)| *fit)?;
    Some((lane, fit >= Fit::OneAndTheOtherBlank))
}

/// Whether the ledger has both the lane's path and its branch.
pub(super) fn fits_exactly(record: &Record, lane: &Lane) -> bool {
    fit_of(record)(lane) == Some(Fit::Both)
}

/// Resolves the ledger's path once, however many lanes there are.
fn fit_of(record: &Record) -> impl Fn(&Lane) -> Option<Fit> {
    let path = record.ledger.get(Field::Worktree).map(|path| {
        let path = record.address.root.join(path);
        path.canonicalize().unwrap_or(path)
    });
    move |lane| fit(record, path.as_deref(), lane)
}

fn fit(record: &Record, path: Option<&Path>, lane: &Lane) -> Option<Fit> {
    let has_path = path.map(|it| it == lane.path());
    let has_branch = (record.ledger.get(Field::Branch)).map(|name| {
        lane.own_branch()
            .is_some_and(|it| [it.as_str(), it.short()].contains(&name))
    });
    match (has_path, has_branch) {
        (Some(true), Some(true)) => Some(Fit::Both),
        (Some(true), None) | (None, Some(true)) => Some(Fit::OneAndTheOtherBlank),
        (Some(false), Some(true)) => Some(Fit::BranchButOtherPath),
        (Some(true), Some(false)) => Some(Fit::PathButOtherBranch),
        _ => None,
    }
}

fn disagreement(record: &Record, fit: Fit, rival: Option<&Record>) -> Option<Error> {
    let recorded = |field| record.ledger.get(field).unwrap_or_default();
    let mismatch = |message| Error::new(Code::LedgerMismatch, message);
    let problem = match (rival, fit) {
        (Some(rival), _) => {
            let paths = [record, rival].map(|it| it.address.ledger_path());
            let older = paths
                .iter()
                .min_by_key(|it| it.metadata().and_then(|it| it.modified()).ok())?;
            mismatch(format!(
                "names the same lane as {}; keep one",
                paths[1].display()
            ))
            .try_running(ShellCommand::new("mv").args([older, &older.with_added_extension("old")]))
        }
        (None, Fit::PathButOtherBranch) => mismatch(format!(
            "records this worktree on {}",
            recorded(Field::Branch)
        )),
        (None, Fit::BranchButOtherPath) => mismatch(format!(
            "records this branch at {}",
            recorded(Field::Worktree)
        )),
        (None, _) => return None,
    };
    Some(problem.at(record.address.ledger_path()))
}
