//! Turns one file's patch into numbered, highlighted lines. Nothing here does I/O.

use std::ops::Range;

use serde::Serialize;

use super::highlight::{Language, Token, is_word};
use crate::base::text::start_of;

/// A minified file has lines that no browser lays out quickly.
const MAX_LINE: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Same,
    Removed,
    Added,
    /// The start of a hunk, or a remark of Git's.
    Note,
}

#[derive(Debug)]
pub(super) struct Line<'a> {
    kind: Kind,
    /// On the old side and on the new.
    numbers: [Option<usize>; 2],
    text: &'a str,
}

/// A line that is ready for a template.
#[derive(Debug, Serialize)]
pub(super) struct Marked<'a> {
    kind: Kind,
    numbers: [Option<usize>; 2],
    spans: Vec<Span<'a>>,
    /// How many bytes of the line are not shown.
    cut: usize,
}

#[derive(Debug, Serialize)]
struct Span<'a> {
    text: &'a str,
    token: Option<Token>,
    /// Whether this is where the line differs from the line that it replaces.
    is_changed: bool,
}

/// The first file's lines. A path also matches the files of a folder that has taken its place.
pub(super) fn parse(patch: &str) -> Vec<Line<'_>> {
    let mut texts = patch.split_terminator('\n');
    let (header, mut next, mut lines) = (texts.next(), None, Vec::new());
    for text in texts {
        let (kind, sides) = match (text.as_bytes().first(), next) {
            (Some(b'd'), _) if text.starts_with("diff ") => {
                // A file whose type has changed comes twice.
                if Some(text) != header {
                    break;
                }
                next = None;
                continue;
            }
            (Some(b'@'), _) => {
                next = starts_of_hunk(text);
                (Kind::Note, [false; 2])
            }
            (_, None) if text.starts_with("new mode") => (Kind::Note, [false; 2]),
            (_, None) => continue,
            (Some(b'\\'), _) => (Kind::Note, [false; 2]),
            (Some(b'-'), _) => (Kind::Removed, [true, false]),
            (Some(b'+'), _) => (Kind::Added, [false, true]),
            _ => (Kind::Same, [true; 2]),
        };
        let numbers = [0, 1].map(|side| {
            let next = &mut next.as_mut().filter(|_| sides[side])?[side];
            Some(std::mem::replace(next, next.saturating_add(1)))
        });
        let text = match kind {
            Kind::Note => text,
            _ => text.get(1..).unwrap_or_default(),
        };
        lines.push(Line {
            kind,
            numbers,
            text,
        });
    }
    lines
}

fn starts_of_hunk(header: &str) -> Option<[usize; 2]> {
    let mut ranges = header.split(' ').skip(1);
    let mut start = || ranges.next()?.get(1..)?.split(',').next()?.parse().ok();
    Some([start()?, start()?])
}

/// The positions in `lines` of what stands on the left and on the right, row by row.
pub(super) fn side_by_side(lines: &[Line<'_>]) -> Vec<[Option<usize>; 2]> {
    let (mut rows, mut unpaired) = (Vec::<[Option<usize>; 2]>::new(), 0);
    for (position, line) in lines.iter().enumerate() {
        match line.kind {
            Kind::Removed => rows.push([Some(position), None]),
            Kind::Added => {
                match rows.get_mut(unpaired) {
                    Some(row) => row[1] = Some(position),
                    None => rows.push([None, Some(position)]),
                }
                unpaired += 1;
            }
            Kind::Same | Kind::Note => {
                rows.push([Some(position); 2]);
                unpaired = rows.len();
            }
        }
    }
    rows
}

pub(super) fn mark<'a>(lines: &[Line<'a>], language: Option<&Language>) -> Vec<Marked<'a>> {
    // Where every line ends in CR, showing that would only be noise.
    let is_all_crlf = (lines.iter()).all(|it| it.kind == Kind::Note || it.text.ends_with('\r'));
    let whole = |line: &Line<'a>| {
        (line.text.strip_suffix('\r').filter(|_| is_all_crlf)).unwrap_or(line.text)
    };
    let texts = Vec::from_iter(lines.iter().map(|it| start_of(whole(it), MAX_LINE)));
    let mut changed = vec![0..0; lines.len()];
    for row in side_by_side(lines) {
        if let [Some(old), Some(new)] = row {
            [changed[old], changed[new]] = differing(texts[old], texts[new]);
        }
    }
    let mut in_comment = [false; 2];
    let mark_one = |((line, text), changed): ((&Line<'a>, &'a str), Range<usize>)| {
        let side = usize::from(line.kind == Kind::Added);
        let tokens = (language.filter(|_| line.kind != Kind::Note))
            .map(|it| it.tokens(text, &mut in_comment[side]));
        match line.kind {
            Kind::Same => in_comment[1] = in_comment[0],
            Kind::Note => in_comment = [false; 2],
            Kind::Added | Kind::Removed => {}
        }
        Marked {
            kind: line.kind,
            numbers: line.numbers,
            spans: spans(text, &tokens.unwrap_or_default(), &changed),
            cut: whole(line).len() - text.len(),
        }
    };
    lines.iter().zip(texts).zip(changed).map(mark_one).collect()
}

/// The whole words between what two lines share at their start and their end. Nothing, if the
/// lines have too little in common for that to help.
fn differing(old: &str, new: &str) -> [Range<usize>; 2] {
    let length = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        let same = pairs.take_while(|(a, b)| a == b);
        same.map(|(it, _)| it.len_utf8()).sum()
    };
    let start = length(&mut old.chars().zip(new.chars()));
    let start = old[..start].trim_end_matches(is_word).len();
    let end = length(&mut old[start..].chars().rev().zip(new[start..].chars().rev()));
    let end = old[old.len() - end..].trim_start_matches(is_word).len();
    let shared = old[..start].trim_start().len() + end;
    match old != new && shared * 3 >= old.trim_start().len().min(new.trim_start().len()) {
        true => [old, new].map(|it| start..it.len() - end),
        false => [0..0, 0..0],
    }
}

fn spans<'a>(
    text: &'a str,
    tokens: &[(Range<usize>, Token)],
    changed: &Range<usize>,
) -> Vec<Span<'a>> {
    let ranges = tokens.iter().map(|(it, _)| it).chain([changed]);
    let mut cuts = Vec::from_iter(
        ranges
            .flat_map(|it| [it.start, it.end])
            .chain([0, text.len()]),
    );
    cuts.sort_unstable();
    cuts.dedup();
    let span = |&[start, end]: &[usize; 2]| {
        let token = tokens.get(tokens.partition_point(|(it, _)| it.end <= start));
        Span {
            text: &text[start..end],
            token: token.filter(|(it, _)| it.contains(&start)).map(|it| it.1),
            is_changed: changed.contains(&start),
        }
    };
    cuts.array_windows().map(span).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PATCH: &str = "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -7,3 +9,2 @@ fn f\n keep\n\
        -let old_name = 1;\n--- gone\n+let new_name = 1;\n\\ No newline at end of file\n\
        diff --git a/x/y b/x/y\n@@ -0,0 +1 @@\n+another file\n";

    #[test]
    fn each_side_counts_its_own_lines() {
        let seen = parse(PATCH).into_iter().map(|it| (it.numbers, it.text));
        assert_eq!(
            Vec::from_iter(seen),
            [
                ([None, None], "@@ -7,3 +9,2 @@ fn f"),
                ([Some(7), Some(9)], "keep"),
                ([Some(8), None], "let old_name = 1;"),
                ([Some(9), None], "-- gone"),
                ([None, Some(10)], "let new_name = 1;"),
                ([None, None], "\\ No newline at end of file"),
            ]
        );
    }

    #[test]
    fn a_line_faces_the_line_that_replaces_it_with_the_changed_word_marked() {
        let lines = parse(PATCH);
        assert_eq!(
            side_by_side(&lines)[2..4],
            [[Some(2), Some(4)], [Some(3), None]]
        );
        let spans = mark(&lines, None).into_iter().flat_map(|it| it.spans);
        let changed = spans.filter(|it| it.is_changed).map(|it| it.text);
        assert_eq!(Vec::from_iter(changed), ["old_name", "new_name"]);
    }

    #[rstest::rstest]
    #[case("-a\r\n+b\r\n", 0)]
    #[case("-a\n+a\r\n", 1)]
    fn a_carriage_return_shows_only_where_line_ends_differ(
        #[case] body: &str,
        #[case] shown: usize,
    ) {
        let patch = format!("diff\n@@ -1 +1 @@\n{body}");
        let spans = mark(&parse(&patch), None)
            .into_iter()
            .flat_map(|it| it.spans);
        assert_eq!(spans.filter(|it| it.text.contains('\r')).count(), shown);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn marking_keeps_every_character(texts in prop::collection::vec("[-+ ][aé1 _/*\"'\\\\(#]{0,9}", 0..8)) {
            let patch = format!("diff\n@@ -1 +1 @@\n{}", texts.join("\n"));
            let marked = mark(&parse(&patch), Language::of("a.js"));
            let joined = marked[1..].iter().map(|it| String::from_iter(it.spans.iter().map(|it| it.text)));
            prop_assert_eq!(Vec::from_iter(joined), Vec::from_iter(texts.iter().map(|it| &it[1..])));
        }
    }
}
