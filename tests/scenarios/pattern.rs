//! How a scenario file says what a JSON value or a text must be.

use gitfixture::Fixture;
use serde_json::{Value, json};

#[track_caller]
pub fn assert_fits(fixture: &Fixture, actual: &Value, pattern: &Value, place: &str) {
    if let Some(misfit) = misfit(fixture, actual, pattern, place) {
        panic!("{misfit}");
    }
}

/// Objects may have more keys than the pattern. Arrays must fit item by item.
fn misfit(fixture: &Fixture, actual: &Value, pattern: &Value, place: &str) -> Option<String> {
    let unless =
        |fits: bool, wanted: &Value| (!fits).then(|| format!("{place} is {actual}, not {wanted}"));
    match (pattern, actual) {
        (Value::Object(keys), _) => keys.iter().find_map(|(key, pattern)| {
            if key.starts_with('_') {
                let fits = obeys(fixture, actual, key, pattern);
                return unless(fits, &json!({ key: pattern }));
            }
            match actual.get(key) {
                Some(value) => misfit(fixture, value, pattern, &format!("{place}.{key}")),
                None => Some(format!("{place} has no {key}: {actual}")),
            }
        }),
        (Value::Array(patterns), Value::Array(items)) if patterns.len() == items.len() => {
            let mut pairs = items.iter().zip(patterns);
            pairs.find_map(|(item, pattern)| misfit(fixture, item, pattern, place))
        }
        (Value::String(text), _) if text == "null" => unless(actual.is_null(), &Value::Null),
        (Value::String(text), _) => {
            let wanted = json!(expanded(fixture, text));
            unless(*actual == wanted, &wanted)
        }
        _ => unless(actual == pattern, pattern),
    }
}

fn obeys(fixture: &Fixture, actual: &Value, operator: &str, operand: &Value) -> bool {
    let fits = |actual, pattern| misfit(fixture, actual, pattern, "").is_none();
    // `None` where the value can hold nothing, so that null neither has nor lacks a part.
    let holds = |part| match actual {
        Value::Array(items) => Some(items.iter().any(|item| fits(item, part))),
        Value::String(text) => Some(text.contains(&expanded(fixture, Value::as_str(part)?))),
        _ => None,
    };
    let parts = || {
        operand
            .as_array()
            .map_or(std::slice::from_ref(operand), Vec::as_slice)
            .iter()
    };
    match operator {
        "_not" => !fits(actual, operand),
        "_has" => parts().all(|part| holds(part) == Some(true)),
        "_lacks" => parts().all(|part| holds(part) == Some(false)),
        _ => panic!("{operator} is no operator"),
    }
}

/// Spells a byte that is not UTF-8 as reports do.
pub fn expanded(fixture: &Fixture, text: &str) -> String {
    let text = fixture.expand(&text.replace("{0xff}", r"\xff"));
    let chunks = text.as_encoded_bytes().utf8_chunks();
    chunks
        .map(|it| format!("{}{}", it.valid(), it.invalid().escape_ascii()))
        .collect()
}
