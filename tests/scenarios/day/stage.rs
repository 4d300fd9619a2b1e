//! A fixture that writes down all that is done to it, as the story file that does it again.

use std::fmt::Write;
use std::path::Path;

use gitfixture::{Fixture, Step};
use serde_json::Value;

use super::witness::{Blobs, Witness};
use crate::support::{self, Ran, SHEPHERD};

pub struct Stage {
    pub fixture: Fixture,
    blobs: Blobs,
    /// The steps before each board, and then those since the last.
    turns: Vec<Vec<Step>>,
}

impl Stage {
    pub fn new(mut fixture: Fixture) -> Self {
        fixture.remember("shepherd", SHEPHERD);
        Self {
            fixture,
            blobs: Blobs::default(),
            turns: vec![Vec::new()],
        }
    }

    pub fn witness(&self) -> Witness<'_> {
        Witness {
            fixture: &self.fixture,
            blobs: &self.blobs,
        }
    }

    pub fn step(&mut self, step: Step) {
        self.fixture.step(step.clone());
        self.record(step);
    }

    /// Runs a script that may fail. The story demands success only of what succeeded here.
    pub fn attempt(&mut self, script: &str) -> Ran {
        let mut shell = self.fixture.command("sh");
        let ran = support::run(shell.arg("-euc").arg(self.fixture.expand(script)));
        let script = match ran.code {
            0 => script.to_owned(),
            _ => format!("({script}){EXCUSED}"),
        };
        self.record(Step::Shell { script });
        ran
    }

    pub fn git(&mut self, top: &Path, words: &str) -> bool {
        let script = format!("git -C {} {words}", self.spell(top));
        self.attempt(&script).code == 0
    }

    /// Makes the story demand that the last attempt succeeds.
    pub fn demand_success(&mut self) {
        if let Some(Step::Shell { script }) = self.turns.iter_mut().flatten().last() {
            *script = script.trim_end_matches(EXCUSED).to_owned();
        }
    }

    pub fn board(&mut self) -> Value {
        self.turns.push(Vec::new());
        self.status(&[])
    }

    /// The memory steps aside, or `--full` would replace it, and no entry would ever grow old.
    pub fn full_board(&self) -> Value {
        let [memory, aside] =
            [".shepherd/memory", "memory-aside"].map(|it| self.fixture.path("{home}").join(it));
        let was_there = std::fs::rename(&memory, &aside).is_ok();
        let board = self.status(&["--full"]);
        if was_there {
            std::fs::remove_dir_all(&memory).unwrap();
            std::fs::rename(aside, memory).unwrap();
        }
        board
    }

    fn status(&self, flags: &[&str]) -> Value {
        let ran = support::shepherd(&self.fixture, &[&["status", "--json"], flags].concat());
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.json()
    }

    /// Puts placeholders for this fixture's paths, so that the story plays in any other.
    pub fn spell(&self, text: impl AsRef<Path>) -> String {
        let text = text.as_ref().to_str().unwrap().to_owned();
        let replace =
            |text: String, name| text.replace(self.fixture.path(name).to_str().unwrap(), name);
        ["{repos}", "{home}"].into_iter().fold(text, replace)
    }

    /// `expectation` is TOML for the story's last turn.
    pub fn story(&self, about: &str, expectation: &str) -> String {
        let mut story = format!("about = {}\nsteps = []\n", toml::Value::from(about));
        let has_more = self.turns.last().is_some_and(|it| !it.is_empty());
        for steps in &self.turns[..self.turns.len() - usize::from(!has_more)] {
            write!(story, "\n[[then]]\n{}\n", support::as_toml(steps)).unwrap();
        }
        story + &self.spell(expectation) + "\n"
    }

    fn record(&mut self, step: Step) {
        self.turns.last_mut().unwrap().push(step);
    }
}

const EXCUSED: &str = " || true";
