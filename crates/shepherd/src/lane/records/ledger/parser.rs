//! Reads a ledger that people have edited. A misread scope lets work land, so doubt is a fault.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::{Field, LABELS, Ledger};
use crate::base::error::{Code, Error};
use crate::base::fs::Version1;
use crate::base::text::letters;
use crate::lane::records::AllowedPaths;

const EMPHASIS: [char; 3] = ['*', '_', '`'];
const QUOTES: [(char, char); 4] = [('`', '`'), ('\'', '\''), ('“', '”'), ('‘', '’')];

pub(super) fn parse(text: &str) -> (Ledger, Option<Error>) {
    read(text).finish()
}

/// The numbers of the lines that hold each field: its label's, and then those of its values.
pub(super) fn places(text: &str) -> BTreeMap<Field, Vec<usize>> {
    read(text).places
}

/// Each with its ending, which is LF, CRLF or CR.
pub(super) fn lines(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = rest.find(['\r', '\n']).map_or(rest.len(), |at| {
            at + if rest[at..].starts_with("\r\n") { 2 } else { 1 }
        });
        let line;
        (line, rest) = rest.split_at(end);
        (end > 0).then_some(line)
    })
}

fn read(text: &str) -> Parser<'_> {
    let mut parser = Parser::default();
    for (whole, number) in lines(text).zip(1..) {
        let text = parser.without_comments(whole.trim(), number);
        let margin = whole.chars().take_while(|it| it.is_whitespace());
        let line = Line {
            number,
            indent: margin.map(|it| if it == '\t' { 4 } else { 1 }).sum(),
            has_bullet: strip_bullet(text).is_some(),
            text: strip_bullet(text).unwrap_or(text),
        };
        match text.strip_prefix('#') {
            Some(heading) if letters(heading) == "notes" => break,
            Some(_) if line.indent == 0 => parser.leave_field(line),
            // An indented `#` starts a comment.
            Some(_) => {}
            None if line.text.is_empty() || is_rule(text) => {}
            None => parser.read(line),
        }
    }
    parser
}

#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    indent: usize,
    has_bullet: bool,
    text: &'a str,
}

#[derive(Default)]
struct Parser<'a> {
    ledger: Ledger,
    /// The line of each field that has been seen, blank or not.
    seen: BTreeMap<Field, usize>,
    places: BTreeMap<Field, Vec<usize>>,
    /// The field that further lines may continue, and its indent.
    current: Option<(Field, usize)>,
    last_path: Option<Line<'a>>,
    open_comment: Option<usize>,
    /// Items that are no field. Such items are the writer's own, unless a field is missing.
    strangers: Vec<(usize, &'a str)>,
    faults: Vec<String>,
}

impl<'a> Parser<'a> {
    fn fault(&mut self, number: usize, message: impl Display) {
        self.faults.push(format!("line {number}: {message}"));
    }

    /// Comments may stand before and after the text. One in the middle may be part of a value.
    fn without_comments(&mut self, mut text: &'a str, number: usize) -> &'a str {
        while self.open_comment.is_some() || text.starts_with("<!--") {
            let Some((_, rest)) = text.split_once("-->") else {
                self.open_comment.get_or_insert(number);
                return "";
            };
            (self.open_comment, text) = (None, rest.trim_start());
        }
        let last = text.rsplit_once("<!--").filter(|_| text.ends_with("-->"));
        last.map_or(text, |(before, _)| before.trim_end())
    }

    fn read(&mut self, line: Line<'a>) {
        let (label, value) = line.text.split_once(':').unwrap_or(("", line.text));
        if let Some(field) = Field::named(label) {
            self.current = Some((field, line.indent));
            return match self.seen.insert(field, line.number) {
                Some(first) => self.fault(
                    line.number,
                    format!("\"{}\" is already given on line {first}", field.label()),
                ),
                None => self.read_value(field, after_emphasis(label, value), line.number),
            };
        }
        let is_own_item = line.has_bullet && line.indent == 0 && is_label(label);
        match self.current {
            Some((Field::AllowedPaths, _)) if !is_own_item => self.read_path_item(line),
            Some((field, indent))
                if !is_own_item
                    && line.indent > indent
                    && self.ledger.get(field).is_none()
                    && !is_label(label) =>
            {
                self.read_value(field, line.text, line.number)
            }
            _ if line.has_bullet => {
                let name = if label.is_empty() {
                    line.text
                } else {
                    label.trim()
                };
                self.strangers.push((line.number, name));
                self.leave_field(line);
            }
            _ => {}
        }
    }

    fn leave_field(&mut self, line: Line<'_>) {
        if let Some((Field::AllowedPaths, _)) = self.current.take()
            && self.ledger.allowed_paths.is_empty()
        {
            let advice = "list only paths there, and move anything else below another field";
            self.fault(
                line.number,
                format!("{:?} leaves \"Allowed paths\" blank; {advice}", line.text),
            );
        }
    }

    /// A change of shape, as in a nested list, may start a list of something else.
    fn read_path_item(&mut self, line: Line<'a>) {
        self.read_value(Field::AllowedPaths, line.text, line.number);
        if let Some(last) = self.last_path.replace(line)
            && (line.has_bullet != last.has_bullet || line.indent > last.indent + 1)
        {
            let advice = "keep the allowed paths in one flat list, and remarks under Notes";
            self.fault(
                line.number,
                format!(
                    "{:?} is not listed like the path above; {advice}",
                    line.text
                ),
            );
        }
    }

    fn read_value(&mut self, field: Field, text: &str, number: usize) {
        self.places.entry(field).or_default().push(number);
        if field != Field::AllowedPaths {
            let value = self.unquote(text, number);
            return self.ledger.set(field, value);
        }
        for pattern in split_list(text).into_iter().filter(|it| !it.is_empty()) {
            let is_quoted = pattern.starts_with('"') || inside_quotes(pattern).is_some();
            // Read as globs, a remark such as "Do not touch:" and its list would allow too much.
            if !is_quoted && pattern.contains(|c: char| c.is_whitespace() || "`:\\".contains(c)) {
                let advice =
                    "put it in backticks, with / between folders, and put remarks under Notes";
                self.fault(
                    number,
                    format!("{pattern:?} does not look like a path; {advice}"),
                );
                continue;
            }
            let pattern = self.unquote(pattern, number);
            match AllowedPaths::new(std::slice::from_ref(&pattern)) {
                Ok(_) => self.ledger.allowed_paths.push(pattern),
                Err(problem) => self.fault(number, problem),
            }
        }
    }

    fn unquote(&mut self, value: &str, number: usize) -> String {
        if value.starts_with('"') {
            return serde_json::from_str(value).unwrap_or_else(|_| {
                self.fault(number, format!("{value} is not one quoted string"));
                String::new()
            });
        }
        inside_quotes(value).unwrap_or(value).trim().to_owned()
    }

    fn finish(mut self) -> (Ledger, Option<Error>) {
        if let Some(Err(fault)) = self
            .ledger
            .get(Field::Format)
            .map(|it| Version1::check("format", it))
        {
            self.faults.insert(0, fault);
        }
        let missing = LABELS
            .iter()
            .find(|(it, _)| *it != Field::Format && !self.seen.contains_key(it));
        if self.seen.is_empty() {
            self.faults
                .push("holds no field such as \"- Branch: refs/heads/topic\"".to_owned());
        } else if let (Some((number, stranger)), Some((_, label))) =
            (self.strangers.first(), missing)
        {
            self.faults.push(match Field::named(stranger) {
                Some(_) => format!("line {number}: \"{stranger}\" needs a colon after it"),
                None => {
                    format!("line {number}: \"{stranger}\" is no field, and \"{label}\" is missing")
                }
            });
        }
        if !self.seen.contains_key(&Field::AllowedPaths) {
            self.faults.push(
                "has no \"Allowed paths:\" item above the notes; keep it, blank if need be"
                    .to_owned(),
            );
        }
        if let Some(number) = self.open_comment {
            self.fault(number, "the comment is never closed with -->");
        }
        let fault = self.faults.into_iter().next();
        (
            self.ledger,
            fault.map(|it| Error::new(Code::InvalidFile, it)),
        )
    }
}

fn inside_quotes(value: &str) -> Option<&str> {
    QUOTES
        .iter()
        .find_map(|(open, close)| value.strip_prefix(*open)?.strip_suffix(*close))
}

/// In `**Label:** value`, the emphasis closes after the colon.
fn after_emphasis<'a>(label: &str, value: &'a str) -> &'a str {
    let before = label.split(char::is_alphabetic).next().unwrap_or_default();
    let closer: String = before.matches(EMPHASIS).rev().collect();
    let stands_alone = |rest: &&str| rest.chars().next().is_none_or(char::is_whitespace);
    let rest = (value.strip_prefix(&closer)).or_else(|| {
        value
            .trim_start()
            .strip_prefix(&closer)
            .filter(stands_alone)
    });
    rest.filter(|_| !label.trim_end().ends_with(EMPHASIS))
        .unwrap_or(value)
        .trim()
}

fn is_rule(line: &str) -> bool {
    line.len() >= 3
        && ["*", "-", "_"]
            .iter()
            .any(|mark| line.replace(mark, "").is_empty())
}

fn is_label(text: &str) -> bool {
    text.contains(char::is_alphabetic) && !text.contains(['/', '`', '"'])
}

fn strip_bullet(line: &str) -> Option<&str> {
    let rest = line.strip_prefix(['-', '*', '+', '•'])?;
    let is_bullet = rest.starts_with(char::is_whitespace) || rest.is_empty();
    is_bullet.then(|| rest.trim_start())
}

/// Splits at commas that are outside quotes and braces.
fn split_list(text: &str) -> Vec<&str> {
    let (mut closer, mut escaped) = (None, false);
    let is_separator = |c: char| {
        match (closer, c) {
            _ if std::mem::take(&mut escaped) => {}
            (Some('"'), '\\') => escaped = true,
            (Some(expected), _) if c == expected => closer = None,
            (None, '"' | '`') => closer = Some(c),
            (None, '“') => closer = Some('”'),
            (None, '{') => closer = Some('}'),
            (None, ',') => return true,
            _ => {}
        }
        false
    };
    text.split(is_separator).map(str::trim).collect()
}
