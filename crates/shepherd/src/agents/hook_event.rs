//! The moments at which a host calls `shepherd hook`.

use std::time::Duration;

use crate::base::text::letters;

/// How long a hook may work before giving up.
pub(crate) const TIME_LIMIT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Event {
    SessionStart,
    PostToolUse,
    Stop,
    SubagentStop,
}

impl Event {
    pub const ALL: [Self; 4] = [
        Self::SessionStart,
        Self::PostToolUse,
        Self::Stop,
        Self::SubagentStop,
    ];

    /// The name in the hosts' spelling.
    pub fn name(self) -> &'static str {
        match self {
            Self::SessionStart => "SessionStart",
            Self::PostToolUse => "PostToolUse",
            Self::Stop => "Stop",
            Self::SubagentStop => "SubagentStop",
        }
    }

    /// The name as an argument of `shepherd hook`.
    pub fn argument(self) -> &'static str {
        match self {
            Self::SessionStart => "session-start",
            Self::PostToolUse => "post-tool-use",
            Self::Stop => "stop",
            Self::SubagentStop => "subagent-stop",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|it| letters(it.name()) == letters(name))
    }
}
