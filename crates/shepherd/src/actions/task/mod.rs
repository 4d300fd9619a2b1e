//! Runs a command under write grants that the kernel enforces, and settles its output once.
//!
//! ```no_run
//! use shepherd::task::{Grant, Ignored, Options, Task};
//!
//! # fn main() -> Result<(), shepherd::Diagnostic> {
//! let task = Task::new(["sh", "fix.sh"])
//!     .grant("docs", Grant::ReadOnly)
//!     .grant("backend", Grant::ReadWrite)
//!     .argument("topic");
//! let bound = task.bind([("docs", "docs"), ("backend", "backend")], [("topic", "login")])?;
//! let output = bound.run(&Options::default())?;
//!
//! println!("{:?}", output.changeset("backend")?.changed_paths);
//! output.select(Ignored::Skip)?;
//! # Ok(())
//! # }
//! ```
//!
//! Settling consumes the output, so a second attempt does not compile:
//!
//! ```compile_fail,E0382
//! # fn settle(output: shepherd::task::Output) {
//! output.release();
//! output.discard();
//! # }
//! ```

mod api;
mod apply;
mod binding;
mod census;
mod changeset;
mod checksum;
mod collect;
mod contest;
mod declaration;
mod drafts;
mod intent;
mod output;
mod patch;
mod plan;
mod record;
mod refusal;
mod report;
mod run;
mod settle;
mod tracking;
mod tree;
mod view;

pub use binding::Bound;
pub use changeset::Changeset;
pub use declaration::{Grant, Task};
pub use intent::Ignored;
pub use output::Output;
pub(crate) use output::list;
pub use record::{Enforcement, Settlement, Status};
pub(crate) use report::{ChangesetReport, RunList, RunReport, TaskReport};
pub(crate) use run::probe_jail;
pub use run::{Options, Placement};
