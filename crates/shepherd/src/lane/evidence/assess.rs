//! Says what a lane's receipts mean for the content that it has now.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::DEFAULT_CHECK;
use super::receipt::{Outcome, Receipt};
use super::{Content, Receipts, RequiredChecks};
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::base::id::Id;
use crate::base::text::ShellCommand;
use crate::git::Store;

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
    /// The paths that made it stale. `None` if they cannot be named.
    pub changed_since: Option<Vec<GitPath>>,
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
}

impl Evidence {
    /// `content` is asked for only if there is a receipt to compare it with.
    pub fn assess(
        store: &Store,
        stored: &Receipts,
        requirements: &RequiredChecks,
        content: impl FnOnce() -> Option<Content>,
    ) -> Result<Self> {
        let receipts = stored.all()?;
        let now = receipts.first().and_then(|_| content());
        let stand = |name: &Id, counts: &dyn Fn(&Receipt) -> bool| {
            let mut runs = receipts.iter().filter(|it| counts(it));
            let current = runs
                .clone()
                .find(|it| now.as_ref().is_some_and(|now| it.is_about(now)));
            let shown = current.or(runs.next());
            let state = match (current.map(Receipt::outcome), shown) {
                (Some(Outcome::Passed), _) => CheckState::Passed,
                (Some(_), _) => CheckState::Failed,
                (None, Some(_)) => CheckState::Stale,
                (None, None) => CheckState::None,
            };
            let tested = shown.and_then(|it| it.before.as_ref());
            Check {
                name: name.clone(),
                required: false,
                state,
                command: shown.map(|it| it.command.clone()),
                log: shown.map(|it| stored.log_path(it)),
                changed_since: match state {
                    CheckState::Stale => (tested.zip(now.as_ref()))
                        .and_then(|(then, now)| then.paths_changed_in(now, store).ok()),
                    _ => Some(Vec::new()),
                },
                folder: shown
                    .map(|it| it.folder.clone())
                    .filter(|it| it != Path::new(".")),
                is_fixed: false,
            }
        };

        let mut checks = Vec::new();
        for required in &requirements.checks {
            let mut check = stand(&required.name, &|it| required.is_run_by(it));
            check.required = true;
            if required.command.is_some() {
                (check.command, check.is_fixed) = (required.command.clone(), true);
            }
            checks.push(check);
        }
        let is_extra =
            |receipt: &Receipt| !requirements.checks.iter().any(|it| it.is_run_by(receipt));
        let extras: BTreeSet<_> = receipts
            .iter()
            .filter(|it| is_extra(it))
            .map(|it| &it.check)
            .collect();
        checks.extend(
            extras
                .into_iter()
                .map(|name| stand(name, &|it| it.check == *name && is_extra(it))),
        );

        let states = |required: bool| {
            checks
                .iter()
                .filter(move |it| it.required == required)
                .map(|it| it.state)
        };
        let any_pass = states(false).find(|it| *it == CheckState::Passed);
        let state = states(true).max().or(any_pass).or(states(false).max());
        Ok(Self {
            state: state.unwrap_or_default(),
            checks,
        })
    }

    /// The check that gives the lane its state.
    pub fn decisive(&self) -> Option<&Check> {
        self.checks.iter().find(|it| it.state == self.state)
    }

    /// The command that would run the decisive check in the lane called `lane`, at `top`.
    pub fn rerun(&self, lane: &str, top: &Path) -> ShellCommand {
        let check = self.decisive();
        let verify = ShellCommand::new("shepherd").arg("verify");
        let verify = match check.and_then(|it| it.folder.as_ref()) {
            Some(folder) => verify.arg("--root").arg(top.join(folder)),
            None => verify.args(["--lane", lane]),
        };
        let Some(check) = check else {
            return verify.args(["--", PLACEHOLDER]);
        };
        let name = ["--name", check.name.as_str()];
        if check.is_fixed {
            return verify.args(name);
        }
        let verify = if check.name.as_str() == DEFAULT_CHECK {
            verify
        } else {
            verify.args(name)
        };
        verify.arg("--").args(
            check
                .command
                .clone()
                .unwrap_or(vec![PLACEHOLDER.to_owned()]),
        )
    }
}
