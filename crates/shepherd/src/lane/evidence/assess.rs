//! Says what a lane's receipts mean for the content that it has now.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::receipt::{Outcome, Receipt, TrialKind};
use super::{Content, DEFAULT_CHECK, ProjectConfig, Receipts};
use crate::base::error::{Error, Result};
use crate::base::git_path::GitPath;
use crate::base::id::Id;
use crate::base::text::ShellCommand;
use crate::git::{Edits, Store};

/// Stands for a command that only the user knows.
const PLACEHOLDER: &str = "COMMAND";

/// From best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CheckState {
    Passed,
    #[default]
    None,
    /// It ran, but not on this content.
    Stale,
    Failed,
}

/// Where one check stands.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Evidence")]
pub(crate) struct Check {
    pub name: Id,
    pub required: bool,
    pub state: CheckState,
    /// What ran, or what the project requires.
    pub command: Option<Vec<String>>,
    pub log: Option<PathBuf>,
    /// How long the run in `log` took.
    pub duration_ms: Option<u64>,
    /// The paths that made it stale. `None` if they cannot be named.
    pub changed_since: Option<Vec<GitPath>>,
    /// The result of `verify --base-tests`.
    pub base_tests: CheckState,
    /// The result of `verify --fails-on-base`, which has passed if the tests failed there.
    pub fails_on_base: CheckState,
    /// The source in other checkouts that its last run could load, so that the run did not count.
    pub foreign_code: Vec<String>,
    /// The base's versions with which `base_tests` ran.
    #[serde(skip)]
    pub base_versions: Edits,
    /// Where it last ran, relative to the lane.
    #[serde(skip)]
    folder: Option<PathBuf>,
    /// Whether the project fixes its command.
    #[serde(skip)]
    is_fixed: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Evidence {
    pub state: CheckState,
    pub checks: Vec<Check>,
    /// The receipts that cannot be read.
    pub damaged: Vec<Error>,
}

/// What turns a receipt into paths, which takes the disk.
struct Details<'a> {
    log: &'a dyn Fn(&Receipt) -> PathBuf,
    changed_since: &'a dyn Fn(&Receipt) -> Option<Vec<GitPath>>,
}

impl Evidence {
    /// `content` is asked for only if there is a receipt to compare it with.
    pub fn assess(
        store: &Store,
        stored: &Receipts,
        config: &ProjectConfig,
        content: impl FnOnce() -> Option<Content>,
    ) -> Result<Self> {
        let (receipts, damaged) = stored.read()?;
        let now = receipts.first().and_then(|_| content());
        let details = Details {
            log: &|it| stored.log_path(it),
            changed_since: &|it| (it.before.as_ref()?.paths_changed_in(now.as_ref()?, store)).ok(),
        };
        let checks = checks(&receipts, config, now.as_ref(), &details);
        Ok(Self {
            state: overall(&checks),
            checks,
            damaged,
        })
    }

    /// The check that gives the lane its state.
    pub fn decisive(&self) -> Option<&Check> {
        self.checks.iter().find(|it| it.state == self.state)
    }

    pub fn required(&self, name: &Id) -> Option<&Check> {
        (self.checks.iter()).find(|it| it.required && it.name == *name)
    }

    /// The command that would run the decisive check in the lane called `lane`, at `top`.
    pub fn rerun(&self, lane: &str, top: &Path) -> ShellCommand {
        match self.decisive() {
            Some(check) => check.rerun(lane, top, None),
            None => {
                ShellCommand::new("shepherd").args(["verify", "--lane", lane, "--", PLACEHOLDER])
            }
        }
    }
}

impl Check {
    /// What people call it: its name, or else its command.
    pub fn title(&self) -> String {
        match &self.command {
            Some(words) if self.name.as_str() == DEFAULT_CHECK && !self.required => {
                format!("`{}`", ShellCommand::of(words))
            }
            _ => self.name.to_string(),
        }
    }

    /// The command that the project gives for it.
    pub fn fixed_command(&self) -> Option<&[String]> {
        self.command.as_deref().filter(|_| self.is_fixed)
    }

    pub fn rerun(&self, lane: &str, top: &Path, flag: Option<&str>) -> ShellCommand {
        let verify = ShellCommand::new("shepherd").arg("verify");
        let verify = match self.folder.as_ref() {
            Some(folder) => verify.arg("--root").arg(top.join(folder)),
            None => verify.args(["--lane", lane]),
        };
        let is_named = self.is_fixed || self.name.as_str() != DEFAULT_CHECK;
        let name = is_named.then_some(["--name", self.name.as_str()]);
        let verify = verify.args(name.into_iter().flatten().chain(flag));
        match &self.command {
            _ if self.is_fixed => verify,
            Some(words) => verify.arg("--").args(words),
            None => verify.args(["--", PLACEHOLDER]),
        }
    }
}

/// A failure of any check counts. Otherwise the required checks decide or, with none, any pass.
fn overall(checks: &[Check]) -> CheckState {
    let states = |required: bool| {
        let chosen = checks.iter().filter(move |it| it.required == required);
        chosen.map(|it| it.state)
    };
    let extra = |state| states(false).find(|it| *it == state);
    (extra(CheckState::Failed).or(states(true).max()))
        .or(extra(CheckState::Passed))
        .or(states(false).max())
        .unwrap_or_default()
}

/// The required checks, then the others by name. The receipts are newest first.
fn checks(
    receipts: &[Receipt],
    config: &ProjectConfig,
    now: Option<&Content>,
    details: &Details<'_>,
) -> Vec<Check> {
    let mut checks = Vec::new();
    for required in &config.checks {
        let runs = Vec::from_iter(receipts.iter().filter(|it| required.is_run_by(it)));
        let mut check = stand(&required.name, &runs, now, details);
        check.required = true;
        if required.command.is_some() {
            (check.command, check.is_fixed) = (required.command.clone(), true);
        }
        checks.push(check);
    }

    // Another command under a required check's name lasts until the right one has run.
    let is_corrected = |position: usize, run: &Receipt| {
        let mut newer = receipts[..position].iter().filter(|it| config.requires(it));
        newer.any(|it| it.trial.is_none() && run.is_named() && it.check == run.check)
    };
    let mut extras: Vec<Vec<&Receipt>> = Vec::new();
    for (position, receipt) in receipts.iter().enumerate() {
        if config.requires(receipt) || is_corrected(position, receipt) {
            continue;
        }
        match extras.iter_mut().find(|it| it[0].is_same_check(receipt)) {
            Some(runs) => runs.push(receipt),
            None => extras.push(vec![receipt]),
        }
    }
    extras.sort_by_key(|runs| &runs[0].check);
    // Each edit would otherwise leave a line for every one-off command before it.
    let mut has_stale_command = false;
    extras.retain(|runs| {
        let is_current = runs
            .iter()
            .any(|it| now.is_some_and(|now| it.is_about(now)));
        runs[0].is_named() || is_current || !std::mem::replace(&mut has_stale_command, true)
    });
    checks.extend((extras.iter()).map(|runs| stand(&runs[0].check, runs, now, details)));
    checks
}

fn stand(name: &Id, runs: &[&Receipt], now: Option<&Content>, details: &Details<'_>) -> Check {
    let (state, shown) = last_word(runs, None, now);
    let (base_tests, base_run) = last_word(runs, Some(TrialKind::BaseTests), now);
    let described = shown.or(runs.first().copied());
    Check {
        name: name.clone(),
        required: false,
        state,
        command: described.map(|it| it.command.clone()),
        log: shown.map(details.log),
        duration_ms: shown.and_then(|it| {
            let time = it.finished.duration_since(it.started);
            time.as_millis().try_into().ok()
        }),
        changed_since: match state {
            CheckState::Stale => shown.and_then(details.changed_since),
            _ => Some(Vec::new()),
        },
        base_tests,
        fails_on_base: last_word(runs, Some(TrialKind::FailsOnBase), now).0,
        foreign_code: shown.map(|it| it.foreign_code.clone()).unwrap_or_default(),
        base_versions: (base_run.and_then(|it| it.trial.as_ref()))
            .map(|it| it.tests.clone())
            .unwrap_or_default(),
        folder: (described.map(|it| it.folder.clone())).filter(|it| it != Path::new(".")),
        is_fixed: false,
    }
}

/// The state that the runs of one kind give, and the run to show for it.
fn last_word<'a>(
    runs: &[&'a Receipt],
    kind: Option<TrialKind>,
    now: Option<&Content>,
) -> (CheckState, Option<&'a Receipt>) {
    let runs = runs.iter().copied().filter(|it| it.trial_kind() == kind);
    let is_current = |run: &Receipt| now.is_some_and(|now| run.is_about(now));
    // A failure on content that could not be identified may have been on this.
    let is_blind_failure = |run: &Receipt| run.is_failure() && run.contents().next().is_none();
    let current = runs.clone().find(|it| is_current(it));
    let deciding = runs
        .clone()
        .find(|it| is_current(it) || is_blind_failure(it));
    match (current, deciding, runs.clone().next()) {
        (Some(run), ..) if run.is_failure() => (CheckState::Failed, current),
        (_, Some(run), _) if !run.is_failure() => (CheckState::Passed, deciding),
        (.., Some(run)) if run.outcome() == Outcome::ForeignCode => (CheckState::None, Some(run)),
        (.., Some(run)) => (CheckState::Stale, Some(run)),
        (.., None) => (CheckState::None, None),
    }
}

#[cfg(test)]
mod tests {
    use CheckState::{Failed, Passed, Stale};
    use rstest::rstest;

    use super::*;

    const TEST: &str = "[[check]]\nname = 'test'\ncommand = ['t']";

    /// The runs are oldest first, and the lane has the content 1.
    fn assessed(config: &str, runs: &[&str]) -> Vec<Check> {
        let config = ProjectConfig::parse(config.as_bytes(), "").unwrap();
        let receipts = Vec::from_iter(runs.iter().rev().map(|it| Receipt::sketch(it)));
        let details = Details {
            log: &|_| PathBuf::new(),
            changed_since: &|_| None,
        };
        checks(&receipts, &config, Some(&Content::numbered(1)), &details)
    }

    #[rstest]
    #[case::nothing("", &[], CheckState::None)]
    #[case::another_command("", &["- t 1 fails", "- true 1 ok"], Failed)]
    #[case::another_name("", &["test t 1 fails", "lint l 1 ok"], Failed)]
    #[case::the_same_command("", &["- t 1 fails", "- t 1 ok"], Passed)]
    #[case::the_same_name("", &["test t 1 fails", "test u 1 ok"], Passed)]
    #[case::failed_on_other_content("", &["- t 2 fails", "- u 1 ok"], Passed)]
    #[case::back_to_what_failed("", &["- t 1 fails", "- t 2 ok"], Failed)]
    #[case::failed_on_unknown_content("", &["- t 1 ok", "- t ? fails"], Stale)]
    #[case::foreign_pass("", &["- t 1 ok foreign"], CheckState::None)]
    #[case::foreign_pass_after_a_failure("", &["- t 1 fails", "- t 1 ok foreign"], Failed)]
    #[case::beside_the_required(TEST, &["test t 1 ok", "lint l 1 fails"], Failed)]
    #[case::required_under_no_name(TEST, &["- t 1 ok"], Passed)]
    #[case::not_its_command(TEST, &["test true 1 ok"], CheckState::None)]
    #[case::its_command_at_last(TEST, &["test typo 1 fails", "test t 1 ok"], Passed)]
    #[case::a_trial_is_no_pass(TEST, &["test t 1 ok base-tests"], CheckState::None)]
    #[case::nor_a_failure(TEST, &["test t 1 ok", "test t 1 fails base-tests"], Passed)]
    fn a_lanes_state(#[case] config: &str, #[case] runs: &[&str], #[case] state: CheckState) {
        assert_eq!(overall(&assessed(config, runs)), state);
    }

    #[rstest]
    #[case("test t 1 ok base-tests", Passed, CheckState::None)]
    #[case("test t 2 ok base-tests", Stale, CheckState::None)]
    #[case("test t 1 fails on-base", CheckState::None, Passed)]
    #[case("test t 1 ok on-base", CheckState::None, Failed)]
    #[case("test t 1 fails on-base foreign", CheckState::None, CheckState::None)]
    fn a_trials_state(#[case] run: &str, #[case] base: CheckState, #[case] bites: CheckState) {
        let check = &assessed(TEST, &[run])[0];
        assert_eq!((check.base_tests, check.fails_on_base), (base, bites));
    }
}
