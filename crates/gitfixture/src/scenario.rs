//! The part of a scenario file that means something to any Git tool.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use walkdir::WalkDir;

use crate::{Fixture, Layout, Need, Step, Variant};

/// A file of `scenarios/lane-check`: one state of one worktree, and the truth about that state.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// One line on what it shows.
    pub about: String,
    /// What the machine must have.
    pub needs: Vec<Need>,
    /// The layouts in which the state can exist. The first is the usual one.
    pub layouts: &'static [Layout],
    /// What leads to the state.
    pub steps: Vec<Step>,
    /// The right answer.
    pub verdict: Verdict,
}

/// Whether a worktree holds work that no commit has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It holds none.
    Clean,
    /// It holds a change, an untracked file or an unfinished operation.
    Dirty,
    /// A part of it cannot be read or trusted, so it must not be called clean.
    Unknown,
}

/// The other keys are about Shepherd's flags and reports.
#[derive(Deserialize)]
struct File {
    about: String,
    #[serde(default)]
    needs: Vec<Need>,
    steps: Vec<Step>,
    expect: Answer,
    /// Where `expect` is a strict check's refusal to look, this is what looking finds.
    board: Option<Answer>,
}

#[derive(Deserialize)]
struct Answer {
    verdict: Stated,
    changes: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stated {
    Clean,
    Dirty,
    Unknown,
    /// The worktree is not the one that was asked for, and its changes are listed all the same.
    Mismatch,
}

impl Scenario {
    /// The scenario files at or below `path`, in name order.
    pub fn files_in(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        let entries = WalkDir::new(path).sort_by_file_name().into_iter();
        let paths = entries.map(|it| it.unwrap_or_else(|error| panic!("{error}")).into_path());
        paths.filter(|it| it.extension().is_some_and(|it| it == "toml"))
    }

    /// The layouts for a file, whose name can end in `.main.toml` or `.linked.toml`.
    pub fn layouts_of(file: &Path) -> &'static [Layout] {
        match file.with_extension("").extension() {
            Some(it) if it == "main" => &[Layout::Main],
            Some(it) if it == "linked" => &[Layout::Linked],
            _ => &[Layout::Linked, Layout::Main],
        }
    }

    /// Reads a file, and panics with its name if that fails.
    pub fn load(path: &Path) -> Self {
        let text = std::fs::read_to_string(path).unwrap_or_else(|it| panic!("{path:?}: {it}"));
        let file: File = toml::from_str(&text).unwrap_or_else(|it| panic!("{path:?}: {it}"));
        let answer = file.board.unwrap_or(file.expect);
        let has_changes = answer.changes.is_some_and(|it| !it.is_empty());
        Self {
            about: file.about,
            needs: file.needs,
            layouts: Self::layouts_of(path),
            steps: file.steps,
            verdict: match answer.verdict {
                Stated::Dirty => Verdict::Dirty,
                Stated::Mismatch if has_changes => Verdict::Dirty,
                Stated::Clean | Stated::Mismatch => Verdict::Clean,
                Stated::Unknown => Verdict::Unknown,
            },
        }
    }

    /// Builds the state, and leaves the lane as the current folder.
    pub fn build(&self, variant: Variant) -> Fixture {
        let mut fixture = Fixture::with_needs(&self.needs, variant);
        fixture.steps(&self.steps).enter("{lane}");
        fixture
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Clean => "clean",
            Self::Dirty => "dirty",
            Self::Unknown => "unknown",
        })
    }
}
