use gitfixture::needs_gh;
use rstest::rstest;
use serde_json::{Value, json};

use super::hub::{Hub, job, review, thread};
use crate::support::without_writing;

fn printed(hub: &Hub, flags: &[&str]) -> String {
    let ran = without_writing(hub, || hub.shepherd(&[&["pr", "merge"], flags].concat()));
    assert_eq!(
        (ran.code, &hub.state()["changes"]),
        (0, &json!([])),
        "{ran:?}"
    );
    ran.stdout
}

fn linear() -> Value {
    json!({ "type": "REQUIRED_LINEAR_HISTORY" })
}

fn only(methods: &[&str]) -> Value {
    json!({ "type": "PULL_REQUEST", "parameters": { "__typename": "PullRequestParameters", "allowedMergeMethods": methods } })
}

needs_gh!(
    #[rstest]
    #[case::at_once(json!({}), "", "mergePullRequest:SQUASH PR_7")]
    #[case::once_its_checks_pass(json!({ "mergeStateStatus": "BLOCKED", "checks": [job("a", "QUEUED", 1)] }), " --auto", "enablePullRequestAutoMerge:SQUASH PR_7")]
    fn the_real_gh_accepts_the_pinned_command(
        #[case] pull: Value,
        #[case] auto: &str,
        #[case] change: &str,
    ) {
        let hub = Hub::new();
        let command = printed(hub.pull(pull), &[]);
        assert_eq!(
            command,
            format!(
                "gh pr merge 7 --repo acme/app --match-head-commit {}{auto} --squash\n",
                hub.base()
            )
        );
        let ran = hub.shell(&command);
        assert_eq!(
            (ran.code, &hub.state()["changes"]),
            (0, &json!([change])),
            "{ran:?}"
        );
    }

    #[rstest]
    #[case(true, "enablePullRequestAutoMerge:MERGE PR_7")]
    #[case(false, "enqueuePullRequest: PR_7")]
    fn a_queue_gets_its_command_and_a_fallback_and_both_are_pinned(
        #[case] allows_auto: bool,
        #[case] change: &str,
    ) {
        let hub = Hub::new();
        hub.pull(json!({ "isMergeQueueEnabled": true }))
            .set("repository", json!({ "autoMergeAllowed": allows_auto }));
        let command = printed(&hub, &["--method", "rebase"]);
        assert!(
            !command.contains("--auto") && !command.contains("--rebase"),
            "{command}"
        );
        let moved = hub
            .pull(json!({ "headRefOid": "1".repeat(40) }))
            .shell(&command);
        assert_eq!((moved.code, &hub.state()["changes"]), (1, &json!([])));
        let ran = hub
            .pull(json!({ "headRefOid": hub.base() }))
            .shell(&command);
        assert_eq!(
            (ran.code, &hub.state()["changes"]),
            (0, &json!([change])),
            "{ran:?}"
        );
    }

    /// The base moves, a writer pushes, and the rules are met again.
    #[rstest]
    #[case::mergeable("CLEAN", true, false)]
    #[case::blocked("BLOCKED", true, true)]
    #[case::blocked_without_auto_merge("BLOCKED", false, false)]
    fn a_later_push_is_merged_only_after_a_warning(
        #[case] state: &str,
        #[case] allows_auto: bool,
        #[case] is_merged: bool,
    ) {
        let hub = Hub::new();
        hub.set("repository", json!({ "autoMergeAllowed": allows_auto }));
        let ran = hub
            .pull(json!({ "mergeStateStatus": state }))
            .shepherd(&["pr", "merge"]);
        assert_eq!(ran.code, 0, "{ran:?}");
        assert_eq!(ran.stderr.contains("a later push"), is_merged, "{ran:?}");
        let followed = hub
            .pull(json!({ "mergeStateStatus": "BEHIND" }))
            .shell(&ran.stdout);
        assert_eq!(followed.code == 0, is_merged, "{followed:?}");
        let (next, pushed) = (
            hub.state()["requests"].as_array().unwrap().len(),
            "1".repeat(40),
        );
        let push = json!({ "set": { "headRefOid": pushed, "mergeStateStatus": "CLEAN" } });
        let status = hub
            .set("script", json!({ next.to_string(): push }))
            .status();
        assert_eq!(status["state"] == "merged", is_merged);
    }

    #[rstest]
    #[case::no_rule(json!({ "rules": [{ "type": "DELETION" }] }), &[], Ok("MERGE"))]
    #[case::protected(json!({ "refUpdateRule": { "requiresLinearHistory": true } }), &[], Ok("SQUASH"))]
    #[case::linear(json!({ "rules": [linear()] }), &[], Ok("SQUASH"))]
    #[case::two_rulesets(json!({ "rules": [only(&["MERGE", "REBASE"]), only(&["SQUASH", "REBASE"])] }), &[], Ok("REBASE"))]
    #[case::forbidden(json!({ "rules": [linear()] }), &["--method", "merge"], Err("linear history, which leaves only these methods: squash, rebase"))]
    #[case::none_left(json!({ "rules": [linear(), only(&["MERGE"])] }), &[], Err("leaves no method"))]
    fn the_method_is_one_that_the_branch_allows(
        #[case] base: Value,
        #[case] flags: &[&str],
        #[case] expected: Result<&str, &str>,
    ) {
        let hub = Hub::new();
        hub.set("repository", json!({ "mergeCommitAllowed": true }));
        let ran = hub
            .pull(json!({ "baseRef": base }))
            .shepherd(&[&["pr", "merge"], flags].concat());
        match expected {
            Err(reason) => ran.assert_refused(reason),
            Ok(method) => {
                assert_eq!((&*ran.stderr, hub.shell(&ran.stdout).code), ("", 0));
                assert_eq!(
                    hub.state()["changes"],
                    json!([format!("mergePullRequest:{method} PR_7")])
                );
            }
        }
    }

    #[test]
    fn rules_that_cannot_be_read_are_a_warning() {
        let hub = Hub::new();
        let unknown =
            json!({ "errors": [{ "message": "Field 'rules' doesn't exist on type 'Ref'" }] });
        let ran = hub
            .set("script", json!({ "1": { "body": unknown } }))
            .shepherd(&["pr", "merge"]);
        assert!(
            ran.stdout.ends_with("--squash\n") && ran.stderr.contains("cannot be read"),
            "{ran:?}"
        );
    }

    #[test]
    fn a_check_that_auto_merge_would_not_wait_for_is_a_warning() {
        let pull = json!({ "mergeStateStatus": "UNSTABLE", "checks": [job("a", "QUEUED", 1)] });
        let ran = Hub::new().pull(pull).shepherd(&["pr", "merge"]);
        assert!(
            ran.code == 0 && ran.stderr.contains("merges at once"),
            "{ran:?}"
        );
    }

    #[test]
    fn every_reason_is_given_and_no_command() {
        let hub = Hub::new();
        hub.pull(json!({
        "reviewThreads": [thread("T", "them", "x")], "reviews": [review("R", "them", "CHANGES_REQUESTED", 1)],
        "checks": [job("a", "FAILURE", 1)], "mergeable": "CONFLICTING",
    }));
        let ran = hub.shepherd(&["pr", "merge", "--method", "merge"]);
        let reasons = [
            "failing checks: CI / a",
            "1 unresolved thread",
            "changes requested by them",
            "it conflicts with main",
            "the repository allows only these methods: squash, rebase",
        ];
        assert_eq!(
            (ran.code, ran.stdout, ran.stderr),
            (
                1,
                String::new(),
                reasons.map(|it| format!("refused: {it}\n")).concat()
            )
        );
    }

    #[rstest]
    fn what_is_unknown_or_not_open_gets_no_command(
        #[values(json!({ "mergeable": "UNKNOWN" }), json!({ "state": "MERGED" }), json!({ "isDraft": true }))]
        pull: Value,
    ) {
        let ran = Hub::new().pull(pull).shepherd(&["pr", "merge", "--json"]);
        assert_eq!((ran.code, &ran.json()["command"]), (1, &Value::Null));
    }
);
