//! Advice is a promise: a board's `next`, run as printed, does what it says and no harm.

pub mod forged;
mod holdings;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use gitfixture::Fixture;
use serde_json::Value;

use crate::support::{self, Ran};
use crate::trial::note;
use holdings::Holdings;

/// The user who asked for a board, and who will do as the board says.
pub struct Reader<'a> {
    pub fixture: &'a Fixture,
    pub folder: PathBuf,
    pub env: BTreeMap<String, OsString>,
    /// Shepherd's arguments, which give the board as JSON.
    pub status: Vec<OsString>,
}

/// What a command says that it does.
#[derive(Clone, Copy, PartialEq)]
enum Promise {
    Shows,
    Verifies,
    Lands,
    Removes,
    FastForwards,
    Merges,
    Rebases,
    /// Any other change, which must at least lead to other advice.
    Mends,
}

impl Promise {
    fn of(command: &str) -> Self {
        const SHOWING: [&str; 10] = [
            "status",
            "diff",
            "log",
            "show",
            "show-ref",
            "check-attr",
            "rev-parse",
            "list",
            "ls",
            "version",
        ];
        let words = shlex::split(command).expect("a shell command");
        let has = |word: &str| {
            words
                .iter()
                .take_while(|it| *it != "--")
                .any(|it| it == word)
        };
        match () {
            () if has("verify") => Self::Verifies,
            () if has("land") => Self::Lands,
            () if has("remove") => Self::Removes,
            () if has("--ff-only") || (has("fetch") && has(".")) => Self::FastForwards,
            () if has("--onto") => Self::Rebases,
            () if has("merge") => Self::Merges,
            () if SHOWING.into_iter().any(has) || (has("branch") && has("--all")) => Self::Shows,
            () => Self::Mends,
        }
    }
}

impl Reader<'_> {
    pub fn board(&self) -> Value {
        let ran = support::run(self.command(support::SHEPHERD).args(&self.status));
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.json()
    }

    /// Follows a row's advice on a copy, so that the story goes on as if nobody had.
    pub fn rehearse(&self, board: &Value, row: &Value) {
        if row["next"].is_string() {
            self.fixture.on_a_copy(|| self.follow(board, row));
        }
    }

    pub fn follow(&self, board: &Value, row: &Value) {
        let next = row["next"].as_str().expect("advice to follow");
        let promise = Promise::of(next);
        let before = Holdings::of(self, board);
        // The one blank that advice leaves for its reader.
        let ran = self.shell(&next.replace("-- COMMAND", "-- true"));
        note(format!("{} advises: {next}\n{ran:?}", row["name"]));
        let worktree = self.worktree_of(row);

        match promise {
            Promise::Verifies => {
                let after = self.row_now(row);
                assert_ne!(after["evidence"], row["evidence"], "no check ran");
                assert!(
                    ran.code != 0 || after["next"] != next,
                    "the pass did not count"
                );
            }
            Promise::Merges => {
                let merging = self.git(&worktree, &["rev-parse", "--verify", "MERGE_HEAD"]);
                assert!(ran.code == 0 || merging.is_some(), "no merge began");
                before.assert_not_stale(
                    self,
                    &merging.unwrap_or_else(|| next.rsplit(' ').next().unwrap().into()),
                );
            }
            _ => assert_eq!(ran.code, 0, "the advice failed"),
        }
        match promise {
            Promise::Lands => {
                let landed = self.shell(&ran.stdout);
                assert_eq!(landed.code, 0, "the landing script failed: {landed:?}");
                let head = row["head"].as_str().unwrap();
                let has_head = |branch: &str| self.is_ancestor(head, branch);
                assert!(
                    before.moved_branches(self).iter().any(|it| has_head(it)),
                    "nothing landed"
                );
            }
            Promise::Removes => {
                let listed = self.git(
                    before.git_dir(),
                    &["--git-dir=.", "worktree", "list", "--porcelain"],
                );
                let entry = format!("worktree {}\n", worktree.display());
                assert!(
                    !worktree.exists() && !listed.unwrap().contains(&entry),
                    "the lane is still there"
                );
            }
            Promise::Rebases => {
                let [from, onto] = [0, 1].map(|it| next.rsplit(' ').nth(it).unwrap());
                let log = |range: String| self.git(&worktree, &["log", "--format=%B", &range]);
                assert_eq!(
                    log(format!("{onto}..HEAD")).unwrap(),
                    log(format!("{from}..{}", row["head"].as_str().unwrap())).unwrap(),
                    "the lane's own commits did not move"
                );
            }
            Promise::FastForwards | Promise::Mends => {
                let (now, was) = (
                    self.row_now(row),
                    rows(board).find(|it| it["worktree"] == row["worktree"]),
                );
                assert_ne!(
                    now["next"],
                    was.unwrap()["next"],
                    "the advice changed nothing"
                );
            }
            Promise::Shows | Promise::Verifies | Promise::Merges => {}
        }

        before.assert_bases_unharmed(self, promise);
        // A landed lane's commits may go, since the base has their changes, and so may rebased ones.
        let spent = row["head"].as_str().filter(|_| {
            promise == Promise::Rebases || (promise == Promise::Removes && row["landed"] == true)
        });
        before.assert_no_work_lost(self, spent);
    }

    fn row_now(&self, row: &Value) -> Value {
        let board = self.board();
        // A repair gives the lane its new path.
        let by = |key: &str| rows(&board).find(|it| it[key] == row[key]);
        let now = by("worktree").or_else(|| by("name"));
        now.expect("the lane's row").clone()
    }

    fn worktree_of(&self, row: &Value) -> PathBuf {
        self.fixture
            .path(&row["worktree"].as_str().unwrap().replace(r"\xff", "{0xff}"))
    }

    fn command(&self, program: &str) -> Command {
        let mut command = support::with_shepherd_on_path(self.fixture.command(program));
        command.current_dir(&self.folder).envs(&self.env);
        command
    }

    fn shell(&self, script: &str) -> Ran {
        let mut shell = self.command("sh");
        // Advice is typed at a terminal, which has none of the variables that Git gives a hook.
        for name in [
            "GIT_DIR",
            "GIT_WORK_TREE",
            "GIT_INDEX_FILE",
            "GIT_CONFIG_PARAMETERS",
        ] {
            shell.env_remove(name);
        }
        let output = shell
            .args(["-c", script])
            .env("GIT_EDITOR", "echo saved >")
            .output()
            .unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
        let code = output.status.code().expect("an exit code");
        Ran {
            code,
            stdout,
            stderr,
        }
    }

    /// `None` if Git fails, as it does in the broken worktrees that some scenarios have.
    fn git(&self, folder: &Path, args: &[&str]) -> Option<String> {
        let mut git = self.fixture.command("git");
        git.current_dir(folder).env("GIT_ALLOW_PROTOCOL", "none");
        let output = git
            .args(["-c", "core.fsmonitor=false"])
            .args(args)
            .output()
            .ok()?;
        let text = String::from_utf8_lossy(&output.stdout);
        (output.status.success()).then(|| text.strip_suffix('\n').unwrap_or(&text).to_owned())
    }

    fn is_ancestor(&self, older: &str, newer: &str) -> bool {
        self.git(&self.folder, &["merge-base", "--is-ancestor", older, newer])
            .is_some()
    }
}

pub fn rows(board: &Value) -> impl Iterator<Item = &Value> {
    board["lanes"].as_array().unwrap().iter()
}
