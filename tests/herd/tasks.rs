use gitfixture::needs_tmux;
use rstest::rstest;
use rustix::process::Signal;
use serde_json::json;

use super::pasture::{Pasture, refused, text};
use crate::support::processes::{send, wait_until};
use crate::support::{column, run, shepherd, without_writing};

needs_tmux!(
    #[test]
    fn a_scripted_agent_completes_one_task_after_another() {
        let pasture = Pasture::new();
        let agent = pasture.spawn("echo");
        for work in ["first", "second"] {
            let task = pasture.delegate(&agent, work);
            let waited = pasture.parent(&["wait", &task]);
            assert_eq!(waited["schema"], "shepherd.herd-wait.v1");
            let found = ["taskId", "state", "summary"].map(|key| text(&waited["tasks"][0][key]));
            assert_eq!(found, [task, "completed".into(), format!("did: {work}")]);
        }
        assert_eq!(pasture.parent(&["status", &agent])["state"], "idle");
    }

    #[test]
    fn only_the_owner_settles_a_task_and_only_once() {
        let pasture = Pasture::new();
        let ((owner, task), other) = (pasture.busy_agent(), pasture.spawn("idle"));
        refused(pasture.herd(&["delegate", &owner, "more"]), "is busy with");
        let done = ["done", &task, "--summary", "first"];
        refused(pasture.herd(&done), &format!("only {owner} can finish"));
        refused(
            pasture.herd_as(&other, &done),
            &format!("only {owner} can finish"),
        );
        let unfinished = run(&mut pasture.herd(&["wait", &task, "--timeout", "0.005"]));
        assert_eq!(
            (unfinished.code, &unfinished.json()["tasks"][0]["state"]),
            (1, &json!("running"))
        );

        let first = pasture.agent(&owner, &done);
        assert_eq!(
            pasture.agent(
                &owner,
                &["done", &task, "--summary", "second", "--ok", "false"]
            ),
            first
        );
        pasture.parent(&["close", &owner]);
        assert_eq!(
            pasture.parent(&["wait", &task])["tasks"][0]["summary"],
            "first"
        );
    }

    #[test]
    fn done_can_report_failure_or_a_block() {
        let pasture = Pasture::new();
        let agent = pasture.spawn("idle");
        let cases: [(&[&str], _); 6] = [
            (&["--ok", "false"], "failed"),
            (&["--return-code", "-3"], "failed"),
            (&["--error", "no disk"], "failed"),
            (&["--blocked"], "blocked"),
            (&["--return-code", "0", "--error", ""], "completed"),
            (&["--ok", "true", "--return-code", "1"], "completed"),
        ];
        for (flags, state) in cases {
            let task = pasture.delegate(&agent, "work");
            pasture.agent(
                &agent,
                &[&["done", &task, "--summary", "so"], flags].concat(),
            );
            let waited = run(&mut pasture.herd(&["wait", &task]));
            assert_eq!(waited.json()["tasks"][0]["state"], state, "{flags:?}");
            assert_eq!(waited.code == 0, state == "completed");
        }
    }

    #[test]
    fn a_task_times_out_in_minutes_and_stays_so() {
        let pasture = Pasture::new();
        let agent = pasture.spawn("idle");
        let task =
            text(&pasture.parent(&["delegate", &agent, "work", "--timeout", "0.005"])["taskId"]);
        assert_eq!(pasture.outcome(&task)["state"], "timed_out");
        assert_eq!(
            pasture.agent(&agent, &["inbox"])["messages"][0]["taskState"],
            "timed_out"
        );
        assert_eq!(
            pasture.agent(&agent, &["done", &task, "--summary", "late"])["state"],
            "timed_out"
        );

        let task = pasture.delegate(&agent, "work");
        let sql = "SELECT round((deadline - sent) / 60000.0) FROM tasks JOIN messages ON task = tasks.id WHERE task = ?";
        assert_eq!(
            pasture.database().query_row(sql, [task], |row| row.get(0)),
            Ok(20.0)
        );
        for wrong in ["0", "nan", "1e300", "soon"] {
            assert_eq!(
                run(&mut pasture.herd(&["delegate", &agent, "x", "--timeout", wrong])).code,
                2
            );
        }
    }

    #[rstest]
    #[case::exit("exit", "exited with 0")]
    #[case::kill_pane("kill-pane", "lost its pane")]
    #[case::kill_server("kill-server", "lost its pane")]
    #[case::keeper_killed("kill -9", "lost its pane")]
    fn a_dead_pane_fails_the_task(#[case] how: &str, #[case] cause: &str) {
        let mut pasture = Pasture::new();
        // It would outlive its terminal, if nothing ended it.
        pasture.script(
            "stubborn",
            "trap '' HUP; echo $$ >~/pid; until [ -e ~/leave ]; do sleep 0.1; done",
        );
        let agent = pasture.spawn("stubborn");
        let (task, pane) = (pasture.delegate(&agent, "work"), pasture.pane_of(&agent));
        let pid = crate::support::processes::pid_in(&pasture.path("{home}/pid"));
        match how {
            "exit" => drop(pasture.write("{home}/leave", "")),
            "kill-pane" => drop(pasture.tmux(&["kill-pane", "-t", &pane])),
            "kill-server" => drop(pasture.tmux(&["kill-server"])),
            _ => {
                send(
                    pasture
                        .tmux(&["display", "-pt", &pane, "#{pane_pid}"])
                        .parse()
                        .unwrap(),
                    Signal::KILL,
                );
                send(pid, Signal::KILL);
            }
        }
        let outcome = pasture.outcome(&task);
        assert_eq!(
            (text(&outcome["state"]), text(&outcome["error"])),
            ("failed".into(), format!("{agent} {cause}"))
        );
        crate::support::processes::assert_ends(pid);
        refused(pasture.herd(&["delegate", &agent, "more"]), "spawn another");
        assert_eq!(
            column(&pasture.parent(&["list"])["agents"], "state"),
            ["dead"]
        );
        assert_eq!(pasture.parent(&["prune"])["pruned"], json!([agent]));
        assert_eq!(pasture.parent(&["list"])["agents"], json!([]));
        assert_eq!(pasture.outcome(&task)["state"], "failed");
    }

    #[test]
    fn closing_cancels_the_task_and_the_prompt_and_frees_those_who_asked() {
        let pasture = Pasture::new();
        let ((agent, task), (peer, _)) = (pasture.busy_agent(), pasture.busy_agent());
        let prompt = text(&pasture.parent(&["prompt", &agent, "and?"])["promptId"]);
        pasture.agent(&agent, &["message", "parent", "which?", "--expects-reply"]);
        let question = pasture.agent(&peer, &["message", &agent, "ready?", "--expects-reply"]);

        let closed = pasture.parent(&["close", &agent]);
        assert_eq!(
            (&closed["state"], &closed["task"]["pendingRequest"]),
            (&json!("closed"), &json!(null))
        );
        assert_eq!(
            [task, prompt].map(|it| text(&pasture.outcome(&it)["state"])),
            ["cancelled"; 2]
        );
        assert_eq!(pasture.task_of(&peer)["state"], "running");
        let notice = &pasture.agent(&peer, &["inbox"])["messages"][0];
        assert_eq!(
            (&notice["kind"], &notice["replyTo"]),
            (&json!("notice"), &question["messageId"])
        );
        assert_eq!(pasture.parent(&["close", &agent])["state"], "closed");
        assert_eq!(
            column(&pasture.parent(&["list"])["agents"], "agentId"),
            [peer]
        );
    }

    #[test]
    fn a_prompt_completes_when_the_agent_goes_back_to_its_inbox() {
        let pasture = Pasture::new();
        let (agent, _) = pasture.busy_agent();
        let prompt = pasture.parent(&["prompt", &agent, "status?"])["promptId"].clone();
        assert_eq!(
            pasture.agent(&agent, &["inbox", "--wait"])["messages"][0]["promptId"],
            prompt
        );
        assert_eq!(
            pasture.parent(&["status", &agent])["prompt"]["state"],
            "running"
        );
        assert_eq!(
            run(&mut pasture.herd_as(&agent, &["inbox", "--wait", "--timeout", "0.001"])).code,
            1
        );
        assert_eq!(pasture.outcome(&text(&prompt))["state"], "completed");
        assert_eq!(pasture.task_of(&agent)["state"], "running");
    }

    #[test]
    fn watching_misses_no_completion_and_repeats_none() {
        let pasture = Pasture::new();
        let ((early, first), (late, second)) = (pasture.busy_agent(), pasture.busy_agent());
        pasture.agent(&early, &["done", &first, "--summary", "early"]);
        for _ in 0..2 {
            assert_eq!(
                column(
                    &pasture.parent(&["watch", &first, &second])["tasks"],
                    "state"
                ),
                ["completed", "running"]
            );
        }
        pasture.agent(&late, &["done", &second, "--summary", "late"]);
        assert_eq!(
            column(&pasture.parent(&["inbox"])["messages"], "message"),
            ["completed: early", "completed: late"]
        );
    }

    #[test]
    fn a_completion_carries_what_shepherd_sees_in_the_lane() {
        let mut pasture = Pasture::new();
        let record = [
            "lane",
            "--run",
            "r",
            "--name",
            "demo",
            "--worktree",
            "{lane}",
            "--allow",
            "src/**",
        ];
        assert_eq!(shepherd(&pasture, &record).code, 0);
        assert_eq!(shepherd(&pasture, &["verify", "--", "true"]).code, 0);
        let (agent, task) = pasture.busy_agent();
        pasture.hide_edit("a.txt");
        without_writing(&pasture, || {
            pasture.agent(&agent, &["done", &task, "--summary", "all clean"])
        });
        pasture.commit("later.txt", "not in the observation");

        let seen = &pasture.outcome(&task)["observation"];
        assert_eq!(
            json!([seen["head"], seen["dirty"], seen["checks"], seen["scope"]]),
            json!([pasture.base(), true, "stale", "outside"])
        );
        let listed = run(pasture
            .command(crate::support::SHEPHERD)
            .args(["snapshot", "list", "--json"]))
        .json();
        assert_eq!(
            crate::support::column(&listed["snapshots"], "id"),
            [text(&seen["snapshot"])]
        );
        let shown = run(pasture
            .command(crate::support::SHEPHERD)
            .args(["herd", "wait", &task]))
        .stdout;
        assert!(
            shown.contains("  | all clean\n  observed: dirty at"),
            "{shown}"
        );
    }

    #[test]
    fn a_lane_that_cannot_be_read_is_unknown_and_another_folder_has_no_observation() {
        let pasture = Pasture::new();
        let elsewhere = text(&pasture.parent(&["spawn", "echo", "--cwd", "{home}"])["agentId"]);
        assert_eq!(
            pasture.outcome(&pasture.delegate(&elsewhere, "work"))["observation"],
            json!(null)
        );

        let (agent, task) = pasture.busy_agent();
        std::fs::write(pasture.path("{git_dir}/HEAD"), "broken").unwrap();
        pasture.parent(&["close", &agent]);
        let seen = &pasture.outcome(&task)["observation"];
        assert_eq!(
            json!([seen["dirty"], seen["scope"]]),
            json!([null, "unknown"])
        );
    }

    #[test]
    fn ids_hold_in_one_herd_and_for_one_kind() {
        let pasture = Pasture::new();
        let (agent, task) = pasture.busy_agent();
        let pane = pasture.pane_of(&agent);
        let with_pane: [&[&str]; 7] = [
            &["status", &pane],
            &["close", &pane],
            &["wait", &pane],
            &["watch", &pane],
            &["delegate", &pane, "x"],
            &["message", &pane, "x"],
            &["prompt", &pane, "x"],
        ];
        for args in with_pane {
            refused(pasture.herd(args), "only `read` accepts");
        }
        refused(pasture.herd(&["wait", &agent]), "give the id of a task");
        for args in [["status", &agent], ["wait", &task]] {
            let mut elsewhere = pasture.herd(&args);
            elsewhere.env("SHEPHERD_HERD", "other");
            refused(elsewhere, "in the herd other");
        }
        let mut escaping = pasture.herd(&["list"]);
        escaping.env("SHEPHERD_HERD", "../up");
        refused(escaping, "SHEPHERD_HERD");
        refused(pasture.herd_as("agent-0", &["inbox"]), "SHEPHERD_AGENT_ID");
    }

    #[test]
    fn a_child_cannot_act_as_the_parent() {
        let pasture = Pasture::new();
        let (child, peer) = (pasture.spawn("idle"), pasture.spawn("idle"));
        let commands: [&[&str]; 6] = [
            &["spawn", "idle"],
            &["delegate", &peer, "x"],
            &["close", &peer],
            &["read", &peer],
            &["prune"],
            &["approve", "idle"],
        ];
        for args in commands {
            refused(pasture.herd_as(&child, args), "only the parent can");
        }
    }

    #[test]
    fn a_repositorys_lanes_share_its_default_herd() {
        let pasture = Pasture::new();
        let in_folder = |folder: &str, args: &[&str]| {
            run(pasture
                .herd(args)
                .env_remove("SHEPHERD_HERD")
                .current_dir(pasture.path(folder)))
            .json()
        };
        let agent = text(&in_folder("{lane}/src", &["spawn", "echo"])["agentId"]);
        in_folder("{main}", &["message", &agent, "hello"]);
        wait_until("the reply", || {
            in_folder("{lane}", &["inbox"])["messages"][0]["message"] == "re: hello"
        });
        assert_eq!(in_folder("{home}", &["list"])["agents"], json!([]));
    }
);

#[test]
fn a_newer_or_damaged_database_is_refused_and_left_alone() {
    let mut pasture = Pasture::new();
    pasture.parent(&["list"]);
    let mode: String = pasture
        .database()
        .query_row("PRAGMA journal_mode", (), |row| row.get(0))
        .unwrap();
    assert_eq!(mode, "wal");
    pasture
        .database()
        .pragma_update(None, "user_version", 2)
        .unwrap();
    refused(pasture.herd(&["list"]), "has schema version 2");
    let (file, rubbish) = (
        "{home}/.shepherd/herds/test/herd.db",
        "rubbish ".repeat(999),
    );
    pasture.write(file, &rubbish);
    let ran = refused(pasture.herd(&["list"]), "cannot use the herd's database");
    assert!(text(&ran.error()["path"]).ends_with("herd.db"));
    assert_eq!(pasture.read(file), rubbish);
}

#[test]
fn many_processes_can_create_a_herd_at_once() {
    let pasture = Pasture::new();
    std::thread::scope(|scope| {
        for _ in 0..12 {
            scope.spawn(|| pasture.parent(&["list"]));
        }
    });
}
