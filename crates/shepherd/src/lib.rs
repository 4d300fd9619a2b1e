//! Shepherd says what is really in a Git worktree (a *lane*) before you merge it or delete it.
//!
//! It keeps three promises: unknown is never clean, inspection never writes to a repository, and
//! there is no daemon and no registry.
//!
//! The `shepherd` command and its JSON reports are the main interface. The library offers the same
//! check through [`lane_check`], and jailed tasks through [`task`].

#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![warn(clippy::print_stdout, clippy::print_stderr)]

#[cfg(not(unix))]
compile_error!("Shepherd needs a Unix system. On Windows, build it inside WSL.");

mod board;
mod bundled;
mod candidate;
mod carrier;
mod cli;
mod diagnostic;
mod doctor;
mod evidence;
mod fs;
mod git;
mod git_path;
mod handoff;
mod herd;
mod history;
mod home;
mod hook;
mod host;
mod id;
mod inspect;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
mod landing;
pub mod lane_check;
mod mcp;
mod object_id;
mod parallel;
mod pr;
mod process;
mod project;
mod provision;
mod records;
mod refname;
mod removal;
mod schema;
mod settings;
pub mod task;
mod template;
mod text;

#[doc(hidden)]
pub use cli::run_command_line;
pub use diagnostic::{Code, Diagnostic};
pub use inspect::{Change, ChangeKind, Hashing};
