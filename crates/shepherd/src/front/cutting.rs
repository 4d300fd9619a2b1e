//! Cuts names and other text to a width.

use std::collections::HashMap;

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

/// Leaves out the names that would look like another once they were cut.
pub(super) fn cut_apart<'a>(names: &[&'a str], width: usize) -> HashMap<&'a str, String> {
    let cut = Vec::from_iter(names.iter().map(|it| (*it, shorten(it, width))));
    let is_unique = |short: &str| cut.iter().filter(|(_, it)| it == short).count() == 1;
    let kept = cut
        .iter()
        .filter(|(_, short)| width >= SHORTEST_NAME && is_unique(short));
    kept.cloned().collect()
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
}
