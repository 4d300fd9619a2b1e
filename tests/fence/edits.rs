//! The hooks that keep an agent in its lane, and those that make and remove a host's worktrees.

use std::fs::File;

use gitfixture::{Fixture, Variant};
use serde_json::{Value, json};

use crate::support::carrier::{ROOT, carrier_for, installed};
use crate::support::{Ran, SHEPHERD, run, shepherd};

fn hook(fixture: &Fixture, event: &str, payload: &Value) -> Ran {
    let file = fixture.path("{home}/payload");
    std::fs::write(&file, expanded(fixture, payload)).unwrap();
    let mut command = fixture.command(SHEPHERD);
    // Before an edit, it must not need Git.
    command.envs((event == "pre-tool-use").then_some(("PATH", "/nowhere")));
    run(command
        .args(["hook", event])
        .stdin(File::open(file).unwrap()))
}

pub(super) fn expanded(fixture: &Fixture, value: &Value) -> String {
    let places = ["{main}", "{lane}", "{repos}", "{home}"].into_iter();
    places.fold(value.to_string(), |text, it| {
        text.replace(it, fixture.path(it).to_str().unwrap())
    })
}

pub(super) fn sh(fixture: &Fixture, script: &str) {
    let ran = run(fixture
        .command("sh")
        .arg("-ec")
        .arg(fixture.expand(script))
        .arg(SHEPHERD));
    assert_eq!(ran.code, 0, "{ran:?}");
}

/// The reason for a refusal, or nothing.
fn refusal(fixture: &Fixture, cwd: &str, tool: &str, input: Value) -> String {
    let ran = hook(
        fixture,
        "pre-tool-use",
        &json!({ "cwd": cwd, "tool_name": tool, "tool_input": input }),
    );
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
    if ran.stdout.is_empty() {
        return String::new();
    }
    let answer = &ran.json()["hookSpecificOutput"];
    assert_eq!(answer["permissionDecision"], "deny");
    answer["permissionDecisionReason"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn an_edit_is_judged_by_where_it_would_land() {
    let fixture = Fixture::new(Variant::default());
    sh(
        &fixture,
        r#""$0" lane --run r --name demo --worktree . --allow src --allow a.txt
        git worktree add -q -b inner {main}/.lanes/inner; git init -q {repos}/unrelated; git init -q src/vendored
        ln -s {main}/src src/shared; ln -s {main}/later.txt src/dangling; ln -s {lane} {repos}/alias"#,
    );
    let records = "{main}/.shepherd/runs/r/lanes/demo";
    let cases = [
        ("{lane}", "{lane}/src/new/file", ""),
        ("{lane}/src", "lib.txt", ""),
        ("{repos}/alias", "{repos}/alias/a.txt", ""),
        ("{lane}", "{repos}/notes.txt", ""),
        ("{lane}", "{repos}/unrelated/file", ""),
        ("{lane}", &format!("{records}/plan.md"), ""),
        ("{main}", "{lane}/run.sh", ""),
        ("{main}/.lanes/inner", "run.sh", ""),
        ("{lane}", "{main}/a.txt", "Edit {lane}/a.txt instead"),
        (
            "{lane}/src/vendored",
            "{main}/new/file",
            "Edit {lane}/new/file instead",
        ),
        (
            "{lane}",
            "{lane}/missing/../../main/a.txt",
            "Edit {lane}/a.txt instead",
        ),
        (
            "{lane}",
            "src/shared/lib.txt",
            "Edit {lane}/src/lib.txt instead",
        ),
        ("{lane}", "src/shared/../a.txt", "Edit {lane}/a.txt instead"),
        (
            "{lane}",
            "src/dangling",
            "{main}/later.txt is in another checkout",
        ),
        (
            "{lane}",
            "{main}/.lanes/inner/a.txt",
            "Edit {lane}/a.txt instead",
        ),
        (
            "{main}/.lanes/inner",
            "../../a.txt",
            "Edit {main}/.lanes/inner/a.txt instead",
        ),
        (
            "{lane}",
            "{main}/.git/hooks/pre-commit",
            "the whole repository",
        ),
        (
            "{lane}",
            &format!("{records}/ledger.md"),
            "sets your lane's scope",
        ),
        ("{lane}", "run.sh", "allowed paths are: src, a.txt"),
    ];
    for (cwd, path, expected) in cases {
        let reason = refusal(
            &fixture,
            cwd,
            "Write",
            json!({ "file_path": path, "content": "x" }),
        );
        let expected = fixture.expand(expected).into_string().unwrap();
        assert!(
            reason.contains(&expected) && reason.is_empty() == expected.is_empty(),
            "{path}: {reason}"
        );
    }

    let patch = |path| json!({ "command": format!("*** Begin Patch\n*** Update File: a.txt\n*** Move to: {path}\n") });
    let calls = [
        (
            "NotebookEdit",
            json!({ "notebook_path": "{main}/n.ipynb" }),
            true,
        ),
        ("edit", json!({ "path": "@~/../repos/main/a.txt" }), true),
        ("apply_patch", patch("../main/a.txt"), true),
        ("apply_patch", patch("src/b.txt"), false),
        ("Read", json!({ "file_path": "{main}/a.txt" }), false),
        ("Edit", json!({ "file_path": 7 }), false),
    ];
    for (tool, input, is_denied) in calls {
        assert_eq!(
            !refusal(&fixture, "{lane}", tool, input).is_empty(),
            is_denied,
            "{tool}"
        );
    }

    // The ledger's copy stands in.
    sh(&fixture, r#""$0" status; rm -r {main}/.shepherd"#);
    assert_ne!(
        refusal(&fixture, "{lane}", "Edit", json!({ "file_path": "run.sh" })),
        ""
    );
}

#[test]
fn a_subagent_is_checked_in_the_lane_where_it_worked() {
    let mut fixture = Fixture::new(Variant::default());
    sh(
        &fixture,
        r#""$0" lane --run r --name demo --worktree . --allow src; echo x >stray.txt"#,
    );
    let call = |name, input| json!({ "message": { "content": [{ "type": "tool_use", "id": "1", "name": name, "input": input }] } });
    let write = call("Write", json!({ "file_path": "{lane}/stray.txt" }));
    let failed = json!({ "message": { "content": [{ "type": "tool_result", "tool_use_id": "1", "is_error": true }] } });
    let cases = [
        (
            vec![
                json!({ "cwd": "{main}", "message": { "content": "Go" } }),
                write.clone(),
            ],
            json!({}),
            true,
        ),
        (
            vec![call("Bash", json!({ "command": "cd '{lane}' && make" }))],
            json!({}),
            true,
        ),
        (vec![json!({ "cwd": "{lane}/src" })], json!({}), true),
        (
            vec![json!("unknown")],
            json!({ "worktreePath": "{lane}" }),
            true,
        ),
        (vec![write, failed], json!({}), false),
    ];
    for (entries, notes, is_sent_back) in cases {
        let lines = Vec::from_iter(entries.iter().map(|it| expanded(&fixture, it)));
        let notes = expanded(&fixture, &notes);
        fixture
            .write("{home}/agent.jsonl", &lines.join("\n"))
            .write("{home}/agent.meta.json", &notes);
        let payload = json!({ "cwd": "{main}", "agent_transcript_path": "{home}/agent.jsonl" });
        let answer = hook(&fixture, "subagent-stop", &payload).stdout;
        assert_eq!(
            answer.contains("out of scope: stray.txt"),
            is_sent_back,
            "{lines:?}"
        );
    }
}

#[test]
fn a_hosts_worktree_is_provisioned_and_saved_before_it_goes() {
    let fixture = Fixture::new(Variant::default());
    sh(
        &fixture,
        r#""$0" settings worktree --post-create-command 'echo noise; echo ready >set-up'"#,
    );
    let create = |name: &str| {
        hook(
            &fixture,
            "worktree-create",
            &json!({ "cwd": "{main}", "name": name }),
        )
    };
    let path = create("bright-fox").stdout.trim_end().to_owned();
    assert_eq!(fixture.read(&format!("{path}/set-up")), "ready\n");
    create("no name").assert_refused("not a valid branch name");

    let remove = |path: &str| {
        hook(
            &fixture,
            "worktree-remove",
            &json!({ "cwd": path, "worktree_path": path }),
        )
    };
    let mut user = fixture
        .command("sleep")
        .arg("600")
        .current_dir(&path)
        .spawn()
        .unwrap();
    let refused = remove(&path);
    user.kill().and_then(|()| user.wait()).unwrap();
    refused.assert_refused("It is kept, and saved as the snapshot");
    assert_eq!(
        [
            remove(&path).code,
            remove(&path).code,
            remove("{main}").code
        ],
        [0, 0, 1]
    );
    assert!(!fixture.path(&path).exists());
    let listed = shepherd(&fixture, &["snapshot", "list", "bright-fox", "--json"]).json();
    let id = listed["snapshots"][0]["id"].as_str().unwrap();
    shepherd(
        &fixture,
        &["snapshot", "restore", id, "--to", "{home}/back"],
    );
    assert_eq!(fixture.read("{home}/back/set-up"), "ready\n");
}

#[test]
fn the_worktree_hooks_are_an_option_that_an_upgrade_keeps() {
    let fixture = carrier_for("claude");
    let has_them_after = |flags: &[&str]| {
        let words = [&["carrier", "--host", "claude", "--output", ROOT], flags].concat();
        assert_eq!(run(&mut installed(&fixture, &words)).code, 0);
        fixture
            .read("hooks/hooks.json")
            .contains("hook worktree-create")
    };
    let steps: [&[&str]; 4] = [&[], &["--worktrees"], &[], &["--worktrees", "false"]];
    assert_eq!(steps.map(has_them_after), [false, true, true, false]);
    shepherd(
        &fixture,
        &[
            "carrier",
            "--host",
            "pi",
            "--output",
            "{home}/pi",
            "--worktrees",
        ],
    )
    .assert_refused("has no worktree events");
}
