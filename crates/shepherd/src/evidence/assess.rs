//! Says what a lane's receipts mean for the content that it has now.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::receipt::{Outcome, Receipt};
use super::verify::DEFAULT_CHECK;
use super::{Content, Gate, Shelf};
use crate::diagnostic::Result;
use crate::git::Store;
use crate::id::Id;
use crate::text::ShellCommand;

/// From best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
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
#[derive(Debug, Serialize)]
pub(crate) struct Standing {
    pub name: Id,
    pub required: bool,
    pub state: CheckState,
    /// What ran, or what the project requires.
    pub command: Option<Vec<String>>,
    pub log: Option<PathBuf>,
    /// The paths that made it stale. `None` if they cannot be named.
    pub changed_since: Option<Vec<String>>,
    /// Where to run it again, relative to the lane. `None` if the project fixes the command.
    #[serde(skip)]
    folder: Option<PathBuf>,
}

#[derive(Debug, Default)]
pub(crate) struct Evidence {
    pub state: CheckState,
    pub checks: Vec<Standing>,
}

impl Evidence {
    /// `content` is asked for only if there is a receipt to compare it with.
    pub fn assess(
        store: &Store,
        shelf: &Shelf,
        gate: &Gate,
        content: impl FnOnce() -> Option<Content>,
    ) -> Result<Self> {
        let receipts = shelf.receipts()?;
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
            Standing {
                name: name.clone(),
                required: false,
                state,
                command: shown.map(|it| it.command.clone()),
                log: shown.map(|it| shelf.log_path(it)),
                changed_since: match state {
                    CheckState::Stale => (tested.zip(now.as_ref()))
                        .and_then(|(then, now)| then.paths_changed_in(now, store).ok()),
                    _ => Some(Vec::new()),
                },
                folder: Some(shown.map_or(".".into(), |it| it.folder.clone())),
            }
        };

        let mut checks = Vec::new();
        for required in &gate.required {
            let mut standing = stand(&required.name, &|it| required.is_run_by(it));
            standing.required = true;
            if required.command.is_some() {
                (standing.command, standing.folder) = (required.command.clone(), None);
            }
            checks.push(standing);
        }
        let is_extra = |receipt: &Receipt| !gate.required.iter().any(|it| it.is_run_by(receipt));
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
    pub fn decisive(&self) -> Option<&Standing> {
        self.checks.iter().find(|it| it.state == self.state)
    }

    /// The command that would run the decisive check in the lane called `lane`, at `top`.
    pub fn rerun(&self, lane: &str, top: &Path) -> ShellCommand {
        let check = self.decisive();
        let verify = ShellCommand::new("shepherd").arg("verify");
        let mut verify = match check
            .and_then(|it| it.folder.as_deref())
            .filter(|it| *it != Path::new("."))
        {
            Some(folder) => verify.arg("--root").arg(top.join(folder)),
            None => verify.args(["--lane", lane]),
        };
        if let Some(check) =
            check.filter(|it| it.name.as_str() != DEFAULT_CHECK || it.folder.is_none())
        {
            verify = verify.args(["--name", check.name.as_str()]);
        }
        match check.map(|it| (&it.folder, &it.command)) {
            Some((None, _)) => verify,
            Some((_, Some(command))) => verify.arg("--").args(command),
            _ => verify.args(["--", "COMMAND"]),
        }
    }
}
