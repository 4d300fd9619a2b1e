//! How the board looks, and what it costs in Git calls.

use gitfixture::{Fixture, Step, Variant};

use crate::support::{self, shepherd};

#[test]
fn long_and_hostile_names_stay_within_80_columns() {
    let mut fixture = Fixture::new(Variant::default());
    for name in ["x".repeat(45), "y".repeat(45)] {
        fixture.add_lane(&name).commit("a.txt", &name);
        shepherd(&fixture, &["verify", "--", "echo", &"\u{1b}[2J".repeat(40)]);
    }
    fixture.write("\u{1b}[2J", "").hide_edit("run.sh");
    let board = shepherd(&fixture, &["status"]).stdout;
    assert!(
        board.lines().all(|line| line.chars().count() <= 80),
        "{board}"
    );
    let details = support::run(fixture.command(support::SHEPHERD).args(["status", "."]));
    assert!(
        details.stdout.contains("untracked    \\u{1b}[2J\n"),
        "{details:?}"
    );
}

#[test]
fn only_lanes_that_touch_the_same_paths_are_merged() {
    let mut fixture = Fixture::new(Variant::default());
    for number in 0..6 {
        fixture
            .add_lane(&format!("own{number}"))
            .commit(&format!("src/{number}.txt"), "new\n");
    }
    // Two plain edits would be settled with no merge at all.
    fixture.add_lane("left").commit("a.txt", "left");
    fixture.add_lane("right").git(["rm", "a.txt"]);
    fixture.git(["commit", "-m", "right"]);
    fixture
        .enter("{main}")
        .commit("run.sh", "the base moves too\n");
    shepherd(&fixture, &["status"]);
    let calls = fixture.take_git_calls();
    assert_eq!(
        calls
            .iter()
            .filter(|call| call.verb == "merge-tree")
            .count(),
        1
    );
}

#[test]
fn following_next_takes_a_lane_from_a_hidden_edit_to_removed() {
    let mut fixture = Fixture::new(Variant::default());
    shepherd(&fixture, &["verify", "--", "true"]);
    fixture
        .hide_edit("a.txt")
        .write("new.txt", "new\n")
        .enter("{main}");
    const STAGES: [&str; 6] = [
        "--renormalize",
        "--all",
        "commit",
        "verify",
        "land",
        "remove",
    ];
    let mut verbs = Vec::new();
    while let Some(next) =
        shepherd(&fixture, &["status", "--json"]).json()["lanes"][1]["next"].as_str()
    {
        let verb = STAGES.into_iter().find(|it| next.contains(it));
        verbs.push(verb.unwrap());
        assert!(verbs.len() < 9, "{verbs:?}");
        let tail = if next.contains(" land ") { "| sh" } else { "" };
        let script =
            format!("shepherd() {{ \"$0\" \"$@\"; }}; GIT_EDITOR='echo work >'; {next} {tail}");
        assert_eq!(
            support::run(
                fixture
                    .command("sh")
                    .args(["-c", &script, support::SHEPHERD])
            )
            .code,
            0,
            "{next}"
        );
    }
    assert_eq!(verbs, STAGES);
    assert_eq!(fixture.read("a.txt"), "bmqib\n");
}

#[test]
fn the_board_gives_the_age_of_the_last_fetch() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.enter("{main}");
    fixture.step(Step::Origin).step(Step::Fetch);
    let record = std::fs::File::open(fixture.path("{main}/.git/FETCH_HEAD")).unwrap();
    let then = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_600_000_000);
    record.set_modified(then).unwrap();
    let board = shepherd(&fixture, &["status", "--json"]).json();
    assert_eq!(board["fetched_at"], "2020-09-13T12:26:40Z");
}
