//! The rules of the shipped workflow. GitHub's own evaluator reads its expressions.

use std::path::Path;

use gitfixture::{Fixture, needs_peers};
use rstest::rstest;
use serde_json::{Value, json};

use super::forge::Forge;
use crate::support::{SHEPHERD, column, peers, run};

fn workflows() -> impl Iterator<Item = Value> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.github/workflows");
    let texts = folder
        .read_dir()
        .unwrap()
        .map(|it| std::fs::read_to_string(it.unwrap().path()));
    texts.map(|text| serde_saphyr::from_str(&text.unwrap()).unwrap())
}

pub fn workflow(name: &str) -> Value {
    workflows().find(|it| it["name"] == name).unwrap()
}

pub fn job() -> Value {
    workflow("Candidate")["jobs"]["candidate"].take()
}

fn step(name: &str) -> Value {
    let job = job();
    let mut steps = job["steps"].as_array().unwrap().iter();
    steps.find(|it| it["name"] == name).unwrap().clone()
}

fn evaluate(text: &Value, event_name: &str, event: Value) -> String {
    let github = json!({
        "event_name": event_name, "event": event, "workflow": "Gate",
        "ref": "the-runs-ref", "sha": "the-runs-commit", "workflow_sha": "the-workflows-commit",
    });
    evaluate_in(
        text,
        &json!({ "github": github, "inputs": { "key": "k", "runner": "r" } }),
    )
}

pub fn evaluate_in(text: &Value, contexts: &Value) -> String {
    let fixture = Fixture::new(Default::default());
    let mut node = peers::script(fixture.command("env"), "expressions.cjs");
    let ran = run(node.arg(text.as_str().unwrap()).arg(contexts.to_string()));
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stdout
}

#[test]
fn no_script_has_an_expression_and_no_checkout_keeps_its_login() {
    let jobs: Vec<_> = workflows()
        .flat_map(|it| it["jobs"].as_object().unwrap().clone())
        .collect();
    let steps: Vec<_> = jobs
        .iter()
        .filter_map(|(_, it)| it["steps"].as_array())
        .flatten()
        .collect();
    assert!(steps.len() > 6);
    for step in steps {
        assert!(!step["run"].to_string().contains("${{"), "{step}");
        if step["uses"].to_string().contains("actions/checkout") {
            assert_eq!(step["with"]["persist-credentials"], false, "{step}");
        }
    }
}

#[test]
fn preflight_comes_before_the_candidate_and_nothing_after_the_gate() {
    assert_eq!(workflow("Candidate")["jobs"].as_object().unwrap().len(), 1);
    assert_eq!(workflow("Gate")["jobs"].as_object().unwrap().len(), 1);
    let job = job();
    let names = column(&job["steps"], "name");
    assert!(
        names.ends_with(&["Preflight", "Check out the candidate", "Gate"]),
        "{names:?}"
    );
    // No step outlives a failure, and none can be skipped.
    let text = job.to_string();
    assert!(!text.contains("continue-on-error") && !text.contains("\"if\""));
    let revision = |name| step(name)["with"]["ref"].take();
    assert_eq!(
        revision("Check out the policy"),
        "${{ env.POLICY_REVISION }}"
    );
    assert_eq!(
        revision("Check out the candidate"),
        "${{ steps.preflight.outputs.checkout_sha }}"
    );
}

#[test]
fn the_token_is_read_only_and_given_to_preflight_alone() {
    let both = [workflow("Candidate"), workflow("Gate")];
    assert!(
        both.iter()
            .all(|it| it["permissions"] == json!({ "contents": "read" }))
    );
    let text = json!(both).to_string();
    assert_eq!(text.matches("permissions").count(), 2);
    assert_eq!(
        (
            text.matches("github.token").count(),
            text.matches("secrets").count()
        ),
        (1, 0)
    );
    assert_eq!(
        step("Preflight")["env"]["GITHUB_TOKEN"],
        "${{ github.token }}"
    );
}

#[rstest]
#[case("HEAD^{tree}", "echo tested", true, "tested\n")]
#[case("HEAD^{tree}", "false | true; echo tested", false, "")]
#[case("HEAD~^{tree}", "echo tested", false, "")]
fn the_gate_runs_on_the_admitted_tree_only(
    #[case] tree: &str,
    #[case] gate: &str,
    #[case] passes: bool,
    #[case] output: &str,
) {
    let forge = Forge::new();
    let mut bash = forge.command("bash");
    bash.arg("-ec").arg(step("Gate")["run"].as_str().unwrap());
    let ran = run(bash.env("GATE", gate).env("TREE", forge.id(tree)));
    assert_eq!((ran.code == 0, ran.stdout.as_str()), (passes, output));
}

#[test]
fn a_merge_queue_gets_every_check_that_a_pull_request_can_require() {
    for name in ["Gate", "CI"] {
        assert!(workflow(name)["on"].get("merge_group").is_some(), "{name}");
    }
}

#[rstest]
#[case("", false)]
#[case("trunk", true)]
#[case("a file.toml", true)]
fn preflight_takes_a_policy_by_name_or_by_path(#[case] policy: &str, #[case] admits: bool) {
    let mut forge = Forge::new();
    forge.git(["branch", "topic"]);
    forge.write("{home}/policy/a file.toml", "[kinds]\nany = '.+'\n");
    forge.step(gitfixture::Step::Symlink {
        path: "{home}/bin/shepherd".into(),
        target: SHEPHERD.into(),
    });
    let payload = forge.save(&json!({ "ref": "refs/heads/topic", "after": forge.id("topic") }));
    let mut bash = forge.enter("{home}").command("bash");
    bash.arg("-ec")
        .arg(step("Preflight")["run"].as_str().unwrap());
    bash.env("POLICY", policy)
        .env("RUNNER_TEMP", forge.path("{home}"));
    bash.env("GITHUB_EVENT_NAME", "push")
        .env("GITHUB_EVENT_PATH", payload);
    bash.env("GITHUB_SERVER_URL", forge.expand("file://{repos}"))
        .env("GITHUB_REPOSITORY", "main");
    assert_eq!(run(&mut bash).json()["ok"], admits);
}

/// A `rust-toolchain.toml` would make every contributor's `cargo` download that version.
#[test]
fn every_job_that_builds_has_the_oldest_supported_rust_and_no_retired_runner() {
    let version = format!("{}.0", env!("CARGO_PKG_RUST_VERSION"));
    for workflow in workflows() {
        for (name, job) in workflow["jobs"].as_object().unwrap() {
            let text = job.to_string();
            for retired in ["ubuntu-22.04", "macos-14", "-latest"] {
                assert!(!text.contains(retired), "{name} runs on {retired}");
            }
            let builds = ["cargo ", ".ci/", "benches/"]
                .iter()
                .any(|it| text.contains(it));
            let is_pinned = (workflow["env"]["RUSTUP_TOOLCHAIN"] == version
                || text.contains(&format!("\"RUSTUP_TOOLCHAIN\":\"{version}\"")))
                && text.contains("rustup toolchain install");
            assert!(
                !builds || is_pinned || text.contains(&format!("cargo +{version} ")),
                "{name}"
            );
        }
    }
}

needs_peers!(
    #[rstest]
    #[case("repository_dispatch", "refs/heads/trunk")]
    #[case("workflow_dispatch", "the-workflows-commit")]
    #[case("pull_request", "the-runs-commit")]
    #[case("merge_group", "the-runs-commit")]
    #[case("push", "the-runs-commit")]
    fn a_payload_cannot_choose_the_policy(#[case] name: &str, #[case] revision: &str) {
        let claim = json!({ "ref": "chosen", "sha": "chosen" });
        let event = json!({
            "repository": { "default_branch": "trunk" }, "client_payload": claim, "inputs": claim,
        });
        assert_eq!(
            evaluate(&job()["env"]["POLICY_REVISION"], name, event),
            revision
        );
    }

    #[rstest]
    #[case("repository_dispatch", "client_payload")]
    #[case("workflow_dispatch", "inputs")]
    fn a_dispatch_is_keyed_by_its_candidate_and_target(#[case] name: &str, #[case] key: &str) {
        let event = json!({ key: { "ref": "a", "sha": "b", "target": "c", "target_sha": "d" } });
        let group = evaluate(&workflow("Candidate")["concurrency"]["group"], name, event);
        assert_eq!(group, "candidate:Gate:k:r:a:b:c:d");
        assert_eq!(
            evaluate(&job()["name"], name, json!({})),
            "dispatched candidate"
        );
    }
);
