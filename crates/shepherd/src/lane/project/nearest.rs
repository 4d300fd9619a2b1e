//! Guesses which lane a mistyped name was meant for.

use crate::base::text::first_few;

/// Below this, two names have little to do with each other.
const LEAST_LIKENESS: f64 = 0.5;

/// The end of a message that says that `typed` is unknown. Empty if none of the `names` is near.
pub(crate) fn guess<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> String {
    match &nearest(typed, names)[..] {
        [] => String::new(),
        [only] => format!("; did you mean {only}?"),
        near => format!("; the nearest are {}", first_few(near.iter())),
    }
}

/// The `names` that are most like `typed`, all equally so.
fn nearest<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let typed = typed.trim().to_lowercase();
    // No name is that long, and the comparison takes the product of the lengths.
    if typed.is_empty() || typed.len() > 4096 {
        return Vec::new();
    }
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let last = name.rsplit('/').next().unwrap_or_default();
        let by_letters = [&name, last].map(|it| strsim::normalized_damerau_levenshtein(&typed, it));
        let as_part = if name.contains(&typed) { 0.75 } else { 0.0 };
        by_letters.into_iter().fold(as_part, f64::max)
    };
    let scored = Vec::from_iter(names.map(|name| (likeness(name), name)));
    let best = scored.iter().map(|it| it.0).fold(LEAST_LIKENESS, f64::max);
    let nearest = scored.into_iter().filter(|(score, _)| *score >= best);
    nearest.map(|(_, name)| name).collect()
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("parsr", &["lane/parser"])]
    #[case("lane/praser", &["lane/parser"])]
    #[case("MAIN", &["main"])]
    #[case("login", &["agent-7-login-form", "agent-8-login-form"])]
    #[case("agent-8-login-from", &["agent-8-login-form"])]
    #[case("zebra", &[])]
    #[case("", &[])]
    fn the_nearest_names(#[case] typed: &str, #[case] meant: &[&str]) {
        let names = [
            "main",
            "lane/parser",
            "agent-7-login-form",
            "agent-8-login-form",
        ];
        assert_eq!(super::nearest(typed, names.into_iter()), meant);
    }
}
