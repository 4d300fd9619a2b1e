//! Runs every file under `scenarios/`. The files are found at run time, so none needs a rebuild.
//!
//! A test's name is its file's, then the way it runs: `lanes/board/detached::sha1-files-linked`.

mod advice;
mod carrier;
mod day;
mod lane_check;
mod needs;
mod pattern;
mod story;
#[allow(
    dead_code,
    unused_imports,
    reason = "the other test binary uses the rest"
)]
#[path = "../support/mod.rs"]
mod support;
mod trial;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use gitfixture::Hash::{Sha1, Sha256};
use gitfixture::Layout::Linked;
use gitfixture::Refs::{Files, Reftable};
use gitfixture::{Fixture, Hash, Layout, Need, Refs, Scenario, Variant};
use libtest_mimic::{Arguments, Trial};

fn main() -> ExitCode {
    let mut arguments = Arguments::from_args();
    let threads = std::env::var("RUST_TEST_THREADS").ok();
    arguments.test_threads = (arguments.test_threads).or(threads.and_then(|it| it.parse().ok()));
    trial::capture_output(!arguments.nocapture);

    // nextest starts a process for each test, which should not parse every file.
    let only = arguments.filter.as_ref().filter(|_| arguments.exact);
    let files = find_files().filter(|(name, _)| only.is_none_or(|it| it.starts_with(name)));
    let trials = files.flat_map(|(name, path)| File::read(name, path).trials());
    // The days take longest, so they start first.
    let trials = (day::trials().into_iter().chain(trials))
        .chain(advice::forged::trials())
        .chain([needs::trial()]);
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}

fn find_files() -> impl Iterator<Item = (String, PathBuf)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scenarios");
    Scenario::files_in(&root).filter_map(move |path| {
        let name = path.strip_prefix(&root).unwrap().to_string_lossy();
        Some((name.strip_suffix(".toml")?.to_owned(), path))
    })
}

struct File {
    name: String,
    path: PathBuf,
    needs: Vec<Need>,
}

/// Checks a file against fixtures that the second argument builds.
type Check = fn(&Path, &dyn Fn() -> Fixture);

impl File {
    fn read(name: String, path: PathBuf) -> Self {
        let needs = needs::stated_in(&path);
        Self { name, path, needs }
    }

    fn trials(&self) -> Vec<Trial> {
        let (name, path) = (self.name.clone(), self.path.clone());
        match self.folder() {
            "lane-check" => self.lane_check_trials(),
            "carrier" => vec![trial::new(name, move || carrier::check(&path))],
            _ => self.story_trials(),
        }
    }

    fn lane_check_trials(&self) -> Vec<Trial> {
        let layouts = Scenario::layouts_of(&self.path);
        let mut trials = Vec::new();
        for (hash, refs) in [
            (Sha1, Files),
            (Sha1, Reftable),
            (Sha256, Files),
            (Sha256, Reftable),
        ] {
            let layouts = match (hash, refs) {
                _ if runs_every_kind() => layouts,
                (Sha1, Files) => layouts,
                _ => &[],
            };
            let kinds = layouts.iter().map(|layout| variant(hash, refs, *layout));
            trials.extend(kinds.map(|kind| self.on_variant(kind, lane_check::check)));
        }
        let newest = variant(Sha256, Reftable, layouts[0]);
        trials.extend(self.on_git(Need::CurrentGit, newest, lane_check::check));
        let plain = variant(Sha1, Files, layouts[0]);
        trials.extend(self.on_git(Need::OldGit, plain, lane_check::check_on_board));
        if lane_check::differs_on_board(&self.path) {
            trials.push(self.trial("board", None, plain, lane_check::check_on_board));
        }
        trials
    }

    /// Advice is rehearsed once for each way in which Shepherd speaks to Git.
    fn story_trials(&self) -> Vec<Trial> {
        let (plain, newest) = (Variant::default(), variant(Sha256, Reftable, Linked));
        let mut trials = vec![self.on_variant(plain, story::play_and_rehearse)];
        let on_old_git = match self.folder() {
            "lanes" | "remove" if !runs_every_kind() => story::play,
            _ => story::play_and_rehearse,
        };
        trials.extend(self.on_git(Need::OldGit, plain, on_old_git));
        trials.extend(self.on_git(Need::CurrentGit, newest, story::play));
        if runs_every_kind() {
            trials.push(self.on_variant(newest, story::play));
        }
        trials
    }

    fn folder(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    fn on_variant(&self, variant: Variant, check: Check) -> Trial {
        self.trial(&variant.to_string(), None, variant, check)
    }

    /// A file that names its own Git runs with no other.
    fn on_git(&self, git: Need, variant: Variant, check: Check) -> Option<Trial> {
        let is_free = !self.needs.iter().any(|need| need.is_git());
        is_free.then(|| self.trial(git.name(), Some(git), variant, check))
    }

    fn trial(&self, way: &str, git: Option<Need>, variant: Variant, check: Check) -> Trial {
        let needs = Vec::from_iter(self.needs.iter().copied().chain(git));
        // Under `--include-ignored` the fixture then fails, so nothing can be skipped unseen.
        let is_ignored = !needs.iter().all(|need| need.is_met());
        let path = self.path.clone();
        let run = move || check(&path, &|| Fixture::with_needs(&needs, variant));
        trial::new(format!("{}::{way}", self.name), run).with_ignored_flag(is_ignored)
    }
}

/// Every pairing takes too long for each change, so a weekly job runs those that add least.
fn runs_every_kind() -> bool {
    std::env::var_os("GITFIXTURE_EVERY_KIND").is_some()
}

fn variant(hash: Hash, refs: Refs, layout: Layout) -> Variant {
    Variant { hash, refs, layout }
}
