//! The moments at which a host calls `shepherd hook`.

use std::time::Duration;

use crate::base::text::letters;

/// How long a hook may work before giving up.
pub(crate) const TIME_LIMIT: Duration = Duration::from_secs(30);

/// The hosts' tools that write a file: Claude Code's, Codex's and, in lower case, Pi's.
pub(crate) const EDITING_TOOLS: [&str; 5] =
    ["Edit", "MultiEdit", "NotebookEdit", "Write", "apply_patch"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Event {
    SessionStart,
    PostToolUse,
    Stop,
    SubagentStop,
    PreToolUse,
    WorktreeCreate,
    WorktreeRemove,
}

impl Event {
    pub const ALL: [Self; 7] = [
        Self::SessionStart,
        Self::PostToolUse,
        Self::Stop,
        Self::SubagentStop,
        Self::PreToolUse,
        Self::WorktreeCreate,
        Self::WorktreeRemove,
    ];

    /// The name in the hosts' spelling.
    pub fn name(self) -> &'static str {
        match self {
            Self::SessionStart => "SessionStart",
            Self::PostToolUse => "PostToolUse",
            Self::Stop => "Stop",
            Self::SubagentStop => "SubagentStop",
            Self::PreToolUse => "PreToolUse",
            Self::WorktreeCreate => "WorktreeCreate",
            Self::WorktreeRemove => "WorktreeRemove",
        }
    }

    /// The name as an argument of `shepherd hook`.
    pub fn argument(self) -> &'static str {
        match self {
            Self::SessionStart => "session-start",
            Self::PostToolUse => "post-tool-use",
            Self::Stop => "stop",
            Self::SubagentStop => "subagent-stop",
            Self::PreToolUse => "pre-tool-use",
            Self::WorktreeCreate => "worktree-create",
            Self::WorktreeRemove => "worktree-remove",
        }
    }

    /// Whether the hook does the host's work in its place, and so has to say if it failed.
    pub fn is_about_worktrees(self) -> bool {
        matches!(self, Self::WorktreeCreate | Self::WorktreeRemove)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|it| letters(it.name()) == letters(name))
    }
}
