//! `lane set`, `.worktreeinclude`, ports, and what else `worktree add` does for a new lane.

use gitfixture::{Fixture, Variant};
use serde_json::{Value, json};

use super::sh;
use crate::support::shepherd;

#[track_caller]
fn report(fixture: &Fixture, words: &str) -> Value {
    let ran = shepherd(fixture, &Vec::from_iter(words.split(' ').chain(["--json"])));
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.json()
}

fn row(fixture: &Fixture, lane: &str) -> Value {
    report(fixture, &format!("status {lane}"))["lanes"][0].take()
}

#[test]
fn lane_set_makes_a_ledger_and_then_changes_only_what_is_asked() {
    let mut fixture = Fixture::new(Variant::default());
    fixture
        .commit("app/[id]/page.tsx", "page")
        .git(["branch", "release", "main"]);
    let made = report(&fixture, "lane set . --allow docs --owner ana");
    assert_eq!(
        [&made["created"], &row(&fixture, ".")["scope"]],
        [&json!(true), &json!("outside")]
    );

    let ledger = made["ledger"].as_str().unwrap();
    let before = format!("\u{feff}{}Mine.\n", fixture.read(ledger)).replace('\n', "\r\n");
    report(
        fixture.write(ledger, &before),
        "lane set . --allow app/[id]/page.tsx",
    );
    assert_eq!(
        fixture.read(ledger),
        before.replace("- docs", "- app/[id]/page.tsx")
    );
    assert_eq!(row(&fixture, ".")["scope"], "within");

    sh(&mut fixture, "git -C ../main clean -qxdf");
    let moved = report(
        &fixture,
        "lane set . --base-ref release --into main --owner=",
    );
    assert_eq!(
        [&moved["owner"], &moved["into"]],
        [&json!(null), &json!("refs/heads/main")]
    );
    let now = row(&fixture, ".");
    assert_eq!(
        [&now["base_ref"], &now["scope"]],
        ["refs/heads/release", "within"]
    );

    let kept = fixture.read(ledger);
    for (flag, cause) in [
        ("--allow=/etc/passwd", "is absolute"),
        ("--allow=", "is empty"),
        ("--base-ref=lane/demo.1", "own branch"),
        ("--into=nowhere", "no branch or tag"),
    ] {
        shepherd(&fixture, &["lane", "set", ".", "--owner=bo", flag]).assert_refused(cause);
    }
    assert_eq!(fixture.read(ledger), kept);
}

#[test]
fn a_new_lane_gets_its_scope_and_its_parent_and_no_earlier_namesakes() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.commit("parent.txt", "1").enter("{main}");
    report(&fixture, "worktree add child --from lane/demo.1");
    assert_eq!(row(&fixture, "child")["base_ref"], "refs/heads/lane/demo.1");
    fixture.git(["merge", "lane/demo.1"]);
    assert_eq!(row(&fixture, "child")["base_ref"], "refs/heads/main");
    report(&fixture, "worktree remove lane/demo.1");
    assert_eq!(row(&fixture, "child")["base_ref"], "refs/heads/main");

    for (flags, scope) in [
        (" --allow docs", "outside"),
        (" --allow src", "within"),
        ("", "unset"),
    ] {
        let added = report(&fixture, &format!("worktree add fix{flags}"));
        let file = format!("{}/src/new", added["worktree"].as_str().unwrap());
        assert_eq!(row(fixture.write(&file, ""), "fix")["scope"], scope);
        sh(
            &mut fixture,
            "git worktree remove --force fix; git branch -D fix",
        );
    }
    shepherd(&fixture, &["worktree", "add", "bad", "--allow", "/src"])
        .assert_refused("is absolute");

    let script = "echo $SHEP_BRANCH; git branch --show-current; exit 7";
    let ran = shepherd(
        &fixture,
        &["worktree", "add", "started", "--", "sh", "-c", script],
    );
    assert_eq!((ran.code, &*ran.stdout), (7, "started\nstarted\n"));
}

#[test]
fn a_landed_parent_can_go_once_its_child_has_restacked() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.commit("parent.txt", "1").enter("{main}");
    let child = report(&fixture, "worktree add child --from lane/demo.1");
    fixture
        .enter(child["worktree"].as_str().unwrap())
        .commit("child.txt", "1")
        .enter("{main}");
    sh(
        &mut fixture,
        "git merge -q --squash lane/demo.1; git commit -qm squashed",
    );
    assert_eq!(row(&fixture, "lane/demo.1")["next"], json!(null));

    let restack = row(&fixture, "child")["next"].take();
    sh(&mut fixture, restack.as_str().unwrap());
    let next = row(&fixture, "lane/demo.1")["next"].to_string();
    assert!(next.contains("worktree remove"), "{next}");
    report(&fixture, "worktree remove lane/demo.1");
    let now = row(&fixture, "child");
    assert_eq!(now["base_ref"], "refs/heads/main");
    assert!(now["next"].to_string().contains("verify"), "{now}");
    let board = shepherd(&fixture, &["status", "--only", "landed"]).stdout;
    assert!(board.contains("no lane is in that state"), "{board}");
}

#[test]
fn ignored_files_are_copied_before_the_hook_and_each_lane_has_a_port() {
    let mut fixture = Fixture::new(Variant::default());
    let rules =
        "\u{feff}.env \r\n# Tracked:\r\na.txt\r\nnotes\r\n  keys/\r\n*.pem\r\n!skipped.pem\r\n";
    fixture
        .enter("{main}")
        .commit(".gitignore", ".env\nkeys\n*.pem\n*.log\n");
    sh(
        fixture.commit(".worktreeinclude", rules),
        "git switch -qc other; mkdir ~/outside; ln -s ~/outside keys; echo theirs >.env
         git add -f keys .env; git commit -qm other; git switch -q main
         mkdir -p keys/deep; touch keys/deep/id skipped.pem run.log notes; ln -s id keys/deep/link
         echo KEY=1 >.env; chmod 400 .env; echo edited >a.txt",
    );
    let hook = r#"test -s .env && echo "$SHEP_PORT" >port.log"#;
    shepherd(
        &fixture,
        &["settings", "worktree", "--post-create-command", hook],
    );

    let [one, two] = ["one", "other"].map(|it| report(&fixture, &format!("worktree add {it}")));
    assert_eq!([&one["copied"], &two["copied"]], [3, 0]);
    assert_ne!(one["port"], two["port"]);
    assert_eq!(report(&fixture, "worktree add one")["port"], one["port"]);
    fixture.enter(two["worktree"].as_str().unwrap());
    assert_eq!(fixture.read(".env"), "theirs\n");
    assert_eq!(
        fixture.path("{home}/outside").read_dir().unwrap().count(),
        0
    );

    fixture.enter(one["worktree"].as_str().unwrap());
    assert_eq!(fixture.read("port.log"), format!("{}\n", one["port"]));
    let others = fixture.git(["ls-files", "--others", "--modified"]);
    assert_eq!(
        others.trim(),
        ".env\nkeys/deep/id\nkeys/deep/link\nport.log"
    );
    sh(
        &mut fixture,
        "ls -l .env | grep -q ^-r--------; test -L keys/deep/link",
    );
    let trial = ["verify", "--base-tests", "--", "test", "-s", ".env"];
    let ran = shepherd(fixture.commit("b.txt", "b"), &trial);
    assert_eq!(
        ran.code, 0,
        "a scratch checkout gets the files too: {ran:?}"
    );
}
