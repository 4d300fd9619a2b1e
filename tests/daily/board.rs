//! The board with many lanes, and what a failure looks like under `--json`.

use gitfixture::{Fixture, Variant};
use serde_json::Value;

use crate::support::{SHEPHERD, column, run, shepherd, validated};

fn board(fixture: &Fixture, columns: usize) -> String {
    run(fixture
        .command(SHEPHERD)
        .arg("status")
        .env("COLUMNS", columns.to_string()))
    .stdout
}

#[test]
fn what_needs_a_person_comes_first_and_each_state_can_be_picked() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.add_lane("busy").write("wip", "");
    fixture
        .add_lane("done")
        .commit("done.txt", "1")
        .enter("{main}");
    fixture.git(["merge", "lane/done"]);
    fixture
        .add_lane("good")
        .write("good.txt", "1")
        .git(["add", "."]);
    fixture.git(["commit", "-m", "Make it good"]);
    shepherd(&fixture, &["verify", "--", "true"]);
    fixture.add_lane("left").commit("a.txt", "left");
    fixture.add_lane("right").commit("a.txt", "right");
    shepherd(&fixture, &["verify", "--", "false"]);

    let shown = board(fixture.enter("{main}"), 120);
    let rows = shown
        .lines()
        .skip(2)
        .filter_map(|it| it.split(' ').next().filter(|it| !it.is_empty()));
    let order = "lane/left lane/right lane/good lane/busy lane/done lane/demo.1 main";
    assert_eq!(Vec::from_iter(rows).join(" "), order, "{shown}");
    for part in [
        "7 lanes: 2 need you, 1 ready, 1 failed, 2 conflicting, 1 dirty, 1 landed\n",
        "\n  conflicts with lane/right in a.txt\n",
        "  Make it good\n",
        "next: shepherd land lane/good | sh\n",
    ] {
        assert!(shown.contains(part), "{part:?} in {shown}");
    }
    for (only, names) in [
        ("ready", &["lane/good"][..]),
        ("dirty,landed", &["lane/busy", "lane/done"]),
        ("failed", &["lane/right"]),
        ("conflicting", &["lane/left", "lane/right"]),
    ] {
        let report = shepherd(&fixture, &["status", "--only", only, "--json"]).json();
        assert_eq!(column(&report["lanes"], "name"), names);
    }

    let row = |fixture: &Fixture| {
        shepherd(fixture, &["status", "good", "--json"]).json()["lanes"][0].take()
    };
    assert_eq!(row(&fixture)["last_activity"], "2020-01-01T00:00:00Z");
    let edited = row(super::sh(
        &mut fixture,
        "TZ=UTC touch -t 202102030405 ../good/new",
    ));
    assert_eq!(edited["last_activity"], "2021-02-03T04:05:00Z");
    assert_eq!(edited["subject"], "Make it good");
}

#[test]
fn long_names_stay_apart_and_use_the_width_that_there_is() {
    let mut fixture = Fixture::new(Variant::default());
    let names =
        ["one", "two"].map(|it| format!("refactor-the-login-{it}-of-the-authentication-layer"));
    for name in &names {
        fixture.add_lane(name);
    }
    for (columns, lines) in [(80, 8), (140, 6)] {
        let shown = board(&fixture, columns);
        let rows = shown
            .lines()
            .filter(|it| !it.contains(':') || it.contains("lanes"));
        assert_eq!(rows.count(), lines, "{shown}");
        assert!(names.iter().all(|it| shown.contains(it)), "{shown}");
        assert!(
            shown.lines().all(|it| it.chars().count() <= columns),
            "{shown}"
        );
    }
}

#[test]
fn an_early_failure_is_an_object_on_stderr() {
    let fixture = Fixture::new(Variant::default());
    for (words, exit, code) in [
        ("verify --lane nowhere --json -- true", 1, "no_such_lane"),
        ("lane set . --allow /etc --json", 1, "invalid_value"),
        ("verify --json", 2, "no_checks"),
        ("status --json --graze", 2, "invalid_value"),
    ] {
        let ran = shepherd(&fixture, &Vec::from_iter(words.split(' ')));
        let error = validated(serde_json::from_str::<Value>(&ran.stderr).expect(&ran.stderr));
        assert_eq!((ran.code, &*ran.stdout), (exit, ""));
        assert_eq!(
            [&error["schema"], &error["code"]],
            ["shepherd.error.v1", code]
        );
    }
    let ran = shepherd(
        &fixture,
        &["verify", "--lane", "nowhere", "--", "echo", "--json"],
    );
    ran.assert_refused("error: ");
}
