//! What the fuzzer holds the readers of a virtualenv to.

use super::python::{paths_in_finder, paths_in_pth};

/// A path reads back from each file in which an editable install leaves it.
pub(crate) fn editable_install(text: &str) -> Option<()> {
    let _ = (paths_in_pth(text), paths_in_finder(text));
    let path = format!("/{text}");
    let literal = repr(&path);
    let finder = format!("MAPPING = {{'a': {literal}, 'b': '/b'}}\nF.map_module('c', {literal})\n");
    assert_eq!(paths_in_finder(&finder), [&path, "/b", &path]);
    // Python reads a line, and strips its end.
    (!path.contains(['\n', '\r']) && path == path.trim_end()).then(|| {
        assert_eq!(paths_in_pth(&format!("import a\n{path}\n")), [&*path]);
    })
}

/// Python's `repr`, with a shorter list of the characters that are not printable.
fn repr(text: &str) -> String {
    let quote = match text.contains('\'') && !text.contains('"') {
        true => '"',
        false => '\'',
    };
    let spell = |c: char| match c {
        '\t' | '\n' | '\r' | '\\' => c.escape_default().to_string(),
        _ if c == quote => format!("\\{c}"),
        '\0'..' ' | '\x7f'..='\u{a0}' => format!("\\x{:02x}", c as u32),
        '\u{2000}'..='\u{200f}' => format!("\\u{:04x}", c as u32),
        '\u{f0000}'.. => format!("\\U{:08x}", c as u32),
        _ => c.to_string(),
    };
    format!(
        "{quote}{}{quote}",
        String::from_iter(text.chars().map(spell))
    )
}
