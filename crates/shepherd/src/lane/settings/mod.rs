//! The user's settings: `$SHEPHERD_HOME/settings.toml`. Nothing in a repository can set one.

mod document;
mod herd;
mod section;
mod snapshot;
mod worktree;

pub(crate) use herd::{AgentScope, HerdSettings};
pub(crate) use section::WorktreeSection;
pub(crate) use snapshot::SnapshotSettings;
pub(crate) use worktree::{Update, WorktreeSettings, check_disposable};
