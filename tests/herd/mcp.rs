use std::collections::BTreeMap;

use gitfixture::{BASE_REF, BRANCH, needs_peers, needs_tmux};
use serde_json::{Value, json};

use super::client::Client;
use super::pasture::{Pasture, text};
use crate::support::{SHEPHERD, column, lane_check, peers, run, shepherd, without_writing};

fn child(pasture: &Pasture, agent: &str) -> Client {
    let mut command = pasture.command(SHEPHERD);
    command.env("SHEPHERD_AGENT_ID", agent);
    Client::start(command)
}

/// Each tool's arguments in name order, with `?` after the optional ones.
fn signatures(mut client: Client) -> Vec<String> {
    let signature = |tool: &Value| {
        let schema = &tool["inputSchema"];
        let is_required = |name: &String| {
            schema["required"]
                .as_array()
                .is_some_and(|it| it.contains(&json!(name)))
        };
        let names: BTreeMap<_, _> = schema["properties"].as_object().unwrap().iter().collect();
        let names = names
            .keys()
            .map(|name| format!("{name}{}", if is_required(name) { "" } else { "?" }));
        format!(
            "{}({})",
            text(&tool["name"]),
            Vec::from_iter(names).join(" ")
        )
    };
    client.request("tools/list", json!({})).unwrap()["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(signature)
        .collect()
}

#[test]
fn a_parent_and_a_child_each_get_their_own_tools() {
    let pasture = Pasture::new();
    let shared = [
        "shepherd_message(delivery? expectsReply? message replyTo? target taskId? threadId?)",
        "shepherd_inbox(timeout? wait?)",
        "lane-check(base_ref? base_sha? branch? common_dir? head? name? require_clean? root? run? worktree?)",
        "status(base? full? lane? root? timeout?)",
        "verify(command? lane? name? root?)",
        "diff(against? base? lane? offset? paths? root? uncommitted?)",
        "snapshot(lane? root?)",
    ];
    let parents = [
        "shepherd(action agentScope?)",
        "shepherd_spawn(agent cwd? fence? label lane? placement?)",
        "shepherd_delegate(target task timeout?)",
        "shepherd_prompt(id message)",
        "shepherd_watch(id)",
        "shepherd_wait(id timeout?)",
        "shepherd_status(id)",
        "shepherd_read(lines? name source?)",
        "shepherd_close(id)",
    ];
    assert_eq!(
        signatures(Client::start(pasture.command(SHEPHERD))),
        [&parents[..], &shared].concat()
    );
    let childs = ["shepherd_done(blocked? error? ok? returnCode? summary taskId)"];
    assert_eq!(
        signatures(child(&pasture, "any")),
        [&childs[..], &shared].concat()
    );
}

#[test]
fn the_checks_give_the_reports_of_the_command_line_and_write_nothing() {
    let mut pasture = Pasture::new();
    pasture.hide_edit("a.txt");
    let identity = json!({
        "worktree": pasture.lane(), "common_dir": pasture.main().join(".git"),
        "branch": BRANCH, "base_ref": BASE_REF, "base_sha": pasture.base(),
    });
    without_writing(&pasture, || {
        let mut client = Client::start(pasture.command(SHEPHERD));
        let checked = client.call("lane-check", identity);
        assert_eq!(
            (&checked["dirty"], &checked),
            (&json!(true), &run(&mut lane_check(&pasture)).json())
        );
        assert_eq!(
            client.call("status", json!({ "full": true })),
            shepherd(&pasture, &["status", "--json", "--full"]).json()
        );
        assert_eq!(client.call("lane-check", json!({}))["ok"], false);
    });
    assert!(!pasture.path("{home}/.shepherd/herds").exists());
}

#[test]
fn a_refusal_is_a_tool_error_that_says_what_to_do() {
    let pasture = Pasture::new();
    let mut client = Client::start(pasture.command(SHEPHERD));
    let cases = [
        (
            "shepherd_spawn",
            json!({ "agent": "nobody", "label": "x" }),
            "shepherd herd agents",
        ),
        (
            "shepherd_spawn",
            json!({ "agent": "idle" }),
            "missing field `label`",
        ),
        (
            "shepherd_spawn",
            json!({ "agent": "idle", "label": "x", "model": "m" }),
            "unknown field `model`",
        ),
        (
            "shepherd_spawn",
            json!({ "agent": "idle", "label": "x", "placement": "up" }),
            "`pane_right`",
        ),
        (
            "shepherd_delegate",
            json!({ "target": "a", "task": "x", "timeout": -1 }),
            "minutes above zero",
        ),
        ("shepherd_watch", json!({ "id": [] }), "empty list"),
        ("shepherd_done", json!({}), "yours are shepherd,"),
    ];
    for (tool, arguments, advice) in cases {
        let refusal = client.refusal(tool, arguments);
        assert!(refusal.contains(advice), "{refusal}");
    }
}

#[test]
fn lane_check_drops_no_argument_silently() {
    let pasture = Pasture::new();
    shepherd(
        &pasture,
        &[
            "lane",
            "--run=r",
            "--name=n",
            "--worktree=.",
            "--base-ref=main",
        ],
    );
    let mut client = Client::start(pasture.command(SHEPHERD));
    let mut is_ok = |arguments| client.call("lane-check", arguments)["ok"] == true;
    assert!(is_ok(json!({ "run": "r", "name": "n" })));
    assert!(!is_ok(
        json!({ "run": "r", "name": "n", "base_sha": "0".repeat(40) })
    ));
}

needs_tmux!(
    #[test]
    fn a_parent_and_a_child_work_through_a_task() {
        let pasture = Pasture::new();
        let mut parent = Client::start(pasture.command(SHEPHERD));
        assert!(
            column(
                &parent.call("shepherd", json!({ "action": "agents" }))["agents"],
                "name"
            )
            .contains(&"idle")
        );
        let agent = parent.call(
            "shepherd_spawn",
            json!({ "agent": "idle", "label": "x", "cwd": null }),
        )["agentId"]
            .clone();
        let task = parent.call(
            "shepherd_delegate",
            json!({ "target": agent, "task": "work" }),
        )["taskId"]
            .clone();
        assert_eq!(
            parent.call("shepherd_watch", json!({ "id": [task] }))["tasks"][0]["state"],
            "running"
        );

        let mut child = child(&pasture, &text(&agent));
        assert_eq!(
            child.call("shepherd_inbox", json!({}))["messages"][0]["taskId"],
            task
        );
        let question = child.call(
            "shepherd_message",
            json!({ "target": "parent", "message": "?", "expectsReply": true }),
        );
        let done = json!({ "taskId": task, "summary": "did it" });
        assert!(
            child
                .refusal("shepherd_done", done.clone())
                .contains("read your inbox")
        );
        assert_eq!(
            parent.call("shepherd_status", json!({ "id": agent }))["inbox"],
            1
        );
        parent.call(
            "shepherd_message",
            json!({ "target": agent, "message": "!", "replyTo": question["messageId"] }),
        );
        child.call("shepherd_done", done);

        assert_eq!(parent.notification()["params"]["data"]["taskId"], task);
        let herd = json!({ "action": "herd" });
        assert_eq!(
            column(
                &parent.call("shepherd", herd.clone())["completions"],
                "summary"
            ),
            ["did it"]
        );
        assert_eq!(parent.call("shepherd", herd)["completions"], json!([]));
        assert_eq!(
            parent.call("shepherd_wait", json!({ "id": task }))["tasks"][0]["state"],
            "completed"
        );
    }

    #[test]
    fn steering_comes_with_the_next_result_unless_another_reader_is_stuck_on_it() {
        let pasture = Pasture::new();
        let agent = pasture.spawn("idle");
        pasture.parent(&["message", &agent, "later"]);
        pasture.parent(&["message", &agent, "now", "--delivery", "steer"]);
        let mut child = child(&pasture, &agent);
        let lock = std::fs::File::create(pasture.path(&format!(
            "{{home}}/.shepherd/herds/test/agents/{agent}.inbox"
        )))
        .unwrap();
        lock.lock().unwrap();
        assert_eq!(child.call("status", json!({}))["inbox"], 2);
        lock.unlock().unwrap();
        let result = child.call("status", json!({}));
        assert_eq!(
            (column(&result["messages"], "message"), &result["inbox"]),
            (vec!["now"], &json!(1))
        );
        assert_eq!(
            column(
                &child.call("shepherd_inbox", json!({}))["messages"],
                "message"
            ),
            ["later"]
        );
    }

    #[test]
    fn the_tools_prompt_read_list_by_scope_and_prune() {
        let mut pasture = Pasture::new();
        pasture.script("loud", "echo hello; exec sleep 600");
        let mut parent = Client::start(pasture.command(SHEPHERD));
        let mut has_loud = |scope: &str| {
            let listed = parent.call(
                "shepherd",
                json!({ "action": "agents", "agentScope": scope }),
            );
            column(&listed["agents"], "name").contains(&"loud")
        };
        assert_eq!((has_loud("user"), has_loud("project")), (true, false));
        let agent = pasture.spawn("loud");
        let prompt = parent.call(
            "shepherd_prompt",
            json!({ "id": agent, "message": "Well?" }),
        );
        assert_eq!(
            pasture.agent(&agent, &["inbox"])["messages"][0]["promptId"],
            prompt["promptId"]
        );
        crate::support::processes::wait_until("its output", || {
            text(&parent.call("shepherd_read", json!({ "name": "loud" }))["output"])
                .contains("hello")
        });
        parent.call("shepherd_close", json!({ "id": agent }));
        assert_eq!(
            parent.call("shepherd", json!({ "action": "prune" }))["pruned"],
            json!([agent])
        );
    }

    #[test]
    fn a_task_that_finished_before_the_watch_is_not_missed() {
        let pasture = Pasture::new();
        let agent = pasture.spawn("echo");
        let task = pasture.delegate(&agent, "quickly");
        pasture.outcome(&task);
        let mut parent = Client::start(pasture.command(SHEPHERD));
        parent.call("shepherd_watch", json!({ "id": task }));
        assert_eq!(
            column(
                &parent.call("shepherd_status", json!({ "id": agent }))["completions"],
                "taskId"
            ),
            [&task]
        );
        assert_eq!(
            parent.notification()["params"]["data"]["summary"],
            "did: quickly"
        );
    }
);

needs_peers!(
    #[test]
    fn the_official_typescript_client_drives_the_server() {
        let pasture = Pasture::new();
        let ran = run(peers::script(pasture.command("env"), "mcp-client.cjs").arg(SHEPHERD));
        assert_eq!(ran.stdout, "driven\n", "{ran:?}");
    }
);
