//! Checks for a Git operation that was started and not finished.

use super::change::{ChangeKind, WHOLE};
use super::findings::{Findings, Outcome};
use crate::base::error::Result;
use crate::base::fs;
use crate::git::Repository;

pub(super) struct NoOperation(());

/// `REBASE_HEAD` and `AUTO_MERGE` are left out, because they outlive their operations.
const MARKERS: [(&str, ChangeKind); 9] = [
    ("MERGE_HEAD", ChangeKind::UnfinishedMerge),
    ("NOTES_MERGE_PARTIAL", ChangeKind::UnfinishedMerge),
    ("MERGE_AUTOSTASH", ChangeKind::Autostash),
    ("CHERRY_PICK_HEAD", ChangeKind::UnfinishedCherryPick),
    ("REVERT_HEAD", ChangeKind::UnfinishedRevert),
    ("BISECT_START", ChangeKind::UnfinishedBisect),
    ("BISECT_LOG", ChangeKind::UnfinishedBisect),
    ("rebase-merge", ChangeKind::UnfinishedRebase),
    ("rebase-apply", ChangeKind::UnfinishedRebase),
];

pub(super) fn check(repo: &Repository) -> Result<Outcome<NoOperation>> {
    let mut found = Findings::default();
    let present = repo.markers(&MARKERS.map(|(name, _)| name))?;
    for (name, kind) in MARKERS.into_iter().filter(|(it, _)| present.contains(it)) {
        let is_am =
            name == "rebase-apply" && fs::exists(&repo.git_dir().join(name).join("applying"))?;
        found.change(
            WHOLE,
            if is_am {
                ChangeKind::UnfinishedAm
            } else {
                kind
            },
        );
    }
    // Between two commits of a series, this list is the only trace.
    match fs::read_start(&repo.git_dir().join("sequencer/todo"), "revert".len())? {
        Some(verb) if verb == b"revert" => found.change(WHOLE, ChangeKind::UnfinishedRevert),
        Some(_) => found.change(WHOLE, ChangeKind::UnfinishedCherryPick),
        None => {}
    }
    Ok(found.or_prove(NoOperation(())))
}
