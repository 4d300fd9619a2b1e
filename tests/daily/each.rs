//! `shepherd each`

use gitfixture::{Fixture, Variant};

use crate::support::{assert_no_scratch_left, column, shepherd};

#[test]
fn lanes_that_run_at_once_keep_their_output_together() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.add_lane("two").write("bad", "").enter("{main}");
    // Neither goes on until both have printed.
    let script = r#"echo "$SHEP_BRANCH"; touch ~/at-"$SHEP_PORT"
        for _ in $(seq 600); do [ "$(ls ~ | grep -c ^at-)" = 2 ] && printf met && break; sleep 0.1; done
        test ! -e bad"#;
    let ran = shepherd(&fixture, &["each", "--jobs", "2", "--", "sh", "-c", script]);
    let mut blocks = Vec::from_iter(ran.stdout.split("== "));
    blocks.sort_unstable();
    assert_eq!(
        blocks,
        [
            "",
            "lane/demo.1\nlane/demo.1\nmet\n",
            "lane/two\nlane/two\nmet\n"
        ]
    );
    assert!(
        ran.code == 1 && ran.stderr.ends_with("failed: in 1 of 2 lanes: lane/two\n"),
        "{ran:?}"
    );
    assert_no_scratch_left(&fixture);

    let ran = shepherd(
        &fixture,
        &["each", "--only", "dirty", "--json", "--", "echo", "said"],
    );
    assert_eq!(column(&ran.json()["lanes"], "name"), ["lane/two"]);
    assert!(ran.code == 0 && ran.stderr.contains("said"), "{ran:?}");

    let ran = shepherd(super::sh(&mut fixture, "rm -r ../lane"), &["each", "pwd"]);
    assert!(
        ran.stdout.ends_with("/two\n") && ran.stderr.ends_with(": lane/demo.1\n"),
        "{ran:?}"
    );
}
