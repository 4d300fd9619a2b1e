//! The window that stdout is shown in.

use std::io::{self, Write};
use std::num::NonZero;

use super::output;
use crate::base::context::Context;
use crate::base::error::Result;

const USUAL_SIZE: (usize, usize) = (80, 24);

/// Columns and rows.
pub(super) fn size() -> (usize, usize) {
    window().unwrap_or(USUAL_SIZE)
}

/// The window's or, in a pipe, that of `COLUMNS`.
pub(super) fn width(context: &Context) -> usize {
    let asked = || {
        context
            .variable_text("COLUMNS")?
            .parse::<NonZero<u16>>()
            .ok()
    };
    let columns = (window().map(|it| it.0)).or_else(|| asked().map(|it| it.get().into()));
    columns.unwrap_or(USUAL_SIZE.0)
}

fn window() -> Option<(usize, usize)> {
    let size = rustix::termios::tcgetwinsize(io::stdout()).ok();
    let size = size.filter(|it| it.ws_col > 0 && it.ws_row > 0)?;
    Some((size.ws_col.into(), size.ws_row.into()))
}

/// The terminal's second screen. Dropping it brings back what was there.
pub(super) struct Screen(());

impl Screen {
    pub fn enter() -> Self {
        let _ = send("\u{1b}[?1049h");
        Self(())
    }

    /// Writes over the last frame, which does not flicker as clearing it first would.
    pub fn draw(&self, text: &str) -> Result<()> {
        let has_colour =
            anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        let text = match has_colour {
            true => text.to_owned(),
            false => anstream::adapter::strip_str(text).to_string(),
        };
        let lines = text.replace('\n', "\n\u{1b}[K");
        send(&format!("\u{1b}[H\u{1b}[K{lines}\u{1b}[J")).map_err(output::unwritable)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = send("\u{1b}[?1049l");
    }
}

fn send(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
}
