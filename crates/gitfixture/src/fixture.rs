//! A repository with one lane, and the ways to change and observe it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::image::Image;
use crate::sandbox::{self, Sandbox};
use crate::{GitCall, Layout, Snapshot, Step, Variant, recording, tools};

/// The branch that the lane has checked out.
pub const BRANCH: &str = "refs/heads/lane/demo.1";
/// The branch that the lane started from.
pub const BASE_REF: &str = "refs/heads/main";

/// A repository in a private folder, deleted on drop.
///
/// Its one commit holds `a.txt`, `run.sh`, `src/lib.txt` and a symlink `link` to `a.txt`.
pub struct Fixture {
    pub(crate) sandbox: Sandbox,
    pub(crate) variant: Variant,
    pub(crate) main: PathBuf,
    pub(crate) lane: PathBuf,
    /// Where steps apply: the lane, until [`Step::Enter`] says otherwise.
    pub(crate) here: PathBuf,
    base: String,
    remembered: BTreeMap<String, OsString>,
}

impl Fixture {
    /// Builds the repository with `GITFIXTURE_GIT`, or else the first Git on `PATH`.
    pub fn new(variant: Variant) -> Self {
        let name = std::env::var_os("GITFIXTURE_GIT").unwrap_or("git".into());
        Self::with_git(which::which(name).expect("a Git to test with"), variant)
    }

    /// Builds the repository with a particular Git.
    pub fn with_git(git: PathBuf, variant: Variant) -> Self {
        let mut fixture = Self::empty(git, variant);
        fixture.base = fixture.plant();
        fixture
    }

    pub(crate) fn empty(git: PathBuf, variant: Variant) -> Self {
        let sandbox = Sandbox::new(git, variant);
        let main = sandbox.path("repos/main");
        let lane = match variant.layout {
            Layout::Main => main.clone(),
            Layout::Linked => sandbox.path("repos/lane"),
        };
        Self {
            sandbox,
            variant,
            main,
            here: lane.clone(),
            lane,
            base: String::new(),
            remembered: BTreeMap::new(),
        }
    }

    /// Whether the fixture's Git takes `--no-lazy-fetch`.
    pub fn has_no_lazy_fetch(&self) -> bool {
        tools::version(&self.sandbox.git).expect("a Git that tells its version") >= (2, 45)
    }

    /// The main worktree.
    pub fn main(&self) -> &Path {
        &self.main
    }

    /// The worktree that has [`BRANCH`] checked out.
    pub fn lane(&self) -> &Path {
        &self.lane
    }

    /// The commit that [`BASE_REF`] named at the start.
    pub fn base(&self) -> &str {
        &self.base
    }

    /// Applies one step.
    pub fn step(&mut self, step: Step) -> &mut Self {
        self.apply(&step);
        self
    }

    /// Applies steps in order.
    pub fn steps<'a>(&mut self, steps: impl IntoIterator<Item = &'a Step>) -> &mut Self {
        steps.into_iter().for_each(|step| self.apply(step));
        self
    }

    /// Short for [`Step::Write`].
    pub fn write(&mut self, path: &str, text: &str) -> &mut Self {
        self.step(Step::Write {
            path: path.into(),
            text: text.into(),
            keep_mtime: false,
        })
    }

    /// Short for [`Step::Commit`] with one file.
    pub fn commit(&mut self, path: &str, text: &str) -> &mut Self {
        let files = [(path.into(), text.into())].into();
        self.step(Step::Commit { files })
    }

    /// Short for [`Step::Config`].
    pub fn config(&mut self, key: &str, value: &str) -> &mut Self {
        let (key, value) = (key.into(), value.into());
        self.step(Step::Config { key, value })
    }

    /// Short for [`Step::HideEdit`].
    pub fn hide_edit(&mut self, path: &str) -> &mut Self {
        self.step(Step::HideEdit { path: path.into() })
    }

    /// Short for [`Step::Enter`].
    pub fn enter(&mut self, path: &str) -> &mut Self {
        self.step(Step::Enter { path: path.into() })
    }

    /// Short for [`Step::AddLane`].
    pub fn add_lane(&mut self, name: &str) -> &mut Self {
        let (name, from) = (name.into(), None);
        self.step(Step::AddLane { name, from })
    }

    /// Makes `{name}` a placeholder for `value`.
    pub fn remember(&mut self, name: &str, value: impl Into<OsString>) -> &mut Self {
        self.remembered.insert(name.into(), value.into());
        self
    }

    /// Runs `work` on a copy of `{repos}` and `{home}`, then puts the originals back.
    ///
    /// The copy takes their place, since repositories and commands hold absolute paths. Its inodes
    /// and ctimes are new.
    pub fn on_a_copy<T>(&self, work: impl FnOnce() -> T) -> T {
        let places = ["repos", "home"].map(|name| self.sandbox.path(name));
        let aside = |place: &Path| place.with_extension("original");
        for place in &places {
            std::fs::rename(place, aside(place)).unwrap();
            Image::of(&aside(place)).write_to(place);
        }
        let result = work();
        for place in &places {
            sandbox::delete(place);
            std::fs::rename(aside(place), place).unwrap();
        }
        result
    }

    /// The text of a file.
    pub fn read(&self, path: &str) -> String {
        let path = self.path(path);
        std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path:?}: {error}"))
    }

    /// Runs Git in the current folder, and gives its output without the final newline.
    pub fn git(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
        self.git_in(&self.here, args)
    }

    pub(crate) fn git_in(
        &self,
        folder: &Path,
        args: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> String {
        succeed(self.git_command(folder).args(args))
    }

    /// The fixture's Git, to be run in `folder`. The call is not recorded.
    pub fn git_command(&self, folder: &Path) -> Command {
        self.sandbox.command(&self.sandbox.git, folder)
    }

    /// A command in the current folder and the fixture's environment. Its Git calls are recorded.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.sandbox.command(program, &self.here)
    }

    /// Takes the Git calls that commands have made since the last time.
    pub fn take_git_calls(&self) -> Vec<GitCall> {
        recording::take(&self.sandbox.path("calls"))
    }

    /// What `git status --porcelain` prints in the lane, or `None` if it fails.
    pub fn plain_status(&self) -> Option<String> {
        let mut status = self.git_command(&self.lane);
        let output = status.args(["--no-optional-locks", "status", "--porcelain"]);
        let output = output.output().ok().filter(|it| it.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// The state of every repository and worktree, to prove later that nothing changed.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot::of(&self.sandbox.path("repos"))
    }

    /// Expands the placeholders that [`Step`] documents.
    pub fn expand(&self, text: &str) -> OsString {
        let (mut expanded, mut rest) = (OsString::new(), text);
        while let Some((before, after)) = rest.split_once('{') {
            expanded.push(before);
            let (name, tail) = after.split_once('}').unwrap_or_default();
            let value = self.placeholder(name);
            rest = if value.is_some() { tail } else { after };
            expanded.push(value.unwrap_or("{".into()));
        }
        expanded.push(rest);
        expanded
    }

    /// A path with placeholders, relative to the current folder.
    pub fn path(&self, path: &str) -> PathBuf {
        self.here.join(self.expand(path))
    }

    fn placeholder(&self, name: &str) -> Option<OsString> {
        let rev_parse = |what| {
            self.git(["rev-parse", "--path-format=absolute", what])
                .into()
        };
        Some(match name {
            _ if self.remembered.contains_key(name) => self.remembered[name].clone(),
            "origin" => self.sandbox.path("repos/origin.git").into(),
            "teammate" => self.sandbox.path("repos/teammate").into(),
            "lane" => self.lane.clone().into(),
            "main" => self.main.clone().into(),
            "repos" | "home" | "tmp" => self.sandbox.path(name).into(),
            "git_dir" => rev_parse("--git-dir"),
            "common_dir" => rev_parse("--git-common-dir"),
            "base" => self.base.clone().into(),
            "head" => rev_parse("HEAD"),
            "0xff" => OsString::from_vec(vec![0xff]),
            _ => rev_parse(name.strip_prefix("rev:")?),
        })
    }
}

pub(crate) fn succeed(command: &mut Command) -> String {
    let describe = |it: &Command| {
        format!(
            "{:?} {:?}",
            it.get_program(),
            it.get_args().collect::<Vec<_>>()
        )
    };
    let output =
        (command.output()).unwrap_or_else(|error| panic!("{}: {error}", describe(command)));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(
        output.status.success(),
        "{}:\n{stdout}{stderr}",
        describe(command)
    );
    stdout.strip_suffix('\n').unwrap_or(&stdout).to_owned()
}
