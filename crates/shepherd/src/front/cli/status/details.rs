//! One lane, file by file.

use super::cells;
use crate::base::error::Diagnostic;
use crate::base::text::{ShellCommand, count, display_path};
use crate::front::cli::render::{self, BAD, GOOD, HEADING, NOTABLE, PLAIN, QUIET, paint};
use crate::inspect::hidden_first;
use crate::lane::evidence::CheckState;
use crate::lane::status::{Action, Facts, LaneStatus, Obstacle, Scope, Spelling};

pub(super) fn render(status: &LaneStatus, spelling: Spelling<'_>) -> String {
    let facts = &status.facts;
    let mut text = format!("{}\n", paint(HEADING, &facts.lane.name));
    text += &fact("worktree", display_path(facts.lane.path()));
    if let Some(head) = facts.head {
        text += &fact("head", head);
    }
    text.extend(facts.recency.subject.iter().map(|it| fact("subject", it)));
    if let Some(record) = &facts.lane.record {
        text += &fact("ledger", display_path(&record.address.ledger_path()));
    }
    let activity = super::activity::lines(facts).into_iter();
    text.extend(activity.map(|(label, value)| fact(label, value)));
    let problems = Diagnostic::abridge([facts.verdict.doubts(), &facts.problems].concat());
    if !problems.is_empty() {
        text += &heading("Problems", paint(BAD, problems.len()));
        text.extend(problems.iter().map(|it| render::labelled("  -", it)));
    }
    text += &[
        work(facts),
        commits(facts),
        checks(facts),
        scope(facts),
        conflicts(facts),
    ]
    .concat();

    // These have no section of their own.
    let is_unshown = |(it, _): &&(Obstacle, _)| {
        matches!(
            it,
            Obstacle::GuardChanged(_) | Obstacle::ParentRewritten(_) | Obstacle::WaitsFor(_)
        )
    };
    let held = Vec::from_iter(status.readiness.obstacles.iter().filter(is_unshown));
    if !held.is_empty() {
        text += &heading("Held back", paint(BAD, held.len()));
        text.extend(
            held.iter()
                .map(|it| render::labelled("  -", status.explain(it))),
        );
    }

    let notices = status.notices();
    if !notices.is_empty() {
        text += &heading("Notices", paint(NOTABLE, notices.len()));
        text.extend(notices.iter().map(|it| render::labelled("  -", it)));
    }

    let next = status.next_to_type(spelling);
    let is_this_command =
        status.readiness.next == Some(Action::ShowDetails(facts.lane.name.clone()));
    if let Some(next) = next.filter(|_| !is_this_command) {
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

fn work(facts: &Facts) -> String {
    let (style, summary) = cells::work(facts);
    let changes = hidden_first(facts.verdict.changes()).map(render::change);
    heading("Work", paint(style, summary)) + &changes.collect::<String>()
}

fn commits(facts: &Facts) -> String {
    let Some(history) = facts.history.as_ref().filter(|_| !facts.is_base) else {
        return String::new();
    };
    let mut summary = paint(
        PLAIN,
        format!(
            "{} ahead of {}, {} behind",
            history.ahead,
            history.base.name.short(),
            history.behind
        ),
    );
    if let Some(unpushed @ 1..) = facts.unpushed.filter(|_| facts.is_published) {
        summary += &format!(", {unpushed} unpushed");
    }
    if facts.has_landed == Some(true) {
        summary += &format!(", {}", paint(GOOD, "landed"));
    } else if history.is_integrated() == Some(true) {
        summary += &format!(", {}", paint(PLAIN, "nothing to merge"));
    }
    if let Some(parent) = facts.stack.stacked_on() {
        summary += &paint(PLAIN, format!(", stacked on {}", parent.short()));
    }
    let files = (facts.own_history().unwrap_or(history))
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

fn checks(facts: &Facts) -> String {
    let (style, summary) = cells::check_state(facts.evidence.state);
    let mut text = heading("Checks", paint(style, summary));
    for check in &facts.evidence.checks {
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
        text.extend(check.foreign_code.iter().map(|it| fact("  foreign", it)));
        text.extend(cells::trials(check).map(|(style, it)| format!("    {}\n", paint(style, it))));
    }
    text
}

fn scope(facts: &Facts) -> String {
    let allowed = facts
        .lane
        .record
        .iter()
        .flat_map(|it| &it.ledger.allowed_paths);
    let allowed: String = allowed.map(|glob| fact("allowed", glob)).collect();
    match &facts.scope {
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

fn conflicts(facts: &Facts) -> String {
    let with_base = facts
        .base_conflict()
        .map(|it| (it.with.name.short(), &it.paths));
    let with_lanes = facts
        .lane_conflicts
        .iter()
        .map(|it| (it.name.as_str(), &it.paths));
    let conflicts: Vec<_> = with_base.into_iter().chain(with_lanes).collect();
    if conflicts.is_empty() {
        return String::new();
    }
    let names = Vec::from_iter(conflicts.iter().map(|(name, _)| *name)).join(", ");
    let files = conflicts.iter().flat_map(|(other, paths)| {
        let line = move |path| format!("  {}\n", paint(PLAIN, format!("with {other} in {path}")));
        paths.iter().map(line)
    });
    heading("Conflicts", paint(BAD, names)) + &files.collect::<String>()
}
