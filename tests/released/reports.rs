//! Every released report keeps its keys, types and values.

use std::collections::BTreeMap;

use gitfixture::{Fixture, Variant};
use rstest::rstest;
use serde_json::{Value, json};

use super::compatibility::{Comparison, Flow, edited, forms};
use crate::support::shepherd;

const RELEASED: &str = include_str!("data/schema.json");

fn released() -> Value {
    serde_json::from_str(RELEASED).unwrap()
}

/// Each report, by the value of its `schema` key.
fn reports(document: &Value) -> BTreeMap<String, Value> {
    let name = |choice: &Value| {
        let key = &forms(document, choice)[0]["properties"]["schema"];
        key["const"].as_str().unwrap().to_owned()
    };
    let choices = document["oneOf"].as_array().unwrap().iter();
    choices.map(|it| (name(it), it.clone())).collect()
}

fn breaks(current: &Value) -> Vec<String> {
    let comparison = Comparison {
        flow: Flow::Output,
        released: &released(),
        current,
    };
    let now = reports(current);
    let compare = |(name, old): (String, Value)| match now.get(&name) {
        Some(new) => comparison.breaks(&name, &old, new),
        None => vec![format!("{name} is gone")],
    };
    reports(comparison.released)
        .into_iter()
        .flat_map(compare)
        .collect()
}

#[test]
fn the_schema_has_only_gained() {
    let printed = shepherd(&Fixture::new(Variant::default()), &["schema"]).stdout;
    assert_eq!(breaks(&serde_json::from_str(&printed).unwrap()), [""; 0]);
}

#[test]
fn each_report_has_its_schema_under_both_of_its_names() {
    let fixture = Fixture::new(Variant::default());
    for key in reports(&released()).into_keys() {
        let short = key.trim_start_matches("shepherd.").trim_end_matches(".v1");
        for name in [short, &key] {
            let printed = shepherd(&fixture, &["schema", name]).stdout;
            let document = serde_json::from_str(&printed).expect(name);
            assert!(reports(&document).contains_key(&key), "{name}");
        }
    }
}

#[rstest]
#[case::report("shepherd.land.v1/properties/schema/const", json!("shepherd.land.v2"), "shepherd.land.v1 is gone")]
#[case::key(
    "Diagnostic/properties/output",
    Value::Null,
    "diagnostics[].output is gone"
)]
#[case::other_type("Diagnostic/properties/message/type", json!("integer"), r#"message lost "string""#)]
#[case::null("Diagnostic/properties/message/type", json!(["string", "null"]), r#"message gained "null""#)]
#[case::any_type("Diagnostic/properties/message", json!(true), r#"message gained "any""#)]
#[case::optional("Diagnostic/required", json!(["code"]), "message is no longer required")]
#[case::value("Grant/oneOf", json!([{ "const": "read-only" }]), r#"grant lost "read-write""#)]
#[case::map_value("shepherd.task.v1/properties/grants/additionalProperties", json!({ "type": "integer" }), r#"grants[] gained "integer""#)]
#[case::format(
    "shepherd.task-run.v1/properties/started/format",
    Value::Null,
    "started has another format"
)]
#[case::bare_variant(
    "shepherd.lane-check.v1/properties/changes/items",
    json!({ "anyOf": [{ "$ref": "#/$defs/Change" }, { "type": "object" }] }),
    "changes[].path is no longer required"
)]
fn a_breaking_edit_is_noticed(#[case] pointer: &str, #[case] value: Value, #[case] says: &str) {
    let breaks = breaks(&edited(&released(), &format!("/$defs/{pointer}"), value));
    assert!(breaks.iter().any(|it| it.ends_with(says)), "{breaks:#?}");
}

#[test]
fn additions_and_new_names_for_definitions_are_no_break() {
    let renamed = RELEASED
        .replace("/Change\"", "/Edit\"")
        .replace("\"Change\":", "\"Edit\":");
    let mut current = serde_json::from_str(&renamed).unwrap();
    for (pointer, value) in [
        ("/$defs/Edit/properties/size", json!({ "type": "integer" })),
        ("/$defs/Edit/description", json!("Other words")),
        (
            "/$defs/Grant",
            json!({ "enum": ["append", "read-write", "read-only"] }),
        ),
    ] {
        current = edited(&current, pointer, value);
    }
    assert_eq!(breaks(&current), [""; 0]);
}
