//! The board: one row for each worktree, with its next command beneath, in 80 columns.

use unicode_width::UnicodeWidthStr;

use super::cells;
use crate::base::text::{ShellCommand, display_path, escape_controls};
use crate::front::cli::render::{self, Cell, HEADING, NOTABLE, PLAIN, QUIET, paint, shorten};
use crate::lane::evidence::CheckState;
use crate::lane::status::{LaneStatus, Obstacle, Spelling};

const WIDTH: usize = 80;
const GAP: usize = 2;
const COLUMNS: usize = 6;
/// The first and the last column hold names, and give way when a row is too wide.
const HEADINGS: [&str; COLUMNS] = ["LANE", "WORK", "COMMITS", "CHECKS", "SCOPE", "CONFLICTS"];

pub(super) fn render(rows: &[LaneStatus], spelling: Spelling<'_>) -> String {
    let headings = HEADINGS.map(|heading| (QUIET, heading.to_owned()));
    let lines: Vec<_> = rows.iter().map(|row| cells_of(row, spelling)).collect();
    let widths = fit(lines.iter().chain([&headings]));
    let mut text = line(&headings, widths);
    for (row, cells) in std::iter::zip(rows, &lines) {
        text += &line(cells, widths);
        text.extend(notes(row, spelling));
    }
    text
}

/// The rows that are ready, with no notes.
pub(super) fn render_rows<'a>(lines: impl Iterator<Item = &'a [Cell; COLUMNS]> + Clone) -> String {
    let widths = fit(lines.clone());
    lines.map(|cells| line(cells, widths)).collect()
}

pub(super) fn cells_of(status: &LaneStatus, spelling: Spelling<'_>) -> [Cell; COLUMNS] {
    let facts = &status.facts;
    let name = match facts.lane.own_branch() {
        Some(branch) => branch.short().to_owned(),
        None => format!(
            "{} (detached)",
            display_path(&spelling.of(facts.lane.path()))
        ),
    };
    let checks = cells::check_state(facts.evidence.state);
    [
        (HEADING, name),
        cells::work(facts),
        cells::commits(facts),
        checks,
        cells::scope(facts),
        cells::conflicts(facts),
    ]
    .map(|(style, text)| (style, escape_controls(&text)))
}

/// Only the two columns of names give way.
fn fit<'a>(lines: impl Iterator<Item = &'a [Cell; COLUMNS]>) -> [usize; COLUMNS] {
    let mut widths = lines.fold([0; COLUMNS], |widths, cells| {
        std::array::from_fn(|column| widths[column].max(cells[column].1.width()))
    });
    let [lane, middle @ .., conflicts] = &mut widths;
    let room = WIDTH.saturating_sub(middle.iter().sum::<usize>() + (COLUMNS - 1) * GAP);
    *lane = (*lane).min(
        room.saturating_sub(HEADINGS[COLUMNS - 1].len())
            .max(HEADINGS[0].len()),
    );
    *conflicts = (*conflicts).min(room.saturating_sub(*lane).max(HEADINGS[COLUMNS - 1].len()));
    widths
}

fn line(cells: &[Cell; COLUMNS], widths: [usize; COLUMNS]) -> String {
    let padded = std::iter::zip(cells, widths).map(|((style, text), width)| {
        let text = shorten(text, width);
        paint(*style, &text) + &" ".repeat(width.saturating_sub(text.width()) + GAP)
    });
    format!("{}\n", padded.collect::<String>().trim_end())
}

/// The lines beneath a row: why the lane is unknown, its notices, which command passed, and what to
/// run.
fn notes(status: &LaneStatus, spelling: Spelling<'_>) -> Vec<String> {
    let facts = &status.facts;
    let note = |label: &str, style, text: &str| {
        let room = WIDTH - label.len() - 3;
        format!(
            "  {} {}\n",
            paint(QUIET, label),
            paint(style, shorten(&escape_controls(text), room))
        )
    };
    let mut notes = Vec::new();
    if let Some(problem) = facts.verdict.doubts().iter().chain(&facts.problems).next() {
        let is_about_file = problem.path.as_ref().is_some_and(|it| it.is_relative());
        let text = match facts.lane.record_fault.as_ref() == Some(problem) {
            true => format!("a ledger: {}", problem.message),
            false if is_about_file => problem.to_string(),
            false => problem.message.clone(),
        };
        notes.push(note("why:", PLAIN, &text));
    }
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
    let is_shown = |it: &&crate::lane::evidence::Check| {
        !it.required && matches!(it.state, CheckState::Passed | CheckState::Failed)
    };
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
    if let Some(next) = status.next(spelling) {
        // A command is never cut. The details have room for a long one.
        let details = ShellCommand::new("shepherd")
            .args(["status", &facts.lane.name])
            .to_string();
        let fits = escape_controls(&next).width() <= WIDTH - "  next: ".len();
        notes.push(format!(
            "  {} {}\n",
            paint(QUIET, "next:"),
            render::command(if fits { &next } else { &details })
        ));
    }
    notes
}
