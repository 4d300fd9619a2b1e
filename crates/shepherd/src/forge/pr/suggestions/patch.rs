//! Applies suggestions to a file's bytes, and writes the difference as a patch.

use std::ops::Range;

use memchr::memmem;

const BOM: &[u8] = "\u{feff}".as_bytes();

/// Lines, counted from zero, and what to put in their place.
#[derive(PartialEq)]
pub(super) struct Edit {
    pub lines: Range<usize>,
    pub replacement: Vec<String>,
}

pub(super) fn lines_of(content: &[u8]) -> Vec<&[u8]> {
    content.split_inclusive(|byte| *byte == b'\n').collect()
}

fn line_end(line: &[u8]) -> &'static [u8] {
    [&b"\r\n"[..], b"\n"]
        .into_iter()
        .find(|end| line.ends_with(end))
        .unwrap_or_default()
}

/// The edits are in order and do not overlap. The file keeps its line ends, its byte order mark,
/// and the lack of a final newline.
pub(super) fn edited<'a>(content: &[u8], edits: impl IntoIterator<Item = &'a Edit>) -> Vec<u8> {
    let (old, mut new) = (lines_of(content), Vec::with_capacity(content.len()));
    let (mut done, mut last_end) = (0, 0);
    let keep = |new: &mut Vec<u8>, lines: Range<usize>, last_end: &mut usize| {
        for line in old.get(lines).unwrap_or_default() {
            new.extend_from_slice(line);
            *last_end = line_end(line).len();
        }
    };
    for edit in edits {
        keep(&mut new, done..edit.lines.start, &mut last_end);
        let above = old.iter().take(edit.lines.start + 1).rev();
        let end = above
            .map(|it| line_end(it))
            .find(|it| !it.is_empty())
            .unwrap_or(b"\n");
        for line in &edit.replacement {
            new.extend([line.as_bytes(), end].concat());
            last_end = end.len();
        }
        done = edit.lines.end;
    }
    keep(&mut new, done..old.len(), &mut last_end);
    if !content.ends_with(b"\n") {
        new.truncate(new.len() - last_end);
    }
    match content.starts_with(BOM) && !new.starts_with(BOM) {
        true => [BOM, &new].concat(),
        false => new,
    }
}

/// All of a file's hunks go under one header, since a second patch would not fit the first's result.
pub(super) fn between(path: &str, before: &[u8], after: &[u8]) -> Vec<u8> {
    let patch = diffy::create_patch_bytes(before, after);
    let mut text = Vec::new();
    // Writing to memory cannot fail.
    let _ = diffy::PatchFormatter::new()
        .suppress_blank_empty(false)
        .write_patch_into(&patch, &mut text);
    let hunks = text
        .splitn(3, |byte| *byte == b'\n')
        .nth(2)
        .unwrap_or_default();
    let [a, b] = ["a", "b"].map(|side| quoted(&format!("{side}/{path}")));
    [
        format!("diff --git {a} {b}\n--- {a}\n+++ {b}\n").as_bytes(),
        hunks,
    ]
    .concat()
}

/// `git apply` takes the nearest place where a hunk fits. In a file that has changed, that place is
/// certain to be right only if the hunk's old lines are unique, then and now.
pub(super) fn could_slip(before: &[u8], after: &[u8], now: &[u8]) -> bool {
    let is_repeated = |hunk: &diffy::Hunk<'_, [u8]>| {
        let old = hunk.lines().iter().flat_map(|line| match line {
            diffy::Line::Context(text) | diffy::Line::Delete(text) => *text,
            diffy::Line::Insert(_) => &[],
        });
        let old: Vec<_> = old.copied().collect();
        [before, now]
            .iter()
            .any(|file| memmem::find(file, &old) != memmem::rfind(file, &old))
    };
    now != before
        && diffy::create_patch_bytes(before, after)
            .hunks()
            .iter()
            .any(is_repeated)
}

/// Git's C-style quoting.
fn quoted(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    if path.bytes().all(is_plain) {
        return path.to_owned();
    }
    let spell = |byte: u8| {
        if is_plain(byte) || byte == b' ' {
            char::from(byte).into()
        } else {
            format!("\\{byte:03o}")
        }
    };
    format!("\"{}\"", path.bytes().map(spell).collect::<String>())
}
