//! What `doctor` says of sound carriers and of the machine. `scenarios/carrier` has the damage.

use std::path::PathBuf;

use gitfixture::{Fixture, Step, Variant};
use rstest::rstest;
use serde_json::{Value, json};

use super::{ROOT, carrier_for, examine, installed};
use crate::support::{SHEPHERD, column, run, shepherd};

#[rstest]
fn a_fresh_carrier_is_sound_however_it_is_saved(#[values("claude", "codex", "pi")] host: &str) {
    let mut fixture = carrier_for(host);
    let fresh = examine(&fixture, host).json();
    assert_eq!(
        (&fresh["ok"], &fresh["versions_agree"]),
        (&json!(true), &json!(true)),
        "{fresh}"
    );
    assert_eq!(fresh["plugin_version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(
        ["roles", "skills"].map(|it| fresh[it].as_array().unwrap().len()),
        [9, 23]
    );
    assert_eq!(fresh["hook_program"], SHEPHERD);

    let script = r#"find . -type f | while read -r file; do
        case $file in *.json) test -d .codex-plugin && mark= ;; *) false ;; esac || mark='\357\273\277'
        { printf "$mark"; awk '{ printf "%s\r\n", $0 }' "$file"; } >~/saved; cp ~/saved "$file"
    done"#;
    fixture.step(Step::Shell {
        script: script.into(),
    });
    assert_eq!(examine(&fixture, host).json(), fresh);
}

#[test]
fn an_edit_that_only_the_host_can_judge_is_a_warning() {
    let mut fixture = carrier_for("pi");
    let edited = fixture.read("extensions/shepherd.js").replace('"', "'");
    let report = examine(fixture.write("extensions/shepherd.js", &edited), "pi").json();
    assert_eq!(report["findings"], json!([]));
    assert!(
        report["warnings"]
            .to_string()
            .contains("shepherd.js: has been edited")
    );
}

#[test]
fn symlinks_to_the_root_and_within_it_are_sound() {
    let mut fixture = carrier_for("claude");
    fixture.step(Step::Shell {
        script: "mv skills kept; ln -s kept skills; mv ../carrier ../real; ln -s real ../carrier"
            .into(),
    });
    assert_eq!(examine(&fixture, "claude").json()["findings"], json!([]));
}

#[rstest]
#[case("pi", ROOT, "give --host claude")]
#[case("pi", "{main}", "this is no carrier")]
#[case("claude", ".", "is relative")]
#[case("claude", "{repos}/nowhere", "is not a folder")]
fn a_wrong_place_is_one_finding(#[case] host: &str, #[case] root: &str, #[case] cause: &str) {
    let fixture = carrier_for("claude");
    let ran = shepherd(
        &fixture,
        &["doctor", "--host", host, "--plugin-root", root, "--json"],
    );
    let report = ran.json();
    assert_eq!((ran.code, &report["roles"]), (1, &Value::Null));
    assert!(
        matches!(column(&report["diagnostics"], "message")[..], [it] if it.contains(cause)),
        "{report}"
    );
}

#[test]
fn a_hook_that_is_not_on_this_path_is_a_finding() {
    let fixture = carrier_for("pi");
    let mut doctor = installed(
        &fixture,
        &["doctor", "--host", "pi", "--plugin-root", ROOT, "--json"],
    );
    let report = run(doctor.env("PATH", only_git(&fixture))).json();
    assert_eq!(column(&report["diagnostics"], "code"), ["tool_missing"]);
    assert_eq!(report["hook"], false);
}

/// A `PATH` with nothing else on it.
fn only_git(fixture: &Fixture) -> PathBuf {
    std::os::unix::fs::symlink(which::which("git").unwrap(), fixture.path("{home}/git")).unwrap();
    fixture.path("{home}")
}

#[test]
fn optional_tools_are_warnings_and_git_is_required() {
    let fixture = Fixture::new(Variant::default());
    let doctor = |path| {
        run(fixture
            .command(SHEPHERD)
            .args(["doctor", "--json"])
            .env("PATH", path))
    };
    let ran = doctor(only_git(&fixture));
    let report = ran.json();
    assert_eq!((ran.code, &report["plugin_version"]), (0, &Value::Null));
    for tool in ["tmux", "gh", "jq"] {
        assert!(
            report["warnings"]
                .to_string()
                .contains(&format!("{tool} is not on PATH"))
        );
    }
    assert!(!fixture.path("{home}/.shepherd").exists());
    let ran = doctor(fixture.path("{tmp}"));
    assert_eq!(
        (ran.code, column(&ran.json()["diagnostics"], "code")),
        (1, vec!["git_missing"])
    );
}

#[test]
fn the_jail_is_the_one_that_a_task_gets() {
    let fixture = Fixture::new(Variant::default());
    let task = shepherd(
        &fixture,
        &["task", "run", "--json", "--rw", "src=src", "--", "true"],
    )
    .json();
    assert!(task["enforcement"].is_string());
    assert_eq!(
        shepherd(&fixture, &["doctor", "--json"]).json()["jail"],
        task["enforcement"]
    );
}

#[test]
fn a_git_before_the_oldest_supported_one_is_a_finding() {
    let mut fixture = Fixture::new(Variant::default());
    let path = "{home}/git".into();
    let text = r#"[ "$1" = version ] || exit 129; echo git version 2.38.5"#.into();
    fixture.step(Step::Script { path, text });
    let mut doctor = installed(&fixture, &["doctor", "--json"]);
    let report = run(doctor.env("FIXTURE_GIT", fixture.path("{home}/git"))).json();
    assert_eq!(column(&report["diagnostics"], "code"), ["git_too_old"]);
}
