//! Everything that the release stored opens whole: the same commands give the same answers.

use rstest::rstest;

use super::restored::Restored;

/// Each case also loses one small part of what is stored, to prove that the answers depend on it.
#[rstest]
#[case::ledger(
    "ledger",
    "edit '/read me/d' .shepherd/runs/sprint/lanes/parser/ledger.md"
)]
#[case::settings("settings", "edit /90000/d ~/.shepherd/settings.toml")]
#[case::checks(
    "checks",
    "edit /^command/d .shepherd/config.toml; git commit -qam less"
)]
#[case::receipts("receipts", "rm ~/.shepherd/repos/*/receipts/main/*.json")]
#[case::provisioning("provisioning", "rm ~/.shepherd/repos/*/provisioning/*.json")]
#[case::task_file("task_file", "edit /^args/d .shepherd/tasks/fix.toml")]
#[case::task_runs("task_runs", "rm ~/.shepherd/tasks/.settling.json")]
#[case::advisory_run("advisory_run", "find ~/.shepherd/tasks -name tool -exec rm {} +")]
#[case::definitions("definitions", "rm ~/.shepherd/approvals/v1/*")]
#[case::herd("herd", "shepherd herd inbox")]
#[case::carrier("carrier", "rm ~/carriers/pi/.shepherd-carrier.json")]
#[case::ci_policy("ci_policy", "edit /^same/d policy.toml")]
fn it_opens_whole(#[case] topic: &str, #[case] loss: &str) {
    let breaks = Restored::new().replay(topic);
    assert!(breaks.is_empty(), "{}", breaks.join("\n"));

    let damaged = Restored::new();
    let edit = r#"edit() { sed "$1" "$2" >~/edited; mv ~/edited "$2"; }"#;
    let ran = damaged.shell(&format!("{edit}; {loss}"));
    assert_eq!(ran.code, 0, "{ran:?}");
    assert!(!damaged.replay(topic).is_empty(), "nothing notices: {loss}");
}
