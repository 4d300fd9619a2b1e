//! MCP calls that are cancelled, or that run out of time.

use gitfixture::needs_tmux;
use serde_json::json;

use super::client::Client;
use super::pasture::Pasture;
use crate::support::{self, SHEPHERD, column, processes};

/// The lane's `a.txt` goes through a filter that never ends.
fn with_hung_filter() -> Pasture {
    let mut pasture = Pasture::new();
    pasture.commit(".gitattributes", "a.txt filter=hung\n");
    pasture.config("filter.hung.clean", "echo $$ >{home}/pid; exec sleep 600");
    pasture
}

#[test]
fn a_cancelled_status_ends_its_children_and_the_server_goes_on() {
    let pasture = with_hung_filter();
    let mut client = Client::start(pasture.command(SHEPHERD));
    let mut filter = 0;
    client.cancel_call("status", json!({ "timeout": 600 }), || {
        filter = processes::pid_in(&pasture.path("{home}/pid"));
    });
    processes::assert_ends(filter);
    let board = client.call("status", json!({ "lane": "main" }));
    assert_eq!(board["lanes"][0]["dirty"], false, "{board:#}");
    drop(client);
    support::assert_no_scratch_left(&pasture);
}

#[test]
fn at_its_deadline_status_gives_an_unfinished_lane_as_unknown() {
    let pasture = with_hung_filter();
    let mut client = Client::start(pasture.command(SHEPHERD));
    let board = client.call("status", json!({ "timeout": 3 }));
    let lane = &board["lanes"][1];
    assert!(lane["dirty"].is_null(), "{board:#}");
    assert!(
        column(&lane["diagnostics"], "code").contains(&"timed_out"),
        "{board:#}"
    );
    processes::assert_ends(processes::pid_in(&pasture.path("{home}/pid")));
    assert!(
        client
            .refusal("status", json!({ "timeout": 0 }))
            .contains("timeout")
    );
}

needs_tmux!(
    #[test]
    fn a_cancelled_change_is_made_whole() {
        let pasture = Pasture::new();
        let mut client = Client::start(pasture.command(SHEPHERD));
        pasture.parent(&["list"]);
        // With this lock, the spawn stops between its record and its pane.
        let turn =
            std::fs::File::create(pasture.path("{home}/.shepherd/herds/test/spawn.lock")).unwrap();
        turn.lock().unwrap();
        let request = json!({ "agent": "idle", "label": "cancelled" });
        client.cancel_call("shepherd_spawn", request, || {
            let is_recorded = || pasture.parent(&["list"])["agents"][0]["state"] == "starting";
            processes::wait_until("the agent's record", is_recorded);
        });
        client.request("ping", json!({})).unwrap();
        turn.unlock().unwrap();

        let mut list = || client.call("shepherd", json!({ "action": "herd" }))["agents"].clone();
        let agents = list();
        assert_eq!(column(&agents, "state"), ["idle"]);

        client.cancel_call(
            "shepherd_close",
            json!({ "id": agents[0]["agentId"] }),
            || {},
        );
        assert_eq!(
            client.call("shepherd", json!({ "action": "herd" }))["agents"],
            json!([])
        );
        let panes = support::run(pasture.command("tmux").args(["list-panes", "-a"]));
        assert_eq!(panes.stdout, "");
    }
);
