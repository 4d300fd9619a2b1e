//! Reads the files that people edit, with errors that name the place and the cause.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::error::{Code, Error, Result};
use crate::base::process::killable;
use crate::base::text::MIB;

/// The `version` key of a format that has had one version. A file may leave the key out.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub(crate) struct Version1;

impl From<Version1> for u32 {
    fn from(Version1: Version1) -> Self {
        1
    }
}

impl TryFrom<u32> for Version1 {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        Self::check("version", version)
    }
}

impl Version1 {
    /// The one check of a stored version. `word` is what the file itself calls its version.
    pub fn check(word: &str, found: impl ToString) -> Result<Self, String> {
        match found.to_string().trim() {
            "1" => Ok(Self),
            other => Err(format!(
                "has {word} {other}, and this Shepherd reads {word} 1"
            )),
        }
    }
}

/// Reads a file that the user named, which may be a pipe.
pub(crate) fn read_input(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    killable(|| {
        std::fs::File::open(path)?
            .take(limit as u64 + 1)
            .read_to_end(&mut bytes)
    })
    .map_err(|error| Error::io("read it", path, error))?;
    if bytes.len() > limit {
        let message = format!("is larger than {} MiB", limit / MIB);
        return Err(Error::new(Code::TooLarge, message).at(path));
    }
    Ok(bytes)
}

/// The text of a file that a person edits, without the byte order mark that an editor may add.
pub(crate) fn decode<'a>(bytes: &'a [u8], path: &Path) -> Result<&'a str> {
    let text = str::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| {
        Error::new(Code::InvalidFile, "is not UTF-8 text; save it as UTF-8").at(path)
    })?;
    Ok(text.trim_start_matches('\u{feff}'))
}

/// Parses a TOML file that a person edits. An error names the line.
pub(crate) fn parse_toml<T: DeserializeOwned>(bytes: &[u8], path: &Path) -> Result<T> {
    let text = decode(bytes, path)?;
    toml::from_str(text).map_err(|error| syntax_error(text, error.span(), error.message()).at(path))
}

/// Parses JSON that somebody else wrote. An error names the key and the line.
pub(crate) fn parse_json<T: DeserializeOwned>(bytes: &[u8], path: &Path) -> Result<T> {
    let text = decode(bytes, path)?;
    let invalid = |message: String, error: &serde_json::Error| {
        let line = text.lines().nth(error.line().saturating_sub(1));
        let hint = match line.filter(|_| error.is_syntax()) {
            Some(line) if line.trim_start().starts_with(['/', '#']) => "; JSON has no comments",
            line => lookalike_hint(line.unwrap_or_default()),
        };
        let message = crate::base::text::start_of(&message, 1024);
        Error::new(Code::InvalidFile, format!("{message}{hint}")).at(path)
    };
    let mut json = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut json)
        .map_err(|error| invalid(error.to_string(), error.inner()))?;
    json.end()
        .map_err(|error| invalid(error.to_string(), &error))?;
    Ok(value)
}

/// Names what a word processor or a web page leaves in a text, and that nobody can see is wrong.
pub(crate) fn lookalike_hint(text: &str) -> &'static str {
    if text.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        "; it has a no-break or other special space, so retype the spaces"
    } else if text.contains(['“', '”', '‘', '’']) {
        "; it has curly quotes, so retype them as straight ones"
    } else {
        ""
    }
}

pub(crate) fn syntax_error(text: &str, span: Option<Range<usize>>, message: &str) -> Error {
    let before = text.bytes().take(span.map_or(0, |span| span.start));
    let line = 1 + before.filter(|byte| *byte == b'\n').count();
    let source = text.lines().nth(line - 1).unwrap_or_default();
    let hint = match message {
        _ if message.contains("escaped value") => "; put a value with backslashes in single quotes",
        _ if message.contains("map, expected a sequence")
            || (message.contains("duplicate key") && source.trim().starts_with('[')) =>
        {
            "; a repeated table takes [[double]] brackets"
        }
        _ if message.contains("expected a sequence") => r#"; write a list, as in ["one", "two"]"#,
        _ if source.trim_end().ends_with(',') && message.contains("unexpected key or value") => {
            "; remove the comma"
        }
        _ if message.contains("invalid float") || message.contains("invalid boolean") => {
            "; write true, false, or text in quotes"
        }
        _ => lookalike_hint(source),
    };
    Error::new(
        Code::InvalidFile,
        format!("line {line}: {}{hint}", message.trim()),
    )
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("a = [“x”]", "curly quotes")]
    #[case("a\u{a0}= []", "no-break")]
    #[case("a = []\n\u{a0}\n", "line 2")]
    #[case("a = \"x y\"", "write a list")]
    #[case("a = no", "write true, false")]
    #[case("a = [],", "remove the comma")]
    #[case("[a]\n[a]", "[[double]]")]
    fn a_toml_error_names_the_cause(#[case] text: &str, #[case] cause: &str) {
        let parsed = parse_toml::<BTreeMap<String, Vec<String>>>(text.as_bytes(), Path::new("f"));
        let message = parsed.unwrap_err().message;
        assert!(message.contains(cause), "{message}");
    }

    #[rstest]
    #[case("{\n“a”: 1}", "curly quotes")]
    #[case("{\"a\":\u{a0}1}", "no-break")]
    #[case("{\n  // why\n}", "no comments")]
    fn a_json_error_names_the_cause(#[case] text: &str, #[case] cause: &str) {
        let parsed = parse_json::<serde_json::Value>(text.as_bytes(), Path::new("f"));
        let message = parsed.unwrap_err().message;
        assert!(message.contains(cause), "{message}");
    }
}
