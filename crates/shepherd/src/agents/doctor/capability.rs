//! What some commands need of the machine, and what is lost without each.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CapabilityName {
    LaneCheck,
    Home,
    Scratch,
    Memory,
    Watch,
    Processes,
    Reflinks,
    Jail,
    Fence,
    Tmux,
    AgentHost,
    Gh,
    Jq,
    Pager,
    Browser,
    ShellInit,
}

impl CapabilityName {
    fn lost(self) -> &'static str {
        match self {
            Self::LaneCheck => "`lane-check` refuses to run",
            Self::Home => {
                "`worktree add`, `snapshot save`, `task` and the herd fail, and so does a removal that needs a snapshot"
            }
            Self::Scratch => "`diff`, `verify` and `land` fail",
            Self::Memory => "`status` reads every byte each time, and is slower",
            Self::Watch => "`status --watch` and `ui` poll, and show a change later",
            Self::Processes => {
                "`status` cannot show who works in a lane, and `worktree remove` and `sweep` keep every lane"
            }
            Self::Reflinks => "the files in .worktreeinclude are copied in full to each new lane",
            Self::Jail => "`task run` refuses, unless it is given --placement advisory",
            Self::Fence => "`fence` refuses, and so does spawning a fenced agent",
            Self::Tmux => "the herd cannot spawn agents",
            Self::AgentHost => "the herd can spawn only agents that name their own command",
            Self::Gh => "`pr`, `apply review` and every --pr flag fail",
            Self::Jq => "scripts that pick values out of --json reports fail",
            Self::Pager => "`diff` fails on a terminal",
            Self::Browser => "`ui` only prints its URL",
            Self::ShellInit => "`cd` and `worktree add --cd` cannot move your shell",
        }
    }

    /// Most machines lack one of these, and need no warning.
    fn is_a_comfort(self) -> bool {
        match self {
            Self::Reflinks | Self::AgentHost | Self::Browser | Self::ShellInit => true,
            Self::Watch => !cfg!(target_os = "linux"),
            _ => false,
        }
    }
}

/// What a probe came to.
pub(super) enum Probed {
    Works(String),
    Lacks { cause: String, cure: &'static str },
    Untried(&'static str),
}

impl Probed {
    pub fn lacks(cause: impl ToString, cure: &'static str) -> Self {
        let cause = cause.to_string();
        Self::Lacks { cause, cure }
    }

    pub fn of(outcome: Result<String, Error>, cure: &'static str) -> Self {
        outcome.map_or_else(|cause| Self::lacks(cause, cure), Self::Works)
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Capability {
    pub name: CapabilityName,
    /// Null if it could not be tried, as outside a repository.
    pub available: Option<bool>,
    /// What was found, or why nothing was.
    pub detail: String,
    /// What does not work, if it is not available.
    pub lost: Option<&'static str>,
    /// How to get it, if it is not available.
    pub cure: Option<&'static str>,
}

impl Capability {
    pub(super) fn new(name: CapabilityName, probed: Probed) -> Self {
        let (available, detail, cure) = match probed {
            Probed::Works(detail) => (Some(true), detail, None),
            Probed::Lacks { cause, cure } => (Some(false), cause, Some(cure)),
            Probed::Untried(reason) => (None, reason.to_owned(), None),
        };
        Self {
            name,
            available,
            detail,
            lost: cure.map(|_| name.lost()),
            cure,
        }
    }

    pub fn warning(&self) -> Option<String> {
        let (lost, cure) = self.lost.zip(self.cure)?;
        (!self.name.is_a_comfort()).then(|| format!("{}, so {lost}; {cure}", self.detail))
    }
}
