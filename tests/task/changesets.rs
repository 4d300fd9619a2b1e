//! What a run is said to have changed, and that selecting it equals running it directly.

use gitfixture::Step;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use rstest::rstest;
use serde_json::json;

use super::world::Host::{Full, NoNamespaces};
use super::world::{Host, User, World};
use crate::support;

const EVERY_KIND: &str = r"echo more >>a.txt; chmod +x run.sh; ln -sfn src link; rm -r src
                           mkdir -p new/deep; printf '\0\377\r\n' >new/deep/image.bin; touch same; rm same";

/// Runs `script` directly on a copy of the lane, and lists the result.
fn expected(world: &mut World, script: &str) -> Vec<String> {
    let (from, to) = ("{lane}".into(), "{home}/direct".into());
    world
        .fixture
        .step(Step::Copy { from, to })
        .enter("{home}/direct");
    world
        .fixture
        .step(Step::Shell {
            script: script.into(),
        })
        .enter("{lane}");
    world.listing("{home}/direct")
}

#[rstest]
fn every_kind_of_change_is_listed_patched_and_applied(#[values(Full, NoNamespaces)] host: Host) {
    let mut world = World::new(host);
    let (direct, original) = (expected(&mut world, EVERY_KIND), world.listing("."));
    let run = world.script(EVERY_KIND);
    assert_eq!(world.listing("."), original);
    assert_eq!(
        world.changeset(&run)["changed_paths"],
        json!([
            "a.txt",
            "link",
            "new/deep/image.bin",
            "run.sh",
            "src/lib.txt"
        ])
    );

    world.select(&run);
    assert_eq!(world.listing("."), direct);
    // The patch still describes the run after it has been applied.
    std::fs::write(
        world.fixture.path("{home}/patch"),
        world.task(&["changeset", &run, "--patch"]).stdout,
    )
    .unwrap();
    world
        .fixture
        .enter("{main}")
        .git(["apply", "../../home/patch"]);
    assert_eq!(world.listing("{main}"), direct);
}

#[rstest]
fn a_rewrite_with_the_same_bytes_is_no_change_and_a_hidden_edit_is(
    #[values(Full, NoNamespaces)] host: Host,
) {
    let world = World::new(host);
    let run = world.script("cp a.txt b; mv b a.txt; cp -p run.sh ref; echo 'echo ho' >run.sh; touch -r ref run.sh; rm ref");
    assert_eq!(world.changeset(&run)["changed_paths"], json!(["run.sh"]));
}

#[rstest]
fn ignored_output_is_counted_apart_and_applied_on_request(
    #[values(Full, NoNamespaces)] host: Host,
    #[values(false, true)] asked: bool,
) {
    let mut world = World::new(host);
    world
        .fixture
        .commit("kept.log", "tracked\n")
        .commit(".gitignore", "*.log\nbuild/\n");
    let run = world.script("mkdir -p build/empty logs; echo x | tee build/app logs/a.log kept.log mine; echo mine >>.gitignore");
    let changeset = world.changeset(&run);
    assert_eq!(
        (&changeset["changed_paths"], &changeset["ignored"]),
        (&json!([".gitignore", "kept.log", "mine"]), &json!(3))
    );

    assert_eq!(
        world
            .task(&["select", &run, "--include-ignored"][..2 + usize::from(asked)])
            .code,
        0
    );
    assert_eq!(
        ["build", "logs", "mine"].map(|it| world.fixture.path(it).exists()),
        [asked, asked, true]
    );
}

#[rstest]
fn a_submodules_own_rules_decide_what_is_ignored(#[values(Full, NoNamespaces)] host: Host) {
    let mut world = World::new(host);
    world
        .fixture
        .step(Step::Submodule {
            path: "sub".into(),
            nested: None,
        })
        .write("sub/.gitignore", "*.o\n");
    let run = world.script("touch a.o sub/a.o sub/b.c");
    assert_eq!(
        world.changeset(&run)["changed_paths"],
        json!(["a.o", "sub/b.c"])
    );
}

#[rstest]
fn nothing_is_ever_applied_inside_dot_git(#[values(Full, NoNamespaces)] host: Host) {
    let mut world = World::new(host);
    world.fixture.enter("{main}");
    let script = "rm -rf .git; mkdir -p .git/hooks new/.GIT; echo evil | tee .git/hooks/pre-commit new/.GIT/config ok";
    let report = world
        .task(&[
            "run", "--json", "--rw", "code=.", "--", "sh", "-euc", script,
        ])
        .json();
    let run = report["run"].as_str().unwrap();
    assert_eq!(world.changeset(run)["changed_paths"], json!(["ok"]));

    let before = gitfixture::Snapshot::of(&world.fixture.path(".git"));
    assert_eq!(world.task(&["select", run, "--include-ignored"]).code, 0);
    assert_eq!(
        gitfixture::Snapshot::of(&world.fixture.path(".git")),
        before
    );
    assert!(world.fixture.path("ok").exists() && !world.fixture.path("new").exists());
}

gitfixture::needs_non_utf8_names! {
    #[rstest]
    fn an_ordinary_user_can_settle_closed_files_and_odd_names(
        #[values(Full, NoNamespaces)] host: Host,
        #[values("select", "discard")] verb: &str,
    ) {
        let world = World::new(host).run_by(User::Ordinary);
        let run = world.script("mkdir shut; echo x >shut/bad$(printf '\\377'); chmod 000 shut/* ; chmod 500 shut; chmod 4755 run.sh; mkfifo pipe");
        assert_eq!(
            world.changeset(&run)["changed_paths"],
            json!(["run.sh", r"shut/bad\xff"])
        );
        assert_eq!(world.task(&[verb, &run]).code, 0);
        let listing = world.listing(".").join("\n");
        for entry in [
            r#""shut" 40500"#,
            r#""shut/bad\xFF" 100000"#,
            r#""run.sh" 100755"#,
        ] {
            assert_eq!(listing.contains(entry), verb == "select", "{listing}");
        }
    }
}

#[rstest]
fn a_bare_repository_and_a_fifo_are_left_alone_and_a_link_points_at_the_real_folder(
    #[values(Full, NoNamespaces)] host: Host,
) {
    let mut world = World::new(host);
    world
        .fixture
        .step(Step::Fifo {
            path: "pipe".into(),
        })
        .git(["init", "-q", "--bare", "store"]);
    let run =
        world.script(r#"echo evil >store/post-update; touch -c pipe; ln -s "$PWD/a.txt" absolute"#);
    assert_eq!(world.changeset(&run)["changed_paths"], json!(["absolute"]));
    world.select(&run);
    assert_eq!(
        world.fixture.path("absolute").read_link().unwrap(),
        world.fixture.path("a.txt")
    );
}

/// One shell command, which may well fail in the state that it meets.
fn edit() -> impl Strategy<Value = String> {
    let path = || {
        select(
            &[
                "a.txt",
                "link",
                "src",
                "src/lib.txt",
                "src/deep",
                "src/deep/x",
                "new",
                "new/x",
            ][..],
        )
    };
    let shape = select(
        &[
            "echo one >A",
            "echo two >>A",
            "rm -rf A",
            "mkdir -p A",
            "rm -rf A; mkdir A",
            "rm -rf A; echo three >A",
            "rm -rf A; ln -s B A",
            "chmod 755 A",
            "chmod 700 A",
            "mv A B",
            "cp -R A copy",
        ][..],
    );
    (shape, path(), path()).prop_map(|(shape, a, b)| {
        format!(
            "({}) 2>/dev/null || true",
            shape.replace('A', a).replace('B', b)
        )
    })
}

proptest! {
    #![proptest_config(support::property_config(48))]

    #[test]
    fn selecting_gives_the_tree_that_running_directly_gives(
        earlier in vec(edit(), 0..4),
        edits in vec(edit(), 1..8),
        host in select(&[Full, NoNamespaces][..]),
    ) {
        let mut world = World::new(host);
        world.fixture.step(Step::Shell { script: earlier.join("\n") });
        let script = edits.join("\n");
        let direct = expected(&mut world, &script);
        world.select(&world.script(&script));
        prop_assert_eq!(world.listing("."), direct);
    }
}

#[rstest]
fn folders_of_one_repository_have_their_own_grants_and_changesets(
    #[values(Full, NoNamespaces)] host: Host,
) {
    let mut world = World::new(host);
    world
        .fixture
        .commit("docs/a", "a\n")
        .commit("web/a", "a\n")
        .commit("other/a", "a\n");
    let script = r#"for path in docs/a other/a a.txt; do if (echo x >>$path); then exit 1; fi; done
                    touch "$SHEPHERD_BIND_SRC/one" "$SHEPHERD_BIND_WEB/two""#;
    let grants = ["--ro=docs=docs", "--rw=src=src", "--rw=web=web"];
    let ran = world.task(&[&["run", "--json"], &grants[..], &["--", "sh", "-c", script]].concat());
    assert_eq!(ran.code, 0, "{ran:?}");
    for (name, path) in [("src", "one"), ("web", "two")] {
        let listed = world.task(&[
            "changeset",
            ran.json()["run"].as_str().unwrap(),
            "--name",
            name,
            "--json",
        ]);
        assert_eq!(listed.json()["changed_paths"], json!([path]));
    }
}
