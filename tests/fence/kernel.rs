//! `shepherd fence`, against the real kernel and real Git.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use gitfixture::{Fixture, Refs, Step, Variant, needs_root, needs_user_namespaces};
use rstest::rstest;
use rustix::process::Signal;

use crate::support::processes::{send, wait_until};
use crate::support::{Ran, SHEPHERD, on_terminal, run, shepherd};
use crate::task::world::{Host, User, World};

/// Beside the fixture's lane, `inner` lies in the main checkout, and has a ledger.
const SET_UP: &str = r#"
    cd {main}; echo /.lanes >>.git/info/exclude
    git worktree add -q -b inner .lanes/inner
    "$0" lane --run r --name inner --worktree .lanes/inner --allow '*.txt'
    git push -q origin main; echo newer >>src/lib.txt; git commit -qam newer
    git switch -qc side; echo side >side.txt; git add .; git commit -qm side; git switch -q main"#;

const STRAYS: [&str; 15] = [
    "echo x >>{main}/a.txt",
    "echo x >{main}/new.txt",
    "chmod 600 {main}/a.txt",
    "rm {lane}/a.txt",
    "git -C {main} switch -c moved",
    "git -C {main} rm --cached a.txt",
    "git -C {main} commit --allow-empty -m stray",
    "git -C {main} rebase side",
    "git -C {lane} switch --detach",
    "git -C {lane} rm --cached a.txt",
    "git config core.bare true",
    "echo x >{main}/.git/hooks/pre-commit",
    "echo x >>{main}/.git/info/exclude",
    "echo x >>{main}/.shepherd/runs/r/lanes/inner/ledger.md",
    "git worktree add {repos}/more",
];

const WORK: &str = r#"
    echo 1 >x.txt; git add x.txt; git commit -qm x
    git rebase -q main; git cherry-pick side; git reset -q --hard HEAD^; git merge -q --no-edit side
    echo 2 >x.txt; git stash -q; git stash pop -q; git commit -qam again
    git branch spare; git pack-refs --all; git update-ref -d refs/heads/spare
    git fetch -q; git push -q origin HEAD^:refs/heads/inner; git push -q; git gc -q
    test "$(git rev-parse origin/inner)" = "$(git rev-parse HEAD)"
    touch ~/cache "$TMPDIR/scratch"; echo note >>{main}/.shepherd/runs/r/lanes/inner/plan.md
    "$SHEPHERD" verify --json -- true >~/verified"#;

fn sh(fixture: &Fixture, script: &str) -> Ran {
    let ran = run(fixture
        .command("sh")
        .arg("-ec")
        .arg(fixture.expand(script))
        .arg(SHEPHERD));
    assert_eq!(ran.code, 0, "{ran:?}");
    ran
}

fn fenced(world: &World, lane: &str, script: &str) -> Ran {
    world.run(world.shepherd(&["fence", "--lane", lane, "--", "sh", "-ec", script]))
}

needs_root!(
    #[rstest]
    fn it_refuses_every_stray_write_and_lets_the_work_go_on(
        #[values(User::Same, User::Ordinary)] user: User,
    ) {
        let mut world = World::new(Host::Full);
        world.fixture.step(Step::Origin);
        sh(&world.fixture, SET_UP);
        let world = world.run_by(user);
        let attempts =
            STRAYS.map(|it| format!("if ({it}) 2>/dev/null; then echo 'allowed: {it}'; fi"));
        let ran = fenced(&world, "inner", &attempts.join("\n"));
        assert!(ran.code == 0 && !ran.stdout.contains("allowed"), "{ran:?}");
        assert!(!world.fixture.path("{main}/.git/rebase-merge").exists());

        let ran = fenced(&world, "inner", WORK);
        assert_eq!((ran.code, ran.stderr.as_str()), (0, ""), "{ran:?}");
        let verified: serde_json::Value =
            serde_json::from_str(&world.fixture.read("{home}/verified")).unwrap();
        assert_eq!(verified["warnings"], serde_json::json!([]));
        let board = world.run(world.shepherd(&["status", "--json"])).json();
        for row in board["lanes"].as_array().unwrap() {
            assert!(row["dirty"] == false && row["branch"].is_string(), "{row}");
            assert_eq!(row["ready"], row["name"] == "inner", "{row}");
        }

        // The main checkout can be fenced too.
        let script = "echo 1 >y.txt; git add .; git commit -qm y; if touch .lanes/inner/y || touch {lane}/y; then exit 9; fi";
        assert_eq!(fenced(&world, "main", script).code, 0);
    }
);

needs_user_namespaces!(
    #[test]
    fn it_covers_what_is_replaced_or_added_while_the_command_runs() {
        let fixture = Fixture::new(Variant::default());
        let script =
            r#"echo up; while read -r path; do test -w "$path" && echo open || echo shut; done"#;
        let mut fence = fixture.command(SHEPHERD);
        fence.args(["fence", "--", "sh", "-c", script]);
        let mut child = fence
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut answers = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .map(Result::unwrap);
        assert_eq!(answers.next().unwrap(), "up");

        sh(
            &fixture,
            "cd {main}; git config a.b c; git switch -qc other; echo 1 >n; git add n; git worktree add -q {repos}/later",
        );
        let mut ask = |path: &str| {
            writeln!(
                child.stdin.as_ref().unwrap(),
                "{}",
                fixture.path(path).display()
            )
            .unwrap();
            answers.next().unwrap()
        };
        for path in [
            "{main}/.git/config",
            "{main}/.git/HEAD",
            "{main}/.git/index",
            "{repos}/later/a.txt",
        ] {
            assert!(fixture.path(path).exists());
            wait_until(path, || ask(path) == "shut");
        }
        assert_eq!(ask("{lane}/a.txt"), "open");
        // The fence keeps nobody outside from removing a lane.
        assert_eq!(shepherd(&fixture, &["worktree", "remove", "later"]).code, 0);

        let namespace = std::fs::read_link(format!("/proc/{}/ns/mnt", child.id())).unwrap();
        send(child.id(), Signal::TERM);
        assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
        wait_until("the warden to end", || {
            let mut all = std::fs::read_dir("/proc").unwrap().flatten();
            !all.any(|it| {
                it.path()
                    .join("ns/mnt")
                    .read_link()
                    .is_ok_and(|it| it == namespace)
            })
        });
    }

    #[test]
    fn it_keeps_the_users_push_default_and_a_rebase_in_the_main_checkout() {
        let mut fixture = Fixture::new(Variant::default());
        fixture.config("push.default", "nothing");
        sh(
            &fixture,
            "git -C {main} -c sequence.editor='echo break >' rebase -qi --root",
        );
        let ran = sh(
            &fixture,
            r#""$0" fence -- sh -c 'git -C {main} rebase --quit; git config push.default'"#,
        );
        assert_eq!(ran.stdout, "nothing\n");
        assert!(fixture.path("{main}/.git/rebase-merge/onto").exists());
    }

    #[test]
    fn it_covers_a_hooks_folder_in_the_home() {
        let mut fixture = Fixture::new(Variant::default());
        fixture
            .write("{home}/hooks/README", "")
            .config("core.hooksPath", "~/hooks");
        let ran = sh(&fixture, r#"! "$0" fence -- touch ~/hooks/pre-commit"#);
        assert!(ran.stderr.contains("Read-only file system"), "{ran:?}");
    }

    #[test]
    fn it_warns_that_reftable_leaves_a_head_open() {
        let fixture = Fixture::new(Variant {
            refs: Refs::Reftable,
            ..Variant::default()
        });
        let ran = sh(
            &fixture,
            r#""$0" fence -- git commit -q --allow-empty -m x"#,
        );
        assert!(ran.stderr.contains("main checkout's HEAD"), "{ran:?}");
    }

    #[test]
    fn the_command_has_the_terminal_the_folder_and_its_exit_status() {
        let mut fixture = Fixture::new(Variant::default());
        let mut fence = fixture.enter("src").command(SHEPHERD);
        let script = "test -t 2 && pwd -P >&2; exit 7";
        let (ran, screen) = on_terminal(fence.args(["fence", "--", "sh", "-c", script]));
        assert_eq!(
            (ran.code, screen.trim()),
            (7, fixture.path("{lane}/src").to_str().unwrap())
        );
        shepherd(&fixture, &["fence", "--", "no-such-program"]).assert_refused("cannot run");
        shepherd(&fixture, &["fence", "--lane", "none", "--", "true"])
            .assert_refused("no worktree has");
        assert_eq!(
            shepherd(&fixture, &["doctor", "--json"]).json()["fence"],
            true
        );
    }
);

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn where_it_cannot_fence_it_runs_nothing_and_says_why() {
    let world = World::new(Host::NoNamespaces);
    fenced(&world, ".", "touch ran").assert_refused("cannot create a mount namespace");
    assert!(!world.fixture.path("ran").exists());
    assert_eq!(
        world.run(world.shepherd(&["doctor", "--json"])).json()["fence"],
        false
    );
}

#[test]
fn a_task_that_was_refused_a_write_is_told_of_scratch() {
    let mut world = World::new(Host::Full);
    world.fixture.write("{home}/.cache/tool/old", "");
    let (script, cache) = (
        "touch ~/.cache/tool/new",
        world.fixture.path("{home}/.cache/tool"),
    );
    let advice = world.try_script(&[], script).json()["advice"].to_string();
    assert!(
        advice.ends_with(&format!("add --scratch {}\"", cache.display())),
        "{advice}"
    );
    assert_eq!(
        world
            .try_script(&["--scratch", "{home}/.cache/tool"], script)
            .code,
        0
    );
    assert!(world.try_script(&[], "false").json()["advice"].is_null());
}
