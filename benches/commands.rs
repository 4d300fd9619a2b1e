//! Whole commands, each beside the plain Git that it is measured against.

mod trees;

use std::ffi::OsStr;
use std::process::{Command, Stdio};

use criterion::{Bencher, Criterion, criterion_group, criterion_main};
use gitfixture::{BASE_REF, BRANCH, Fixture, Step, Variant};
use trees::Tree;

const SHEPHERD: &str = env!("CARGO_BIN_EXE_shepherd");

/// What a careful user would do without Shepherd, in the lane and in each submodule.
const HASH_EVERYTHING: &str = "
    hash='git ls-files -- \"*.txt\" | git hash-object --stdin-paths'
    git status && sh -c \"$hash\" && git submodule -q foreach \"$hash\"";

/// Leaves out the recording wrapper, which would be measured too.
fn command(fixture: &Fixture, program: impl AsRef<OsStr>) -> Command {
    let mut command = fixture.command(program);
    command.env("PATH", std::env::var_os("PATH").unwrap());
    command.stdout(Stdio::null());
    command
}

fn time(bencher: &mut Bencher<'_>, command: &mut Command) {
    bencher.iter(|| assert!(command.status().unwrap().success()));
}

fn lane_check(fixture: &Fixture) -> Command {
    let mut check = command(fixture, SHEPHERD);
    check
        .args(["lane-check", "--require-clean", "--branch", BRANCH])
        .args(["--base-ref", BASE_REF, "--base-sha", fixture.base()])
        .args(["--root".as_ref(), fixture.main()])
        .args(["--worktree".as_ref(), fixture.lane()])
        .args(["--common-dir".into(), fixture.main().join(".git")]);
    check
}

fn with_submodules() -> Fixture {
    let mut fixture = Fixture::new(Variant::default());
    for number in 0..10 {
        let (path, folder) = (format!("sub{number}"), "data".into());
        fixture
            .step(Step::InnerRepository { path: path.clone() })
            .enter(&path);
        fixture.step(Step::Generate {
            folder,
            count: 1000,
            bytes: 4096,
            crlf: false,
        });
        fixture
            .enter("..")
            .git(["submodule", "add", &format!("./{path}"), &path]);
    }
    fixture.step(Step::Commit { files: [].into() });
    fixture
}

fn against_hashing_everything(criterion: &mut Criterion) {
    let submodules = ("submodules", Tree::new(with_submodules));
    for (name, tree) in trees::by_content().into_iter().chain([submodules]) {
        let mut group = criterion.benchmark_group(format!("lane-check/{name}"));
        group.bench_function("shepherd", |it| time(it, &mut lane_check(&tree)));
        group.bench_function("baseline", |it| {
            time(it, command(&tree, "sh").args(["-c", HASH_EVERYTHING]))
        });
    }
}

fn against_one_status(criterion: &mut Criterion) {
    let tree = Tree::new(|| trees::files("", 50, 4096));
    let mut group = criterion.benchmark_group("lane-check/small");
    group.bench_function("shepherd", |it| time(it, &mut lane_check(&tree)));
    group.bench_function("baseline", |it| {
        time(it, command(&tree, "git").arg("status"))
    });
}

fn scaling(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("lane-check/scaling");
    for count in [10_000, 100_000] {
        let tree = std::cell::LazyCell::new(|| trees::files("", count, 1024));
        group.bench_function(count.to_string(), |it| time(it, &mut lane_check(&tree)));
    }
}

/// Twenty lanes with a commit and a receipt each, of which two pairs touch the same file.
fn twenty_lanes() -> Fixture {
    let mut fixture = trees::files("", 2000, 4096);
    fixture.git([
        "-C".as_ref(),
        fixture.main(),
        "merge".as_ref(),
        BRANCH.as_ref(),
    ]);
    fixture
        .enter("{main}")
        .git(["worktree", "remove", "../lane"]);
    for number in 0..20 {
        fixture
            .add_lane(&number.to_string())
            .commit(&format!("{}.txt", number % 18), &number.to_string());
        let mut verify = command(&fixture, SHEPHERD);
        assert!(
            verify
                .args(["verify", "--json", "--", "true"])
                .status()
                .unwrap()
                .success()
        );
    }
    fixture
        .enter("{main}")
        .commit("a.txt", "the base has moved on\n");
    fixture
}

fn board(criterion: &mut Criterion) {
    const CHECK_EACH: &str = r#"
        git branch -f start main~ && start=$(git rev-parse start) && cd .. &&
        for lane in $(seq 0 19); do
            "$0" lane-check --root main --worktree "$PWD/$lane" --common-dir "$PWD/main/.git" \
                --branch "refs/heads/lane/$lane" --base-ref refs/heads/start --base-sha "$start" || exit
        done"#;
    let tree = Tree::new(twenty_lanes);
    let mut group = criterion.benchmark_group("status/twenty-lanes");
    group.bench_function("shepherd", |it| {
        time(it, command(&tree, SHEPHERD).arg("status"))
    });
    group.bench_function("twenty-checks", |it| {
        time(it, command(&tree, "sh").args(["-c", CHECK_EACH, SHEPHERD]))
    });
}

fn task(criterion: &mut Criterion) {
    let tree = Tree::new(|| trees::files("", 80_000, 1024));
    let edit_one_file = [
        "task",
        "run",
        "--json",
        "--rw",
        "all=.",
        "--",
        "sh",
        "-c",
        "echo more >>a.txt",
    ];
    let mut group = criterion.benchmark_group("task/one-file-of-80000");
    group.bench_function("shepherd", |it| {
        time(it, command(&tree, SHEPHERD).args(edit_one_file))
    });
    group.bench_function("baseline", |it| {
        time(it, command(&tree, "git").arg("status"))
    });
}

criterion_group! {
    name = benches;
    config = trees::settings();
    targets = against_hashing_everything, against_one_status, scaling, board, task
}
criterion_main!(benches);
