//! Puts a verdict into the report, under this command's stricter rule for lost files.

use std::path::Path;

use super::Report;
use crate::base::error::{Code, Diagnostic, Error};
use crate::git::advice;
use crate::inspect::{self, Change, ChangeKind, Verdict};

pub(super) fn describe(top: &Path, verdict: Verdict, require_clean: bool, report: &mut Report) {
    let lost = verdict
        .changes()
        .iter()
        .filter_map(|it| lost_file(top, it))
        .collect();
    let verdict = verdict.doubted(lost);
    let problems = &mut report.diagnostics;
    problems.extend(Diagnostic::abridge(verdict.doubts()));
    if let (true, Verdict::Dirty(changes)) = (require_clean, &verdict) {
        problems.push(inspect::describe_work(top, changes).into());
    }
    report.verdict = Some(verdict);
}

/// This command certifies only files that were read, and there is no file here to read.
fn lost_file(top: &Path, change: &Change) -> Option<Error> {
    let (code, message) = match change.kind {
        ChangeKind::Deleted => (Code::FileMissing, "is tracked but missing"),
        ChangeKind::TypeChanged => (
            Code::UnexpectedFileType,
            "is not the type of file that is tracked",
        ),
        _ => return None,
    };
    let show = advice::show_unstaged(&change.repository(top), &change.inner_path());
    Some(Error::new(code, message).at(&change.path).try_running(show))
}
