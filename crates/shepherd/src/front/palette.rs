//! The tones in which the fronts say things.

use anstyle::{AnsiColor, Style};

pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const NOTABLE: Style = AnsiColor::Yellow.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const COMMAND: Style = AnsiColor::Cyan.on_default();
pub(crate) const HEADING: Style = Style::new().bold();
pub(crate) const QUIET: Style = Style::new().dimmed();
pub(crate) const PLAIN: Style = Style::new();

pub(crate) type Cell = (Style, String);

/// The tone's class on a web page.
pub(crate) fn class_of(style: Style) -> &'static str {
    let named = [
        (GOOD, "good"),
        (NOTABLE, "notable"),
        (BAD, "bad"),
        (QUIET, "quiet"),
    ];
    let found = named.into_iter().find(|(it, _)| *it == style);
    found.map_or("plain", |(_, name)| name)
}
