//! Turns a verdict into the report's account of uncommitted work.

use std::path::Path;

use super::Report;
use super::report::Work;
use crate::diagnostic::{Code, Diagnostic};
use crate::git::advice;
use crate::inspect::{self, Change, ChangeKind, Verdict};
use crate::text::{count, first_few};

/// Diagnostics of one code that are given in full. The rest are counted.
const PER_CODE: usize = 20;

pub(super) fn describe(top: &Path, verdict: Verdict, require_clean: bool, report: &mut Report) {
    let dirty = verdict.dirty();
    let found = verdict.into_findings();
    let mut doubts = found.doubts;
    doubts.extend(found.changes.iter().filter_map(|it| lost_file(top, it)));

    report.work = match dirty {
        Some(false) => Work::Clean,
        Some(true) if doubts.is_empty() => Work::Dirty,
        _ => Work::Unknown,
    };
    let problems = &mut report.problems.0;
    doubts.sort_by_key(|doubt| doubt.code);
    for alike in doubts.chunk_by(|a, b| a.code == b.code) {
        let (shown, rest) = alike.split_at(alike.len().min(PER_CODE));
        problems.extend_from_slice(shown);
        if let Some(next) = rest.first() {
            let message = format!("and {} of this kind", count(rest.len(), "more path"));
            problems.push(Diagnostic::new(next.code, message));
        }
    }
    if require_clean && report.work == Work::Dirty {
        problems.push(uncommitted(top, &found.changes));
    }
    report.changes = found.changes;
}

/// This command certifies only what it could read, and there is no file here to read.
fn lost_file(top: &Path, change: &Change) -> Option<Diagnostic> {
    let (code, message) = match change.kind {
        ChangeKind::Deleted => (Code::FileMissing, "is tracked but missing"),
        ChangeKind::TypeChanged => (
            Code::UnexpectedFileType,
            "is not the type of file that is tracked",
        ),
        _ => return None,
    };
    let show = advice::show_unstaged(&change.repository(top), change.inner_path());
    Some(
        Diagnostic::new(code, message)
            .at(&change.path)
            .try_running(show),
    )
}

fn uncommitted(top: &Path, changes: &[Change]) -> Diagnostic {
    let hidden = changes.iter().filter(|change| change.is_hidden()).count();
    let names = changes
        .iter()
        .map(|change| match change.kind.is_operation() {
            true => change.kind.label(),
            false => &change.path,
        });
    let message = format!(
        "{}{}: {}",
        count(changes.len(), "uncommitted change"),
        match hidden {
            0 => String::new(),
            _ => format!(" ({hidden} hidden from git status)"),
        },
        first_few(names),
    );
    Diagnostic::new(Code::Dirty, message).try_running(inspect::reveal(top, changes))
}
