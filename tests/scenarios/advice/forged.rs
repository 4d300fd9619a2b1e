//! Puts bad advice on a true board, to show that each kind of broken promise is noticed.

use std::panic::{self, AssertUnwindSafe};

use gitfixture::{Fixture, Step, Variant};
use libtest_mimic::Trial;

use super::{Reader, rows};
use crate::trial;

/// A name, the advice, and a part of the complaint.
#[rustfmt::skip]
const CASES: [(&str, &str, &str); 10] = [
    ("fails", "false", "the advice failed"),
    ("idles", "true", "the advice changed nothing"),
    ("checks-nothing", "shepherd verify --help", "no check ran"),
    ("stages-on-the-base", "git -C {main} add --all; git status", "the advice staged"),
    ("commits-on-the-base", "git -C {main} commit -am loose; git status", "the advice committed"),
    ("merges-a-stale-base", "git reset -q; git merge {base}", "which is stale"),
    ("lands-on-a-stale-base", "git -C {main} merge --ff-only lane/demo.1; git add .", "moved without"),
    ("drops-a-commit", "git reset --soft HEAD~; git status", "lost commits"),
    ("unstages", "git reset; git status", "lost what was staged"),
    ("deletes-a-file", "git clean -f; git status", "the advice lost \""),
];

pub fn trials() -> impl Iterator<Item = Trial> {
    CASES.into_iter().map(|(name, next, complaint)| {
        trial::new(format!("bad-advice::{name}"), move || {
            check(next, complaint)
        })
    })
}

fn check(next: &str, complaint: &str) {
    let mut fixture = Fixture::new(Variant::default());
    let news = Step::Commit {
        files: [("news.txt".into(), "news\n".into())].into(),
    };
    let (branch, steps) = (None, vec![news]);
    fixture.steps(&[Step::Origin, Step::Teammate { branch, steps }, Step::Fetch]);
    fixture
        .commit("b.txt", "b\n")
        .write("{main}/a.txt", "loose\n");
    fixture
        .write("new.txt", "new\n")
        .write("run.sh", "staged\n");
    fixture.git(["add", "run.sh"]);

    let reader = Reader {
        fixture: &fixture,
        folder: fixture.lane().into(),
        env: Default::default(),
        status: vec!["status".into(), "--json".into()],
    };
    let board = reader.board();
    let mut row = rows(&board)
        .find(|row| row["name"] == "lane/demo.1")
        .unwrap()
        .clone();
    row["next"] = fixture.expand(next).to_str().into();
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| reader.follow(&board, &row)));
    let message = outcome
        .expect_err("the advice passed")
        .downcast::<String>()
        .unwrap();
    assert!(message.contains(complaint), "{message}");
}
