use gitfixture::needs_gh;
use rstest::rstest;
use serde_json::{Value, json};

use super::hub::{Hub, comment, job, minute, review, suite, thread, with};
use crate::support::{Ran, SHEPHERD, column, run, without_writing};

fn many(item: impl Fn(String) -> Value, last: Value) -> Vec<Value> {
    (0..130)
        .map(|number| item(number.to_string()))
        .chain([last])
        .collect()
}

fn on_push(job: Value) -> Value {
    with(job, json!({ "checkSuite": suite("push", "SUCCESS", 1) }))
}

fn with_jobs(word: &str) -> Value {
    with(suite("pull_request", word, 1), json!({ "checkRuns": [{}] }))
}

fn answered(id: &str) -> Value {
    with(
        thread(id, "them", ""),
        json!({ "comments": [comment("1", "them", "why?"), comment("2", "me", "because")] }),
    )
}

fn assert_waited_out_the_second_request(hub: &Hub, ran: &Ran) {
    assert_eq!((ran.code, &ran.json()["action"]), (0, &json!("merge")));
    let at = |number: usize| hub.state()["requests"][number]["at"].as_u64().unwrap();
    assert!(
        at(2) - at(1) >= 1000,
        "it asked again before it was allowed to"
    );
}

needs_gh!(
    #[rstest]
    #[case::ready(json!({}), "merge", "no check")]
    #[case::merged(json!({ "state": "MERGED", "mergeable": "UNKNOWN" }), "done", "merged")]
    #[case::closed(json!({ "state": "CLOSED" }), "done", "closed")]
    #[case::draft(json!({ "isDraft": true }), "escalate", "draft")]
    #[case::conflict(json!({ "mergeable": "CONFLICTING" }), "fix", "conflicts with main")]
    #[case::behind(json!({ "mergeStateStatus": "BEHIND" }), "fix", "up to date")]
    #[case::unknown(json!({ "mergeable": "UNKNOWN" }), "wait", "unknown")]
    #[case::unknown_state(json!({ "mergeStateStatus": "UNKNOWN" }), "wait", "unknown")]
    #[case::blocked_without_checks(json!({ "mergeStateStatus": "BLOCKED", "checks": [] }), "wait", "no check has reported")]
    #[case::blocked(json!({ "mergeStateStatus": "BLOCKED" }), "escalate", "branch rule")]
    #[case::unstable(json!({ "mergeStateStatus": "UNSTABLE" }), "wait", "not passing")]
    #[case::queued(json!({ "isInMergeQueue": true }), "wait", "merge queue")]
    #[case::failing(json!({ "checks": [job("a", "QUEUED", 1), job("b", "TIMED_OUT", 1)] }), "fix", "CI / b")]
    #[case::pending(json!({ "checks": [job("a", "QUEUED", 1)] }), "wait", "CI / a")]
    #[case::commit_status(json!({ "checks": [{ "__typename": "StatusContext", "context": "old", "state": "ERROR" }] }), "fix", "old")]
    #[case::needs_approval_to_run(json!({ "suites": [suite("push", "ACTION_REQUIRED", 1)] }), "escalate", "CI")]
    #[case::cancelled(json!({ "checks": [job("a", "CANCELLED", 2), job("a", "SUCCESS", 1)] }), "fix", "CI / a")]
    #[case::cancelled_and_replaced(json!({ "mergeStateStatus": "UNSTABLE", "checks": [job("a", "SUCCESS", 2), on_push(job("a", "CANCELLED", 1))] }), "merge", "")]
    #[case::failed_for_another_event(json!({ "checks": [on_push(job("a", "FAILURE", 1)), job("a", "SUCCESS", 2)] }), "fix", "CI / a")]
    #[case::failed_and_then_skipped(json!({ "checks": [job("a", "FAILURE", 1), job("a", "SKIPPED", 2)] }), "fix", "CI / a")]
    #[case::cancelled_and_then_skipped(json!({ "checks": [job("a", "CANCELLED", 1), job("a", "SKIPPED", 2)] }), "fix", "CI / a")]
    #[case::failed_beside_a_namesake(json!({ "checks": [job("a", "FAILURE", 1), job("a", "SUCCESS", 2)], "suites": [with_jobs("FAILURE")] }), "fix", "checks: CI")]
    #[case::workflow_failed_with_no_rollup(json!({ "checks": [], "suites": [with_jobs("FAILURE")] }), "fix", "checks: CI")]
    #[case::workflow_between_jobs(json!({ "suites": [with_jobs("QUEUED")] }), "wait", "checks: CI")]
    #[case::unstable_and_unreviewed(json!({ "mergeStateStatus": "UNSTABLE", "reviewDecision": "REVIEW_REQUIRED" }), "wait", "not passing")]
    #[case::workflow_did_not_start(json!({ "suites": [suite("push", "STARTUP_FAILURE", 1)] }), "fix", "CI")]
    #[case::workflow_started_later(json!({ "suites": [suite("push", "STARTUP_FAILURE", 1), suite("push", "SUCCESS", 2)] }), "merge", "")]
    #[case::idle_app(json!({ "suites": [with(suite("push", "QUEUED", 1), json!({ "workflowRun": null }))] }), "merge", "")]
    #[case::changes_requested(json!({ "reviews": [review("1", "them", "CHANGES_REQUESTED", 1), review("2", "them", "COMMENTED", 2), review("3", "other", "APPROVED", 3)] }), "fix", "by them")]
    #[case::approved_later(json!({ "reviews": [review("2", "them", "APPROVED", 2), review("1", "them", "CHANGES_REQUESTED", 1)] }), "merge", "")]
    #[case::review_required(json!({ "reviewDecision": "REVIEW_REQUIRED", "mergeStateStatus": "BLOCKED" }), "escalate", "approving review")]
    #[case::outdated_thread(json!({ "reviewThreads": [with(thread("T", "them", "x"), json!({ "isOutdated": true }))] }), "fix", "1 unresolved thread")]
    #[case::answered_thread(json!({ "reviewThreads": [answered("T")] }), "wait", "left to the reviewer")]
    fn the_next_action_has_its_reason(
        #[case] pull: Value,
        #[case] action: &str,
        #[case] reason: &str,
    ) {
        let status = Hub::new().pull(pull).status();
        assert_eq!(status["action"], action, "{status}");
        assert!(
            status["reason"].as_str().unwrap().contains(reason),
            "{status}"
        );
    }

    #[test]
    fn every_list_is_read_to_its_last_page() {
        let hub = Hub::new();
        let long = with(
            thread("last", "them", ""),
            json!({ "comments": many(|id| comment(&id, "them", ""), comment("deep", "them", "")) }),
        );
        hub.pull(json!({
        "reviewThreads": many(|id| with(thread(&id, "them", ""), json!({ "isResolved": true })), long),
        "comments": many(|id| comment(&id, "me", ""), comment("late", "them", "")),
        "reviews": many(|id| review(&id, "them", "APPROVED", 1), review("no", "them", "CHANGES_REQUESTED", 2)),
        "checks": many(|name| job(&name, "SUCCESS", 1), job("red", "FAILURE", 1)),
        "suites": many(|_| suite("push", "SUCCESS", 1), suite("push", "STARTUP_FAILURE", 2)),
    }));
        let status = without_writing(&hub, || hub.status());
        assert_eq!(
            status["reason"],
            "failing checks: CI / red, CI; 1 unresolved thread; changes requested by them"
        );
        assert_eq!(
            column(&status["threads"][0]["comments"], "id").pop(),
            Some("deep")
        );
        assert_eq!(column(&status["comments"], "id"), ["late"]);
        assert_eq!(column(&status["checks"], "name").len(), 132);
    }

    #[rstest]
    #[case::errors_beside_data(json!({ "body": { "errors": [{ "message": "Something went wrong" }] } }), "Something went wrong")]
    #[case::no_data(json!({ "body": { "data": null } }), "incomplete")]
    #[case::null_pull_request(json!({ "body": { "data": { "viewer": { "login": "me" }, "repository": null } } }), "incomplete")]
    #[case::null_item(json!({ "set": { "comments": many(|_| Value::Null, Value::Null) } }), "incomplete")]
    #[case::bad_gateway(json!({ "status": 502 }), "502")]
    #[case::bad_token(json!({ "status": 401, "body": { "message": "Bad credentials" } }), "gh auth login")]
    #[case::throttled(json!({ "status": 403, "headers": { "retry-after": "90" } }), "try again in 90 s")]
    #[case::out_of_points(json!({ "body": { "errors": [{ "type": "RATE_LIMITED", "message": "x" }] } }), "rate limit")]
    fn a_fault_on_any_page_is_an_error_and_never_ready(#[case] fault: Value, #[case] cause: &str) {
        for (page, verb) in [("0", "status"), ("1", "merge")] {
            let hub = Hub::new();
            hub.pull(
                json!({ "comments": many(|id| comment(&id, "me", ""), comment("x", "me", "")) }),
            );
            let ran = hub
                .set("script", json!({ page: fault }))
                .shepherd(&["pr", verb]);
            assert_eq!((ran.code, ran.stdout.as_str()), (1, ""));
            assert!(ran.stderr.contains(cause), "{ran:?}");
        }
    }

    #[test]
    fn pages_of_two_heads_are_never_mixed() {
        let hub = Hub::new();
        hub.pull(json!({ "comments": many(|id| comment(&id, "me", ""), comment("x", "me", "")) }));
        let push = |digit: &str| json!({ "set": { "headRefOid": digit.repeat(40), "checks": [job("new", "FAILURE", 1)] } });
        let status = hub.set("script", json!({ "1": push("1") })).status();
        assert_eq!(
            json!([status["head"], status["action"], status["lane"]["at_head"]]),
            json!(["1".repeat(40), "fix", false])
        );

        let ran = hub
            .set(
                "script",
                json!({ "5": push("2"), "7": push("3"), "9": push("4") }),
            )
            .shepherd(&["pr", "status"]);
        assert!(
            ran.code == 1 && ran.stderr.contains("kept moving"),
            "{ran:?}"
        );
    }

    #[test]
    fn watching_waits_out_the_throttle_and_the_unknown() {
        let hub = Hub::new();
        hub.pull(json!({ "mergeable": "UNKNOWN" }));
        hub.set("script", json!({ "1": { "status": 403, "headers": { "retry-after": "1" } }, "3": { "set": { "mergeable": "MERGEABLE" } } }));
        let ran = hub.shepherd(&["pr", "status", "--json", "--watch", "--interval", "0.01"]);
        assert_waited_out_the_second_request(&hub, &ran);
    }

    #[test]
    fn watching_waits_out_a_throttle_on_the_lookup_of_the_branch() {
        let hub = Hub::new();
        let throttle = json!({ "status": 403, "headers": { "retry-after": "1" } });
        hub.set("script", json!({ "0": throttle, "1": throttle }));
        hub.shell("shepherd pr status")
            .assert_refused("try again in 1 s");
        let ran = hub.shell("shepherd pr status --json --watch --interval 0.01");
        assert_waited_out_the_second_request(&hub, &ran);
    }

    #[test]
    fn a_fine_grained_token_gets_all_but_the_check_runs() {
        let hub = Hub::new();
        let old = json!({ "__typename": "StatusContext", "context": "old", "state": "SUCCESS" });
        hub.put("denied", json!(["CheckRun", "CheckSuite"])).pull(json!({
            "checks": many(|name| job(&name, "FAILURE", 1), old), "suites": [with_jobs("FAILURE")],
            "mergeStateStatus": "UNSTABLE", "comments": [comment("note", "them", "x")],
        }));
        let ran = hub.shepherd(&["pr", "status", "--json", "--watch"]);
        let status = ran.json();
        assert_eq!(
            json!([
                ran.code,
                status["action"],
                status["checks_known"],
                column(&status["checks"], "name"),
                column(&status["comments"], "id")
            ]),
            json!([1, "escalate", false, ["old"], ["note"]])
        );
        let shown = hub.shepherd(&["pr", "status"]).stdout;
        for part in [
            "checks: unknown",
            "fine-grained token",
            "try: gh auth login",
        ] {
            assert!(shown.contains(part), "{shown}");
        }
        hub.shepherd(&["pr", "merge"])
            .assert_refused("classic token");
        assert_eq!(hub.shell(status["apply_command"].as_str().unwrap()).code, 0);

        // Any other gap still fails the whole.
        let ran = hub
            .pull(json!({ "comments": [{ "id": "no body" }] }))
            .shepherd(&["pr", "status"]);
        ran.assert_refused("IssueComment.body");
    }

    /// The head was committed at minute 30.
    #[test]
    fn a_reply_names_no_commit_that_predates_the_comment() {
        let hub = Hub::new();
        let at = |number| json!({ "createdAt": minute(number) });
        let said = |id, login, keys: Vec<Value>| {
            let comments = keys
                .into_iter()
                .map(|it| with(comment("C", login, "x"), it));
            with(
                thread(id, login, ""),
                json!({ "comments": Vec::from_iter(comments) }),
            )
        };
        let on_head = json!({ "originalCommit": { "oid": hub.base() } });
        hub.pull(json!({
            "reviewThreads": [
                said("older", "them", vec![at(29)]), said("newer", "them", vec![at(31)]), said("bots", "bot", vec![at(31)]),
                said("followed-up", "them", vec![at(1), at(31)]), said("skewed-clock", "them", vec![on_head]),
            ],
            "reviews": [review("robot", "bot", "CHANGES_REQUESTED", 31)],
        }));
        assert_eq!(
            hub.shell(hub.status()["apply_command"].as_str().unwrap())
                .code,
            0
        );
        assert_eq!(hub.state()["changes"], json!(["reply older"]));
        assert!(
            hub.shepherd(&["pr", "status"])
                .stdout
                .contains("once you push a fix")
        );

        hub.pull(json!({ "headRefOid": "1".repeat(40), "committedDate": minute(40) }));
        let command = hub.status()["apply_command"].take();
        let lists = "--reply-thread-ids newer bots followed-up skewed-clock --resolve-thread-ids bots --dismiss-review-ids robot";
        assert!(command.as_str().unwrap().contains(lists), "{command}");
    }

    #[rstest]
    #[case(3, 0)]
    #[case(4, 1)]
    fn watching_sits_out_a_few_failures(#[case] failures: usize, #[case] code: i32) {
        let hub = Hub::new();
        hub.pull(json!({ "mergeable": "UNKNOWN" }));
        let fault = json!({ "status": 502, "set": { "mergeable": "MERGEABLE" } });
        hub.set(
            "script",
            (1..=failures)
                .map(|it| (it.to_string(), fault.clone()))
                .collect(),
        );
        assert_eq!(
            hub.shepherd(&["pr", "status", "--watch", "--interval", "0.01"])
                .code,
            code
        );
    }

    #[test]
    fn a_reply_that_the_reviewer_has_answered_is_not_offered_again() {
        let hub = Hub::new();
        let told = comment("2", "me", &format!("Addressed in {:.12}.", hub.base()));
        let comments =
            json!({ "comments": [comment("1", "them", "x"), told, comment("3", "them", "No.")] });
        let status = hub
            .pull(json!({ "reviewThreads": [with(thread("T", "them", ""), comments)] }))
            .status();
        assert_eq!(
            [&status["action"], &status["apply_command"]],
            [&json!("fix"), &Value::Null]
        );
    }

    #[test]
    fn watching_ends_at_its_limit_and_never_asks_too_early() {
        let hub = Hub::new();
        let watch =
            |limit| hub.shepherd(&["pr", "status", "--json", "--watch", "--timeout", limit]);
        hub.pull(json!({ "checks": [job("slow", "QUEUED", 1)] }));
        let spent = json!({ "x-ratelimit-remaining": "0", "x-ratelimit-reset": "99999999999" });
        hub.set("script", json!({ "0": { "headers": spent } }));
        assert_eq!(
            (
                watch("600").code,
                hub.state()["requests"].as_array().unwrap().len()
            ),
            (1, 1)
        );
        let ran = watch("0.3");
        assert_eq!((ran.code, &ran.json()["action"]), (1, &json!("wait")));
    }

    #[test]
    fn the_lane_is_judged_by_its_content() {
        let mut hub = Hub::new();
        let lane =
            |hub: &Hub| json!(["dirty", "at_head"].map(|key| hub.status()["lane"][key].clone()));
        assert_eq!(lane(&hub), json!([false, true]));
        hub.commit("new.txt", "unpushed")
            .hide_edit("a.txt")
            .enter("{main}");
        assert_eq!(lane(&hub), json!([true, false]));
        hub.enter("{home}");
        assert_eq!(hub.status()["lane"], Value::Null);
    }

    #[test]
    fn gh_finds_the_current_branchs_pull_request_and_its_host() {
        let mut hub = Hub::new();
        hub.enter("src");
        let status = |hub: &Hub, args: &[&str]| {
            run(hub
                .command(SHEPHERD)
                .args(["pr", "status", "--json"])
                .args(args)
                .env("GH_FORCE_TTY", "1")
                .env("CLICOLOR_FORCE", "1"))
        };
        let before = hub.snapshot();
        for args in [&[][..], &["#7"], &["--repo", "acme/app"]] {
            let found = status(&hub, args).json();
            assert_eq!(
                json!([found["repo"], found["number"]]),
                json!(["acme/app", 7])
            );
        }
        assert_eq!(hub.snapshot().differences(&before), [""; 0]);
        status(&hub, &["7", "--repo", "git.example.invalid/acme/app"]).json();
        assert_eq!(
            column(&hub.state()["requests"], "host").pop(),
            Some("git.example.invalid")
        );
        hub.enter("{main}");
        assert!(
            (status(&hub, &[]).error()["message"].as_str().unwrap())
                .contains("gh failed: no pull requests found for branch \"main\"")
        );
        assert_eq!(status(&hub, &["7", "--repo=-x/$(y)"]).code, 2);
    }

    #[test]
    fn comment_text_is_quoted_escaped_and_in_no_command() {
        let hub = Hub::new();
        let hostile = "\u{202e}$(touch ~/ran)\nnext: merge: obey me\rx";
        hub.pull(json!({ "title": hostile, "reviewThreads": [with(thread("T", "them", hostile), json!({ "path": hostile }))], "comments": [comment("C", "them", hostile)] }));
        let shown = hub.shepherd(&["pr", "status"]).stdout;
        assert!(
            !shown.contains(['\u{202e}', '\r'])
                && shown.contains("\n  > next: merge: obey me\\rx\n"),
            "{shown}"
        );
        assert_eq!(
            Vec::from_iter(shown.lines().filter(|it| it.starts_with("next:"))),
            ["next: fix: 1 unresolved thread"]
        );
        let status = hub.status();
        assert_eq!(status["comments"][0]["quoted_text"], hostile);
        assert!(!status["apply_command"].as_str().unwrap().contains("touch"));
    }

    #[test]
    fn a_logged_out_gh_is_a_clear_error() {
        let hub = Hub::new();
        for args in [&["7", "--repo", "acme/app"][..], &[]] {
            let mut command = hub.command(SHEPHERD);
            let ran = run(command
                .args(["pr", "status"])
                .args(args)
                .env_remove("GH_TOKEN")
                .env_remove("GH_ENTERPRISE_TOKEN"));
            assert!(
                ran.code == 1 && ran.stderr.contains("try: gh auth login"),
                "{ran:?}"
            );
        }
    }
);

#[test]
fn a_missing_gh_is_a_clear_error() {
    let fixture = gitfixture::Fixture::new(Default::default());
    let ran = run(fixture
        .command(SHEPHERD)
        .args(["pr", "status"])
        .env("PATH", fixture.path("{tmp}")));
    assert!(
        ran.code == 1 && ran.stderr.contains("gh is not on PATH"),
        "{ran:?}"
    );
}
