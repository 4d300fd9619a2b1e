//! What editing a pull request does to its required check. The workflows' own conditions and script
//! decide what runs, and GitHub's rules for a required check are played here.

use gitfixture::needs_gh;
use rstest::rstest;
use serde_json::{Value, json};

use super::workflow::{evaluate_in, job, workflow};
use crate::pr::hub::Hub;
use crate::support::run;

/// The verdict of `gate / candidate` in each workflow's latest run for the head, oldest first.
type Latest = Vec<(&'static str, Option<bool>)>;

fn is_triggered(workflow: &Value, action: &str) -> bool {
    let types = workflow["on"]["pull_request"]["types"].as_array().unwrap();
    types.contains(&json!(action))
}

/// Whether the job `gate` runs. Where it is skipped, the workflow that it calls reports no check.
fn reaches_the_gate(hub: &Hub, workflow: &Value, event: &Value) -> bool {
    let mut contexts = json!({ "github": { "event": event }, "needs": {} });
    let holds = |job: &Value, contexts: &Value| {
        job.get("if")
            .is_none_or(|it| evaluate_in(it, contexts) == "true")
    };
    if let Some(title) = workflow.get("run-name")
        && let Value::Array(mut runs) = hub.state()["runs"].take()
    {
        let title = evaluate_in(title, &contexts);
        runs.push(json!({ "id": 1, "head_sha": hub.base(), "display_title": title }));
        hub.put("runs", runs.into());
    }
    if let Some(job) = (workflow["jobs"].get("metadata")).filter(|it| holds(it, &contexts)) {
        let mut bash = hub.command("bash");
        bash.arg("-ec")
            .arg(job["steps"][0]["run"].as_str().unwrap());
        bash.env("GITHUB_REPOSITORY", "acme/app")
            .env("GITHUB_SERVER_URL", "https://code.example.invalid")
            .env("HEAD_SHA", hub.base());
        let has_passed = run(bash.env("GITHUB_OUTPUT", hub.path("{home}/output"))).code == 0;
        let outputs = std::fs::read_to_string(hub.path("{home}/output")).unwrap_or_default();
        std::fs::write(hub.path("{home}/output"), "").unwrap();
        if let Some((name, value)) = outputs.trim().split_once('=').filter(|_| has_passed) {
            contexts["needs"] = json!({ "metadata": { "outputs": { name: value } } });
        }
    }
    holds(&workflow["jobs"]["gate"], &contexts)
}

#[test]
fn an_edit_calls_the_same_gate() {
    let [gate, edit] = ["Gate", "Edit"].map(|it| workflow(it)["jobs"]["gate"].take());
    for key in ["name", "uses", "with"] {
        assert_eq!(gate[key], edit[key]);
    }
    assert_eq!(job().get("if"), None);
}

needs_gh!(
    /// Each event comes with what the gate would say if it ran. Gives the verdict, and how often it ran.
    #[rstest]
    #[case::green_stays_green(&[("push", true), ("title", false)], (Some(true), 1))]
    #[case::red_stays_red(&[("push", false), ("title", true)], (Some(false), 1))]
    #[case::untested_stays_pending(&[("title", true)], (None, 0))]
    #[case::a_new_base_is_tested(&[("push", true), ("base", false)], (Some(false), 2))]
    #[case::and_not_forgotten(&[("push", true), ("base", false), ("title", false)], (Some(false), 3))]
    #[case::in_doubt_it_tests(&[("push", true), ("outage", false)], (Some(false), 2))]
    fn an_edit_changes_the_verdict_only_by_testing(
        #[case] events: &[(&str, bool)],
        #[case] expected: (Option<bool>, usize),
    ) {
        let (hub, mut latest, mut tests) = (Hub::new(), Latest::new(), 0);
        hub.put(
            "runs",
            json!([{ "id": 1, "head_sha": "another", "display_title": "Base changed" }]),
        );
        for &(change, passes) in events {
            if change == "outage" {
                hub.put("runs", Value::Null);
            }
            let action = if change == "push" {
                "synchronize"
            } else {
                "edited"
            };
            let event = json!({ "action": action, "changes": { change: {} } });
            for name in ["Gate", "Edit"] {
                if is_triggered(&workflow(name), action) {
                    let is_tested = reaches_the_gate(&hub, &workflow(name), &event);
                    tests += usize::from(is_tested);
                    latest.retain(|it| it.0 != name);
                    latest.push((name, is_tested.then_some(passes)));
                }
            }
        }
        assert_eq!((latest.iter().rev().find_map(|it| it.1), tests), expected);
    }
);
