//! Shepherd says what is really in a Git worktree (a *lane*) before you merge or delete the lane.
//!
//! Shepherd keeps three promises: unknown is never clean, inspection never writes to a repository,
//! and there is no daemon and no registry.
//!
//! The `shepherd` command and its JSON reports are the main interface. The library offers the same
//! check through [`lane_check`], and jailed tasks through [`task`].

#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![warn(clippy::print_stdout, clippy::print_stderr)]

#[cfg(not(unix))]
compile_error!("Shepherd needs a Unix system. On Windows, build it inside WSL.");

mod actions;
mod agents;
mod base;
mod forge;
mod front;
mod git;
mod inspect;
mod lane;

pub use actions::{lane_check, task};
pub use base::diagnostic::{Code, Diagnostic};
#[doc(hidden)]
pub use front::cli::run_command_line;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub use front::internals;
pub use inspect::{Change, ChangeKind, Hashing};
