//! The notice `stray_edit`, and the command that moves the change into its lane.

use gitfixture::{Fixture, Variant};
use rstest::rstest;
use serde_json::Value;

use crate::support::{Ran, run, shepherd, with_shepherd_on_path, without_writing};

/// `long.txt` has room for two edits that do not conflict.
fn after(in_lane: &str, in_main: &str) -> Fixture {
    let fixture = Fixture::new(Variant::default());
    let script = format!(
        "cd {{main}}; seq 20 >long.txt; git add .; git commit -qm long
         cd {{lane}}; git merge -q main; {in_lane}; cd {{main}}; {in_main}"
    );
    let ran = sh(&fixture, &script);
    assert_eq!(ran.code, 0, "{ran:?}");
    fixture
}

fn sh(fixture: &Fixture, script: &str) -> Ran {
    let mut shell = with_shepherd_on_path(fixture.command("sh"));
    run(shell.arg("-ec").arg(fixture.expand(script)))
}

fn strays(fixture: &Fixture) -> Vec<Value> {
    let board = without_writing(fixture, || shepherd(fixture, &["status", "--json"])).json();
    let mut notices = board["lanes"][0]["notices"].as_array().unwrap().clone();
    notices.retain(|it| it["code"] == "stray_edit");
    assert!(notices.is_empty() || board["lanes"][0]["next"] == "shepherd status main");
    notices
}

const TOP: &str = "{ echo mine; seq 20; } >long.txt";
const STRAY: &str = "echo stray >>long.txt";
const ALLOW: &str = "shepherd lane --run r --name demo --worktree . --allow src --allow long.txt";

#[rstest]
#[case::committed(&format!("{TOP}; git commit -qam top"), STRAY, "grep mine long.txt; grep stray long.txt", "")]
#[case::uncommitted(TOP, STRAY, "grep mine long.txt; grep stray long.txt", "")]
#[case::new_file(
    ALLOW,
    "echo stray >'src/[n] w'; echo own >own",
    "grep stray 'src/[n] w'",
    "?? own\n"
)]
#[case::renamed(
    ALLOW,
    "git mv src/lib.txt src/new.txt",
    "test ! -e src/lib.txt; grep lib src/new.txt",
    ""
)]
#[case::beside_staged_work(
    TOP,
    &format!("{STRAY}; echo own >>a.txt; git add a.txt"),
    "grep mine long.txt; grep stray long.txt; test $(cat a.txt) = alpha",
    "M  a.txt\n"
)]
#[case::half_staged(
    ALLOW,
    &format!("echo staged >long.txt; git add .; {STRAY}"),
    "grep stray long.txt; test $(git show stash^2:long.txt) = staged",
    ""
)]
fn the_command_moves_it_and_nothing_else(
    #[case] in_lane: &str,
    #[case] in_main: &str,
    #[case] then_in_lane: &str,
    #[case] left: &str,
) {
    let fixture = after(in_lane, in_main);
    let [stray] = &strays(&fixture)[..] else {
        panic!("not one notice");
    };
    assert!(stray["message"].as_str().unwrap().contains("lane/demo.1"));
    let command = stray["command"].as_str().unwrap();
    for script in [command, then_in_lane] {
        let ran = sh(&fixture, script);
        assert_eq!(ran.code, 0, "{script}: {ran:?}");
    }
    assert_eq!(
        sh(&fixture, "git -C {main} status --porcelain").stdout,
        left
    );
    assert_eq!(strays(&fixture), [Value::Null; 0]);
}

#[test]
fn a_conflict_keeps_both_sides_and_a_repeat_takes_no_stash() {
    let fixture = after("echo mine >new.txt", "echo stray >new.txt");
    let command = strays(&fixture)[0]["command"].as_str().unwrap().to_owned();
    assert_eq!(sh(&fixture, &command).code, 1);
    let merged = fixture.read("{lane}/new.txt");
    assert!(merged.contains("mine") && merged.contains("stray"));
    assert_eq!(sh(&fixture, "git show stash:new.txt").stdout, "stray\n");

    let fixture = after(ALLOW, STRAY);
    let command = strays(&fixture)[0]["command"].as_str().unwrap().to_owned();
    sh(&fixture, "cd {main}; git stash -q");
    assert_eq!(sh(&fixture, &command).code, 1);
    assert!(!fixture.read("{lane}/long.txt").contains("stray"));
}

#[test]
fn what_only_the_lanes_index_holds_is_not_put_at_risk() {
    let fixture = after(&format!("echo staged >long.txt; git add .; {TOP}"), STRAY);
    let command = strays(&fixture)[0]["command"].to_string();
    assert!(command.ends_with("status -uall -- long.txt\""), "{command}");
}

#[rstest]
#[case::another_path(&format!("{ALLOW}; {TOP}"), "echo own >>a.txt")]
#[case::landed(&format!("{ALLOW}; {TOP}; git commit -qam top"), &format!("git merge -q lane/demo.1; {STRAY}"))]
#[case::being_squashed(&format!("{TOP}; git commit -qam top"), "git merge -q --squash lane/demo.1")]
fn other_changes_are_no_strays(#[case] in_lane: &str, #[case] in_main: &str) {
    assert_eq!(strays(&after(in_lane, in_main)), [Value::Null; 0]);
}
