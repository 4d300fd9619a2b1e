//! `shepherd status --watch`

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use gitfixture::{Fixture, Variant};
use serde_json::Value;

use super::sh;
use crate::support::{SHEPHERD, shepherd, validated};

/// Shorter than the minute after which a board is made anew in any case.
const PATIENCE: Duration = Duration::from_secs(40);

struct Watching {
    child: Child,
    boards: Receiver<Value>,
}

impl Watching {
    fn start(fixture: &Fixture) -> Self {
        let mut command = fixture.command(SHEPHERD);
        command.args(["status", "--watch", "--json"]);
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let (lines, (sender, boards)) = (
            BufReader::new(child.stdout.take().unwrap()).lines(),
            channel(),
        );
        std::thread::spawn(move || {
            (lines.map_while(Result::ok))
                .try_for_each(|it| sender.send(serde_json::from_str(&it).unwrap()))
        });
        Self { child, boards }
    }

    #[track_caller]
    fn until(&self, pointer: &str, value: impl Into<Value>) {
        let value = value.into();
        let next = || validated(self.boards.recv_timeout(PATIENCE).expect(pointer));
        while next().pointer(pointer) != Some(&value) {}
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn each_kind_of_change_gives_a_new_board() {
    let mut fixture = Fixture::new(Variant::default());
    sh(
        &mut fixture,
        "echo /built >.gitignore; mkdir -p built empty/inner; echo 1 >built/kept; git add -f .; git commit -qm built",
    );
    let watching = Watching::start(&fixture);
    watching.until("/lanes/1/changes_total", 0);
    let edits = [
        "src/lib.txt",
        "built/kept",
        "empty/inner/new",
        "made/deep/one",
        "made/deep/two",
    ];
    for (earlier, path) in edits.into_iter().enumerate() {
        fixture.write(path, "changed\n");
        watching.until("/lanes/1/changes_total", earlier + 1);
    }
    sh(&mut fixture, "git add -A; git commit -qm more");
    watching.until("/lanes/1/ahead", 2);
    shepherd(&fixture, &["verify", "--", "true"]);
    watching.until("/lanes/1/checks", "passed");
    shepherd(
        &fixture,
        &[
            "lane",
            "--run=r",
            "--name=n",
            "--worktree=.",
            "--allow=docs",
        ],
    );
    watching.until("/lanes/1/scope", "outside");
    fixture.add_lane("zebra");
    watching.until("/lanes/2/dirty", false);
    fixture.write("src/lib.txt", "in the new lane\n");
    watching.until("/lanes/2/dirty", true);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn an_ignored_folder_is_not_watched_and_an_idle_watch_asks_git_nothing() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.commit(".gitignore", "node_modules\n");
    sh(
        &mut fixture,
        "seq -f new/node_modules/%g 200 | xargs mkdir -p",
    );
    let watching = Watching::start(&fixture);
    watching.until("/lanes/1/dirty", false);
    let descriptors = std::fs::read_dir(format!("/proc/{}/fdinfo", watching.child.id())).unwrap();
    let described =
        descriptors.map(|it| std::fs::read_to_string(it.unwrap().path()).unwrap_or_default());
    let watches: usize = described.map(|it| it.matches("inotify wd:").count()).sum();
    assert!((1..50).contains(&watches), "{watches}");

    fixture
        .write("new/node_modules/7/index.js", "")
        .take_git_calls();
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(fixture.take_git_calls().len(), 0);
}
