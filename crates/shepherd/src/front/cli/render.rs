//! Pieces of text that several commands print. Names are escaped here, on their way out.

use std::fmt::Display;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use crate::base::error::Diagnostic;
use crate::base::text::{escape_controls, is_terminal_control};
pub(super) use crate::front::palette::{BAD, COMMAND, Cell, GOOD, HEADING, NOTABLE, PLAIN, QUIET};
use crate::inspect::Change;

pub(super) fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", escape_controls(&text.to_string()))
}

pub(super) fn error(problem: impl Into<Diagnostic>) -> String {
    labelled(paint(BAD, "error:"), problem)
}

/// With its control characters spelled out, a command would name another file.
pub(super) fn command(text: &str) -> String {
    match text.contains(is_terminal_control) {
        true => paint(
            QUIET,
            "the command has control characters; take it from --json",
        ),
        false => paint(COMMAND, text),
    }
}

pub(super) fn warning(problem: impl Into<Diagnostic>) -> String {
    labelled(paint(NOTABLE, "warning:"), problem)
}

/// A warning that has no code, path or command.
pub(super) fn caution(text: impl Display) -> String {
    format!("{} {}\n", paint(NOTABLE, "warning:"), paint(PLAIN, text))
}

pub(super) fn labelled(label: impl Display, problem: impl Into<Diagnostic>) -> String {
    let problem = problem.into();
    let command = (problem.command.as_ref())
        .map(|command| format!("    try: {}\n", self::command(command)))
        .unwrap_or_default();
    let output = lines("    | ", problem.output.as_deref().unwrap_or_default());
    format!("{label} {}\n{output}{command}", paint(PLAIN, problem))
}

/// Somebody else's text, with `prefix` before each line.
pub(super) fn lines(prefix: &str, text: &str) -> String {
    let show = |line: &str| format!("{prefix}{}\n", paint(PLAIN, line.replace('\t', "    ")));
    text.lines().map(show).collect()
}

/// A table whose last column is as wide as its text.
pub(super) fn columns<const N: usize>(
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let headings = Vec::from(headings.map(|it| (HEADING, it.to_owned())));
    let rows = rows.map(|row| Vec::from(row.map(|it| (PLAIN, it))));
    grid([headings].into_iter().chain(rows))
}

/// Rows of cells, in columns that are as wide as their text.
pub(super) fn grid(rows: impl Iterator<Item = Vec<Cell>>) -> String {
    let rows = Vec::from_iter(rows);
    let width_of = |(_, text): &Cell| escape_controls(text).width();
    let width = |column| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(width_of)
            .max()
    };
    let widths = Vec::from_iter((0..).map_while(width));
    let show = |row: &Vec<Cell>| {
        let pad = |(cell, width): (&Cell, &usize)| match cell.1.is_empty() {
            true => " ".repeat(width + 2),
            false => paint(cell.0, &cell.1) + &" ".repeat(width + 2 - width_of(cell)),
        };
        let line: String = row.iter().zip(&widths).map(pad).collect();
        format!("{}\n", line.trim_end())
    };
    rows.iter().map(show).collect()
}

/// A command that several problems in a row share is shown once, after the last of those problems.
pub(super) fn list(
    problems: impl IntoIterator<Item: Into<Diagnostic>>,
    show: impl Fn(Diagnostic) -> String,
) -> String {
    let problems: Vec<Diagnostic> = problems.into_iter().map(Into::into).collect();
    let show_one = |(position, problem): (usize, &Diagnostic)| {
        let mut problem = problem.clone();
        problem.command.take_if(|command| {
            problems
                .get(position + 1)
                .is_some_and(|it| it.command.as_ref() == Some(command))
        });
        show(problem)
    };
    problems.iter().enumerate().map(show_one).collect()
}

pub(super) fn cleanliness(dirty: Option<bool>) -> String {
    match dirty {
        Some(false) => paint(GOOD, "clean"),
        Some(true) => paint(NOTABLE, "dirty"),
        None => paint(BAD, "unknown"),
    }
}

pub(super) fn change(change: &Change) -> String {
    let note = match change.is_hidden() {
        true => format!("  {}", paint(BAD, "(hidden from git status)")),
        false => String::new(),
    };
    let (kind, path) = (change.kind.label(), paint(PLAIN, &change.path));
    format!("  {kind:<12} {path}{note}\n")
}
