//! `ulimit -v`

use std::process::Output;

use gitfixture::{Fixture, Variant};

use crate::support::SHEPHERD;

const STEP_KIB: usize = 768;

fn limited(fixture: &Fixture, kibibytes: usize, args: &[&str]) -> Output {
    let script = format!(r#"ulimit -v {kibibytes}; exec "$0" "$@""#);
    fixture
        .command("sh")
        .args(["-c", &script, SHEPHERD])
        .args(args)
        .output()
        .unwrap()
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn too_little_memory_is_an_error_and_never_a_clean_lane() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.hide_edit("a.txt");
    // With less, the system cannot load the program.
    let mut limits = (8192..)
        .step_by(STEP_KIB)
        .skip_while(|it| !limited(&fixture, *it, &["--version"]).status.success());
    let mut errors = 0;
    for limit in limits.by_ref().take(24) {
        let ran = limited(&fixture, limit, &["status", "--json"]);
        let stderr = String::from_utf8_lossy(&ran.stderr);
        match ran.status.code() {
            Some(0) => assert_ne!(
                crate::support::Ran::from(ran).json()["lanes"][1]["dirty"],
                false
            ),
            Some(1) if stderr.contains("error: ") || stderr.contains("shepherd.error.v1") => {
                errors += usize::from(stderr.contains("ulimit -v"))
            }
            _ => panic!("with {limit} KiB: {ran:?}"),
        }
    }
    assert!(errors > 0, "memory never ran out");
}
