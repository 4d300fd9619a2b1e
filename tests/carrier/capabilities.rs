//! What `doctor` says that the machine can do is what the commands then do.

use gitfixture::{Fixture, Step, Variant, needs_old_git, needs_user_namespaces};
use rstest::rstest;
use serde_json::{Value, json};

use super::installed;
use crate::support::{Ran, SHEPHERD, run, shepherd, with_shepherd_on_path, without_writing};

fn capability(ran: &Ran, name: &str) -> Value {
    let report = ran.json();
    assert_eq!(report["ok"], true, "{report}");
    let mut all = report["capabilities"].as_array().unwrap().iter();
    let found = all.find(|it| it["name"] == name).unwrap().clone();
    let is_lacking = found["available"] == false;
    assert_eq!(
        ["lost", "cure"].map(|it| found[it].is_string()),
        [is_lacking; 2]
    );
    found
}

fn sh(fixture: &Fixture, script: &str) -> Ran {
    let mut shell = with_shepherd_on_path(fixture.command("sh"));
    run(shell.arg("-ec").arg(fixture.expand(script)))
}

#[test]
fn an_ordinary_machine_has_the_basics_and_is_left_as_it_was() {
    let fixture = Fixture::new(Variant::default());
    let ran = without_writing(&fixture, || shepherd(&fixture, &["doctor", "--json"]));
    for name in ["home", "scratch", "memory", "processes"] {
        assert_eq!(capability(&ran, name)["available"], true, "{name}");
    }
    let is_linux = cfg!(target_os = "linux");
    assert_eq!(capability(&ran, "watch")["available"], is_linux);
    assert_eq!(fixture.path("{home}").read_dir().unwrap().count(), 1);
}

#[test]
fn what_needs_a_repository_is_untried_outside_one() {
    let mut fixture = Fixture::new(Variant::default());
    let ran = shepherd(fixture.enter("{home}"), &["doctor", "--json"]);
    for name in ["memory", "reflinks", "pager"] {
        assert_eq!(capability(&ran, name)["available"], Value::Null, "{name}");
    }
}

#[rstest]
#[case::home_is_a_file(": >~/.shepherd", "home", "snapshot save")]
#[case::no_tmpdir("export TMPDIR=~/absent", "scratch", "diff")]
fn without_a_folder_to_write_in_its_command_fails(
    #[case] damage: &str,
    #[case] name: &str,
    #[case] command: &str,
) {
    let fixture = Fixture::new(Variant::default());
    let after = |it: &str| sh(&fixture, &format!("{damage}; echo x >new; shepherd {it}"));
    let ran = after("doctor --json");
    let found = capability(&ran, name);
    assert_eq!(found["available"], false);
    let cure = found["cure"].as_str().unwrap();
    assert!(ran.json()["warnings"].to_string().contains(cure));
    assert!(after("doctor").stdout.contains(&format!("cure: {cure}\n")));
    assert_eq!(after(command).code, 1);
    assert_ne!(capability(&ran, "jail")["available"], false);
}

#[rstest]
#[case::usual(":", true)]
#[case::no_home(": >~/.shepherd", false)]
#[case::home_inside("export SHEPHERD_HOME={main}/.git/home", false)]
#[case::attributes_from_a_tree("git config attr.tree HEAD", false)]
fn memory_is_available_if_the_board_remembers(#[case] set_up: &str, #[case] is_available: bool) {
    let fixture = Fixture::new(Variant::default());
    let after = |it: &str| sh(&fixture, &format!("{set_up}; {it}"));
    let found = capability(&after("shepherd doctor --json"), "memory");
    assert_eq!(found["available"], is_available);
    // A file that has only just changed is not remembered.
    let board = after("sleep 0.2; shepherd status >/dev/null; shepherd status --json").json();
    assert_eq!(board["lanes"][1]["checked"] == "remembered", is_available);
}

needs_user_namespaces! {
    #[rstest]
    #[case::unknown_filesystem("mount -t ramfs none ~/disk; git worktree add -q ~/disk/far", "memory")]
    #[case::read_only_home("mount -t tmpfs -o ro none ~/disk; export SHEPHERD_HOME=~/disk/new", "home")]
    #[case::no_proc("mount -t tmpfs none /proc", "processes")]
    #[case::no_watches("echo 0 >/proc/sys/user/max_inotify_watches", "watch")]
    #[case::another_filesystem("mount -t tmpfs none ~/disk; export SHEPHERD_HOME=~/disk", "reflinks")]
    fn what_a_private_namespace_takes_away_is_missed(#[case] damage: &str, #[case] name: &str) {
        let fixture = Fixture::new(Variant::default());
        let script = format!("mkdir ~/disk; {damage}; \"$0\" doctor --json");
        let ran = run(fixture.command("unshare").args(["-Urm", "sh", "-ec", &script, SHEPHERD]));
        assert_eq!(capability(&ran, name)["available"], false);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn reflinks_are_available_if_cp_can_make_one() {
    let fixture = Fixture::new(Variant::default());
    let found = capability(&shepherd(&fixture, &["doctor", "--json"]), "reflinks");
    let copied = sh(&fixture, "cp --reflink=always a.txt ~/copy");
    assert_eq!(found["available"], copied.code == 0);
}

#[rstest]
#[case("sort -u", json!(true))]
#[case("cat", json!(true))]
#[case("no-such-pager -R", json!(false))]
#[case("no-such-pager || sort", json!(null))]
fn the_pager_is_the_one_that_git_names(#[case] pager: &str, #[case] available: Value) {
    let mut fixture = Fixture::new(Variant::default());
    let ran = shepherd(fixture.config("core.pager", pager), &["doctor", "--json"]);
    assert_eq!(capability(&ran, "pager")["available"], available);
}

#[rstest]
#[case("codex", "agent_host")]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
#[case("xdg-open", "browser")]
fn a_program_is_found_once_it_is_installed(#[case] program: &str, #[case] name: &str) {
    let mut fixture = Fixture::new(Variant::default());
    let is_found = |fixture: &Fixture| {
        let script = r#"PATH=~/bin "$0" doctor --json"#;
        let ran = run(fixture.command("sh").args(["-c", script, SHEPHERD]));
        capability(&ran, name)["available"] == true
    };
    assert_eq!(
        sh(&fixture, r#"mkdir ~/bin; ln -s "$FIXTURE_GIT" ~/bin/git"#).code,
        0
    );
    assert!(!is_found(&fixture));
    let (path, text) = (format!("{{home}}/bin/{program}"), String::new());
    assert!(is_found(fixture.step(Step::Script { path, text })));
}

#[rstest]
#[case(":", false)]
#[case(r#"eval "$(shepherd shell-init bash)""#, true)]
fn the_shell_function_is_noticed(#[case] init: &str, #[case] is_loaded: bool) {
    let fixture = Fixture::new(Variant::default());
    let mut bash = with_shepherd_on_path(fixture.command("bash"));
    let ran = run(bash.args(["-c", &format!("{init}; shepherd doctor --json")]));
    assert_eq!(capability(&ran, "shell_init")["available"], is_loaded);
    assert!(!ran.json()["warnings"].to_string().contains("shell-init"));
}

needs_old_git! {
    #[test]
    fn the_oldest_supported_git_lacks_only_lane_check() {
        let fixture = Fixture::new(Variant::default());
        let mut doctor = installed(&fixture, &["doctor", "--json"]);
        let ran = run(doctor.env("FIXTURE_GIT", gitfixture::old_git().unwrap()));
        assert_eq!(capability(&ran, "lane_check")["available"], false);
        assert_eq!(capability(&ran, "memory")["available"], true);
    }
}
