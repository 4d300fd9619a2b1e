//! Pieces of text that several commands print. Names are escaped here, on their way out.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

use crate::diagnostic::Diagnostic;
use crate::inspect::Change;
use crate::text::{escape_controls, is_terminal_control};

pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const NOTABLE: Style = AnsiColor::Yellow.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default().bold();
const COMMAND: Style = AnsiColor::Cyan.on_default();
pub(super) const HEADING: Style = Style::new().bold();
pub(super) const QUIET: Style = Style::new().dimmed();
pub(super) const PLAIN: Style = Style::new();

pub(super) fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", escape_controls(&text.to_string()))
}

pub(super) fn error(problem: &Diagnostic) -> String {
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

pub(super) fn warning(problem: &Diagnostic) -> String {
    labelled(paint(NOTABLE, "warning:"), problem)
}

pub(super) fn labelled(label: impl Display, problem: &Diagnostic) -> String {
    let command = (problem.command.as_ref())
        .map(|command| format!("    try: {}\n", self::command(command)))
        .unwrap_or_default();
    format!("{label} {}\n{command}", paint(PLAIN, problem))
}

pub(super) fn change(change: &Change) -> String {
    let note = match change.is_hidden() {
        true => format!("  {}", paint(BAD, "(hidden from git status)")),
        false => String::new(),
    };
    let (kind, path) = (change.kind.label(), paint(PLAIN, &change.path));
    format!("  {kind:<12} {path}{note}\n")
}
