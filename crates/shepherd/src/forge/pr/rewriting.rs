//! gh spells out the control characters in GitHub's answers: ESC arrives as `^[`. gh does the same
//! to the six characters `\u001b`, which arrive as `\^[`. Neither can be turned off or undone.

use std::collections::HashMap;

/// The control character that gh writes as `^` and `letter`.
fn control(letter: u8) -> Option<u8> {
    Some(letter ^ 0x40).filter(|it| *it < 0x20 && !b"\t\n\x0b\r".contains(it))
}

/// `text`, which has no control characters, after a trip through gh.
pub(super) fn spell_out_escapes(text: &str) -> String {
    let spell = |part: &str| {
        let code = u8::from_str_radix(part.get(..2)?, 16).ok()?;
        let letter = (code & 0x7f) ^ 0x40;
        let is_rewritten = control(code ^ 0x40).is_some() || (0x80..0xa0).contains(&code);
        is_rewritten.then(|| format!("\\^{}{}", char::from(letter), &part[2..]))
    };
    let mut parts = text.split("\\u00");
    let start = parts.next().map(str::to_owned);
    start
        .into_iter()
        .chain(parts.map(|part| spell(part).unwrap_or(format!("\\u00{part}"))))
        .collect()
}

/// Two characters such as `^G`, which may not be what their author wrote.
pub(super) struct Pair {
    pub text: String,
    /// Whether the pair is more likely a control character than not.
    pub is_doubtful: bool,
}

/// The most doubtful pair in `text`, given the file that `text` goes into.
pub(super) fn worst_pair(text: &str, file: &[u8]) -> Option<Pair> {
    let holds = |bytes: &[u8]| memchr::memmem::find(file, bytes).is_some();
    let mut searched = HashMap::new();
    let pairs = text.match_indices('^').filter_map(|(position, _)| {
        let (&letter, rest) = text.as_bytes()[position + 1..].split_first()?;
        let code = control(letter)?;
        let (has_control, has_pair) = *searched.entry(letter).or_insert_with(|| {
            (
                holds(&[code]) || holds(format!("\\u{code:04x}").as_bytes()),
                holds(&[b'^', letter]),
            )
        });
        let is_plausible = match letter {
            _ if text[..position].ends_with('\\') => has_pair,
            b'[' => starts_a_character_class(rest),
            // As in `^\d` and `[^_]`. The controls that these pairs could stand for are out of use.
            b'\\' | b']' | b'^' | b'_' => true,
            // As in `[^A-Z]` and `^GET`.
            _ => {
                has_pair
                    || text[..position].ends_with('[')
                    || rest.first().is_some_and(u8::is_ascii_alphabetic)
            }
        };
        Some(Pair {
            text: format!("^{}", char::from(letter)),
            is_doubtful: has_control || !is_plausible,
        })
    });
    pairs.max_by_key(|it| it.is_doubtful)
}

/// Tells the rest of `^[a-z]` from the rest of a terminal's `ESC [31m` or `ESC ]0;`.
fn starts_a_character_class(rest: &[u8]) -> bool {
    match rest {
        [b'[', b':', ..] => true,
        [b'[' | b']' | b'(' | b'"' | b'\'', ..] => false,
        _ => rest
            .iter()
            .take(200)
            .take_while(|it| **it != b'\n')
            .any(|it| *it == b']'),
    }
}
