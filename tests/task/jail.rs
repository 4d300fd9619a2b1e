//! What the kernel refuses, and what it lets through.

use gitfixture::Step;
use rstest::rstest;
use serde_json::json;

use super::world::Host::{Full, NoNamespaces};
use super::world::{Host, User, World};
use crate::support;

/// Each attempt is on the folder `$T`, which holds `file`.
const WRITES: [&str; 13] = [
    r#"echo x >"$T/new""#,
    r#"mkdir "$T/folder""#,
    r#"echo x >>"$T/file""#,
    r#": >"$T/file""#,
    r#"perl -e 'truncate $ARGV[0], 0 or exit 1' "$T/file""#,
    r#"rm "$T/file""#,
    r#"mv "$T/file" "$T/renamed""#,
    r#"ln "$T/file" "$T/hard""#,
    r#"ln -s file "$T/soft""#,
    r#"ln -f "$T/file" linked-in && echo x >>linked-in"#,
    r#"ln -sf "$T/file" way-out && echo x >>way-out"#,
    r#"sh -c 'sh -c "echo x >>\"\$T/file\""'"#,
    r#"echo x >>"/proc/$OUTER/root$T/file""#,
];
/// Landlock alone does not govern these.
const METADATA: [&str; 3] = [
    r#"chmod 600 "$T/file""#,
    r#"touch -c -t 200001010000 "$T/file""#,
    r#"mount -o remount,bind,rw / ; chmod 600 "$T/file""#,
];

/// The attempts that succeeded, on the read-only binding and on an unbound folder.
fn successes(world: &World, flags: &[&str], attempts: &[&str]) -> Vec<String> {
    let mut script = format!("export OUTER={} T\n", std::process::id());
    for target in ["$SHEPHERD_BIND_DOCS", "{repos}/outside"] {
        for (number, attempt) in attempts.iter().enumerate() {
            script += &format!("T={target}; if ({attempt}) 2>/dev/null; then echo {number}; fi\n");
        }
    }
    let ran = world.try_script(flags, &script);
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stderr
        .lines()
        .map(|number| attempts[number.parse::<usize>().unwrap()].to_owned())
        .collect()
}

fn assert_confined(host: Host, user: User) {
    let world = World::new(host).run_by(user);
    let is_linux = cfg!(target_os = "linux");
    let governs_metadata = host == Full || !is_linux;
    let attempts = [&WRITES[..], if governs_metadata { &METADATA } else { &[] }].concat();
    let before = world.fixture.snapshot();
    assert_eq!(successes(&world, &[], &attempts), [""; 0]);
    assert_eq!(world.fixture.snapshot().differences(&before), [""; 0]);

    let report = world.try_script(&[], "true").json();
    let expected = match host {
        _ if !is_linux => "seatbelt_copy",
        Full => "landlock_overlay",
        _ => "landlock_copy",
    };
    assert_eq!(report["enforcement"], expected);
    assert_eq!(
        report["limits"].to_string().contains("chmod"),
        !governs_metadata
    );
}

gitfixture::needs_root! {
    #[rstest]
    fn root_cannot_write_outside_its_grants(#[values(Full, NoNamespaces)] host: Host) {
        assert!(rustix::process::geteuid().is_root());
        assert_confined(host, User::Same);
    }
}

gitfixture::needs_user_namespaces! {
    #[test]
    fn an_ordinary_user_cannot_write_outside_the_grants() {
        assert_confined(Full, User::Ordinary);
    }
}

#[test]
fn nor_can_one_without_namespaces() {
    assert_confined(NoNamespaces, User::Ordinary);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn every_attempt_works_when_nothing_is_enforced() {
    // Not the last one, which would remount the real root.
    for attempt in WRITES.iter().chain(&METADATA[..2]) {
        let world = World::new(Full);
        assert_eq!(
            successes(&world, &["--placement", "advisory"], &[attempt]),
            [*attempt; 2]
        );
    }
}

#[rstest]
fn the_usual_places_are_writable_and_git_can_read(
    #[values(Full, NoNamespaces)] host: Host,
    #[values(User::Same, User::Ordinary)] user: User,
    #[values("{lane}", "{main}")] place: &str,
) {
    let mut world = World::new(host);
    world
        .fixture
        .step(Step::Mkdir {
            path: "{home}/cache".into(),
        })
        .enter(place);
    let world = world.run_by(user);
    let script = r#"echo x >/dev/null; echo x >"$TMPDIR/t"; echo x >{home}/cache/kept; test "$SHEPHERD_BIND_A_B" -ef .
                    mv a.txt src/; git status --porcelain >/dev/stdout; git log --format=%s"#;
    let before = world.fixture.snapshot();
    let ran = world.task(&[
        "run",
        "--rw",
        "a-b=.",
        "--scratch",
        "{home}/cache",
        "--",
        "sh",
        "-euc",
        script,
    ]);
    assert_eq!(
        (ran.code, ran.stdout.as_str()),
        (0, " D a.txt\n?? src/a.txt\nbase\n"),
        "{ran:?}"
    );
    assert_eq!(world.fixture.snapshot().differences(&before), [""; 0]);
    assert_eq!(world.fixture.read("{home}/cache/kept"), "x\n");
}

#[rstest]
fn a_hard_link_that_was_already_there_leads_nowhere(#[values(Full, NoNamespaces)] host: Host) {
    let world = World::new(host);
    std::fs::hard_link(
        world.fixture.path("{repos}/docs/file"),
        world.fixture.path("twin"),
    )
    .unwrap();
    world.select(&world.script("echo more >>twin"));
    assert_eq!(
        [
            world.fixture.read("twin"),
            world.fixture.read("{repos}/docs/file")
        ],
        ["docs\nmore\n", "docs\n"]
    );
}

gitfixture::needs_user_namespaces! {
    #[test]
    fn a_folder_with_a_mount_inside_is_copied_in_place() {
        let world = World::new(Full);
        let script = r#"mount --bind ../docs src && "$0" task run --json --rw code=. -- sh -euc '
            test "$SHEPHERD_BIND_CODE" = "$1"; echo more >>src/file; ! chmod 600 ../docs/file' - "$PWD""#;
        let ran = support::run(world.fixture.command("unshare").args(["-Urm", "sh", "-c", script, support::SHEPHERD]));
        assert_eq!((ran.code, &ran.json()["enforcement"]), (0, &json!("landlock_mounted_copy")), "{ran:?}");
        assert_eq!(world.changeset(ran.json()["run"].as_str().unwrap())["changed_paths"], json!(["src/file"]));
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn with_no_jail_it_fails_closed_and_advisory_is_labelled() {
    let world = World::new(Host::NoLandlock);
    let ran = world.try_script(&[], "touch {home}/ran");
    assert!(
        ran.code == 1 && ran.stderr.contains("no jail works here"),
        "{ran:?}"
    );
    assert!(!world.fixture.path("{home}/ran").exists());
    assert_eq!(world.task(&["list", "--json"]).json()["runs"], json!([]));

    let report = world
        .try_script(&["--placement", "advisory"], "echo x >new")
        .json();
    assert_eq!(
        (&report["enforced"], &report["enforcement"]),
        (&json!(false), &json!("unenforced"))
    );
    assert!(!world.fixture.path("new").exists());
    assert_eq!(
        world
            .try_script(&["--placement", "advisory", "--no-network"], "true")
            .code,
        1
    );
}

#[rstest]
fn no_network_refuses_tcp_and_udp(
    #[values(Full, NoNamespaces)] host: Host,
    #[values("tcp", "udp")] protocol: &str,
) {
    let tcp = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = if protocol == "tcp" {
        tcp.local_addr()
    } else {
        udp.local_addr()
    }
    .unwrap()
    .port();
    let (world, script) = (
        World::new(host),
        format!("bash -c 'echo hi >/dev/{protocol}/127.0.0.1/{port}'"),
    );
    assert_eq!(world.try_script(&[], &script).code, 0);
    assert_eq!(world.try_script(&["--no-network"], &script).code, 1);
}

gitfixture::needs_root! {
    #[test]
    fn a_folder_that_a_group_shares_is_copied_for_an_ordinary_user() {
        let world = World::new(Full).run_by(User::Ordinary);
        assert_eq!(support::run(world.fixture.command("chgrp").args(["-R", "100", "."])).code, 0);
        world.select(&world.script("echo more >>a.txt"));
        assert_eq!(world.fixture.read("a.txt"), "alpha\nmore\n");
    }
}
