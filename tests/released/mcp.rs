//! Every released tool still takes the calls that it took.

use gitfixture::{BASE_REF, BRANCH, Fixture, Variant};
use rstest::rstest;
use serde_json::{Value, json};

use super::compatibility::{Comparison, Flow, edited};
use crate::herd::client::Client;
use crate::support::SHEPHERD;

/// The input schemas of a member's tools, by name.
fn released(member: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("data/tools.json")).unwrap()[member].take()
}

fn breaks(released: &Value, current: &Value) -> Vec<String> {
    let compare = |(name, released): (&String, &Value)| match current.get(name) {
        Some(current) => Comparison {
            flow: Flow::Input,
            released,
            current,
        }
        .breaks(name, released, current),
        None => vec![format!("{name} is gone")],
    };
    released
        .as_object()
        .unwrap()
        .iter()
        .flat_map(compare)
        .collect()
}

#[rstest]
#[case::parent("parent", None)]
#[case::child("child", Some("agent-0"))]
fn the_tools_have_only_gained(#[case] member: &str, #[case] agent: Option<&str>) {
    let fixture = Fixture::new(Variant::default());
    let mut server = fixture.command(SHEPHERD);
    server.envs(agent.map(|id| ("SHEPHERD_AGENT_ID", id)));
    let listed = Client::start(server)
        .request("tools/list", json!({}))
        .unwrap();
    let tools = listed["tools"].as_array().unwrap().iter();
    let current = tools.map(|it| (it["name"].as_str().unwrap(), it["inputSchema"].clone()));
    assert_eq!(breaks(&released(member), &current.collect()), [""; 0]);
}

#[test]
fn lane_check_takes_the_spellings_that_its_schema_does_not_list() {
    let fixture = Fixture::new(Variant::default());
    let arguments = json!({
        "worktree": fixture.lane(), "commonDir": fixture.path("{common_dir}"), "branch": BRANCH,
        "baseRef": BASE_REF, "baseSha": fixture.base(), "requireClean": true,
    });
    let report = Client::start(fixture.command(SHEPHERD)).call("lane-check", arguments);
    assert_eq!(report["ok"], true, "{report}");
}

#[rstest]
#[case::tool("/shepherd_close", Value::Null, &["shepherd_close is gone"])]
#[case::argument("/shepherd_spawn/properties/cwd", Value::Null, &["shepherd_spawn.cwd is gone"])]
#[case::required("/shepherd_close/required", json!(["id", "why"]), &["shepherd_close.why is newly required"])]
#[case::narrowed("/shepherd_close/properties/id/enum", json!(["one"]), &[r#"shepherd_close.id lost "string""#])]
#[case::limited("/shepherd_close/properties/id/maxLength", json!(8), &["shepherd_close.id has another maxLength"])]
#[case::widened("/shepherd_close/properties/id/type", json!(["string", "array"]), &[])]
#[case::made_optional("/shepherd_close/required", json!([]), &[])]
#[case::added("/shepherd_close/properties/why", json!({ "type": "string" }), &[])]
fn an_edit_breaks_only_if_it_refuses_an_old_call(
    #[case] pointer: &str,
    #[case] value: Value,
    #[case] expected: &[&str],
) {
    let released = released("parent");
    assert_eq!(
        breaks(&released, &edited(&released, pointer, value)),
        expected
    );
}
