//! The settings file, as the command and people edit it.

use gitfixture::{Fixture, Step};
use rstest::rstest;
use serde_json::{Value, json};

use super::{add, configure, project};
use crate::support::{SHEPHERD, shepherd};

const FILE: &str = "{home}/.shepherd/settings.toml";

fn values(fixture: &Fixture, flags: &[&str]) -> Value {
    let report = configure(fixture, &[flags, &["--json"]].concat()).json();
    json!(["createCommand", "postCreateCommand", "commandTimeoutMs"].map(|key| &report[key]))
}

#[test]
fn each_flag_changes_only_its_own_setting() {
    let fixture = project();
    assert_eq!(values(&fixture, &[]), json!([null, null, 300_000]));
    assert!(!fixture.path("{home}/.shepherd").exists());
    assert_eq!(
        values(
            &fixture,
            &["--create-command", "a", "--post-create-command", "b"]
        ),
        json!(["a", "b", 300_000])
    );
    assert_eq!(
        values(&fixture, &["--timeout", "900000"]),
        json!(["a", "b", 900_000])
    );
    assert_eq!(
        values(&fixture, &["--create-command", ""]),
        json!([null, "b", 900_000])
    );
    assert_eq!(values(&fixture, &["--clear"]), json!([null, null, 300_000]));
}

#[test]
fn an_override_applies_to_one_repository() {
    let mut fixture = project();
    configure(
        &fixture,
        &[
            "--post-create-command",
            "echo user >ran",
            "--timeout",
            "9000",
        ],
    );
    fixture.add_lane("linked");
    assert_eq!(
        values(
            &fixture,
            &["--repo", "--post-create-command", "echo own >ran"]
        ),
        json!([null, "echo own >ran", 9000])
    );
    assert_eq!(
        fixture.read(&format!("{}/ran", add(&fixture, &["x"]))),
        "own\n"
    );

    fixture
        .step(Step::InnerRepository {
            path: "{repos}/other".into(),
        })
        .enter("{repos}/other");
    assert_eq!(
        fixture.read(&format!("{}/ran", add(&fixture, &["x"]))),
        "user\n"
    );
    assert_eq!(
        values(&fixture, &["--repo", "{main}", "--post-create-command", ""]),
        json!([null, null, 9000])
    );
    assert_eq!(
        values(&fixture, &["--repo", "{main}", "--clear"]),
        json!([null, "echo user >ran", 9000])
    );
}

#[test]
fn nothing_in_the_repository_is_run() {
    let mut fixture = project();
    for file in [
        ".shepherd/settings.toml",
        ".shepherd/config.toml",
        "settings.toml",
    ] {
        fixture.commit(file, "[worktree]\npostCreateCommand = 'touch ~/ran'\n");
    }
    add(&fixture, &["x"]);
    assert!(!fixture.path("{home}/ran").exists());
}

#[test]
fn updates_keep_comments_and_a_symlink() {
    let text = |command, timeout| {
        format!(
            "# Mine.\n[worktree]\n# Why.\npostCreateCommand = \"{command}\"  # Beside.\n\ncommand_timeout_ms = {timeout}\n"
        )
    };
    let mut fixture = project();
    let own = "\n# About this one.\n[repos.\"{main}\".worktree]\ncreateCommand = \"x\" # Slow.\n";
    fixture.write("{home}/dotfiles.toml", &(text("old", 5) + own));
    fixture.step(Step::Symlink {
        path: FILE.into(),
        target: "{home}/dotfiles.toml".into(),
    });

    configure(
        &fixture,
        &["--post-create-command", "new", "--timeout", "7"],
    );
    assert_eq!(
        *fixture.read("{home}/dotfiles.toml"),
        fixture.expand(&(text("new", 7) + own))
    );
    configure(&fixture, &["--clear"]);
    configure(&fixture, &["--clear", "--repo"]);
    assert_eq!(
        fixture.read(FILE),
        text("", 300_000) + "# About this one.\n# createCommand = \"x\" # Slow.\n"
    );
}

#[test]
fn racing_updates_are_all_kept() {
    let mut fixture = project();
    let start = |number| {
        let path = format!("{{repos}}/{number}");
        fixture.step(Step::InnerRepository { path: path.clone() });
        let mut command = fixture.command(SHEPHERD);
        command
            .args(["settings", "worktree", "--timeout", "1", "--repo"])
            .arg(fixture.path(&path));
        command.stdout(std::process::Stdio::null());
        command
    };
    let commands: Vec<_> = (0..8).map(start).collect();
    let children: Vec<_> = commands
        .into_iter()
        .map(|mut it| it.spawn().unwrap())
        .collect();
    assert!(
        children
            .into_iter()
            .all(|mut child| child.wait().unwrap().success())
    );
    assert_eq!(
        configure(&fixture, &["--json"]).json()["overrides"]
            .as_array()
            .unwrap()
            .len(),
        8
    );
}

#[rstest]
#[case("\u{feff}[worktree]\r\npostCreateCommand = '''\r\na\r\nb'''\r\n")]
#[case("\n\n  [ Worktree ]  \n  POST_CREATE_COMMAND=\"a\\nb\"  ")]
#[case("worktree.post-create-command = \"a\\nb\"")]
#[case("worktree = { postCreateCommand = \"a\\nb\" }")]
fn a_file_as_people_save_it_reads_the_same(#[case] text: &str) {
    let mut fixture = project();
    assert_eq!(
        values(fixture.write(FILE, text), &["--timeout", "5"]),
        json!([null, "a\nb", 5])
    );
    assert_eq!(values(&fixture, &[]), json!([null, "a\nb", 5]));
}

#[rstest]
#[case("[worktree]\npostCreate = 'x'", "\"postCreate\" is no setting")]
#[case("[worktrees]", "\"worktrees\" is no setting")]
#[case("[worktree]\ncreateCommand = 'a'\ncreate_command = 'b'", "given twice")]
#[case("[worktree]\ncommandTimeoutMs = '5'", "without quotes")]
#[case("[worktree]\ncreateCommand = ['a']", "must be a string")]
#[case("worktree = 1", "must be a table")]
#[case("[repos.project.worktree]", "needs an absolute path")]
#[case("version = 2", "reads version 1")]
#[case("\n[worktree\n", "line 2")]
fn a_faulty_file_is_named_and_left_alone(#[case] text: &str, #[case] message: &str) {
    let mut fixture = project();
    fixture.write(FILE, text);
    for args in [
        &["settings", "worktree", "--post-create-command", "x"][..],
        &["worktree", "add", "x"],
    ] {
        let ran = shepherd(&fixture, args);
        assert!(ran.code == 1 && ran.stderr.contains(message), "{ran:?}");
    }
    assert_eq!(fixture.read(FILE), text);
}

#[rstest]
#[case("[worktree]\ndisposable = ['/']", "disposable has \"/\"")]
#[case(
    "[worktree]\ndisposable = ['!keep.log']",
    "disposable has \"!keep.log\""
)]
#[case("[repos.'{lane}'.worktree]", "that of its main worktree")]
#[case("[repos.'{main} '.worktree]", "that of its main worktree")]
fn a_setting_that_would_not_do_what_it_says_is_refused(#[case] text: &str, #[case] cause: &str) {
    let mut fixture = Fixture::new(Default::default());
    let text = fixture.expand(text).into_string().unwrap();
    let ran = shepherd(
        fixture.write("{home}/.shepherd/settings.toml", &text),
        &["settings", "worktree"],
    );
    assert!(ran.code == 1 && ran.stderr.contains(cause), "{ran:?}");
}

#[test]
fn a_timeout_takes_a_unit_and_a_tiny_one_gets_a_warning() {
    let fixture = Fixture::new(Default::default());
    let set = |limit| shepherd(&fixture, &["settings", "worktree", "--timeout", limit]);
    assert!(set("15m").stdout.contains("commandTimeoutMs   900000\n"));
    assert!(set("30").stderr.contains("for seconds, give 30s"));
}
