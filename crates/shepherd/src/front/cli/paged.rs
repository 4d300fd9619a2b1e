//! A long answer of any bytes: exact in a pipe, and tamed and paged on a terminal.

use std::ffi::OsString;
use std::io::{self, ErrorKind, IsTerminal, Write};

use super::output;
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::process::Pager;
use crate::base::text::is_terminal_control;

/// What a shell exits with when there is no such program.
const NOT_FOUND: i32 = 127;

pub(super) struct Paged<'a> {
    context: &'a Context,
    /// The pager starts with the first line, so an empty answer has none.
    command: Option<OsString>,
    pager: Option<Pager>,
    is_terminal: bool,
    unfinished_line: Vec<u8>,
    failure: Option<io::Error>,
}

impl<'a> Paged<'a> {
    pub fn new(context: &'a Context, command: Option<OsString>) -> Self {
        Self {
            context,
            command,
            pager: None,
            is_terminal: io::stdout().is_terminal(),
            unfinished_line: Vec::new(),
            failure: None,
        }
    }

    /// Says whether anyone still reads. The answer must end in a line break.
    pub fn take(&mut self, piece: &[u8]) -> bool {
        self.failure = self.failure.take().or_else(|| self.write(piece).err());
        self.failure.is_none()
    }

    pub fn finish(self) -> Result<()> {
        let ending = self.pager.map(Pager::finish).transpose();
        if let Ok(Some(status)) = ending
            && status.code() == Some(NOT_FOUND)
        {
            let message = "the pager could not start; set core.pager, or pipe the output";
            return Err(Error::new(Code::ToolMissing, message));
        }
        match self.failure.or_else(|| io::stdout().flush().err()) {
            Some(error) if error.kind() != ErrorKind::BrokenPipe => Err(output::unwritable(error)),
            _ => Ok(()),
        }
    }

    fn write(&mut self, piece: &[u8]) -> io::Result<()> {
        if !self.is_terminal {
            return io::stdout().write_all(piece);
        }
        let Some(end) = memchr::memrchr(b'\n', piece) else {
            self.unfinished_line.extend_from_slice(piece);
            return Ok(());
        };
        let (ending, rest) = piece.split_at(end + 1);
        let lines = [
            &std::mem::replace(&mut self.unfinished_line, rest.into()),
            ending,
        ]
        .concat();
        let text = tame(&String::from_utf8_lossy(&lines));
        if let Some(command) = self.command.take() {
            self.pager = Some(Pager::start(self.context, &command)?);
        }
        match &mut self.pager {
            Some(pager) => pager.show(text.as_bytes()),
            None => io::stdout().write_all(text.as_bytes()),
        }
    }
}

/// Spells out every control character but tabs, line breaks and the start of a colour.
fn tame(text: &str) -> String {
    let is_colour = |rest: &str| {
        let numbers = rest.strip_prefix("\u{1b}[").unwrap_or_default();
        (numbers.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';')).starts_with('m')
    };
    let mut tamed = String::with_capacity(text.len());
    for (position, c) in text.char_indices() {
        match is_terminal_control(c) && !matches!(c, '\t' | '\n') && !is_colour(&text[position..]) {
            true => tamed.extend(c.escape_default()),
            false => tamed.push(c),
        }
    }
    tamed
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_colours_reach_the_terminal() {
        let tamed = super::tame("\u{1b}[1;32m+\ta\u{1b}[2J\u{1b}]0;x\u{7}\rb\u{1b}[m\n");
        assert_eq!(
            tamed,
            "\u{1b}[1;32m+\ta\\u{1b}[2J\\u{1b}]0;x\\u{7}\\rb\u{1b}[m\n"
        );
    }
}
