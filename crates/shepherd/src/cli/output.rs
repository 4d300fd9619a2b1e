//! Stdout carries the answer, and stderr everything else.

use std::io::{self, ErrorKind, Write};

use serde::Serialize;

use crate::diagnostic::{Code, Diagnostic, Result};

pub(super) fn json(report: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(report).map_err(|error| unwritable(error.into()))?;
    let mut line = String::with_capacity(text.len() + 1);
    for c in text.chars() {
        // JSON allows these raw inside strings, but a terminal would obey them.
        if c > '~' && crate::text::is_terminal_control(c) {
            line.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            line.push(c);
        }
    }
    line.push('\n');
    deliver(io::stdout().lock(), &line)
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
