//! `lane_check::run`, inside a caller's own threads.

use gitfixture::{BASE_REF, BRANCH, Fixture, Step, Variant};
use rayon::prelude::*;
use shepherd::lane_check::{self, Identity, Request};

use crate::support::processes;

/// A check that queues its files on the caller's pool of two blocks for good after 3,072.
const FILES: usize = 4000;

/// The library reads the environment, so the test runs itself in a fixture.
#[test]
fn checks_that_fill_a_rayon_pool_finish() {
    let Ok(base_sha) = std::env::var("LANE_BASE") else {
        return run_in_a_fixture();
    };
    let mut request = Request::new(Identity {
        worktree: std::env::current_dir().unwrap(),
        common_dir: std::env::var("LANE_COMMON_DIR").unwrap().into(),
        branch: BRANCH.into(),
        base_ref: BASE_REF.into(),
        base_sha,
    });
    request.require_clean = true;
    // The barrier makes sure that each of the pool's threads is inside a check.
    let both = std::sync::Barrier::new(2);
    [&request; 2].par_iter().for_each(|request| {
        both.wait();
        let report = lane_check::run(request);
        assert!(report.ok(), "{report:?}");
    });
    std::fs::write(std::env::temp_dir().join("finished"), "").unwrap();
}

fn run_in_a_fixture() {
    let mut fixture = Fixture::new(Variant::default());
    // Empty files share one blob, which keeps the commit quick.
    let script =
        format!("mkdir many; cd many; seq {FILES} | xargs touch; git add .; git commit -qm many");
    fixture.step(Step::Shell { script });
    let mut child = fixture
        .command(std::env::current_exe().unwrap())
        .args([
            "--exact",
            "lane_check::library::checks_that_fill_a_rayon_pool_finish",
        ])
        .env("RAYON_NUM_THREADS", "2")
        .env("LANE_BASE", fixture.base())
        .env("LANE_COMMON_DIR", fixture.main().join(".git"))
        .stdout(std::process::Stdio::null())
        .arg("--nocapture")
        .spawn()
        .unwrap();
    let has_ended = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        processes::wait_until("both checks to end", || child.try_wait().unwrap().is_some());
    }));
    child.kill().unwrap();
    assert!(child.wait().unwrap().success() && has_ended.is_ok());
    assert!(fixture.path("{tmp}/finished").exists());
}
