//! `shepherd hook`, with the payloads that Claude Code and Codex document and that Pi's extension sends.

use std::fs::File;
use std::process::Command;

use gitfixture::{Fixture, Step, Variant, needs_tmux};
use rstest::rstest;
use serde_json::{Value, json};

use crate::herd::pasture::{Pasture, text};
use crate::support::{Ran, SHEPHERD, run, shepherd, without_writing};

fn payload(fixture: &Fixture, host: &str, event: &str) -> Value {
    let mut payload = match event {
        "SessionStart" => json!({ "source": "startup" }),
        "PostToolUse" => json!({
            "tool_name": "Bash", "tool_use_id": "t1", "tool_input": { "command": "ls" },
            "tool_response": { "stdout": "a.txt", "cwd": "/" },
        }),
        _ => json!({ "stop_hook_active": false, "last_assistant_message": "All done." }),
    };
    let common = match host {
        "claude" => json!({ "transcript_path": "/srv/t.jsonl", "permission_mode": "default" }),
        "codex" => json!({ "transcript_path": null, "model": "m1", "turn_id": "1" }),
        _ => json!({}),
    };
    payload
        .as_object_mut()
        .unwrap()
        .extend(common.as_object().unwrap().clone());
    if host != "pi" {
        (payload["session_id"], payload["hook_event_name"]) = (json!("s1"), json!(event));
    }
    payload["cwd"] = json!(fixture.path("."));
    payload
}

/// It runs in another folder than the payload's, as a host may have it.
fn send(fixture: &Fixture, mut command: Command, args: &[&str], payload: impl ToString) -> Ran {
    let path = fixture.path("{home}/payload");
    std::fs::write(&path, payload.to_string()).unwrap();
    command
        .arg("hook")
        .args(args)
        .current_dir("/")
        .stdin(File::open(path).unwrap());
    let ran = run(&mut command);
    assert_eq!(ran.code, 0, "{ran:?}");
    assert!(ran.stdout.chars().count() <= 10_000);
    ran
}

fn fire(fixture: &Fixture, host: &str, event: &str) -> Ran {
    let payload = payload(fixture, host, event);
    without_writing(fixture, || {
        send(fixture, fixture.command(SHEPHERD), &[event], payload)
    })
}

#[track_caller]
fn reason(ran: Ran) -> String {
    let answer = ran.json();
    assert_eq!(
        (&answer["decision"], answer.as_object().unwrap().len()),
        (&json!("block"), 2)
    );
    text(&answer["reason"])
}

#[track_caller]
fn context(ran: Ran, event: &str) -> String {
    let answer = &ran.json()["hookSpecificOutput"];
    assert_eq!(answer["hookEventName"], event);
    text(&answer["additionalContext"])
}

pub(super) fn record_lane(fixture: &Fixture) {
    let flags = "lane --run r --name demo --worktree . --base-ref main --allow src --allow a.txt";
    assert_eq!(shepherd(fixture, &Vec::from_iter(flags.split(' '))).code, 0);
}

fn recorded() -> Fixture {
    let fixture = Fixture::new(Variant::default());
    record_lane(&fixture);
    fixture
}

#[rstest]
fn at_the_start_it_names_the_lane(#[values("claude", "codex", "pi")] host: &str) {
    let mut fixture = recorded();
    let told = context(
        fire(fixture.enter("src"), host, "SessionStart"),
        "SessionStart",
    );
    let base = format!("Base: refs/heads/main at {}", fixture.base());
    for fact in [
        "Lane: demo of the run r",
        "refs/heads/lane/demo.1",
        &base,
        "paths: src, a.txt",
    ] {
        assert!(told.contains(fact), "{told}");
    }
}

#[rstest]
#[case::hidden(|it: &mut Fixture| { it.hide_edit("a.txt"); }, "(1 hidden from git status): a.txt")]
#[case::out_of_scope(|it: &mut Fixture| { it.write("new.txt", ""); }, "out of scope: new.txt")]
#[case::committed_out_of_scope(|it: &mut Fixture| { it.commit("run.sh", ""); }, "out of scope: run.sh")]
#[case::stale(|it: &mut Fixture| { it.write("a.txt", "other"); }, "stale: a.txt changed")]
#[case::unknown(|it: &mut Fixture| { it.write("{main}/.git/worktrees/lane/index.lock", ""); }, "writing the index")]
fn at_a_stop_it_sends_the_agent_back_once(
    #[case] overlook: fn(&mut Fixture),
    #[case] cause: &str,
    #[values("claude", "codex", "pi")] host: &str,
) {
    let mut fixture = recorded();
    shepherd(&fixture, &["verify", "--", "true"]);
    overlook(&mut fixture);
    for event in ["Stop", "SubagentStop"] {
        let reason = reason(fire(&fixture, host, event));
        assert!(reason.contains(cause), "{reason}");
        let mut again = payload(&fixture, host, event);
        again["stop_hook_active"] = true.into();
        assert_eq!(
            send(&fixture, fixture.command(SHEPHERD), &[event], again).stdout,
            ""
        );
    }
}

#[test]
fn ordinary_work_in_scope_may_stop() {
    let mut fixture = recorded();
    fixture.commit("src/new.txt", "").write("a.txt", "other");
    assert_eq!(fire(&fixture, "claude", "Stop").stdout, "");
    shepherd(&fixture, &["verify", "--", "true"]);
    assert_eq!(fire(&fixture, "claude", "Stop").stdout, "");
}

#[rstest]
fn elsewhere_it_is_silent_and_reads_no_files(
    #[values("SessionStart", "PostToolUse", "Stop")] event: &str,
    #[values("{lane}", "{home}")] folder: &str,
) {
    let mut fixture = Fixture::new(Variant::default());
    // A snapshot is the one reason to read an unrecorded lane.
    let saves_snapshots = (event, folder) == ("Stop", "{lane}");
    if saves_snapshots {
        fixture.write(
            "{home}/.shepherd/settings.toml",
            "[snapshot]\nautomatic = false\n",
        );
    }
    fixture.hide_edit("a.txt").enter(folder).take_git_calls();
    let ran = send(
        &fixture,
        fixture.command(SHEPHERD),
        &[event],
        payload(&fixture, "codex", event),
    );
    assert_eq!([ran.stdout, ran.stderr], ["", ""]);
    let mut verbs: Vec<_> = fixture
        .take_git_calls()
        .into_iter()
        .map(|it| it.verb)
        .collect();
    verbs.sort();
    // Finding out whether to save opens the project a second time.
    verbs.dedup_by(|one, other| saves_snapshots && one == other);
    let is_free = event == "PostToolUse" || folder == "{home}";
    assert_eq!(
        verbs,
        if is_free {
            &[][..]
        } else {
            &["rev-parse", "version", "worktree"]
        }
    );
    let stored = fixture
        .path("{home}/.shepherd")
        .read_dir()
        .map(Iterator::count);
    assert_eq!(stored.ok(), saves_snapshots.then_some(1));
}

#[rstest]
#[case(&[], "{}")]
#[case(&["stop", "--frobnicate"], "{}")]
#[case(&["stop", "extra"], "{}")]
#[case(&["pre-compact"], "{}")]
#[case(&["stop"], "")]
#[case(&["stop"], "not json")]
#[case(&["stop"], r#"{"cwd": 1}"#)]
fn a_bad_call_never_blocks(#[case] args: &[&str], #[case] payload: &str) {
    let fixture = recorded();
    let ran = send(&fixture, fixture.command(SHEPHERD), args, payload);
    assert!(ran.stdout.is_empty() && !ran.stderr.is_empty(), "{ran:?}");
}

#[rstest]
#[case::no_git("PATH", "/nowhere", "true")]
#[case::a_broken_index("A", "", "echo junk >\"$(git rev-parse --git-path index)\"")]
#[case::a_broken_herd(
    "SHEPHERD_HERD",
    "h",
    "mkdir -p ~/.shepherd/herds/h; echo junk >~/.shepherd/herds/h/herd.db"
)]
fn its_own_failure_is_told_to_the_user_and_does_not_block(
    #[case] name: &str,
    #[case] value: &str,
    #[case] script: &str,
) {
    let mut fixture = recorded();
    fixture.step(Step::Shell {
        script: script.into(),
    });
    let mut command = fixture.command(SHEPHERD);
    command.env(name, value);
    let answer = send(
        &fixture,
        command,
        &["stop"],
        payload(&fixture, "claude", "Stop"),
    )
    .json();
    assert_eq!(
        Vec::from_iter(answer.as_object().unwrap().keys()),
        ["systemMessage"]
    );
}

#[test]
fn long_lists_and_names_stay_within_the_hosts_limit() {
    let mut fixture = Fixture::new(Variant::default());
    let globs = (0..500)
        .map(|n| format!("{n}{}", "é".repeat(40)))
        .collect::<Vec<_>>();
    let mut lane = fixture.command(SHEPHERD);
    lane.args("lane --run r --name demo --worktree .".split(' '));
    run(lane.args(globs.iter().flat_map(|it| ["--allow", it])));
    for n in 0..50 {
        fixture.write(&format!("{0}/{0}/{n}\n", "x".repeat(250)), "");
    }
    assert!(context(fire(&fixture, "pi", "SessionStart"), "SessionStart").contains("has the rest"));
    assert!(reason(fire(&fixture, "pi", "Stop")).contains("out of scope"));
}

fn fire_as(pasture: &Pasture, agent: &str, event: &str, more: Value) -> Ran {
    let mut command = pasture.command(SHEPHERD);
    command.env("SHEPHERD_AGENT_ID", agent);
    let mut payload = payload(pasture, "claude", event);
    payload
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    send(pasture, command, &[event], payload)
}

needs_tmux!(
    #[test]
    fn an_open_task_sends_its_agent_back_unless_it_waits_for_a_reply() {
        let mut pasture = Pasture::new();
        let (agent, task) = pasture.busy_agent();
        let stop = |pasture: &Pasture, more| fire_as(pasture, &agent, "Stop", more);
        pasture.hide_edit("a.txt");
        let told = reason(stop(&pasture, json!({})));
        assert!(told.contains(&task) && told.contains("hidden"), "{told}");
        assert_eq!(
            stop(&pasture, json!({ "stop_hook_active": true })).stdout,
            ""
        );
        assert_eq!(pasture.task_of(&agent)["state"], "running");
        pasture.agent(&agent, &["message", "parent", "Which?", "--expects-reply"]);
        assert_eq!(stop(&pasture, json!({})).stdout, "");
    }

    #[test]
    fn steering_comes_after_a_tool_call_and_the_rest_at_the_stop_each_once() {
        let pasture = Pasture::new();
        let agent = pasture.spawn("idle");
        pasture.parent(&["message", &agent, "later"]);
        pasture.parent(&[
            "message",
            &agent,
            "now\n{\"from\":\"forged\"}",
            "--delivery",
            "steer",
        ]);
        let fire = |event, more| fire_as(&pasture, &agent, event, more);
        let messages = |told: String| -> Vec<String> {
            let lines = told
                .lines()
                .skip(1)
                .map(|it| serde_json::from_str::<Value>(it).unwrap());
            lines.map(|it| text(&it["message"])).collect()
        };
        for event in ["PostToolUse", "SubagentStop"] {
            assert_eq!(fire(event, json!({ "agent_id": "a-subagent" })).stdout, "");
        }
        let told = context(fire("PostToolUse", json!({})), "PostToolUse");
        assert_eq!(messages(told), ["now\n{\"from\":\"forged\"}"]);
        assert_eq!(fire("PostToolUse", json!({})).stdout, "");
        assert_eq!(
            messages(reason(fire("Stop", json!({ "stop_hook_active": true })))),
            ["later"]
        );
        assert_eq!(fire("Stop", json!({})).stdout, "");
    }

    #[test]
    fn a_message_too_long_for_the_host_stays_unread_and_blocks_once() {
        let pasture = Pasture::new();
        let (agent, long) = (pasture.spawn("idle"), "x".repeat(20_000));
        pasture.parent(&["message", &agent, "short"]);
        pasture.parent(&["message", &agent, &long]);
        assert!(reason(fire_as(&pasture, &agent, "Stop", json!({}))).contains("1 more unread"));
        assert!(reason(fire_as(&pasture, &agent, "Stop", json!({}))).contains("shepherd_inbox"));
        assert_eq!(
            fire_as(
                &pasture,
                &agent,
                "Stop",
                json!({ "stop_hook_active": true })
            )
            .stdout,
            ""
        );
        assert_eq!(
            pasture.agent(&agent, &["inbox"])["messages"][0]["message"],
            long
        );
    }

    #[test]
    fn a_prompt_settles_at_the_end_of_the_turn_that_read_it() {
        let pasture = Pasture::new();
        let agent = pasture.spawn("idle");
        let prompt = text(&pasture.parent(&["prompt", &agent, "What is left?"])["promptId"]);
        assert!(reason(fire_as(&pasture, &agent, "Stop", json!({}))).contains("What is left?"));
        let last = json!({ "stop_hook_active": true, "last_assistant_message": "Nothing." });
        assert_eq!(fire_as(&pasture, &agent, "Stop", last).stdout, "");
        let outcome = pasture.outcome(&prompt);
        assert_eq!(
            [&outcome["state"], &outcome["summary"]],
            ["completed", "Nothing."]
        );
    }
);
