//! `status --pr` and `sweep --pr`.

use gitfixture::{Integration, Step, needs_gh};
use serde_json::{Value, json};

use super::hub::{Hub, job, review, with};
use crate::support::{Ran, SHEPHERD, column, run, without_writing};
use crate::web::server::Ui;

const LANE: &str = "lane/demo.1";

fn shepherd(hub: &Hub, args: &[&str]) -> Ran {
    run(hub.command(SHEPHERD).args(args))
}

fn row(report: &Value, name: &str) -> Value {
    let mut lanes = report["lanes"].as_array().unwrap().iter();
    lanes.find(|it| it["name"] == name).unwrap().clone()
}

fn lane(hub: &Hub) -> Value {
    let report = shepherd(hub, &["status", "--pr", "--json", LANE]).json();
    assert_eq!(report["notices"], json!([]));
    row(&report, LANE)
}

fn requests(hub: &Hub) -> usize {
    hub.state()["requests"].as_array().unwrap().len()
}

/// Like #7, but in `repo` and from the fork of `owner`.
fn other(hub: &Hub, repo: &str, number: usize, owner: &str, keys: Value) -> Value {
    let place = json!({
        "number": number, "url": format!("https://github.com/{repo}/pull/{number}"),
        "isCrossRepository": !repo.starts_with(owner), "headRepositoryOwner": { "__typename": "User", "login": owner },
    });
    with(with(hub.state()["pull"].take(), place), keys)
}

/// Review added a commit that this clone lacks, and the merge has not been fetched.
fn merged_after_review() -> Hub {
    let mut hub = Hub::new();
    hub.commit("b.txt", "work\n");
    hub.pull(json!({
        "state": "MERGED", "headRefOid": "1".repeat(40), "mergeCommit": { "oid": "2".repeat(40) },
        "earlierCommits": [hub.git(["rev-parse", "HEAD"])],
    }));
    hub
}

needs_gh!(
    #[test]
    fn only_the_flag_asks_github_and_each_lane_gets_its_own() {
        let mut hub = Hub::new();
        hub.push("b.txt", "work\n");
        hub.pull(json!({ "reviews": [review("R", "them", "APPROVED", 1)] }));
        hub.add_lane("plain").add_lane("red").commit("c.txt", "1");
        let red = json!({
            "headRefName": "lane/red", "headRefOid": hub.git(["rev-parse", "HEAD"]), "isDraft": true,
            "checks": [job("a", "FAILURE", 1)], "reviewDecision": "REVIEW_REQUIRED",
        });
        hub.commit("c.txt", "2");
        hub.put("others", json!([other(&hub, "acme/app", 8, "acme", red)]));

        let local = row(&shepherd(&hub, &["status", "--json"]).json(), LANE);
        shepherd(&hub, &["status", LANE]);
        shepherd(&hub, &["sweep"]);
        assert_eq!(
            json!([local["pr"], local["pr_known"], requests(&hub)]),
            json!([null, false, 0])
        );

        let report = without_writing(&hub, || shepherd(&hub, &["status", "--pr", "--json"])).json();
        let expected = json!({
            "repo": "acme/app", "number": 7, "url": "https://github.com/acme/app/pull/7", "state": "open", "draft": false,
            "checks": "passed", "review": "approved", "head": local["head"], "base": "main", "at_head": true, "relation": "same",
        });
        assert_eq!(row(&report, LANE)["pr"], expected);
        let plain = row(&report, "lane/plain");
        assert_eq!(
            json!([plain["pr"], plain["pr_known"], requests(&hub)]),
            json!([null, true, 1])
        );

        let asked = requests(&hub);
        let local = Ui::start_with(hub.command(SHEPHERD).args(["ui", "--no-open"]));
        assert!(
            !local
                .page_with("/", "data-complete")
                .contains("Pull request")
        );
        drop(local);
        assert_eq!(requests(&hub), asked);
        let ui = Ui::start_with(hub.command(SHEPHERD).args(["ui", "--no-open", "--pr"]));
        assert!(ui.page_with("/", "Pull request #7").contains("approved"));
        drop(ui);

        let shown = shepherd(&hub, &["status", "--pr"]).stdout;
        for line in [
            "pr: #7 open, checks passed, approved, at the lane's head\n",
            "pr: #8 draft, checks failed, needs review, behind the lane\n",
        ] {
            assert!(shown.contains(line), "{shown}");
        }
        hub.put("denied", json!(["StatusCheckRollup"]));
        assert_eq!(lane(&hub)["pr"], with(expected, json!({ "checks": null })));
    }

    #[test]
    fn fifty_lanes_take_one_query() {
        let hub = Hub::new();
        // A lane whose folder is gone costs the board least.
        let script = r#"for n in $(seq 50); do git worktree add -q --no-checkout -b "q\"$n" ../gone/$n; done"#;
        assert_eq!(hub.shell(&format!("{script} && rm -r ../gone")).code, 0);
        let report = shepherd(&hub, &["status", "--pr", "--json"]).json();
        assert_eq!(row(&report, "q\"50")["pr_known"], true);
        let state = hub.state();
        let queries = column(&state["requests"], "query").into_iter();
        // Each lane is looked for once in the parent that its repository may have.
        assert_eq!(
            Vec::from_iter(queries.map(|it| it.matches("parent {").count())),
            [50, 1]
        );
    }

    #[test]
    fn a_fork_finds_its_own_pull_request_among_strangers() {
        let mut hub = Hub::new();
        hub.commit("b.txt", "work\n");
        let theirs = json!({ "headRefOid": "1".repeat(40) });
        let mut others =
            Vec::from_iter((20..32).map(|it| other(&hub, "acme/app", it, "them", theirs.clone())));
        hub.pull(json!({ "headRefName": "unrelated" }));
        assert_eq!(lane(hub.put("others", json!(others)))["pr"], Value::Null);

        let ours = json!({ "headRefName": LANE, "headRefOid": "2".repeat(40) });
        others.push(other(&hub, "acme/app", 9, "Me", ours));
        hub.put("others", json!(others))
            .put("parents", json!({ "me/app": "acme/app" }));
        hub.git(["remote", "set-url", "origin", "https://github.com/me/app"]);
        let found =
            |hub: &Hub| json!(["repo", "number", "at_head"].map(|it| lane(hub)["pr"][it].take()));
        assert_eq!(found(&hub), json!(["acme/app", 9, false]));
        hub.git(["remote", "add", "upstream", "hub:acme/app"]);
        hub.config("url.git@github.com:.insteadOf", "hub:");
        hub.put("parents", json!({}));
        assert_eq!(found(&hub), json!(["acme/app", 9, false]));

        let crowd = Vec::from_iter((0..100).map(|_| others[0].clone()).chain(others.clone()));
        let report = shepherd(
            hub.put("others", json!(crowd)),
            &["status", "--pr", "--json"],
        )
        .json();
        assert_eq!(column(&report["notices"], "code"), ["too_large"]);
        assert_eq!(row(&report, LANE)["pr_known"], false);
    }

    #[test]
    fn a_branch_that_was_pushed_under_another_name_is_found_by_its_commits() {
        let mut hub = Hub::new();
        hub.push("b.txt", "work\n")
            .pull(json!({ "headRefName": "nicer" }));
        hub.config("branch.lane/demo.1.remote", "origin");
        hub.config("branch.lane/demo.1.merge", "refs/heads/nicer");
        assert_eq!(lane(&hub)["pr"]["number"], 7);
        hub.git(["update-ref", "refs/remotes/origin/nicer", "HEAD"]);
        hub.commit("b.txt", "more\n");
        assert_eq!(hub.shell("shepherd verify -- true").code, 0);
        assert_eq!(lane(&hub)["next"], "shepherd pr status 7 --repo acme/app");
        hub.pull(json!({ "headRefOid": "1".repeat(40) }));
        assert_eq!(lane(&hub)["pr"], Value::Null);
    }

    #[test]
    fn a_merged_pull_request_proves_what_local_history_cannot() {
        let mut hub = merged_after_review();
        let landed = lane(&hub);
        assert_eq!(
            json!([
                landed["landed"],
                landed["ready"],
                landed["next"],
                landed["diagnostics"]
            ]),
            json!([true, false, format!("shepherd worktree remove {LANE}"), []])
        );
        hub.enter("{main}");
        let sweep = |flags: &[&str]| {
            row(
                &shepherd(&hub, &[&["sweep", "--json"], flags].concat()).json(),
                LANE,
            )
        };
        assert_eq!(
            sweep(&["--yes"])["action"],
            "leave",
            "the proof is not remembered"
        );
        let swept = sweep(&["--pr", "--yes"]);
        assert!(
            !hub.lane().exists() && swept["snapshot"].is_string(),
            "{swept}"
        );
        assert_eq!(hub.shell(swept["delete_branch"].as_str().unwrap()).code, 0);
        assert_eq!(hub.git(["branch", "--list", LANE]), "");
    }

    #[test]
    fn it_proves_nothing_of_another_base_of_later_work_or_of_a_reused_name() {
        let mut hub = merged_after_review();
        let verdict = |hub: &Hub| {
            let lane = lane(hub);
            json!([lane["pr"]["number"], lane["landed"]])
        };
        assert_eq!(
            verdict(hub.pull(json!({ "baseRefName": "lane/parent" }))),
            json!([7, false])
        );
        hub.pull(json!({ "baseRefName": "main" }));
        hub.write("notes.txt", "unsaved").enter("{main}");
        assert_eq!(
            row(&shepherd(&hub, &["sweep", "--pr", "--json"]).json(), LANE)["action"],
            "leave"
        );
        hub.enter("{lane}").commit("notes.txt", "more");
        assert_eq!(verdict(&hub), json!([7, false]));
        hub.git(["reset", "-q", "--hard", "main"]);
        assert_eq!(verdict(&hub), json!([null, false]));
        hub.commit("new.txt", "new work");
        assert_eq!(verdict(&hub), json!([null, false]));
    }

    #[test]
    fn a_fetched_merge_counts_until_it_is_reverted() {
        let mut hub = merged_after_review();
        hub.add_lane("reviewed")
            .commit("b.txt", "rewritten in review\n");
        hub.step(Step::Integrate {
            branch: "lane/reviewed".into(),
            by: Integration::Squash,
        });
        hub.enter("{main}");
        hub.pull(json!({ "mergeCommit": { "oid": hub.git(["rev-parse", "main"]) } }));
        assert_eq!(
            row(&shepherd(&hub, &["status", "--json"]).json(), LANE)["landed"],
            false
        );
        assert_eq!(lane(&hub)["landed"], true);
        hub.git(["revert", "--no-edit", "HEAD"]);
        assert_eq!(lane(&hub)["landed"], false);

        hub.git(["reset", "-q", "--hard", "main~2"]);
        assert_eq!(lane(&hub)["landed"], false, "the base was reset");
        let fetch = |commit: &str| hub.git(["update-ref", "refs/remotes/origin/main", commit]);
        fetch("main");
        hub.git(["commit", "-q", "--allow-empty", "-m", "Not pushed"]);
        assert_eq!(lane(&hub)["landed"], true, "the merge is not fetched");
        fetch("main");
        assert_eq!(lane(&hub)["landed"], false, "the base went another way");
    }

    #[test]
    fn a_merge_into_ones_own_fork_is_no_landing_in_the_original() {
        let mut hub = merged_after_review();
        hub.write("{home}/.ssh/config", "Host work\n  HostName github.com\n");
        hub.git(["remote", "rename", "origin", "acme"]);
        hub.git(["remote", "add", "origin", "work:me/app"]);
        hub.config("branch.main.remote", "acme");
        hub.config("branch.main.merge", "refs/heads/main");
        hub.put("others", json!([other(&hub, "me/app", 1, "me", json!({}))]));
        let verdict = |hub: &Hub| {
            let lane = lane(hub);
            json!([lane["pr"]["repo"], lane["landed"]])
        };
        assert_eq!(verdict(&hub), json!(["acme/app", true]));
        hub.config("remote.origin.gh-resolved", "base");
        hub.pull(json!({ "headRefName": "unrelated" }));
        assert_eq!(verdict(&hub), json!(["me/app", false]));
    }

    #[test]
    fn without_github_the_local_board_prints_with_one_warning() {
        let mut hub = merged_after_review();
        hub.add_lane("second");
        let ages = regex_lite::Regex::new(r"(?m)(now|\d+m)$").unwrap();
        let ageless = |board: &str| ages.replace_all(board, "").into_owned();
        let local = ageless(&shepherd(&hub, &["status"]).stdout);
        let warns = |mut command: std::process::Command, cause: &str| {
            let ran = run(command.args(["status", "--pr"]));
            assert_eq!((ran.code, &ageless(&ran.stdout)), (0, &local));
            assert!(
                ran.stderr.matches("warning:").count() == 1 && ran.stderr.contains(cause),
                "{ran:?}"
            );
        };
        let throttled = json!({ "status": 403, "headers": { "retry-after": "90" } });
        let broken = json!({ "body": { "errors": [{ "message": "Something went wrong" }] } });
        hub.set(
            "script",
            json!({ "0": throttled, "1": broken, "2": throttled }),
        );
        warns(hub.command(SHEPHERD), "try again in 90 s");
        warns(hub.command(SHEPHERD), "Something went wrong");
        let swept = shepherd(&hub, &["sweep", "--pr", "--json"]).json();
        assert_eq!(column(&swept["diagnostics"], "code"), ["throttled"]);
        assert_eq!(row(&swept, LANE)["action"], "leave");

        let mut logged_out = hub.command(SHEPHERD);
        logged_out
            .env_remove("GH_TOKEN")
            .env_remove("GH_ENTERPRISE_TOKEN");
        warns(logged_out, "try: gh auth login");

        let (mut without_gh, only_git) = (hub.command(SHEPHERD), hub.path("{home}/only-git"));
        std::fs::create_dir(&only_git).unwrap();
        std::os::unix::fs::symlink(which::which("git").unwrap(), only_git.join("git")).unwrap();
        without_gh.env("PATH", only_git);
        warns(without_gh, "gh is not on PATH");

        let (config, socket) = (
            hub.path("{home}/.config/gh/config.yml"),
            hub.path("{home}/s"),
        );
        std::fs::write(
            config,
            format!("version: 1\nhttp_unix_socket: {}\n", socket.display()),
        )
        .unwrap();
        warns(hub.command(SHEPHERD), "gh failed");
        let _silent = std::os::unix::net::UnixListener::bind(socket).unwrap();
        let ran = shepherd(&hub, &["status", "--pr", "--timeout", "4"]);
        assert!(
            ran.stderr.contains("GitHub did not answer in 2 s"),
            "{ran:?}"
        );

        hub.git([
            "remote",
            "set-url",
            "origin",
            "git@elsewhere.invalid:acme/app",
        ]);
        warns(hub.command(SHEPHERD), "no remote is on github.com");
    }
);
