//! One lane, file by file.

use std::path::Path;

use super::{cells, nearby};
use crate::board::{Row, Scope, Standing};
use crate::cli::render::{self, BAD, GOOD, HEADING, PLAIN, QUIET, paint};
use crate::diagnostic::Diagnostic;
use crate::evidence::CheckState;
use crate::inspect::hidden_first;
use crate::text::{ShellCommand, count, display_path};

pub(super) fn render(row: &Row<'_>, here: &Path) -> String {
    let mut text = format!("{}\n", paint(HEADING, &row.lane.name));
    text += &fact("worktree", display_path(row.lane.path()));
    if let Some(head) = row.head {
        text += &fact("head", head);
    }
    if let Some(record) = &row.lane.record {
        text += &fact("ledger", display_path(&record.address.ledger_path()));
    }
    let problems = Diagnostic::abridge(&[row.verdict.doubts(), &row.problems].concat());
    if !problems.is_empty() {
        text += &heading("Problems", paint(BAD, problems.len()));
        text.extend(problems.iter().map(|it| render::labelled("  -", it)));
    }
    text += &[
        work(row),
        commits(row),
        checks(row),
        scope(row),
        conflicts(row),
    ]
    .concat();

    let next = row.next(&nearby(row, here));
    let is_this_command = |next: &String| next.starts_with("shepherd status ");
    if let Some(next) = next.filter(|it| !is_this_command(it)) {
        text += &heading("Next", render::command(&next));
    }
    text
}

fn fact(label: &str, value: impl std::fmt::Display) -> String {
    format!(
        "  {} {}\n",
        paint(QUIET, format!("{label:<12}")),
        paint(PLAIN, value)
    )
}

fn heading(title: &str, summary: String) -> String {
    format!("\n{} {summary}\n", paint(HEADING, format!("{title}:")))
}

fn work(row: &Row<'_>) -> String {
    let (style, summary) = cells::work(row);
    let changes = hidden_first(row.verdict.changes()).map(render::change);
    heading("Work", paint(style, summary)) + &changes.collect::<String>()
}

fn commits(row: &Row<'_>) -> String {
    let Some((base, history)) = row
        .base
        .as_ref()
        .zip(row.history.as_ref())
        .filter(|_| !row.is_base())
    else {
        return String::new();
    };
    let mut summary = paint(
        PLAIN,
        format!(
            "{} ahead of {}, {} behind",
            history.ahead,
            base.name.short(),
            history.behind
        ),
    );
    if !history.is_pending() {
        summary += &format!(", {}", paint(GOOD, "nothing left to land"));
    }
    let files =
        history
            .changed
            .files
            .iter()
            .map(|(path, delta)| match (delta.before, delta.after) {
                (None, _) => fact("added", path),
                (_, None) => fact("deleted", path),
                _ => fact("modified", path),
            });
    heading("Commits", summary) + &files.collect::<String>()
}

fn checks(row: &Row<'_>) -> String {
    let (style, summary) = cells::check_state(row.evidence.state);
    let mut text = heading("Checks", paint(style, summary));
    for check in &row.evidence.checks {
        let (style, state) = cells::check_state(check.state);
        let required = if check.required { " (required)" } else { "" };
        let command = check
            .command
            .as_ref()
            .map(|words| format!(": {}", ShellCommand::of(words)));
        let what = format!("{}{required}{}", check.name, command.unwrap_or_default());
        text += &format!(
            "  {} {}\n",
            paint(style, format!("{state:<12}")),
            paint(PLAIN, what)
        );
        text.extend(
            check
                .changed_since
                .iter()
                .flatten()
                .map(|path| fact("  changed", path)),
        );
        if let (CheckState::Failed, Some(log)) = (check.state, &check.log) {
            text += &fact("  log", display_path(log));
        }
    }
    text
}

fn scope(row: &Row<'_>) -> String {
    let allowed = row
        .lane
        .record
        .iter()
        .flat_map(|it| &it.ledger.allowed_paths);
    let allowed: String = allowed.map(|glob| fact("allowed", glob)).collect();
    match &row.scope {
        Scope::Unset => String::new(),
        Scope::Within => heading("Scope", paint(GOOD, "ok")) + &allowed,
        Scope::Unknown => heading("Scope", paint(BAD, "unknown")) + &allowed,
        Scope::Outside(paths) => {
            let outside: String = paths.iter().map(|path| fact("outside", path)).collect();
            heading(
                "Scope",
                paint(BAD, format!("{} outside", count(paths.len(), "path"))),
            ) + &allowed
                + &outside
        }
    }
}

fn conflicts(row: &Row<'_>) -> String {
    let Some(names) = cells::conflict_names(row).filter(|it| !it.is_empty()) else {
        return String::new();
    };
    let paths = match row.history.as_ref().map(|it| &it.standing) {
        Some(Standing::Conflicting(paths)) => &paths[..],
        _ => &[],
    };
    let with_base = row.base.iter().map(|base| (base.name.short(), paths));
    let with_rivals = row
        .rivals
        .iter()
        .map(|(lane, paths)| (lane.name.as_str(), &paths[..]));
    let files = with_base
        .chain(with_rivals)
        .flat_map(|(other, paths)| paths.iter().map(move |path| fact(other, path)));
    heading("Conflicts", paint(BAD, names.join(", "))) + &files.collect::<String>()
}
