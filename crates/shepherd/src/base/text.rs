//! Short pieces of text: quoted for a shell or a terminal, counted, compared and parsed.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

/// The unit of the limits on what is read.
pub(crate) const MIB: usize = 1 << 20;

/// A command to print, with every word quoted for a POSIX shell. The type has no way to run the
/// command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ShellCommand(String);

impl ShellCommand {
    pub fn new(program: &'static str) -> Self {
        Self(program.to_owned())
    }

    /// A command that the user gave as separate words.
    pub fn of(words: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let quoted = words
            .into_iter()
            .map(|word| quote(word.as_ref()).into_owned());
        Self(Vec::from_iter(quoted).join(" "))
    }

    pub fn arg(mut self, word: impl AsRef<OsStr>) -> Self {
        self.0.push(' ');
        self.0.push_str(&quote_bytes(word.as_ref()));
        self
    }

    /// Adds what `inner` prints, as one word.
    pub fn output_of(self, inner: &Self) -> Self {
        Self(format!("{self} \"$({inner})\""))
    }

    pub fn and_then(self, next: Self) -> Self {
        Self(format!("{self} && {next}"))
    }

    pub fn or_else(self, next: Self) -> Self {
        Self(format!("{self} || {next}"))
    }

    pub fn piped_to(self, next: Self) -> Self {
        Self(format!("{self} | {next}"))
    }

    /// Succeeds where this command fails.
    pub fn negated(self) -> Self {
        Self(format!("! {self}"))
    }

    pub fn args(self, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        words.into_iter().fold(self, Self::arg)
    }
}

impl fmt::Display for ShellCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub(crate) fn quote(word: &str) -> Cow<'_, str> {
    // NUL is the only thing that shlex refuses, and no path or argument can hold one.
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.quote(word).unwrap_or_default()
}

/// A command is text, so `printf` supplies the bytes that are not UTF-8.
pub(crate) fn quote_bytes(word: &OsStr) -> String {
    if let Some(text) = word.to_str() {
        return quote(text).into_owned();
    }
    let mut quoted = String::new();
    for chunk in word.as_bytes().utf8_chunks() {
        if !chunk.valid().is_empty() {
            quoted += &quote(chunk.valid());
        }
        quoted.extend(
            chunk
                .invalid()
                .iter()
                .map(|byte| format!(r#""$(printf '\{byte:o}')""#)),
        );
    }
    quoted
}

/// A path for a message. Bytes that are not UTF-8 are shown as `\xNN`.
pub(crate) fn display_path(path: &Path) -> String {
    let chunks = path.as_os_str().as_bytes().utf8_chunks();
    chunks
        .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
        .collect()
}

/// For a report's path, since serde refuses one that is not UTF-8.
pub(crate) fn serialize_path<S: serde::Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&display_path(path))
}

/// Whether `c` could move a terminal's cursor or reorder its text.
pub(crate) fn is_terminal_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out the characters that a terminal would obey.
pub(crate) fn escape_controls(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_terminal_control(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// A label or key without its case, spacing and punctuation, which people vary.
pub(crate) fn letters(text: &str) -> String {
    text.to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "")
}

/// `1 file`, `2 files`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `3 days ago`.
pub(crate) fn age(seconds: i64) -> String {
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    match units.into_iter().find(|(length, _)| seconds >= *length) {
        Some((length, unit)) => format!("{} ago", count((seconds / length) as usize, unit)),
        None => "just now".to_owned(),
    }
}

/// `512 B`, `1.5 MiB`.
pub(crate) fn size(bytes: u64) -> String {
    let units = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")];
    match units.into_iter().find(|(length, _)| bytes >= *length) {
        Some((length, unit)) => format!("{:.1} {unit}", bytes as f64 / length as f64),
        None => format!("{bytes} B"),
    }
}

/// The first few names, and how many more there are.
pub(crate) fn first_few(mut names: impl Iterator<Item: fmt::Display>) -> String {
    const SHOWN: usize = 3;
    let shown: Vec<_> = names
        .by_ref()
        .take(SHOWN)
        .map(|name| name.to_string())
        .collect();
    match names.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// As much of the start of `text` as fits in `bytes`.
pub(crate) fn start_of(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// What JSON calls this variant of an enum.
pub(crate) fn name_of(variant: &impl serde::Serialize) -> String {
    let name = serde_json::to_value(variant).unwrap_or_default();
    name.as_str().unwrap_or_default().to_owned()
}

/// Splits Markdown into its YAML front matter, on the same line numbers, and its body.
pub(crate) fn front_matter(text: &str) -> Option<(String, &str)> {
    let (mut yaml, mut rest, mut is_open) = (String::new(), text, false);
    for line in text.split_inclusive('\n') {
        rest = &rest[line.len()..];
        match (line.trim_end(), is_open) {
            ("---", true) => return Some((yaml, rest)),
            (_, true) => yaml.push_str(line),
            (start, false) if matches!(start.trim_start(), "" | "---") => {
                is_open = !start.is_empty();
                yaml.push('\n');
            }
            _ => break,
        }
    }
    None
}

/// A time above zero, as in `90s` or `1h 30m`. A bare number counts in `unit`.
pub(crate) fn duration(text: &str, unit: Duration) -> Option<Duration> {
    let time = match text.trim().parse::<f64>() {
        Ok(number) => Duration::try_from_secs_f64(number * unit.as_secs_f64()).ok(),
        Err(_) => text
            .trim()
            .parse::<jiff::SignedDuration>()
            .ok()?
            .try_into()
            .ok(),
    };
    time.filter(|it| !it.is_zero())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_quote_what_a_shell_would_interpret() {
        let command = ShellCommand::new("ls").args(["plain", "two words", "$(id)", ""]);
        assert_eq!(command.to_string(), "ls plain 'two words' '$(id)' ''");
    }

    #[test]
    fn a_command_can_name_a_file_that_is_not_utf8() {
        let command = ShellCommand::new("ls").arg(OsStr::from_bytes(b"caf\xe9 2"));
        assert_eq!(command.to_string(), r#"ls caf"$(printf '\351')"' 2'"#);
    }

    #[test]
    fn terminals_get_no_control_characters() {
        let escaped = escape_controls("é\n\u{1b}[2J\u{9b}\u{202e}");
        assert_eq!(escaped, r"é\n\u{1b}[2J\u{9b}\u{202e}");
    }

    #[test]
    fn invalid_bytes_stay_recognisable() {
        let path = Path::new(OsStr::from_bytes(b"bad\xffname"));
        assert_eq!(display_path(path), r"bad\xffname");
    }

    #[rstest::rstest]
    #[case("1.5", Some(90_000))]
    #[case("90s", Some(90_000))]
    #[case("1h 30m", Some(5_400_000))]
    #[case("250ms", Some(250))]
    #[case("0s", None)]
    #[case("-5m", None)]
    #[case("NaN", None)]
    #[case("1e99", None)]
    #[case("soon", None)]
    fn a_time_may_have_a_unit(#[case] text: &str, #[case] milliseconds: Option<u64>) {
        let expected = milliseconds.map(Duration::from_millis);
        assert_eq!(duration(text, Duration::from_mins(1)), expected);
    }
}
