//! Stdout carries the answer, and stderr everything else.

use std::io::{self, ErrorKind, IsTerminal, Write};

use serde::Serialize;

use crate::base::error::{Code, Error, Result};
use crate::base::text::{escape_controls, is_terminal_control};

pub(super) fn json(report: &impl Serialize) -> Result<()> {
    deliver(io::stdout().lock(), json_text(report)?)
}

pub(super) fn json_text(report: &impl Serialize) -> Result<String> {
    tame_json(serde_json::to_string_pretty(report))
}

pub(super) fn json_line(report: &impl Serialize) -> Result<String> {
    tame_json(serde_json::to_string(report))
}

fn tame_json(text: serde_json::Result<String>) -> Result<String> {
    let text = text.map_err(Error::not_json)?;
    let mut line = String::with_capacity(text.len() + 1);
    for c in text.chars() {
        // JSON allows these characters raw inside strings, but a terminal would take them as
        // commands.
        if c > '~' && is_terminal_control(c) {
            line.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            line.push(c);
        }
    }
    line.push('\n');
    Ok(line)
}

/// Writes styled text to stdout.
pub(super) fn styled(text: &str) -> Result<()> {
    deliver(anstream::stdout(), text)
}

/// Like `styled`, but a closed pipe is an error, since the text would be lost.
pub(super) fn hand_over(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout();
    (stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush()))
    .map_err(unwritable)
}

/// Writes text to stdout byte for byte, unless a terminal would take part of the text as a command.
pub(super) fn verbatim(text: &str) -> Result<()> {
    bytes(text.as_bytes())
}

/// The same, for what need not be UTF-8.
pub(super) fn bytes(bytes: &[u8]) -> Result<()> {
    if !io::stdout().is_terminal() {
        return deliver(io::stdout().lock(), bytes);
    }
    let text = String::from_utf8_lossy(bytes);
    let tame = |line: &str| Vec::from_iter(line.split('\t').map(escape_controls)).join("\t");
    deliver(
        io::stdout().lock(),
        Vec::from_iter(text.split('\n').map(tame)).join("\n"),
    )
}

/// Writes styled text to stderr. There is nowhere to report a failure.
pub(super) fn note(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// A reader that has left changes no verdict. Any other failure lost the answer, and is an error.
fn deliver(mut stream: impl Write, text: impl AsRef<[u8]>) -> Result<()> {
    match stream
        .write_all(text.as_ref())
        .and_then(|()| stream.flush())
    {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(unwritable(error)),
        _ => Ok(()),
    }
}

pub(super) fn unwritable(error: io::Error) -> Error {
    Error::new(Code::Io, format!("cannot write to stdout: {error}"))
}
