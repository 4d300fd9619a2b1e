//! The lines beneath a row: why the lane is held up, its notices, which command passed, and what to run.

use std::collections::HashMap;

use unicode_width::UnicodeWidthStr;

use super::cells;
use super::table::View;
use crate::base::git_path::GitPath;
use crate::base::text::{ShellCommand, display_path, escape_controls, first_few};
use crate::front::cli::render::{self, NOTABLE, PLAIN, QUIET, paint};
use crate::front::cutting::{cut_end, shorten};
use crate::lane::evidence::{Check, CheckState};
use crate::lane::status::{Action, Facts, LaneStatus, Obstacle, Scope};

/// The details have the rest.
const MAX_CONFLICTS: usize = 3;

pub(super) fn render(status: &LaneStatus, subject: Option<String>, view: View<'_>) -> String {
    let (
        facts,
        View {
            spelling, width, ..
        },
    ) = (&status.facts, view);
    let room = |label: &str| width.saturating_sub(label.len() + 3);
    let line = |label: &str, text: String| format!("  {} {text}\n", paint(QUIET, label));
    let note = |label: &str, style, text: &str| {
        line(
            label,
            paint(style, shorten(&escape_controls(text), room(label))),
        )
    };
    let subject = subject.map(|it| line("last:", paint(QUIET, cut_end(&it, room("last:")))));
    let mut notes = Vec::from_iter(subject);
    if let Some(problem) = facts.verdict.doubts().iter().chain(&facts.problems).next() {
        let is_about_file = problem.path.as_ref().is_some_and(|it| it.is_relative());
        let text = match facts.lane.record_fault.as_ref() == Some(problem) {
            true => format!("a ledger: {}", problem.message),
            false if is_about_file => problem.to_string(),
            false => problem.message.clone(),
        };
        notes.push(note("why:", PLAIN, &text));
    }
    notes.extend(conflicts(facts).iter().map(|it| wrapped(it, width)));
    notes.extend(facts.pull.as_ref().map(super::pull::note));
    if let Some(parent) = facts.stack.stacked_on() {
        notes.push(note("stacked on:", PLAIN, parent.short()));
    }
    for obstacle in &status.readiness.obstacles {
        if let Obstacle::GuardChanged(_) | Obstacle::ParentRewritten(_) = obstacle.0 {
            notes.push(note("why:", PLAIN, &status.explain(obstacle).message));
        }
    }
    let activity = super::activity::lines(facts).into_iter();
    notes.extend(activity.map(|(label, text)| note(&format!("{label}:"), PLAIN, &text)));
    let mut notices = status.notices();
    notices.dedup_by_key(|it| it.code);
    notes.extend(
        notices
            .iter()
            .map(|it| note("notice:", NOTABLE, &it.message)),
    );
    // With no required checks any pass counts, so readers need to see which command passed.
    let is_shown =
        |it: &&Check| !it.required && matches!(it.state, CheckState::Passed | CheckState::Failed);
    for check in facts.evidence.checks.iter().filter(is_shown) {
        let command = ShellCommand::of(check.command.iter().flatten()).to_string();
        notes.push(note(
            &format!("{}:", cells::check_state(check.state).1),
            PLAIN,
            &command,
        ));
    }
    for check in &facts.evidence.checks {
        let trials = cells::trials(check);
        notes.extend(
            trials.map(|(style, it)| note("proof:", style, &format!("{}: {it}", check.title()))),
        );
        notes.extend(
            check
                .foreign_code
                .iter()
                .map(|it| note("foreign code:", NOTABLE, it)),
        );
        if let (CheckState::Failed, Some(log)) = (check.state, &check.log) {
            // A path that is cut cannot be opened.
            let (label, log) = (paint(QUIET, "log:"), display_path(&spelling.of(log)));
            notes.push(format!("  {label} {}\n", paint(PLAIN, log)));
        }
    }
    if let Scope::Outside(paths) = &facts.scope {
        notes.push(note("out of scope:", PLAIN, &first_few(paths.iter())));
    }
    notes.concat()
}

/// `given` has the commands of the rows above, each with its lane. Where the base is behind, all
/// ready lanes have the same one.
pub(super) fn next(
    status: &LaneStatus,
    view: View<'_>,
    given: &mut HashMap<String, String>,
) -> String {
    let (name, label) = (&status.facts.lane.name, paint(QUIET, "next:"));
    let Some(next) = status.next_to_type(view.spelling) else {
        return String::new();
    };
    let is_landing = matches!(status.readiness.next, Some(Action::Land(_)));
    if let Some(lane) = given.get(&next).filter(|_| is_landing) {
        return format!("  {label} {}\n", paint(QUIET, format!("as for {lane}")));
    }
    // A command is never cut. The details have room for a long one of Git's.
    let is_whole = "  next: ".len() + escape_controls(&next).width() <= view.width
        || is_landing
        || matches!(
            status.readiness.next,
            Some(Action::Remove { .. } | Action::Verify)
        );
    let details = ShellCommand::new("shepherd")
        .args(["status", name])
        .to_string();
    let shown = if is_whole { next } else { details };
    given.insert(shown.clone(), name.clone());
    format!("  {label} {}\n", render::command(&shown))
}

/// One sentence for each set of files, since many attempts at one task all conflict in the same.
fn conflicts(facts: &Facts) -> Vec<String> {
    let with_branches = facts
        .base_conflict()
        .into_iter()
        .chain(&facts.target_conflict);
    let with_branches = with_branches.map(|it| (it.with.name.short(), &it.paths));
    let with_lanes = facts
        .lane_conflicts
        .iter()
        .map(|it| (it.name.as_str(), &it.paths));
    let mut groups: Vec<(&Vec<GitPath>, Vec<&str>)> = Vec::new();
    for (name, paths) in with_branches.chain(with_lanes) {
        match groups.iter_mut().find(|(it, _)| *it == paths) {
            Some((_, names)) => names.push(name),
            None => groups.push((paths, vec![name])),
        }
    }
    let rest = groups.split_off(groups.len().min(MAX_CONFLICTS));
    let rest = Vec::from_iter(rest.into_iter().flat_map(|(_, names)| names));
    let no_paths = Vec::new();
    groups.extend((!rest.is_empty()).then_some((&no_paths, rest)));
    let say = |(paths, names): &(&Vec<GitPath>, Vec<&str>)| {
        let place = (!paths.is_empty()).then(|| format!(" in {}", first_few(paths.iter())));
        format!(
            "conflicts with {}{}",
            first_few(names.iter()),
            place.unwrap_or_default()
        )
    };
    groups.iter().map(say).collect()
}

/// For a sentence of names, none of which may be cut.
fn wrapped(sentence: &str, width: usize) -> String {
    let (mut lines, mut line) = (Vec::new(), String::from(" "));
    for word in escape_controls(sentence).split(' ') {
        if line.width() + 1 + word.width() > width && !line.trim().is_empty() {
            lines.push(std::mem::replace(&mut line, "   ".into()));
        }
        line = format!("{line} {word}");
    }
    lines
        .iter()
        .chain([&line])
        .map(|it| paint(NOTABLE, it) + "\n")
        .collect()
}
