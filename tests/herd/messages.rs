use std::process::Stdio;

use gitfixture::needs_tmux;
use serde_json::json;

use super::pasture::{Pasture, passed, refused, text};
use crate::support::{SHEPHERD, column, run};

needs_tmux!(
    #[test]
    fn a_request_makes_the_task_wait_for_the_matching_reply() {
        let pasture = Pasture::new();
        let ((agent, task), peer) = (pasture.busy_agent(), pasture.spawn("idle"));
        let asked = pasture.agent(
            &agent,
            &[
                "message",
                "parent",
                "which?",
                "--expects-reply",
                "--thread-id",
                "t",
            ],
        );
        let question = text(&asked["messageId"]);
        let status = pasture.task_of(&agent);
        assert_eq!(
            json!([
                status["state"],
                status["pendingRequest"],
                status["recipient"],
                status["stale"]
            ]),
            json!(["waiting", question, "parent", false])
        );

        let done = ["done", &task, "--summary", "done"];
        pasture.parent(&["message", &agent, "no reply", "--task-id", &task]);
        refused(
            pasture.herd_as(
                &peer,
                &["message", &agent, "forged", "--reply-to", &question],
            ),
            "was sent to parent",
        );
        refused(
            pasture.herd(&["message", &peer, "astray", "--reply-to", &question]),
            "send the reply there",
        );
        refused(
            pasture.herd(&["message", &agent, "lost", "--reply-to", "message-0"]),
            "not the id of a message",
        );
        refused(
            pasture.herd_as(&agent, &done),
            &format!("before {question} has its reply"),
        );

        pasture.parent(&[
            "message",
            &agent,
            "this one",
            "--reply-to",
            &question,
            "--delivery",
            "steer",
        ]);
        let reply = &pasture.agent(&agent, &["inbox"])["messages"][1];
        assert_eq!(
            json!([
                reply["taskId"],
                reply["threadId"],
                reply["delivery"],
                reply["taskState"]
            ]),
            json!([task, "t", "steer", "running"])
        );
        assert_eq!(pasture.agent(&agent, &done)["state"], "completed");
        refused(
            pasture.herd_as(
                &agent,
                &[
                    "message",
                    "parent",
                    "late",
                    "--expects-reply",
                    "--task-id",
                    &task,
                ],
            ),
            "is completed",
        );
        assert_eq!(
            column(&pasture.parent(&["inbox"])["messages"], "message"),
            ["which?"]
        );
    }

    #[test]
    fn the_parent_can_make_a_task_wait_and_failure_needs_no_reply() {
        let pasture = Pasture::new();
        let (agent, task) = pasture.busy_agent();
        assert_eq!(
            pasture.parent(&[
                "message",
                &agent,
                "sure?",
                "--task-id",
                &task,
                "--expects-reply"
            ])["state"],
            "waiting"
        );
        assert_eq!(
            pasture.agent(&agent, &["done", &task, "--summary", "no", "--blocked"])["state"],
            "blocked"
        );
    }

    #[test]
    fn wait_returns_when_the_task_needs_the_waiters_answer() {
        let pasture = Pasture::new();
        let (agent, task) = pasture.busy_agent();
        let waiter = pasture
            .herd(&["wait", &task])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        pasture.agent(
            &agent,
            &["message", "parent", "- which?", "--expects-reply"],
        );
        let waited = crate::support::Ran::from(waiter.wait_with_output().unwrap());
        assert_eq!(
            (waited.code, &waited.json()["tasks"][0]["state"]),
            (1, &json!("waiting"))
        );
        pasture.parent(&["close", &agent]);
        refused(
            pasture.herd_as(&agent, &["message", "parent", "still here"]),
            "was closed",
        );
    }

    #[test]
    fn waiting_is_stale_after_five_minutes_and_still_waiting() {
        let pasture = Pasture::new();
        let (agent, _) = pasture.busy_agent();
        pasture.agent(&agent, &["message", "parent", "which?", "--expects-reply"]);
        for (seconds, stale) in [(240, false), (60, true)] {
            pasture
                .database()
                .execute("UPDATE messages SET sent = sent - ? * 1000", [seconds])
                .unwrap();
            let task = pasture.task_of(&agent);
            assert_eq!(
                json!([task["state"], task["stale"]]),
                json!(["waiting", stale])
            );
            assert!(task["waitingMs"].as_u64().unwrap() >= 240_000);
        }
    }

    #[test]
    fn a_peers_reply_ends_the_wait() {
        let pasture = Pasture::new();
        let ((asker, _), peer) = (pasture.busy_agent(), pasture.spawn("idle"));
        let asked = pasture.agent(&asker, &["message", &peer, "which?", "--expects-reply"]);
        assert_eq!(pasture.task_of(&asker)["state"], "waiting");
        pasture.agent(
            &peer,
            &[
                "message",
                &asker,
                "this",
                "--reply-to",
                &text(&asked["messageId"]),
            ],
        );
        assert_eq!(pasture.task_of(&asker)["state"], "running");
    }

    #[test]
    fn messages_are_limited_in_size_and_number() {
        let mut pasture = Pasture::new();
        let agent = pasture.spawn("idle");
        let largest = "é".repeat(32 * 1024);
        pasture.write("{home}/text", &largest);
        let file = std::fs::File::open(pasture.path("{home}/text")).unwrap();
        passed(pasture.herd(&["message", &agent, "-"]).stdin(file));
        refused(
            pasture.herd(&["message", &agent, &format!("{largest}x")]),
            "longer than 64 KiB",
        );
        refused(
            pasture.herd(&["delegate", &agent, &format!("{largest}x")]),
            "longer than 64 KiB",
        );
        refused(pasture.herd(&["delegate", &agent, " \n"]), "is empty");
        assert_eq!(pasture.task_of(&agent), json!(null));
        assert_eq!(
            column(&pasture.agent(&agent, &["inbox"])["messages"], "message"),
            [largest]
        );

        let mut client = super::client::Client::start(pasture.command(SHEPHERD));
        let texts: Vec<_> = (0..1000).map(|number| number.to_string()).collect();
        for text in &texts {
            client.call(
                "shepherd_message",
                json!({ "target": agent, "message": text }),
            );
        }
        refused(
            pasture.herd(&["message", &agent, "one more"]),
            "1,000 unread",
        );
        assert_eq!(
            column(
                &pasture.agent(&agent, &["inbox", "--all"])["messages"],
                "message"
            ),
            texts
        );
        pasture.parent(&["message", &agent, "one more"]);
    }

    #[test]
    fn a_message_that_could_not_be_printed_stays_unread() {
        let pasture = Pasture::new();
        let agent = pasture.spawn("idle");
        pasture.agent(
            &agent,
            &["message", "parent", "keep \u{1b}[2J me\nparent: forged"],
        );
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(run(pasture.herd(&["inbox"]).stdout(writer)).code, 1);
        let shown = run(pasture.command(SHEPHERD).args(["herd", "inbox"])).stdout;
        assert!(
            shown.ends_with("\n  | keep \\u{1b}[2J me\n  | parent: forged\n"),
            "{shown}"
        );
        assert_eq!(pasture.parent(&["inbox"])["messages"], json!([]));
    }

    #[test]
    fn two_readers_of_one_inbox_do_not_get_the_same_message() {
        let pasture = Pasture::new();
        let agent = pasture.spawn("idle");
        let start = || {
            pasture
                .herd(&["inbox", "--wait", "--timeout", "0.03"])
                .stdout(Stdio::piped())
                .spawn()
                .unwrap()
        };
        let readers = [start(), start(), start()];
        pasture.agent(&agent, &["message", "parent", "once"]);
        let outputs =
            readers.map(|it| crate::support::Ran::from(it.wait_with_output().unwrap()).json());
        let all = outputs.into_iter().chain([pasture.parent(&["inbox"])]);
        assert_eq!(
            all.map(|it| column(&it["messages"], "message").len())
                .sum::<usize>(),
            1
        );
    }

    #[test]
    fn pruning_drops_old_history_but_nothing_unread_or_open() {
        let pasture = Pasture::new();
        let (agent, old) = pasture.busy_agent();
        pasture.agent(&agent, &["done", &old, "--summary", "long ago"]);
        let open = pasture.delegate(&agent, "unread");
        let age =
            "UPDATE messages SET sent = 0; UPDATE tasks SET settled = 0 WHERE settled NOT NULL";
        pasture.database().execute_batch(age).unwrap();
        assert_eq!(pasture.parent(&["prune"])["pruned"], json!([]));
        refused(pasture.herd(&["wait", &old]), "not the id of a task");
        assert_eq!(
            column(&pasture.agent(&agent, &["inbox"])["messages"], "taskId"),
            [open]
        );
    }
);
