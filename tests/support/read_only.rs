//! Proves the promise that inspection never writes, by its effects and by its Git calls.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use gitfixture::{Fixture, GitCall};

/// Runs `work`, and fails if it changed a repository, ran a mutating verb or left scratch files.
pub fn without_writing<T>(fixture: &Fixture, work: impl FnOnce() -> T) -> T {
    watching(fixture, None, work)
}

/// The same, except that files below `allowed`, a path inside `{repos}`, may change.
pub fn writing_only_under<T>(fixture: &Fixture, allowed: &str, work: impl FnOnce() -> T) -> T {
    watching(fixture, Some(allowed), work)
}

fn watching<T>(fixture: &Fixture, allowed: Option<&str>, work: impl FnOnce() -> T) -> T {
    let before = fixture.snapshot();
    fixture.take_git_calls();
    let result = work();
    let mut written = fixture.snapshot().differences(&before);
    // The folders above an allowed path get a new mtime when the path is created.
    let overlap = |one: &str, other: &str| {
        Path::new(one).starts_with(other) || Path::new(other).starts_with(one)
    };
    written.retain(|path| !allowed.is_some_and(|it| overlap(path, it)));
    assert_eq!(written, [""; 0], "it wrote");
    assert_only_read(fixture);
    assert_no_scratch_left(fixture);
    result
}

fn assert_only_read(fixture: &Fixture) {
    let is_old_git = LazyCell::new(|| !fixture.has_no_lazy_fetch());
    for call in fixture.take_git_calls() {
        let has_flag = call.options.contains(&"--no-lazy-fetch".into());
        let has_variables = call.no_lazy_fetch.as_deref() == Some("1")
            && call.allow_protocol.as_deref() == Some("none");
        let cannot_fetch = has_flag || call.verb == "version" || (has_variables && *is_old_git);
        assert!(cannot_fetch, "may fetch: {call:?}");
        assert!(only_reads(fixture, &call), "may write: {call:?}");
    }
}

/// Runs `work`, whose one mutating Git call must be `git worktree VERB`.
pub fn changing_only_by<T>(fixture: &Fixture, verb: &str, work: impl FnOnce() -> T) -> T {
    fixture.take_git_calls();
    let result = work();
    let mut calls = fixture.take_git_calls();
    calls.retain(|call| !only_reads(fixture, call));
    let changes: Vec<_> = calls
        .iter()
        .map(|call| [call.verb.as_str(), &call.args[0]])
        .collect();
    assert_eq!(changes, [["worktree", verb]]);
    assert_no_scratch_left(fixture);
    result
}

pub fn assert_no_scratch_left(fixture: &Fixture) {
    let left: Vec<_> = fixture.path("{tmp}").read_dir().unwrap().collect();
    assert!(left.is_empty(), "scratch files were left: {left:?}");
}

/// Whether the index and the objects are those of one `.git`.
fn is_replica(call: &GitCall) -> bool {
    let [index, objects] =
        [&call.index_file, &call.object_directory].map(|it| it.as_deref()?.parent());
    index == objects && index.is_some_and(|it| it.ends_with(".git"))
}

fn only_reads(fixture: &Fixture, call: &GitCall) -> bool {
    let has = |word: &str| call.args.iter().any(|arg| arg == word);
    let is_scratch = |path: &Option<PathBuf>| {
        (path.as_ref()).is_some_and(|path| !path.starts_with(fixture.path("{repos}")))
    };
    match call.verb.as_str() {
        // These build a snapshot's checkout.
        "init" | "hash-object" | "pack-objects" | "update-ref" | "symbolic-ref" | "config"
        | "add" | "update-index"
            if is_scratch(&call.index_file)
                && is_scratch(&call.object_directory)
                && is_replica(call) =>
        {
            true
        }
        "version" | "cat-file" | "diff-tree" | "log" | "rev-list" | "check-attr"
        | "check-ignore" | "diff-index" | "for-each-ref" | "ls-files" | "ls-tree"
        | "merge-base" | "rev-parse" | "show-ref" | "status" | "var" => true,
        "apply" => has("--check"),
        "diff" => has("--no-index"),
        "config" => has("--get-regexp"),
        "symbolic-ref" => call.args.len() == 2 && has("-q"),
        "worktree" => call.args[0] == "list",
        "update-index" => {
            let stores_nothing = has("--index-info") || has("--info-only");
            is_scratch(&call.index_file) && (stores_nothing || is_scratch(&call.object_directory))
        }
        "merge-tree" | "commit-tree" => is_scratch(&call.object_directory),
        "write-tree" => is_scratch(&call.index_file) && is_scratch(&call.object_directory),
        "read-tree" => is_scratch(&call.index_file),
        _ => false,
    }
}

#[test]
#[should_panic(expected = "it wrote")]
fn a_lock_that_came_and_went_is_noticed() {
    let mut fixture = Fixture::new(Default::default());
    fixture.step(gitfixture::Step::Touch {
        path: "{git_dir}".into(),
    });
    let lock = fixture.path("{git_dir}/index.lock");
    without_writing(&fixture, || {
        std::fs::write(&lock, "").unwrap();
        std::fs::remove_file(&lock).unwrap();
    });
}

#[test]
#[should_panic(expected = "may write")]
fn a_mutating_verb_is_noticed_even_when_it_changes_nothing() {
    let fixture = Fixture::new(Default::default());
    let mut stash = fixture.command("sh");
    stash.args(["-c", "git --no-lazy-fetch stash list"]);
    without_writing(&fixture, || super::run(&mut stash));
}

#[test]
#[should_panic(expected = "may fetch")]
fn the_variables_do_not_replace_the_flag_where_git_has_the_flag() {
    let fixture = Fixture::new(Default::default());
    let script = "GIT_NO_LAZY_FETCH=1 GIT_ALLOW_PROTOCOL=none git log";
    without_writing(&fixture, || {
        super::run(fixture.command("sh").args(["-c", script]))
    });
}

gitfixture::needs_old_git! {
    #[test]
    #[should_panic(expected = "may fetch")]
    fn an_old_git_needs_both_variables() {
        let fixture = Fixture::with_git(gitfixture::old_git().unwrap(), Default::default());
        let script = "GIT_NO_LAZY_FETCH=1 git log";
        without_writing(&fixture, || super::run(fixture.command("sh").args(["-c", script])));
    }
}
