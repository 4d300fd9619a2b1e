use std::cell::RefCell;

use gitfixture::needs_gh;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use rstest::rstest;
use serde_json::{Value, json};

use super::hub::{Hub, comment, thread, with};
use crate::support::{Ran, property_config, without_writing};

/// Suggests `lines`, each of which ends in a newline, for lines `first` to `last` of `a.txt`.
fn suggest(id: &str, first: usize, last: usize, lines: &str) -> Value {
    let range = json!({ "startLine": (first != last).then_some(first), "line": last });
    with(
        thread(
            id,
            "them",
            &format!(
                "Better:\r\n````suggestion\r\n{}````",
                lines.replace('\n', "\r\n")
            ),
        ),
        range,
    )
}

fn at(path: &str, id: &str) -> Value {
    with(suggest(id, 1, 1, "new\n"), json!({ "path": path }))
}

fn suggestions(hub: &Hub, threads: Value, flags: &[&str]) -> Ran {
    hub.pull(json!({ "reviewThreads": threads }));
    without_writing(hub, || {
        hub.shepherd(&[&["pr", "suggestions"], flags].concat())
    })
}

/// Pipes the patch to the command that Shepherd names.
fn apply(hub: &Hub, threads: Value) {
    let ran = suggestions(hub, threads, &[]);
    let (_, command) = ran
        .stderr
        .split_once("pipe this to: ")
        .unwrap_or_else(|| panic!("{ran:?}"));
    std::fs::write(hub.path("{home}/patch"), &ran.stdout).unwrap();
    let applied = hub.shell(&format!("cat ~/patch | {command}"));
    assert_eq!(applied.code, 0, "{applied:?}");
}

/// A stretch of lines, and what a reviewer would have in its place.
type Stretch = (Vec<&'static str>, Option<Vec<&'static str>>);

fn files() -> impl Strategy<Value = Vec<(Vec<Stretch>, bool, bool)>> {
    let line = || {
        prop::sample::select(&[
            "",
            "a",
            "a",
            "b ",
            "\tc",
            "é",
            "-- x",
            "+++ y",
            "@@ -1 +1 @@",
            "\\ No newline",
            "```",
        ])
    };
    let stretch = (
        prop::collection::vec(line(), 1..4),
        prop::option::of(prop::collection::vec(line(), 0..4)),
    );
    prop::collection::vec(
        (
            prop::collection::vec(stretch, 1..9),
            any::<bool>(),
            any::<bool>(),
        ),
        12,
    )
}

needs_gh!(
    #[rstest]
    #[case::near_each_other("1\n2\n3\n4\n5\n6\n7\n8\n", json!([suggest("B", 7, 7, "g\n"), suggest("A", 5, 5, "e\nE\n")]), "1\n2\n3\n4\ne\nE\n6\ng\n8\n")]
    #[case::deletion("1\n2\n3\n", json!([suggest("A", 1, 2, "")]), "3\n")]
    #[case::blank_line("1\n2\n3\n", json!([suggest("A", 2, 2, "\n")]), "1\n\n3\n")]
    #[case::everything("1\n", json!([suggest("A", 1, 1, "")]), "")]
    #[case::crlf("1\r\n2", json!([suggest("A", 2, 2, "b\nc\n")]), "1\r\nb\r\nc")]
    #[case::mixed_ends("1\r\n2\n3\r\n", json!([suggest("A", 2, 2, "b\nc\n")]), "1\r\nb\nc\n3\r\n")]
    #[case::last_line_deleted("1\n2", json!([suggest("A", 2, 2, "")]), "1")]
    #[case::bom("\u{feff}1\n", json!([suggest("A", 1, 1, "a\n")]), "\u{feff}a\n")]
    #[case::regex("1\n", json!([suggest("A", 1, 1, "/^[a-z]^\\d[^]]^[[:alpha:]]/\n")]), "/^[a-z]^\\d[^]]^[[:alpha:]]/\n")]
    #[case::made_twice("1\n", json!([at("a.txt", "A"), at("a.txt", "B")]), "new\n")]
    #[case::revised("1\n", json!([with(at("a.txt", "A"), json!({ "comments": [comment("1", "them", "```suggestion\nx\n```"), comment("2", "them", "```suggestion\ny\n```"), comment("3", "me", "ok")] }))]), "y\n")]
    fn git_apply_gives_the_suggested_bytes(
        #[case] before: &str,
        #[case] threads: Value,
        #[case] after: &str,
    ) {
        let mut hub = Hub::new();
        hub.push("a.txt", before).enter("src");
        apply(&hub, threads);
        assert_eq!(hub.read("../a.txt"), after);
    }

    #[test]
    fn random_suggestions_give_exactly_the_expected_bytes() {
        let hub = RefCell::new(Hub::new());
        let check = |files: Vec<(Vec<Stretch>, bool, bool)>| {
            let (mut hub, mut threads, mut expected) =
                (hub.borrow_mut(), vec![at("a.txt", "always")], Vec::new());
            for (number, (stretches, has_crlf, has_final_end)) in files.iter().enumerate() {
                let (path, mut old, mut new) = (format!("file{number}"), Vec::new(), Vec::new());
                for (lines, replacement) in stretches {
                    let first = old.len() + 1;
                    old.extend(lines.iter().copied());
                    new.extend(replacement.as_ref().unwrap_or(lines).iter().copied());
                    if let Some(replacement) = replacement {
                        let text: String = replacement.iter().map(|it| format!("{it}\n")).collect();
                        threads.insert(
                            0,
                            with(
                                suggest(&format!("{path}:{first}"), first, old.len(), &text),
                                json!({ "path": path }),
                            ),
                        );
                    }
                }
                // Otherwise the last line would not exist, or nothing would show what the line end is.
                let has_final_end = *has_final_end || old.last() == Some(&"") || old.len() == 1;
                let end = if *has_crlf { "\r\n" } else { "\n" };
                let join = |lines: &[&str]| {
                    lines.join(end)
                        + if has_final_end && !lines.is_empty() {
                            end
                        } else {
                            ""
                        }
                };
                std::fs::write(hub.path(&path), join(&old)).unwrap();
                expected.push((path, join(&new)));
            }
            hub.push("a.txt", "old\n");
            apply(&hub, threads.into());
            for (path, content) in expected {
                prop_assert_eq!(hub.read(&path), content, "{}", path);
            }
            Ok(())
        };
        TestRunner::new(property_config(12))
            .run(&files(), check)
            .unwrap();
    }

    #[test]
    fn odd_names_modes_and_converted_checkouts_take_the_patch() {
        let mut hub = Hub::new();
        let names = [
            "with space ",
            "q\"uo\\te",
            "é\t\n",
            ":(glob)*",
            "-x",
            "windows.txt",
        ];
        hub.write(".gitattributes", "windows.txt text eol=crlf\n");
        for name in names {
            hub.push(
                name,
                if name == "windows.txt" {
                    "old\r\n"
                } else {
                    "old\n"
                },
            );
        }
        hub.shell("chmod +x ./-x");
        hub.push("a.txt", "");
        apply(&hub, names.map(|name| at(name, name)).into());
        assert_eq!(
            names.map(|name| hub.read(name)),
            ["new\n", "new\n", "new\n", "new\n", "new\n", "new\r\n"]
        );
        assert_eq!(hub.git(["diff", "--summary"]), "");
    }

    #[test]
    fn threads_that_give_no_patch_are_listed_and_fail_only_when_asked_for() {
        let hub = Hub::new();
        let but = |id, keys| with(at("a.txt", id), keys);
        let threads = json!([
            at("a.txt", "good"),
            but("resolved", json!({ "isResolved": true })),
            but("outdated", json!({ "isOutdated": true })),
            but("left", json!({ "diffSide": "LEFT" })),
            but("across", json!({ "startDiffSide": "LEFT" })),
            but("file", json!({ "subjectType": "FILE" })),
            thread("prose", "them", "Hm."),
            suggest("same", 1, 1, "alpha\n"),
        ]);
        let report = suggestions(&hub, threads.clone(), &["--json"]).json();
        assert_eq!(report["threads"], json!(["good"]));
        assert_eq!(
            crate::support::column(&report["skipped"], "thread"),
            [
                "resolved", "outdated", "left", "across", "file", "prose", "same"
            ]
        );
        assert_eq!(
            report["patch"],
            suggestions(&hub, threads.clone(), &["--thread", "good"]).stdout
        );
        suggestions(
            &hub,
            threads.clone(),
            &["--thread", "good", "--thread", "left"],
        )
        .assert_refused("left: it is on the left");
        suggestions(&hub, threads, &["--thread", "absent"])
            .assert_refused("absent: the pull request has no such thread");
    }

    #[rstest]
    #[case(suggest("bad", 1, 1, "other\n"), "overlaps good")]
    #[case(suggest("bad", 2, 2, "x\n"), "ends at line 2")]
    #[case(suggest("bad", 3, 2, "x\n"), "range of lines")]
    #[case(at("../main/a.txt", "bad"), "not a path inside")]
    #[case(at("/etc/passwd", "bad"), "not a path inside")]
    #[case(at(".GIT/config", "bad"), "not a path inside")]
    #[case(at("link", "bad"), "not a regular file")]
    #[case(at("src", "bad"), "not a regular file")]
    #[case(at("*.sh", "bad"), "not a regular file")]
    #[case(thread("bad", "them", "```suggestion\nx"), "no closing fence")]
    #[case(
        suggest("bad", 1, 1, "\u{1b}[31mred[0]\n"),
        "has ^[, which is also how gh"
    )]
    #[case(suggest("bad", 1, 1, "ring \u{7}\n"), "has ^G")]
    #[case(suggest("bad", 1, 1, "split(\"\\u001f\")\n"), "has ^_")]
    fn one_failure_leaves_stdout_empty(#[case] bad: Value, #[case] cause: &str) {
        let ran = suggestions(
            &Hub::new(),
            json!([at("a.txt", "good"), at("run.sh", "fine"), bad]),
            &[],
        );
        ran.assert_refused("failed: bad: ");
        ran.assert_refused(cause);
    }

    #[test]
    fn gh_leaves_delete_alone_so_it_needs_no_doubt() {
        let (hub, line) = (Hub::new(), "raw \u{7f}, escaped \\u007f, plain ^?\n");
        apply(&hub, json!([suggest("T", 1, 1, line)]));
        assert_eq!(hub.read("a.txt"), line);
    }

    #[test]
    fn the_patch_is_built_on_the_head_and_checked_against_the_lane() {
        let mut hub = Hub::new();
        hub.push("a.txt", "1\n2\n3\n4\n5\n6\n")
            .commit("a.txt", "0\n1\n2\n3\n4\n5\n6\n")
            .enter("src");
        apply(&hub, json!([suggest("T", 6, 6, "six\n")]));
        assert_eq!(hub.read("../a.txt"), "0\n1\n2\n3\n4\n5\nsix\n");
        hub.git(["commit", "-qam", "applied"]);
        let ran = suggestions(
            &hub,
            json!([suggest("T", 6, 6, "VI\n"), at("run.sh", "fine")]),
            &[],
        );
        ran.assert_refused("failed: T: the patch for its file does not fit");
        assert!(!ran.stderr.contains("fine"));
    }

    #[rstest]
    #[case::shifted_onto_its_twin(|block: &str| format!("{}{block}-\n{block}", "0\n".repeat(9)))]
    #[case::already_applied(|block: &str| format!("{block}-\n{}", block.replace('4', "new")))]
    fn a_patch_never_lands_on_a_repeated_block(#[case] local: fn(&str) -> String) {
        let (mut hub, block) = (Hub::new(), "1\n2\n3\n4\n5\n6\n7\n8\n");
        let threads = || json!([suggest("T", 13, 13, "new\n")]);
        hub.push("a.txt", format!("{block}-\n{block}"))
            .commit("run.sh", "");
        assert_eq!(suggestions(&hub, threads(), &[]).code, 0);
        hub.commit("a.txt", &local(block));
        suggestions(&hub, threads(), &[]).assert_refused("could land in the wrong place");
    }

    #[rstest]
    fn a_pair_that_is_taken_as_written_gets_a_warning(
        #[values("[^A-Z]", "grep ^GET", "a^_b")] line: &str,
    ) {
        let ran = suggestions(
            &Hub::new(),
            json!([suggest("T", 1, 1, &format!("{line}\n"))]),
            &[],
        );
        assert!(
            ran.stdout.contains(line) && ran.stderr.contains("warning: T: it has ^"),
            "{ran:?}"
        );
        assert!(ran.stderr.contains("1 suggestion by them"), "{ran:?}");
    }

    #[test]
    fn the_lane_must_be_a_provably_clean_descendant() {
        let (mut hub, threads) = (Hub::new(), || json!([at("a.txt", "T")]));
        hub.push("new.txt", "x").enter("{main}");
        suggestions(&hub, threads(), &[]).assert_refused("not known to descend");
        let lock = "{main}/.git/worktrees/lane/index.lock";
        hub.enter("{lane}").write(lock, "");
        suggestions(&hub, threads(), &[]).assert_refused("only in a clean lane");
        std::fs::remove_file(hub.path(lock)).unwrap();
        hub.hide_edit("run.sh");
        assert_eq!(hub.plain_status().unwrap(), "");
        suggestions(&hub, threads(), &[]).assert_refused("only in a clean lane");
    }

    #[test]
    fn a_missing_head_gets_a_fetch_command_that_works() {
        let hub = Hub::new();
        let make = "git clone -q . ~/acme/app.git && cd ~/acme/app.git && git commit -q --allow-empty -m x && git update-ref refs/pull/7/head HEAD && git rev-parse HEAD";
        let head = hub.shell(make).stdout.trim().to_owned();
        hub.git(["remote", "set-url", "origin", "git@github.com:fork/app.git"]);
        hub.git([
            "remote".into(),
            "add".into(),
            "upstream".into(),
            hub.expand("{home}/acme/app.git"),
        ]);
        let ran = suggestions(hub.pull(json!({ "headRefOid": head })), json!([]), &[]);
        ran.assert_refused(" fetch upstream refs/pull/7/head");
        assert_eq!(hub.shell(ran.stderr.split_once("try: ").unwrap().1).code, 0);
        assert_eq!(hub.git(["rev-parse", "FETCH_HEAD"]), head);
    }
);
