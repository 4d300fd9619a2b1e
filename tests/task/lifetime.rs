//! However a run ends, its output is kept and none of its processes is.

use std::process::Stdio;

use rstest::rstest;
use rustix::process::Signal;
use serde_json::json;

use super::world::Host::{Full, NoNamespaces};
use super::world::{GRANTS, Host, World};
use crate::support::processes;

/// Leaves a child in a session of its own, and tells its pid through a scratch folder.
const DAEMON: &str = r#"echo work >kept; perl -MPOSIX -e 'fork and exit; setsid; $| = 1; print "$$\n"; sleep 600' >{tmp}/pid
                        until test -s {tmp}/pid; do sleep 0.01; done"#;

#[rstest]
#[case::succeeds("true", "succeeded")]
#[case::fails("exit 3", "failed")]
#[case::is_killed("kill -9 $$", "failed")]
#[case::times_out("trap '' TERM; sleep 600", "failed")]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn however_it_ends_its_output_is_kept_and_no_child_is(
    #[case] ending: &str,
    #[case] status: &str,
    #[values(Full, NoNamespaces)] host: Host,
) {
    let world = World::new(host);
    let ran = world.try_script(
        &["--scratch", "{tmp}", "--timeout", "3"],
        &format!("{DAEMON}; {ending}"),
    );
    let report = ran.json();
    assert_eq!(
        (ran.code == 0, &report["status"]),
        (status == "succeeded", &json!(status))
    );
    assert_eq!(report["timed_out"], ending.contains("sleep"));
    processes::assert_ends(processes::pid_in(&world.fixture.path("{tmp}/pid")));
    assert_eq!(
        world.changeset(report["run"].as_str().unwrap())["changed_paths"],
        json!(["kept"])
    );
}

#[rstest]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn the_same_holds_when_shepherd_itself_is_stopped(
    #[values(Signal::INT, Signal::KILL)] signal: Signal,
) {
    let world = World::new(Full);
    let script = format!("{DAEMON}; sleep 600");
    let mut command = world.command(
        &[
            &["run"],
            &GRANTS[..],
            &["--json", "--scratch", "{tmp}", "--", "sh", "-c", &script],
        ]
        .concat(),
    );
    let child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let daemon = processes::pid_in(&world.fixture.path("{tmp}/pid"));
    let listed = || world.task(&["list", "--json"]).json()["runs"][0].take();
    let run = listed()["run"].as_str().unwrap().to_owned();
    assert!(
        world
            .task(&["discard", &run])
            .stderr
            .contains("still running")
    );

    processes::send(child.id(), signal);
    let report = child.wait_with_output().unwrap().stdout;
    assert_eq!(
        String::from_utf8_lossy(&report).contains(&run),
        signal == Signal::INT
    );
    processes::assert_ends(daemon);
    assert_eq!(listed()["status"], "failed");
    assert_eq!(world.changeset(&run)["changed_paths"], json!(["kept"]));
}
