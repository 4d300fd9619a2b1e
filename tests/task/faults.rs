//! Full disks and damaged files.

use std::os::unix::fs::PermissionsExt;

use gitfixture::{needs_strace, needs_user_namespaces};
use rstest::rstest;

use super::settling::kill_select;
use super::world::Host::{Full, NoNamespaces};
use super::world::{Host, World};
use crate::support::{self, Ran};

/// Runs `script` in `{repos}/disk`, a private filesystem of 1 MiB. `fill N` leaves N KiB free.
fn on_a_small_disk(world: &World, script: &str) -> Ran {
    let prelude = r#"
        mkdir ../disk; mount -t tmpfs -o size=1m tmpfs ../disk; cd ../disk
        mkdir -p code/old; echo old >code/a; echo old >code/old/gone
        state() { find code -printf '%p %y %m\\n' | sort; find code -type f | sort | xargs cksum; }
        fill() {
            head -c "${1}k" /dev/zero >reserve
            ! cat /dev/zero >filler 2>/dev/null; rm reserve
        }
        task() { "$0" task "$@"; }
        start() { task run --json --placement advisory --rw code=code -- sh -c "cd \"\$SHEPHERD_BIND_CODE\"; $1" |
            sed -n 's/^ *"run": "\(.*\)",/\1/p'; }
    "#;
    let mut command = world.fixture.command("unshare");
    support::run(command.args([
        "-Urm",
        "sh",
        "-euc",
        &format!("{prelude}{script}"),
        support::SHEPHERD,
    ]))
}

needs_user_namespaces! {
    /// The room grows by a page at a time, so the disk runs out at each write in turn.
    #[rstest]
    fn on_a_full_disk_select_applies_all_or_nothing(#[values("$HOME", "$PWD")] home: &str) {
        let script = format!(r#"
            export SHEPHERD_HOME={home}/state
            run=$(start 'echo new >a; rm -r old; mkdir -p new/er; seq 3000 >new/er/b; seq 3000 >z')
            before=$(state)
            for room in $(seq 0 4 200); do
                fill $room
                if task select $run; then break; fi
                test "$(state)" = "$before"
                task list | grep -q unsettled
                rm filler
            done
            task list | grep -q selected
            echo $room; cat code/a; find code -type f | sort; seq 3000 | cmp - code/z"#);
        let ran = on_a_small_disk(&World::new(Full), &script);
        assert_eq!(ran.code, 0, "{ran:?}");
        let (room, files) = ran.stdout.split_once('\n').unwrap();
        assert_eq!(files, "new\ncode/a\ncode/new/er/b\ncode/z\n");
        let refusals = ran.stderr.lines().filter(|it| it.contains("nothing was applied") && it.contains("No space left"));
        assert_eq!(refusals.count() * 4, room.parse::<usize>().unwrap(), "{ran:?}");
        assert!(room.parse::<u32>().unwrap() >= 32, "{ran:?}");
    }

    #[test]
    fn on_a_full_disk_discard_makes_room() {
        let script = r#"
            export SHEPHERD_HOME=$PWD/state
            run=$(start 'seq 30000 >large')
            fill 0
            task discard $run; task list; seq 20000 >fits"#;
        let ran = on_a_small_disk(&World::new(Full), script);
        assert!(ran.code == 0 && ran.stdout.contains("discarded"), "{ran:?}");
    }
}

#[rstest]
fn damaged_output_is_neither_shown_nor_applied(
    #[values(Full, NoNamespaces)] host: Host,
    #[values("", "precioux\n")] damage: &str,
) {
    let mut world = World::new(host);
    // Taking the drafts back must also close this folder again.
    std::fs::set_permissions(world.fixture.path("src"), PermissionsExt::from_mode(0o555)).unwrap();
    let run = world.script("chmod 755 src; echo task >src/new; echo task >>a.txt; rm run.sh; mkdir z; echo precious >z/new");
    let stored = format!("{{home}}/.shepherd/tasks/{run}/data/bindings/code/files/z/new");
    assert_eq!(world.fixture.read(&stored), "precious\n");
    world.fixture.write(&stored, damage);
    let before = world.listing(".");
    for command in [&["select", &run][..], &["changeset", &run, "--patch"]] {
        world
            .task(command)
            .assert_refused("files/z/new: is damaged");
    }
    assert_eq!(world.listing("."), before);

    world.fixture.write(&stored, "precious\n");
    world.select(&run);
    assert_eq!(world.fixture.read("z/new"), "precious\n");
}

const INTENT: &str = "{home}/.shepherd/tasks/.settling.json";

#[rstest]
fn a_damaged_intent_blocks_nothing(#[values("", "{\"run\":", "{}")] damage: &str) {
    let mut world = World::new(Full);
    let run = world.script("echo task >new");
    std::fs::write(world.fixture.path(INTENT), damage).unwrap();
    assert!(world.task(&["list"]).stdout.contains("unsettled"));
    assert!(!world.fixture.path("new").exists());
    world.fixture.write(INTENT, "");
    world.select(&run);
    assert_eq!(world.fixture.read("new"), "task\n");
}

needs_strace! {
    #[test]
    fn a_half_applied_run_is_finished_even_if_its_intent_is_lost() {
        let mut world = World::new(Full);
        let run = world.script("rm a.txt run.sh; mkdir z; echo task >z/new");
        let exists = |world: &World| ["a.txt", "run.sh", "z/new"].map(|it| world.fixture.path(it).exists());
        // The first call belongs to the proof that there is room.
        assert!(kill_select(&world, &run, "unlinkat", 3));
        assert_eq!(exists(&world), [false, true, false]);
        world.fixture.write(INTENT, "");
        assert!(world.task(&["list"]).stdout.contains("selected"));
        assert_eq!(exists(&world), [false, false, true]);
        assert!(!world.listing(".").concat().contains(".shepherd-"));
    }

    #[rstest]
    fn output_is_synced_before_its_record_and_drafts_before_their_renames(#[values(1, 600)] files: usize) {
        let world = World::new(Full);
        let traced = |args: &[&str]| {
            let mut strace = world.fixture.command("strace");
            strace.args(["-fy", "-e", "fsync,syncfs,?renameat,?renameat2,?rename", "-o"]).arg(world.fixture.path("{home}/calls"));
            let ran = support::run(strace.args([support::SHEPHERD, "task"]).args(args));
            assert_eq!(ran.code, 0, "{ran:?}");
            (ran.json(), Vec::from_iter(world.fixture.read("{home}/calls").lines().map(str::to_owned)))
        };
        let sync = |calls: &[String], file: &str| {
            calls.iter().position(|it| it.contains("syncfs(") || (it.contains("fsync(") && it.contains(file))).unwrap()
        };
        let script = format!("for n in $(seq {files}); do echo $n >new$n; done");
        let (report, calls) = traced(&["run", "--json", "--rw", "code=.", "--", "sh", "-c", &script]);
        assert!(sync(&calls, "files/new1>") < calls.iter().rposition(|it| it.contains("run.json")).unwrap());

        let (_, calls) = traced(&["select", "--json", report["run"].as_str().unwrap()]);
        let renames_output = |it: &String| it.contains(".tmp\", ") && it.contains("\"new");
        assert!(sync(&calls, ".0.tmp>") < calls.iter().position(renames_output).unwrap());
        assert!(calls.iter().filter(|it| it.contains("sync")).count() < 20, "{calls:#?}");
        assert_eq!(world.fixture.read(&format!("new{files}")), format!("{files}\n"));
    }
}
