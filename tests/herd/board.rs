//! What the board says of the agents and the other processes in a lane.

use gitfixture::needs_tmux;
use serde_json::json;

use super::pasture::Pasture;
use crate::support::processes::wait_until;
use crate::support::shepherd;
use crate::web::server::Ui;

needs_tmux!(
    #[test]
    fn a_lane_shows_its_agent_and_the_other_processes() {
        let pasture = Pasture::new();
        let agent = pasture.spawn("idle");
        let task = pasture.delegate(&agent, "Fix the parser\nIn detail");
        let mut sleeper = pasture.command("sleep");
        sleeper.arg("600").current_dir(pasture.path("src"));
        let mut other = sleeper.spawn().unwrap();
        // With no SHEPHERD_HERD, the herd is found by its live agent.
        let board = shepherd(&pasture, &["status", "--json"]).json();
        let table = shepherd(&pasture, &["status"]).stdout;
        other.kill().unwrap();
        other.wait().unwrap();

        let [main, lane] = [0, 1].map(|it| &board["lanes"][it]);
        assert_eq!([&main["agents"], &main["processes"]], [&json!([]); 2]);
        let task = json!({ "id": task, "state": "running", "title": "Fix the parser" });
        assert_eq!(
            lane["agents"],
            json!([{ "id": agent, "label": "idle", "herd": "test", "state": "running", "task": task }])
        );
        assert_eq!(
            lane["processes"],
            json!([{ "pid": other.id(), "name": "sleep" }])
        );
        for line in ["agent: idle, running: Fix the parser", "in use by: sleep ("] {
            assert!(table.contains(line), "{table}");
        }

        let mut serve = pasture.command(crate::support::SHEPHERD);
        let ui = Ui::start_with(serve.args(["ui", "--no-open"]));
        ui.page_with("/", "agent: idle, running: Fix the parser");

        pasture.tmux(&["kill-server"]);
        ui.page_with("/", "agent: idle, dead");
        wait_until("the board to show the death", || {
            let mut status = pasture.command(crate::support::SHEPHERD);
            let table = crate::support::run(status.arg("status")).stdout;
            table.contains("agent: idle, dead; failed: Fix the parser")
        });
    }
);
