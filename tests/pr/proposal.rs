//! The commands that a ready lane's details print, run by the real Git and gh.

use gitfixture::{Integration, Step, needs_gh};
use serde_json::json;

use super::hub::Hub;

const LANE: &str = "lane/demo.1";

/// Pushes to any address on GitHub go to the bare repository `{origin}`.
fn with_a_remote() -> Hub {
    let mut hub = Hub::new();
    let origin = hub.path("{origin}").display().to_string();
    hub.git(["init", "-q", "--bare", &origin]);
    for address in ["git@github.com:acme/app.git", "git@github.com:me/app.git"] {
        hub.git([
            "config",
            "--add",
            &format!("url.{origin}.insteadOf"),
            address,
        ]);
    }
    hub.pull(json!({ "headRefName": "unrelated" }));
    hub.write("b.txt", "work\n").git(["add", "b.txt"]);
    hub.git(["commit", "-qm", "Don't $(touch ran) `it`"]);
    hub
}

fn verify(hub: &Hub) {
    let ran = hub.shell("shepherd verify -- true '`@all`' --token hunter22");
    assert_eq!(ran.code, 0, "{ran:?}");
}

/// The commands under the heading.
fn proposed(hub: &Hub, flags: &str) -> Vec<String> {
    let shown = hub.shell(&format!("shepherd status {LANE} {flags}")).stdout;
    let section = shown.split_once("Pull request:").unwrap_or_default().1;
    let lines = section.lines().map(str::trim);
    let commands = lines.filter(|it| it.starts_with("git ") || it.starts_with("gh "));
    commands.map(str::to_owned).collect()
}

fn follow(hub: &Hub, commands: &[String]) {
    let ran = hub.shell(&commands.join(" && "));
    assert_eq!(ran.code, 0, "{commands:?} {ran:?}");
    let pushed = hub.git(["ls-remote", "origin", LANE]);
    assert!(
        pushed.starts_with(&hub.git(["rev-parse", LANE])),
        "{pushed}"
    );
}

needs_gh!(
    #[test]
    fn a_ready_lane_is_pushed_and_proposed_with_its_evidence() {
        let mut hub = with_a_remote();
        assert_eq!(proposed(&hub, ""), [""; 0], "it is not verified");
        verify(&hub);
        hub.enter("{main}");
        let commands = proposed(&hub, "");
        assert_eq!(hub.state()["requests"], json!([]));
        follow(&hub, &commands);
        let created = &hub.state()["changes"][0];
        assert_eq!(
            json!([
                created["title"],
                created["baseRefName"],
                created["headRefName"]
            ]),
            json!(["Don't $(touch ran) `it`", "main", LANE])
        );
        let (body, head) = (
            created["body"].as_str().unwrap(),
            hub.git(["rev-parse", LANE]),
        );
        assert!(
            body.contains(&head)
                && body.contains("(`` true '`@all`' --token ")
                && !body.contains("hunter22"),
            "{body}"
        );

        hub.pull(json!({ "headRefName": LANE, "headRefOid": head }));
        assert_eq!(proposed(&hub, "--pr"), [""; 0]);
        let next = hub
            .shell(&format!("shepherd status {LANE} --pr --json"))
            .json()["lanes"][0]["next"]
            .take();
        assert_eq!(next, "shepherd pr status 7 --repo acme/app");

        hub.enter("{lane}")
            .git(["commit", "-q", "--amend", "-m", "Reworded"]);
        let commands = proposed(&hub, "--pr");
        assert!(
            commands.len() == 1 && commands[0].contains(&head),
            "{commands:?}"
        );
        follow(&hub, &commands);
    }

    #[test]
    fn a_name_is_used_again_after_its_merge() {
        let mut hub = with_a_remote();
        hub.git(["push", "-qu", "origin", LANE]);
        let earlier = hub.git(["rev-parse", LANE]);
        hub.step(Step::Integrate {
            branch: LANE.into(),
            by: Integration::Squash,
        });
        hub.enter("{lane}").git(["reset", "-q", "--hard", "main"]);
        hub.git(["reflog", "expire", "--expire=all", "--all"]);
        hub.commit("c.txt", "new work");
        verify(&hub);
        let commands = proposed(&hub, "");
        assert_eq!(commands.len(), 2, "{commands:?}");
        follow(&hub, &commands[..1]);

        // GitHub has deleted the branch, and no fetch has pruned it.
        let copy = format!("refs/remotes/origin/{LANE}");
        hub.git(["push", "-qd", "origin", LANE]);
        hub.git(["update-ref", &copy, &earlier]);
        follow(&hub, &commands[..1]);

        hub.git(["update-ref", "-d", &copy]);
        assert_eq!(proposed(&hub, ""), [""; 0]);
        assert_eq!(proposed(&hub, "--pr").len(), 2);
        hub.config("branch.lane/demo.1.merge", "refs/heads/deleted-parent");
        assert_eq!(proposed(&hub, "").len(), 2);
    }

    #[test]
    fn a_fork_is_named_and_nobodys_commits_are_overwritten() {
        let hub = with_a_remote();
        verify(&hub);
        hub.git(["remote", "rename", "origin", "upstream"]);
        hub.git(["remote", "add", "origin", "git@github.com:me/app.git"]);
        let commands = proposed(&hub, "");
        assert!(
            commands[1].starts_with("gh pr create --repo acme/app "),
            "{commands:?}"
        );
        follow(&hub, &commands);
        assert_eq!(
            hub.state()["changes"][0]["headRefName"],
            format!("me:{LANE}")
        );

        let theirs = hub.git(["commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "theirs"]);
        hub.git([
            "push",
            "-q",
            "origin",
            &format!("{theirs}:refs/heads/{LANE}"),
        ]);
        let commands = proposed(&hub, "");
        assert!(
            commands.len() == 1 && commands[0].starts_with("git log "),
            "{commands:?}"
        );

        for remote in ["origin", "upstream"] {
            hub.git([
                "remote",
                "set-url",
                remote,
                "git@elsewhere.invalid:acme/app",
            ]);
        }
        assert_eq!(proposed(&hub, ""), [""; 0]);
    }
);
