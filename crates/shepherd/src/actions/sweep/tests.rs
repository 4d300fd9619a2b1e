//! Sweeps that need a clock, or a change between the plan and the deed.

use std::sync::Mutex;
use std::time::Duration;

use gitfixture::{Fixture, Variant};
use jiff::Timestamp;
use rstest::rstest;

use super::*;
use crate::base::context::Context;

/// The year 2100, so that any moment of a test can be named as an age.
const NOW: Timestamp = Timestamp::constant(4_102_444_800, 0);

fn sh(fixture: &Fixture, script: &str) {
    let status = fixture.command("sh").args(["-ec", script]).status();
    assert!(status.unwrap().success(), "{script}");
}

fn open(fixture: &Fixture) -> Project {
    let command = fixture.command("shepherd");
    let variables = command
        .get_envs()
        .filter_map(|(name, value)| Some((name.into(), value?.into())));
    let context = Context::new(variables.collect(), || NOW);
    Project::open(&context, &fixture.path("{main}")).unwrap()
}

/// An age that all earlier writes have, and no later one. Change times move in ticks.
fn age_of_this_moment() -> Duration {
    let tick = Duration::from_millis(25);
    std::thread::sleep(tick);
    let age = NOW.duration_since(Timestamp::now()).unsigned_abs();
    std::thread::sleep(tick);
    age
}

#[rstest]
#[case::a_build("echo >node_modules/new.js", true)]
#[case::git_in_a_nested_repository("git -C nested config a.b c", true)]
#[case::an_edit("echo >>src/lib.txt", false)]
#[case::an_edit_in_a_nested_repository("echo >>nested/file", false)]
#[case::a_deletion("rm a.txt", false)]
#[case::its_creation("touch .git", false)]
#[case::a_commit(
    "GIT_COMMITTER_DATE=2099-01-01T00:00Z git commit -qm x --allow-empty",
    false
)]
fn only_work_ends_idleness(#[case] script: &str, #[case] is_idle: bool) {
    let mut fixture = Fixture::new(Variant::default());
    fixture.write(".gitignore", "node_modules\n");
    fixture.write("node_modules/old.js", "");
    sh(&fixture, "git init -q nested; echo >nested/file");
    let request = Request {
        idle: Some(age_of_this_moment()),
        caches: None,
        is_confirmed: false,
    };
    sh(&fixture, script);
    let plan = sweep(&open(&fixture), &request, Pulls::default(), drop).unwrap();
    let reasons = &plan.lanes[1].reasons;
    let start = if is_idle { "idle, " } else { "touched " };
    assert!(
        reasons.iter().any(|it| it.starts_with(start)),
        "{reasons:?}"
    );
}

#[test]
fn a_lane_that_gains_work_after_the_plan_stays_and_fails_the_sweep() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.commit("b.txt", "b").enter("{main}");
    sh(&fixture, "git merge -q --ff-only lane/demo.1");
    let request = Request {
        idle: None,
        caches: None,
        is_confirmed: true,
    };
    let (late, steps) = (fixture.lane().join("late"), Mutex::new(Vec::new()));
    let show = |step: Step| {
        if step.is_clearing {
            std::fs::write(&late, "work").unwrap();
        }
        let mut steps = steps.lock().unwrap();
        steps.push((step.is_clearing, step.done, step.total));
        steps.sort();
    };
    let swept = sweep(&open(&fixture), &request, Pulls::default(), show).unwrap();
    assert_eq!((swept.ok, swept.lanes[1].action), (false, Action::Leave));
    assert!(late.exists());
    let steps = steps.into_inner().unwrap();
    assert_eq!(steps, [(false, 1, 2), (false, 2, 2), (true, 0, 1)]);
}

#[test]
fn an_emptied_cache_keeps_only_its_own_markers() {
    let mut fixture = Fixture::new(Variant::default());
    let files = [".gitignore", "a.js", "deep/.gitignore"].map(|it| format!("node_modules/{it}"));
    for file in &files {
        fixture.write(file, "*\n");
    }
    let request = Request {
        idle: None,
        caches: Some(Duration::ZERO),
        is_confirmed: true,
    };
    let swept = sweep(&open(&fixture), &request, Pulls::default(), drop).unwrap();
    assert!(swept.ok && swept.lanes[1].empties_caches);
    let are_left = files.map(|it| fixture.lane().join(it).exists());
    assert_eq!(are_left, [true, false, false]);
}
