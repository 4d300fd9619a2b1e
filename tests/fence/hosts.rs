//! The real hosts, each talking to a scripted model on a loopback port.

use gitfixture::needs_peers;
use rstest::rstest;
use serde_json::{Value, json};

use super::edits::{expanded, sh};
use crate::herd::pasture::Pasture;
use crate::support::{peers, run, shepherd, with_shepherd_on_path};

/// Runs `commands` in a shell whose hosts follow `script`. Gives all that the model was told.
fn converse(pasture: &Pasture, script: &Value, commands: &str) -> String {
    let mut model = peers::script(with_shepherd_on_path(pasture.command("env")), "model.cjs");
    model.args(["sh", "-ec"]).arg(pasture.expand(commands));
    model
        .env("MODEL_SCRIPT", expanded(pasture, script))
        .env("LC_ALL", "C.UTF-8");
    let ran = run(&mut model);
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    ran.stdout
}

fn install(host: &str, flags: &str) -> String {
    format!(r#"eval "$(shepherd carrier --host {host} --output ~/carrier {flags})""#)
}

/// Answers what each host would ask a person on its first start.
fn skip_first_questions(pasture: &mut Pasture) {
    let trusted = json!({ "hasTrustDialogAccepted": true });
    let of_claude = json!({
        "hasCompletedOnboarding": true,
        "hasSeenAutoDefaultNudge": true,
        "hasSeenAutoDefaultNotice": true,
        "customApiKeyResponses": { "approved": ["none"] },
        "projects": { "{main}": trusted, "{lane}": trusted },
    });
    let of_claude = expanded(pasture, &of_claude);
    let of_codex = format!(
        "[projects.{}]\ntrust_level = 'trusted'\n",
        expanded(pasture, &json!("{main}"))
    );
    pasture
        .write("{home}/.claude.json", &of_claude)
        .write(
            "{home}/.claude/settings.json",
            r#"{ "permissions": { "defaultMode": "default", "allow": ["Bash"] } }"#,
        )
        .write("{home}/.codex/config.toml", &of_codex);
}

needs_peers!(
    #[rstest]
    #[case("claude", "default", json!(["Bash", { "command": "sh {home}/work.sh" }]))]
    #[case("pi", "local/scripted", json!(["bash", { "command": "sh {home}/work.sh" }]))]
    #[case("codex", "scripted", json!(["exec_command", { "cmd": "sh {home}/work.sh", "login": false, "yield_time_ms": 30000 }]))]
    #[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
    fn a_fenced_agent_in_a_pane_settles_its_task(
        #[case] host: &str,
        #[case] model: &str,
        #[case] work: Value,
    ) {
        let mut pasture = Pasture::new();
        skip_first_questions(&mut pasture);
        pasture.define(
            "hosted",
            &format!("host: {host}\nmodel: {model}\nfence: true"),
        );
        let stray = format!(
            "echo stray >>{}/a.txt; echo mine >mine.txt",
            pasture.path("{main}").display()
        );
        pasture.write("{home}/work.sh", &stray);
        let check = "[[check]]\nname = 'test'\ncommand = ['sh', '-c', 'grep \"$WORD\" mine.txt && test $WORD']";
        pasture
            .enter("{main}")
            .commit(".shepherd/config.toml", check)
            .enter("{lane}");
        let script = json!({ "You have new messages": [
            ["mcp__shepherd__shepherd_inbox", {}],
            work,
            ["mcp__shepherd__verify", { "command": ["touch", "{home}/unapproved"] }],
            ["mcp__shepherd__verify", {}],
            ["mcp__shepherd__shepherd_done", { "taskId": "{task}", "summary": "Done" }],
        ] });
        let told = converse(
            &pasture,
            &script,
            "export WORD=mine; shepherd herd spawn hosted --label hand --lane lane/demo.1
             task=$(shepherd herd delegate hand 'Write mine.txt')
             shepherd herd wait $task --timeout 2 --json >~/settled || { shepherd herd read hand >&2; exit 1; }
             shepherd herd close hand",
        );
        assert!(told.contains("a.txt: Read-only file system"));
        assert_eq!(pasture.read("{main}/a.txt"), "alpha\n");
        assert!(!pasture.path("{home}/unapproved").exists());
        let settled: Value = serde_json::from_str(&pasture.read("{home}/settled")).unwrap();
        let seen = &settled["tasks"][0]["observation"];
        assert_eq!(
            (&seen["dirty"], &seen["checks"]),
            (&json!(true), &json!("passed"))
        );
    }

    /// The home lies outside the temporary folders, which the sandbox leaves open.
    #[test]
    fn codex_keeps_its_herd_and_its_receipts_and_is_denied_a_stray_patch() {
        let pasture = Pasture::new();
        let home = tempfile::tempdir_in("/var/tmp").unwrap();
        let verify =
            "shepherd verify -- true && ! touch $SHEPHERD_HOME/open && echo sandbox $((6 * 7))";
        let script = json!({ "Go": [
            ["exec_command", { "cmd": verify, "login": false, "yield_time_ms": 30000 }],
            ["apply_patch", "*** Begin Patch\n*** Add File: {main}/stray.txt\n+x\n*** End Patch"],
            ["mcp__shepherd__shepherd_status", { "id": "nobody" }],
        ] });
        let commands = format!(
            "export SHEPHERD_HOME={} SHEPHERD_HERD=flock; {}
             codex exec --model gpt-5.5 --sandbox workspace-write --dangerously-bypass-hook-trust Go
             shepherd status . --json >~/board",
            home.path().display(),
            install("codex", "")
        );
        let told = converse(&pasture, &script, &commands);
        for words in ["sandbox 42", "is in another checkout", "in the herd flock"] {
            assert!(told.contains(words), "{words}");
        }
        assert!(!pasture.path("{main}/stray.txt").exists());
        let board: Value = serde_json::from_str(&pasture.read("{home}/board")).unwrap();
        let check = &board["lanes"][0]["evidence"][0];
        assert_eq!(check["state"], "passed");
        assert!(std::path::Path::new(check["log"].as_str().unwrap()).starts_with(home.path()));
    }
);

needs_peers!(
    #[rstest]
    #[case("claude", "--allowedTools Write", json!(["Write", { "file_path": "{main}/stray.txt", "content": "x" }]))]
    #[case("pi", "--model local/scripted", json!(["write", { "path": "{main}/stray.txt", "content": "x" }]))]
    fn the_hook_denies_a_stray_edit(#[case] host: &str, #[case] flags: &str, #[case] edit: Value) {
        let pasture = Pasture::new();
        let commands = format!("{}; {host} -p Go {flags}", install(host, ""));
        let told = converse(&pasture, &json!({ "Go": [edit] }), &commands);
        assert!(told.contains(&format!(
            "Edit {}/stray.txt instead",
            pasture.lane().display()
        )));
        assert!(!pasture.path("{main}/stray.txt").exists());
    }

    #[test]
    fn claude_codes_subagent_is_checked_in_its_lane_and_its_worktree_is_saved() {
        let mut pasture = Pasture::new();
        sh(
            &pasture,
            r#""$0" lane --run r --name demo --worktree . --allow src"#,
        );
        sh(
            &pasture,
            r#""$0" settings worktree --post-create-command 'echo ready >set-up'"#,
        );
        let coder = json!({
            "description": "d", "prompt": "Write the extra", "subagent_type": "shepherd:coder", "run_in_background": false,
        });
        let script = json!({
            "Begin here": [
                ["Agent", coder],
                ["EnterWorktree", { "name": "spike" }],
                ["ExitWorktree", { "action": "remove", "discard_changes": true }],
            ],
            "Write the extra": [["Write", { "file_path": "{lane}/extra.txt", "content": "x" }]],
        });
        let commands = format!(
            "{}; claude -p 'Begin here' --allowedTools Write,Agent,EnterWorktree,ExitWorktree",
            install("claude", "--worktrees")
        );
        pasture.enter("{main}");
        assert!(converse(&pasture, &script, &commands).contains("out of scope: extra.txt"));
        let listed = shepherd(&pasture, &["snapshot", "list", "spike", "--json"]).json();
        let id = listed["snapshots"][0]["id"].as_str().unwrap();
        assert!(
            shepherd(&pasture, &["snapshot", "diff", id])
                .stdout
                .contains("+ready")
        );
        shepherd(&pasture, &["status", "spike"]).assert_refused("no worktree has");
    }
);
