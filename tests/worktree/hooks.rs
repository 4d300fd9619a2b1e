//! The two provisioning commands: their environment, their uses, and their failures.

use std::process::Stdio;

use gitfixture::{Fixture, Step};
use rstest::rstest;
use rustix::process::Signal;

use super::{add, configure, path_in, project, row, try_add};
use crate::support::{SHEPHERD, processes, run, shepherd};

const CREATE: &str = "--create-command";
const POST_CREATE: &str = "--post-create-command";

fn with_hook(flag: &str, command: &str) -> Fixture {
    let fixture = project();
    configure(&fixture, &[flag, command]);
    fixture
}

#[test]
fn each_hook_gets_its_folder_and_the_four_variables() {
    let log = r#"echo "$(pwd -P)|$SHEP_REPO_PATH|$SHEP_WORKTREE_PATH|$SHEP_BRANCH|${SHEP_START_POINT-unset}|$LC_ALL" | tee -a ~/log"#;
    let create = format!(
        r#"{log} && git branch -f "$SHEP_BRANCH" && git worktree add "$SHEP_WORKTREE_PATH" "$SHEP_BRANCH""#
    );
    let mut fixture = with_hook(CREATE, &create);
    configure(&fixture, &[POST_CREATE, log]);
    fixture.git(["branch", "old"]);
    fixture.add_lane("elsewhere");
    let (new, old) = (add(&fixture, &["a/new"]), add(&fixture, &["old"]));
    let main = fixture.main().display();
    let expected = format!(
        "{main}|{main}|{new}|a/new|refs/heads/main|C\n{new}|{main}|{new}|a/new|refs/heads/main|C\n\
         {main}|{main}|{old}|old||C\n{old}|{main}|{old}|old||C\n"
    );
    assert_eq!(fixture.read("{home}/log"), expected);
}

#[test]
fn a_shared_node_modules_is_linked_and_warned_of() {
    let mut fixture = with_hook(
        POST_CREATE,
        r#"ln -s "$SHEP_REPO_PATH/node_modules" node_modules"#,
    );
    fixture
        .commit(".gitignore", "node_modules/\n")
        .write("node_modules/pkg.js", "pkg\n");
    let ran = try_add(&fixture, &["x"]);
    assert_eq!(
        fixture.read(&format!("{}/node_modules/pkg.js", path_in(&ran))),
        "pkg\n"
    );
    assert!(
        ran.stderr
            .contains("left untracked, and not ignored: node_modules"),
        "{ran:?}"
    );
    assert!(
        ran.stderr
            .contains("node_modules: links into another checkout"),
        "{ran:?}"
    );

    assert_eq!(shepherd(&fixture, &["worktree", "remove", "x"]).code, 0);
    assert_eq!(fixture.read("node_modules/pkg.js"), "pkg\n");
}

#[test]
fn a_script_of_several_lines_links_each_package() {
    let script = r#"for package in packages/*; do
        [ -d "$SHEP_REPO_PATH/$package/node_modules" ] && ln -s "$SHEP_REPO_PATH/$package/node_modules" "$package/node_modules"
    done
    ln -s "$SHEP_REPO_PATH/node_modules" node_modules"#;
    let mut fixture = with_hook(POST_CREATE, script);
    fixture
        .commit(".gitignore", "node_modules\n")
        .commit("packages/a/x", "")
        .commit("packages/b/x", "");
    fixture
        .write("packages/a/node_modules/dep", "dep\n")
        .write("node_modules/top", "top\n");
    let ran = try_add(&fixture, &["x"]);
    assert!(
        ran.stderr.contains("packages/a/node_modules: links into")
            && !ran.stderr.contains("untracked")
    );
    fixture.enter(&path_in(&ran));
    assert_eq!(
        fixture.read("packages/a/node_modules/dep") + &fixture.read("node_modules/top"),
        "dep\ntop\n"
    );
    assert!(!fixture.path("packages/b/node_modules").is_symlink());
}

#[test]
fn local_configuration_is_copied_if_there_is_any() {
    let mut fixture = with_hook(
        POST_CREATE,
        r#"cp "$SHEP_REPO_PATH/.env.local" . 2>/dev/null || true"#,
    );
    assert!(
        !fixture
            .path(&add(&fixture, &["without"]))
            .join(".env.local")
            .exists()
    );
    let path = add(fixture.write(".env.local", "KEY=1\n"), &["with"]);
    assert_eq!(fixture.read(&format!("{path}/.env.local")), "KEY=1\n");
}

#[test]
fn a_tool_of_ones_own_is_told_whether_to_create_the_branch() {
    let command = r#"sh ~/tool worktree add "$SHEP_WORKTREE_PATH" "$SHEP_BRANCH" ${SHEP_START_POINT:+--from "$SHEP_START_POINT"}"#;
    let mut fixture = with_hook(CREATE, command);
    let text =
        r#"echo $# >>~/log; [ $# = 4 ] || git branch "$4" "$6"; git worktree add "$3" "$4""#.into();
    fixture
        .step(Step::Script {
            path: "{home}/tool".into(),
            text,
        })
        .git(["branch", "old"]);
    add(&fixture, &["new"]);
    add(&fixture, &["old"]);
    assert_eq!(fixture.read("{home}/log"), "6\n4\n");
}

#[test]
fn a_checkout_that_git_does_not_register_is_inspected_directly() {
    let clone = r#"git clone -q --shared . "$SHEP_WORKTREE_PATH" && git -C "$SHEP_WORKTREE_PATH" switch -qc "$SHEP_BRANCH""#;
    let report = try_add(&with_hook(CREATE, clone), &["x", "--json"]).json();
    assert_eq!(
        (&report["registered"], &report["branch"]),
        (&false.into(), &"refs/heads/x".into())
    );
}

#[rstest]
#[case::nothing(CREATE, "true", "left no checkout")]
#[case::plain_folder(CREATE, r#"mkdir "$SHEP_WORKTREE_PATH""#, "left no checkout")]
#[case::other_branch(
    CREATE,
    r#"git worktree add -b y "$SHEP_WORKTREE_PATH""#,
    "is on refs/heads/y"
)]
#[case::detached_afterwards(POST_CREATE, "git switch --detach", "HEAD is detached")]
fn a_hook_that_succeeds_without_the_right_checkout_fails(
    #[case] flag: &str,
    #[case] command: &str,
    #[case] message: &str,
) {
    let fixture = with_hook(flag, command);
    let ran = try_add(&fixture, &["x"]);
    assert!(
        ran.code == 1 && ran.stdout.is_empty() && ran.stderr.contains(message),
        "{ran:?}"
    );
    assert_eq!(
        shepherd(&fixture, &["status", "--json"]).json()["lanes"][1]["incomplete"],
        true
    );
}

#[rstest]
#[case::post_create(
    POST_CREATE,
    "echo out; echo err >&2; echo kept >~/kept; test -e ~/fixed || exit 7"
)]
#[case::create(CREATE, r#"echo out; echo err >&2; test -e ~/fixed || exit 7; git worktree add -b x "$SHEP_WORKTREE_PATH""#)]
fn a_failure_is_marked_on_the_board_and_resumed(#[case] flag: &str, #[case] command: &str) {
    let mut fixture = with_hook(flag, command);
    let ran = try_add(&fixture, &["x", "--run", "r"]);
    assert_eq!((ran.code, ran.stdout.as_str()), (1, ""));
    let expected = format!(
        "exited with 7: {command}\n    | out\n    | err\n    try: shepherd worktree add x --run r\n"
    );
    assert!(ran.stderr.ends_with(&expected), "{ran:?}");
    assert!(
        shepherd(&fixture, &["status"])
            .stdout
            .contains("why: provisioning is incomplete")
    );
    assert_eq!(
        row(&fixture, "x")["next"],
        "shepherd worktree add x --run r"
    );

    add(fixture.write("{home}/fixed", ""), &["x", "--run", "r"]);
    assert_eq!(row(&fixture, "x")["incomplete"], false);
    assert!(row(&fixture, "x")["ledger"].is_string());
}

#[test]
fn a_failure_deletes_nothing_and_a_complete_lane_runs_no_hook_again() {
    let mut fixture = with_hook(POST_CREATE, "echo ran >>log; test -e ~/fixed");
    try_add(&fixture, &["x"]);
    let path = add(fixture.write("{home}/fixed", ""), &["x"]);
    add(&fixture, &["x"]);
    assert_eq!(fixture.read(&format!("{path}/log")), "ran\nran\n");
}

#[test]
fn a_lane_that_was_never_created_can_be_dismissed() {
    let fixture = with_hook(CREATE, "false");
    try_add(&fixture, &["x"]);
    assert_eq!(shepherd(&fixture, &["worktree", "remove", "x"]).code, 0);
    assert_eq!(shepherd(&fixture, &["status", "x"]).code, 1);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn a_flood_is_cut_to_its_first_2000_characters() {
    let fixture = with_hook(
        POST_CREATE,
        r"yes $(printf '\303\251') | tr -d '\n' | head -c 200000000; false",
    );
    // Without the limit, Shepherd could not hold the output in this much address space.
    let limited = [
        "-c",
        "ulimit -d 150000; exec \"$0\" worktree add x",
        SHEPHERD,
    ];
    let ran = run(fixture.command("sh").args(limited));
    assert_eq!((ran.code, ran.stderr.matches('é').count()), (1, 2000));
}

#[test]
fn a_background_child_that_holds_the_pipe_is_not_waited_for() {
    let fixture = with_hook(POST_CREATE, "sleep 600 & echo $! >~/pid");
    add(&fixture, &["x"]);
    let pid = processes::pid_in(&fixture.path("{home}/pid"));
    // It did not inherit a lock either.
    add(&fixture, &["x"]);
    processes::send(pid, Signal::KILL);
}

const STUBBORN: &str = "trap '' TERM; sleep 600 & echo $! >~/pid; yes";

#[test]
fn a_timeout_ends_the_whole_group() {
    let fixture = with_hook(POST_CREATE, STUBBORN);
    configure(&fixture, &["--timeout", "2000"]);
    let ran = try_add(&fixture, &["x"]);
    assert!(
        ran.code == 1 && ran.stderr.contains("timed out after 2000 ms"),
        "{ran:?}"
    );
    processes::assert_ends(processes::pid_in(&fixture.path("{home}/pid")));
}

#[test]
fn the_timeout_is_each_commands_own() {
    let fixture = with_hook(
        CREATE,
        r#"sleep 2.6; git worktree add -b x "$SHEP_WORKTREE_PATH""#,
    );
    configure(&fixture, &[POST_CREATE, "sleep 2.6", "--timeout", "5000"]);
    add(&fixture, &["x"]);
}

#[test]
fn ctrl_c_ends_the_whole_group_and_leaves_the_lane_incomplete() {
    let fixture = with_hook(POST_CREATE, STUBBORN);
    let mut command = fixture.command(SHEPHERD);
    let child = command
        .args(["worktree", "add", "x"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let child = child.spawn().unwrap();
    let sleeper = processes::pid_in(&fixture.path("{home}/pid"));
    processes::send(child.id(), Signal::INT);
    assert_eq!(child.wait_with_output().unwrap().stdout, b"");
    processes::assert_ends(sleeper);
    assert_eq!(row(&fixture, "x")["incomplete"], true);
}

#[test]
fn a_checkout_that_a_failed_creation_left_is_kept_with_a_warning() {
    let fixture = with_hook(
        CREATE,
        r#"git worktree add -b x "$SHEP_WORKTREE_PATH" && false"#,
    );
    assert_eq!(try_add(&fixture, &["x"]).code, 1);
    let resumed = try_add(&fixture, &["x"]);
    path_in(&resumed);
    assert!(
        resumed.stderr.contains("had failed part of the way"),
        "{resumed:?}"
    );
}

#[test]
fn what_a_failed_creation_left_is_not_deleted() {
    let fixture = with_hook(CREATE, r#"mkdir -p "$SHEP_WORKTREE_PATH/junk"; false"#);
    try_add(&fixture, &["x"]);
    let ran = shepherd(&fixture, &["worktree", "remove", "x"]);
    assert!(
        ran.code == 1 && ran.stderr.contains("delete it yourself"),
        "{ran:?}"
    );
}
