//! Cuts names and other text to a width.

use std::collections::HashMap;
use std::iter::zip;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Less of a name would not tell which lane it is.
const SHORTEST_NAME: usize = 20;

/// Cuts the middle, since names tend to differ at their ends.
pub(super) fn shorten(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let within = |mut room: usize| {
        move |c: &char| {
            room.checked_sub(c.width().unwrap_or(0))
                .map(|rest| room = rest)
                .is_some()
        }
    };
    let start: String = text.chars().take_while(within(width / 2)).collect();
    let rest = width.saturating_sub(start.width() + 1);
    let end: Vec<_> = text.chars().rev().take_while(within(rest)).collect();
    format!("{start}…{}", String::from_iter(end.into_iter().rev()))
}

/// The start of a sentence says most.
pub(super) fn cut_end(text: &str, width: usize) -> String {
    dialoguer::console::truncate_str(text, width, "…").into_owned()
}

/// Leaves out the names that would look like another once they were cut.
pub(super) fn cut_apart<'a>(names: &[&'a str], width: usize) -> HashMap<&'a str, String> {
    let cut = Vec::from_iter(names.iter().map(|it| (*it, shorten(it, width))));
    let is_unique = |short: &str| cut.iter().filter(|(_, it)| it == short).count() == 1;
    let kept = cut
        .iter()
        .filter(|(_, short)| width >= SHORTEST_NAME && is_unique(short));
    kept.cloned().collect()
}

/// Cuts every name. One that would look like another starts shortly before the two differ.
pub(super) fn cut_all(names: &[String], width: usize) -> Vec<String> {
    let all = Vec::from_iter(names.iter().map(|it| (it, shorten(it, width))));
    let cut = |(name, short): &(&String, String)| {
        let twins = all
            .iter()
            .filter(|(other, it)| it == short && other != name);
        let in_common = |other: &str| {
            zip(name.chars(), other.chars())
                .take_while(|(a, b)| a == b)
                .count()
        };
        let Some(shared) = twins.map(|(other, _)| in_common(other)).max() else {
            return short.clone();
        };
        let rest = name.chars().skip(shared.saturating_sub(width / 4));
        shorten(&format!("…{}", String::from_iter(rest)), width)
    };
    all.iter().map(cut).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_that_differ_only_in_the_middle_are_not_cut() {
        let names = [
            "agent/refactor-1-of-the-parser",
            "agent/refactor-2-of-the-parser",
            "agent/rewrite-the-whole-lexer",
        ];
        let cut = super::cut_apart(&names, 20);
        assert_eq!(Vec::from_iter(cut.values()), ["agent/rewr…ole-lexer"]);
        assert!(super::cut_apart(&names, 12).is_empty());
    }

    #[test]
    fn names_that_must_be_cut_keep_their_difference() {
        let names = [
            "agent/refactor-1-of-the-parser",
            "agent/refactor-2-of-the-parser",
            "main",
        ];
        let cut = super::cut_all(&names.map(String::from), 16);
        assert_eq!(cut, ["…tor-1-o…-parser", "…tor-2-o…-parser", "main"]);
    }
}
