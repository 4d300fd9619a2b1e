//! Which branch may be proposed to which. Every ref here exists, so only the policy can refuse it.

use rstest::rstest;
use serde_json::json;

use super::forge::{Forge, LANE, PATCH, admitted, rejected};
use crate::support::Ran;

fn propose(forge: &Forge, head: &str, target: &str, policy: Option<&[u8]>) -> Ran {
    let [head, target] = [head, target].map(|name| format!("refs/heads/{name}"));
    let inputs = forge.dispatch(&head, &target);
    forge.point(&target, inputs["target_sha"].as_str().unwrap());
    forge.point(&head, inputs["sha"].as_str().unwrap());
    let mut command = forge.preflight("repository_dispatch", &json!({ "client_payload": inputs }));
    if let Some(policy) = policy {
        let path = forge.path("{home}/policy.toml");
        std::fs::write(&path, policy).unwrap();
        command.arg("--policy").arg(path);
    }
    forge.judge(&mut command)
}

#[test]
fn of_all_pairs_of_kinds_only_the_relations_are_admitted() {
    let names = [
        "lane/a.1",
        "v4.5.6-dev.7",
        "dev/v4.5.6-dev.7",
        "v4.5.6",
        "main",
        "master",
    ];
    let forge = Forge::new();
    let mut found = Vec::new();
    for (head, target) in names.iter().flat_map(|head| names.map(|it| (head, it))) {
        match propose(&forge, head, target, None) {
            ran if ran.code == 0 => found.push(format!("{head} to {target}")),
            ran => drop(rejected(ran, "against_policy")),
        }
    }
    let relations = [
        "lane/a.1 to v4.5.6-dev.7",
        "lane/a.1 to dev/v4.5.6-dev.7",
        "lane/a.1 to v4.5.6",
        "v4.5.6-dev.7 to v4.5.6",
        "dev/v4.5.6-dev.7 to v4.5.6",
        "v4.5.6 to main",
        "v4.5.6 to master",
    ];
    assert_eq!(found, relations);
}

#[rstest]
#[case::unbounded_index("lane/a.123456789012345678901234567890", "v0.0.0", true)]
#[case::dots_in_the_name("lane/fix-2.x_y.0", "v9.9.9-dev.9", true)]
#[case::lane_to_lane("lane/a.1", "lane/b.1", false)]
#[case::no_index("lane/a", "v1.2.3", false)]
#[case::no_name("lane/1", "v1.2.3", false)]
#[case::nested_name("lane/a/b.1", "v1.2.3", false)]
#[case::prefixed("x/lane/a.1", "v1.2.3", false)]
#[case::upper_case("Lane/a.1", "v1.2.3", false)]
#[case::two_digit_major("lane/a.1", "v10.2.3", false)]
#[case::two_digit_minor("lane/a.1", "v1.20.3", false)]
#[case::two_digit_patch("v1.2.30", "main", false)]
#[case::two_digit_iteration("v1.2.3-dev.10", "v1.2.3", false)]
#[case::arabic_index("lane/a.١", "v1.2.3", false)]
#[case::full_width_version("lane/a.1", "v１.2.3", false)]
#[case::any_character_for_a_dot("lane/a.1", "v1x2x3", false)]
#[case::other_major("v2.2.3-dev.1", "v1.2.3", false)]
#[case::other_patch("dev/v1.2.4-dev.1", "v1.2.3", false)]
#[case::namespaced_patch("lane/a.1", "dev/v1.2.3", false)]
#[case::trunk_with_a_suffix("v4.5.6", "mainline", false)]
#[case::trunk_with_a_prefix("v4.5.6", "remaster", false)]
fn the_default_policy_knows_a_near_miss(
    #[case] head: &str,
    #[case] target: &str,
    #[case] is_admitted: bool,
) {
    let ran = propose(&Forge::new(), head, target, None);
    match is_admitted {
        true => drop(admitted(ran)),
        false => drop(rejected(ran, "against_policy")),
    }
}

#[rstest]
#[case::shorthand("ref", "lane/demo.1")]
#[case::half_qualified("ref", "heads/lane/demo.1")]
#[case::raw_sha("ref", "{head}")]
#[case::tag("target", "refs/tags/v1.2.3")]
#[case::short_target("target", "v1.2.3")]
#[case::trailing_newline("ref", "refs/heads/lane/demo.1\n")]
#[case::trailing_space("target", "refs/heads/v1.2.3 ")]
#[case::refspec("ref", "refs/heads/lane/demo.1:refs/heads/x")]
#[case::glob("ref", "refs/heads/lane/*")]
#[case::option("ref", "--upload-pack=false")]
#[case::empty("ref", "")]
#[case::sha_with_a_newline("sha", "{head}\n")]
#[case::short_sha("sha", "0123abc")]
#[case::name_for_a_sha("target_sha", "refs/heads/v1.2.3")]
#[case::upper_case_sha("sha", "ABCDEF0123456789ABCDEF0123456789ABCDEF01")]
fn a_dispatch_needs_qualified_refs_and_exact_commits(#[case] key: &str, #[case] value: &str) {
    let forge = Forge::new();
    forge.point("refs/tags/v1.2.3", PATCH);
    let mut inputs = forge.dispatch(LANE, PATCH);
    inputs[key] = json!(forge.expand(value).to_str());
    let finding = rejected(forge.judge_dispatch(inputs), "invalid_value");
    assert!(finding.starts_with(&format!("{key}: ")), "{finding}");
}

#[test]
fn a_list_is_no_dispatch() {
    let forge = Forge::new();
    let list = json!([LANE, forge.id(LANE), PATCH, forge.id(PATCH)]);
    rejected(forge.judge_dispatch(list), "invalid_file");
}

#[rstest]
fn a_missing_field_is_named(#[values("ref", "sha", "target", "target_sha")] key: &str) {
    let forge = Forge::new();
    let mut inputs = forge.dispatch(LANE, PATCH);
    inputs.as_object_mut().unwrap().remove(key);
    let finding = rejected(forge.judge_dispatch(inputs), "invalid_file");
    assert!(finding.contains(&format!("`{key}`")), "{finding}");
}

#[rstest]
#[case("pull_request_target", "invalid_value")]
#[case("schedule", "invalid_value")]
#[case("Workflow_Dispatch", "invalid_value")]
#[case("repository_dispatch", "invalid_file")]
fn another_event_does_not_read_the_inputs(#[case] event: &str, #[case] code: &str) {
    let forge = Forge::new();
    let payload = json!({ "inputs": forge.dispatch(LANE, PATCH) });
    rejected(forge.judge(&mut forge.preflight(event, &payload)), code);
}

const OWN: &str = r#"version = 1
[kinds]
fix = 'fix/(?<line>\d+)/.+'
release = 'release/(?<line>\d+)'
[[relation]]
from = "fix"
to = "release"
same = ["line"]
"#;

#[rstest]
#[case::clean(OWN.into())]
#[case::verbose(OWN.replace("'release/(?<line>\\d+)'", "'''\n(?x) release/ (?<line>\\d+) # a line\n'''"))]
#[case::as_saved_on_windows(format!("\u{feff}\r\n{}", OWN.replace('\n', " \r\n\r\n")))]
fn a_policy_file_replaces_the_default(#[case] policy: String) {
    let forge = Forge::new();
    let propose = |head, target| propose(&forge, head, target, Some(policy.as_bytes()));
    admitted(propose("fix/24/crash", "release/24"));
    let finding = rejected(propose("fix/24/crash", "release/25"), "against_policy");
    assert!(finding.ends_with("the line must be the same"), "{finding}");
    rejected(propose("lane/a.1", "v1.2.3"), "against_policy");
}

#[rstest]
#[case("version = 1", "version = 2", "reads version 1")]
#[case("to = \"release\"", "to = \"trunk\"", "[kinds] has no \"trunk\"")]
#[case("[\"line\"]", "[\"year\"]", "has no group (?<year>")]
#[case(OWN, "forks = false", "replaces the whole default")]
#[case("[[relation]]", "[relation]", "[[double]] brackets")]
#[case("'", "\"", "in single quotes")]
#[case("same", "smae", "line 8: unknown field `smae`")]
#[case("'fix/", "'refs/heads/fix/", "leave that out")]
#[case("/.+'", ")|(.*'", "is not a regular expression")]
#[case("/.+'", "/.+ '", "ends with a space")]
fn a_broken_policy_admits_nothing(#[case] from: &str, #[case] to: &str, #[case] cause: &str) {
    let policy = OWN.replace(from, to);
    let ran = propose(&Forge::new(), "lane/a.1", "v1.2.3", Some(policy.as_bytes()));
    let finding = rejected(ran, "invalid_file");
    assert!(
        finding.contains(cause) && finding.contains("policy.toml"),
        "{finding}"
    );
}

#[rstest]
#[case("dependabot/cargo/clap-4.6.1", "main", true)]
#[case("patch-1", "master", true)]
#[case("fix/typo", "feature", false)]
fn the_trunk_policy_admits_any_branch_to_the_trunk(
    #[case] branch: &str,
    #[case] target: &str,
    #[case] is_admitted: bool,
) {
    let mut forge = Forge::new();
    let [head, target] = [branch, target].map(|it| format!("refs/heads/{it}"));
    forge.point(&head, LANE);
    forge.point(&target, PATCH);
    forge.write("trunk", "#!/bin/sh\n");
    let payload = json!({ "inputs": forge.dispatch(&head, &target) });
    let mut command = forge.preflight("workflow_dispatch", &payload);
    let by_default = forge.judge(&mut command);
    assert!(by_default.stdout.contains("use --policy trunk"));
    rejected(by_default, "against_policy");
    match forge.judge(command.args(["--policy", "trunk"])) {
        ran if is_admitted => drop(admitted(ran)),
        ran => drop(rejected(ran, "against_policy")),
    }
}
