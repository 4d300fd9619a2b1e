use gitfixture::needs_tmux;
use serde_json::{Value, json};

use super::pasture::{Pasture, passed, refused, text};
use crate::support::processes::wait_until;
use crate::support::{column, run};

fn screen(pasture: &Pasture, args: &[&str]) -> String {
    text(&pasture.parent(&[&["read"], args].concat())["output"])
}

needs_tmux!(
    #[test]
    fn the_four_placements_leave_the_focus_alone() {
        let pasture = Pasture::new();
        pasture.tmux(&[
            "new-session",
            "-d",
            "-s",
            "mine",
            "-x",
            "200",
            "-y",
            "60",
            "sleep 600",
        ]);
        pasture.tmux(&["new-session", "-d", "-s", "newer", "sleep 600"]);
        let inside = pasture.tmux(&["display", "-p", "#{socket_path},#{pid},0"]);
        let place = |flags: &[&str]| {
            let mut spawn = pasture.herd(&[&["spawn", "idle"], flags].concat());
            let spawned = passed(
                spawn
                    .env("TMUX", &inside)
                    .env("TMUX_PANE", "%0")
                    .env_remove("TMUX_TMPDIR"),
            );
            assert_eq!(spawned["attach"], Value::Null);
            let format = "#{session_id} #{window_id} #{pane_at_left} #{pane_at_top}";
            pasture.tmux(&["display", "-pt", &text(&spawned["paneId"]), format])
        };
        assert_eq!(place(&["--placement", "pane_right"]), "$0 @0 0 1");
        assert_eq!(place(&["--placement", "pane_down"]), "$0 @0 1 0");
        assert_eq!(place(&["--placement", "tab"]), "$0 @2 1 1");
        assert_eq!(place(&[]), "$0 @3 1 1");
        assert_eq!(place(&["--placement", "workspace"]), "$2 @4 1 1");
        assert_eq!(
            pasture.tmux(&["display", "-pt", "mine", "#{pane_id}"]),
            "%0"
        );
    }

    #[test]
    fn outside_tmux_agents_share_one_detached_session() {
        let pasture = Pasture::new();
        let spawn = || pasture.parent(&["spawn", "idle"]);
        let spawned = std::thread::scope(|scope| {
            [(); 3]
                .map(|()| scope.spawn(spawn))
                .map(|it| it.join().unwrap())
        });
        assert_eq!(
            column(&json!(spawned), "attach"),
            ["tmux attach -t shepherd-test"; 3]
        );
        assert_eq!(
            pasture.tmux(&["list-sessions", "-F", "#S #{session_windows}"]),
            "shepherd-test 3"
        );
    }

    #[test]
    fn an_agent_has_the_callers_environment_and_its_own_identity() {
        let mut pasture = Pasture::new();
        let mut server = pasture.command("tmux");
        server
            .args(["new-session", "-d", "sleep 600"])
            .env("SECRET", "old")
            .env("SHEPHERD_THINKING", "old");
        assert_eq!(run(&mut server).code, 0);
        let show = r#"echo "$SECRET|$SHEPHERD_HERD|$SHEPHERD_AGENT_ID|$SHEPHERD_MODEL|$SHEPHERD_THINKING|$GIT_DIR|$TMUX_PANE|$(pwd)|$(cat "$SHEPHERD_PROMPT_FILE")""#;
        pasture.script("show", show);
        let mut spawn = pasture.herd(&["spawn", "show", "--cwd", "src"]);
        let spawned = passed(
            spawn
                .env("SECRET", "a b;")
                .env("SHEPHERD_MODEL", "big")
                .env("GIT_DIR", "/x"),
        );
        let [agent, pane] = ["agentId", "paneId"].map(|key| text(&spawned[key]));
        let expected = format!(
            "a b;|test|{agent}|big|||{pane}|{}|Be brief.",
            pasture.path("src").display()
        );
        wait_until("the output", || screen(&pasture, &[&agent]).contains('|'));
        assert_eq!(
            screen(&pasture, &[&agent]).lines().next().unwrap(),
            expected
        );
        assert!(
            !pasture
                .path(&format!(
                    "{{home}}/.shepherd/herds/test/agents/{agent}.orders"
                ))
                .exists()
        );
    }

    #[test]
    fn tmux_interprets_no_label_folder_argument_or_message() {
        let mut pasture = Pasture::new();
        let trap = "#(touch ~/ran) #{pid} $(touch ~/ran);";
        pasture.define(
            "words",
            &format!(
                "command: {}",
                json!(["sh", "-c", r#"echo "$0"; pwd; cat"#, trap])
            ),
        );
        pasture.write("{home}/#(touch ran);/file", "");
        let folder = pasture.path("{home}/#(touch ran);");
        for placement in ["tab", "tab", "workspace", "pane_down"] {
            let spawned = passed(
                pasture
                    .herd(&["spawn", "words", "--placement", placement, "--cwd"])
                    .arg(&folder)
                    .args(["--label", trap]),
            );
            let agent = text(&spawned["agentId"]);
            assert_eq!(spawned["label"], trap);
            pasture.delegate(&agent, trap);
            wait_until("the output", || {
                screen(&pasture, &[&agent]).lines().count() > 1
            });
            assert_eq!(
                screen(&pasture, &[&agent]),
                format!("{trap}\n{}\n", folder.display())
            );
        }
        assert!(
            !pasture
                .tmux(&["list-windows", "-aF", "#W"])
                .contains(['#', ';', '$'])
        );
        assert!(!pasture.path("{home}/ran").exists());
    }

    #[test]
    fn read_takes_any_name_of_an_agent_even_after_its_end() {
        let mut pasture = Pasture::new();
        pasture.script("counter", "seq 200; exec sleep 600");
        let agent = text(&pasture.parent(&["spawn", "counter", "--label", "sheep"])["agentId"]);
        wait_until("the output", || {
            screen(&pasture, &[&agent]).ends_with("200\n")
        });
        for name in [&agent, "counter", "sheep", &pasture.pane_of(&agent)] {
            assert_eq!(screen(&pasture, &[name, "--lines", "2"]), "199\n200\n");
        }
        let count = |source| {
            screen(&pasture, &[&agent, "--lines", "999", "--source", source])
                .lines()
                .count()
        };
        assert_eq!((count("recent"), count("visible") < 51), (200, true));
        pasture.spawn("counter");
        refused(pasture.herd(&["read", "counter"]), "could be");

        pasture.script("brief", "echo last words; read -r _; exit 7");
        let brief = pasture.spawn("brief");
        pasture.tmux(&["send-keys", "-t", &pasture.pane_of(&brief), "Enter"]);
        wait_until("its end", || {
            pasture.parent(&["status", &brief])["ending"] == "exited with 7"
        });
        wait_until("its words", || {
            screen(&pasture, &[&brief]).contains("last words")
        });
        pasture.parent(&["prune"]);
        assert_eq!(pasture.tmux(&["list-panes", "-a"]).lines().count(), 2);
    }

    #[test]
    fn a_strangers_pane_with_the_same_id_is_neither_read_nor_closed() {
        let pasture = Pasture::new();
        let agent = pasture.spawn("idle");
        assert_eq!(pasture.pane_of(&agent), "%0");
        pasture.tmux(&["kill-server"]);
        wait_until("a new server", || {
            run(pasture
                .command("tmux")
                .args(["new-session", "-d", "sleep 600"]))
            .code
                == 0
        });
        refused(pasture.herd(&["read", "%0"]), "is gone");
        pasture.parent(&["close", &agent]);
        pasture.parent(&["prune"]);
        assert_eq!(pasture.tmux(&["list-panes", "-aF", "#{pane_id}"]), "%0");
    }

    #[test]
    fn a_label_names_an_agent_in_a_lane_that_is_added_once() {
        let pasture = Pasture::new();
        let spawn =
            |label| pasture.parent(&["spawn", "idle", "--label", label, "--lane", "lane/new"]);
        let (first, twin) = (spawn("parser"), spawn("parser"));
        assert_eq!(first["cwd"], twin["cwd"]);
        let lane = crate::support::shepherd(&pasture, &["status", "lane/new", "--json"]).json();
        assert_eq!(lane["lanes"][0]["worktree"], first["cwd"]);

        refused(pasture.herd(&["close", "parser"]), "could be");
        pasture.parent(&["close", &text(&twin["agentId"])]);
        pasture.delegate("parser", "work");
        pasture.parent(&["message", "parser", "hello"]);
        assert_eq!(pasture.parent(&["status", "parser"])["unread"], 2);
        assert_eq!(
            pasture.parent(&["close", "parser"])["agentId"],
            first["agentId"]
        );
    }

    #[test]
    #[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
    fn nothing_of_an_agent_outlives_close() {
        use crate::support::processes::{is_running, pid_in};
        let mut pasture = Pasture::new();
        let script = "trap '' HUP TERM; setsid sleep 600 & echo $! >~/child; echo $$ >~/agent; exec sleep 600";
        pasture.script("deaf", script);
        pasture.spawn("deaf");
        let pids = ["{home}/agent", "{home}/child"].map(|it| pid_in(&pasture.path(it)));
        assert_eq!(pids.map(is_running), [true; 2]);
        pasture.parent(&["close", "deaf"]);
        assert_eq!(pids.map(is_running), [false; 2]);
    }

    #[test]
    fn ctrl_c_is_left_to_the_agent() {
        let mut pasture = Pasture::new();
        pasture.script(
            "calm",
            "trap 'echo caught' INT; echo ready; while :; do sleep 0.1; done",
        );
        let agent = pasture.spawn("calm");
        for times in 0..4 {
            wait_until("the trap", || {
                screen(&pasture, &[&agent]).lines().count() > times
            });
            pasture.tmux(&["send-keys", "-t", &pasture.pane_of(&agent), "C-c"]);
        }
        assert_eq!(pasture.parent(&["status", &agent])["state"], "idle");
    }

    #[test]
    fn a_spawn_that_fails_leaves_no_agent() {
        let mut pasture = Pasture::new();
        pasture.define("absent", "command: [no-such-program]");
        refused(pasture.herd(&["spawn", "absent"]), "no program here");
        refused(
            pasture.herd(&["spawn", "idle", "--cwd", "nowhere"]),
            "nowhere",
        );
        pasture.write("{home}/broken", "#!/no/such/shell\n");
        assert_eq!(
            run(pasture
                .command("chmod")
                .arg("+x")
                .arg(pasture.path("{home}/broken")))
            .code,
            0
        );
        pasture.define(
            "broken",
            &format!("command: [{}]", pasture.path("{home}/broken").display()),
        );
        refused(pasture.herd(&["spawn", "broken"]), "could not start");
        pasture.script("dying", "echo no such flag; exit 3");
        let ran = refused(
            pasture.herd(&["spawn", "dying"]),
            "exited with 3 as soon as it started",
        );
        assert!(ran.stderr.contains("no such flag"), "{ran:?}");
        refused(
            pasture.herd(&["spawn", "idle", "--fence", "--cwd", "{home}"]),
            "not in a Git repository",
        );
        assert_eq!(pasture.parent(&["list"])["agents"], json!([]));
    }
);

#[test]
fn missing_tmux_is_a_clear_error() {
    let pasture = Pasture::new();
    let mut spawn = pasture.herd(&["spawn", "idle"]);
    spawn.env("PATH", pasture.path("{tmp}"));
    refused(spawn, "tmux is not on PATH; install it");
}
