//! Stdout carries the answer, and stderr everything else.

use std::io::{self, ErrorKind, IsTerminal, Write};

use serde::Serialize;

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::process::Stream;
use crate::text::{escape_controls, is_terminal_control};

pub(super) fn json(report: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(report).map_err(|error| unwritable(error.into()))?;
    let mut line = String::with_capacity(text.len() + 1);
    for c in text.chars() {
        // JSON allows these raw inside strings, but a terminal would obey them.
        if c > '~' && is_terminal_control(c) {
            line.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            line.push(c);
        }
    }
    line.push('\n');
    deliver(io::stdout().lock(), &line)
}

/// Writes styled text to stdout.
pub(super) fn styled(text: &str) -> Result<()> {
    deliver(anstream::stdout(), text)
}

/// Writes text to stdout byte for byte, unless a terminal would obey some of it.
pub(super) fn verbatim(text: &str) -> Result<()> {
    if !io::stdout().is_terminal() {
        return deliver(io::stdout().lock(), text);
    }
    let tame = |line: &str| Vec::from_iter(line.split('\t').map(escape_controls)).join("\t");
    deliver(
        io::stdout().lock(),
        &Vec::from_iter(text.split('\n').map(tame)).join("\n"),
    )
}

/// Passes a child's output on unchanged.
pub(super) fn relay(stream: Stream, bytes: &[u8]) -> io::Result<()> {
    match stream {
        Stream::Stdout => io::stdout()
            .write_all(bytes)
            .and_then(|()| io::stdout().flush()),
        Stream::Stderr => io::stderr().write_all(bytes),
    }
}

/// Writes styled text to stderr. There is nowhere to report a failure.
pub(super) fn note(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// A reader that has left changes no verdict. Any other failure lost the answer, and is an error.
fn deliver(mut stream: impl Write, text: &str) -> Result<()> {
    match stream
        .write_all(text.as_bytes())
        .and_then(|()| stream.flush())
    {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(unwritable(error)),
        _ => Ok(()),
    }
}

fn unwritable(error: io::Error) -> Diagnostic {
    Diagnostic::new(Code::Io, format!("cannot write to stdout: {error}"))
}
