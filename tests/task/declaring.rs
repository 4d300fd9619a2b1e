//! Task files, and the bindings that are refused before anything runs.

use gitfixture::Step;
use rstest::rstest;
use serde_json::json;

use super::world::{Host, World};

const FILE: &str = ".shepherd/tasks/fix.toml";
const TASK: &str = r#"description = "Apply a documented fix"
command = ["sh", "-c", 'echo "$SHEPHERD_ARG_TOPIC" | cat - "$SHEPHERD_BIND_DOCS/file" >"$SHEPHERD_BIND_BACKEND/out"']
args = ["topic"]

[grants]
docs = "read-only"
backend = "read-write"
"#;

fn world(text: &str) -> World {
    let mut world = World::new(Host::Full);
    let (path, target) = ("{repos}/alias".into(), "{lane}/src".into());
    world
        .fixture
        .write(FILE, text)
        .step(Step::Symlink { path, target });
    world
}

#[rstest]
#[case::plain(TASK.to_owned())]
#[case::from_windows(format!("\u{feff}{}", TASK.replace('\n', "\r\n").replace("read-only", " Read_Only ")))]
fn a_task_file_is_shown_and_run_from_any_subfolder(#[case] text: String) {
    let mut world = world(&text);
    world.fixture.enter("src");
    let shown = world.task(&["show", "fix"]).stdout;
    assert!(
        shown.ends_with("\n  backend  read-write\n  docs     read-only\n  topic    argument\n"),
        "{shown}"
    );

    let binds = ["--bind", "docs={repos}/docs", "--bind", "backend=."];
    let report = world
        .task(
            &[
                &["run", "fix", "--json", "--arg", "topic=a=$(b)"],
                &binds[..],
            ]
            .concat(),
        )
        .json();
    world.select(report["run"].as_str().unwrap());
    assert_eq!(world.fixture.read("out"), "a=$(b)\ndocs\n");
}

#[rstest]
#[case("fix --bind docs=. --bind backend=. --arg topic=x", "overlaps")]
#[case("fix --bind docs=src --bind backend=. --arg topic=x", "overlaps")]
#[case("fix --bind docs=. --bind backend=../alias --arg topic=x", "overlaps")]
#[case("fix --bind backend=src --arg topic=x", "\"docs\" is missing")]
#[case("fix --bind docs=../docs --bind backend=src", "\"topic\" is missing")]
#[case("fix --bind docs=../docs --bind docs=src", "given twice")]
#[case(
    "fix --bind other=src",
    "\"other\" is unknown; the task has: backend, docs"
)]
#[case("absent", "no such task file")]
#[case("--ro a-b=src --rw A_B=../docs -- true", "duplicate")]
#[case("--rw 1=src -- true", "no parameter name")]
#[case("--rw a=a.txt -- true", "is not a folder")]
#[case("--rw a=absent -- true", "cannot resolve")]
#[case("--rw a={main}/.git/refs -- true", "inside a Git directory")]
#[case("--rw a=src --scratch {main}/.git -- true", "inside a Git directory")]
#[case("--rw a={home} -- true", "where output is kept")]
#[case("--ro a=. --scratch src -- true", "scratch folder overlaps")]
#[case("--rw a=src -- no-such-program", "cannot run \"no-such-program\"")]
fn a_bad_binding_is_refused_and_leaves_no_run(#[case] args: &str, #[case] message: &str) {
    let world = world(TASK);
    let ran = world.task(&Vec::from_iter(["run"].into_iter().chain(args.split(' '))));
    assert!(ran.code == 1 && ran.stderr.contains(message), "{ran:?}");
    assert_eq!(world.task(&["list", "--json"]).json()["runs"], json!([]));
}

#[rstest]
#[case("read-write", "writable", "line 7: \"writable\" is no grant")]
#[case("[grants]", "[grant]", "unknown field `grant`")]
#[case("[\"topic\"]", "[\"docs\"]", "duplicate")]
#[case("description", "version = 2\ndescription", "has version 2")]
fn a_faulty_task_file_is_named(#[case] from: &str, #[case] to: &str, #[case] message: &str) {
    let ran = world(&TASK.replace(from, to)).task(&["show", "fix"]);
    assert!(
        ran.code == 1 && ran.stderr.contains("fix.toml: ") && ran.stderr.contains(message),
        "{ran:?}"
    );
}
