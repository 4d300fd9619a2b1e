//! Staying within what hosts and pipes really take: the size of an answer, and the time for it.

use gitfixture::needs_tmux;
use serde_json::{Value, json};

use super::client::Client;
use super::pasture::{Pasture, text};
use crate::support::{SHEPHERD, column, run, shepherd, with_shepherd_on_path};

fn impatient(pasture: &Pasture) -> Client {
    Client::start_with(pasture.command(SHEPHERD), &["--patience", "0.3"])
}

fn finished(client: &mut Client, tool: &str, arguments: &Value) -> Value {
    let mut answers = std::iter::repeat_with(|| client.call(tool, arguments.clone()));
    answers.find(|it| it["stillRunning"] != true).unwrap()
}

needs_tmux!(
    #[test]
    fn an_inbox_comes_in_pages_that_a_host_shows_whole() {
        let pasture = Pasture::new();
        let (agent, mut parent) = (
            pasture.spawn("idle"),
            Client::start(pasture.command(SHEPHERD)),
        );
        // JSON makes these twice as long.
        let sent = Vec::from_iter((0..12).map(|it| format!("{it}{}", "\"".repeat(3000))));
        let long = "x".repeat(40_000);
        for message in sent.iter().chain([&long]) {
            parent.call(
                "shepherd_message",
                json!({ "target": "idle", "message": message }),
            );
        }
        let mut server = pasture.command(SHEPHERD);
        server.env("SHEPHERD_AGENT_ID", &agent);
        let (mut child, mut received) = (Client::start(server), Vec::new());
        while received.len() < sent.len() {
            let page = match received.len() % 4 {
                0 => child.call("shepherd_inbox", json!({})),
                _ => pasture.agent(&agent, &["inbox"]),
            };
            assert!(format!("{page:#}").len() < 16_000 && page["remaining"] != 0);
            received.extend(
                column(&page["messages"], "message")
                    .into_iter()
                    .map(str::to_owned),
            );
        }
        assert_eq!(received, sent);
        let last = &pasture.agent(&agent, &["inbox"])["messages"][0];
        assert_eq!(
            [text(&last["message"]), pasture.read(&text(&last["file"]))],
            [long.as_str(); 2]
        );
    }

    #[test]
    fn a_message_that_nobody_read_stays_unread() {
        let pasture = Pasture::new();
        pasture.agent(
            &pasture.spawn("idle"),
            &["message", "parent", "one\ntwo\nthree"],
        );
        let shell = |reader: &str| {
            let mut shell = with_shepherd_on_path(pasture.command("sh"));
            run(shell.args(["-c", &format!("shepherd herd inbox {reader}")]))
        };
        for reader in [">&-", "| head -n 1", "| true"] {
            assert!(shell(reader).stderr.contains("stay unread"), "{reader}");
        }
        assert!(shell("| head -n 9").stdout.ends_with("three\n"));
        assert_eq!(pasture.parent(&["inbox"])["messages"], json!([]));
    }

    #[test]
    fn a_wait_says_still_running_in_time() {
        let pasture = Pasture::new();
        let ((_, task), mut client) = (pasture.busy_agent(), impatient(&pasture));
        for arguments in [json!({ "id": task }), json!({ "id": task, "timeout": 30 })] {
            let answer = client.call("shepherd_wait", arguments);
            assert!(answer["stillRunning"] == true && text(&answer["advice"]).contains("again"));
        }
        assert_eq!(
            client.call("shepherd_inbox", json!({ "wait": true }))["messages"],
            json!([])
        );
    }
);

#[test]
fn a_long_check_goes_on_and_is_picked_up_again() {
    let mut pasture = Pasture::new();
    let mut client = impatient(&pasture);
    // `cat` would eat the protocol, if it were given the server's stdin.
    let script = "cat; echo run >>~/runs; until [ -e ~/go ]; do sleep 0.05; done; echo fine";
    let check = json!({ "command": ["sh", "-c", script] });
    for _ in 0..2 {
        assert_eq!(client.call("verify", check.clone())["stillRunning"], true);
    }
    pasture.write("{home}/go", "");
    let verified = finished(&mut client, "verify", &check);
    assert_eq!(
        (&verified["ok"], &verified["output"]),
        (&json!(true), &json!("fine\n"))
    );
    assert_eq!(pasture.read("{home}/runs"), "run\n");

    pasture.write("new.txt", "work\n");
    let saved = finished(&mut client, "snapshot", &json!({}));
    let patch = shepherd(
        &pasture,
        &["snapshot", "diff", &text(&saved["snapshots"][0]["id"])],
    );
    assert!(patch.stdout.contains("+work"));
}

#[test]
fn a_long_patch_comes_in_pages() {
    let mut pasture = Pasture::new();
    pasture.commit("lines.txt", &"\"quoted\"\n".repeat(1500));
    pasture.write("one-line.txt", &"é".repeat(10_000));
    let mut client = Client::start(pasture.command(SHEPHERD));
    let (mut patch, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let page = client.call("diff", json!({ "offset": offset }));
        assert!(page.to_string().len() < 16_000 && page["files_total"] == 2);
        patch += &text(&page["patch"]);
        offset = page["next_offset"].clone();
    }
    let lines = |patch: &str| {
        Vec::from_iter(
            patch
                .lines()
                .filter(|it| it.starts_with('+'))
                .map(str::to_owned),
        )
    };
    assert_eq!(lines(&patch), lines(&shepherd(&pasture, &["diff"]).stdout));
    let narrowed = client.call(
        "diff",
        json!({ "uncommitted": true, "paths": ["lines.txt"] }),
    );
    assert_eq!(narrowed["patch"], "");
}

#[test]
fn without_approvals_only_the_required_checks_run() {
    let mut pasture = Pasture::new();
    let config = "[[check]]\nname = 'test'\ncommand = ['echo', 'required']";
    pasture
        .enter("{main}")
        .commit(".shepherd/config.toml", config)
        .enter("{lane}");
    let mut client = Client::start_with(pasture.command(SHEPHERD), &["--required-checks-only"]);
    for wider in [
        json!({ "command": ["true"] }),
        json!({ "root": "." }),
        json!({ "lane": "main" }),
    ] {
        assert!(client.refusal("verify", wider).contains("unknown field"));
    }
    for allowed in [json!({}), json!({ "name": "test" })] {
        assert_eq!(
            finished(&mut client, "verify", &allowed)["output"],
            "required\n"
        );
    }
}

#[test]
fn an_agent_without_a_shell_cannot_run_a_check() {
    let mut server = Pasture::new().command(SHEPHERD);
    server.current_dir("/").env("SHEPHERD_TOOLS", "Read,Grep");
    assert!(
        Client::start(server)
            .refusal("verify", json!({}))
            .contains("no tool")
    );
}
