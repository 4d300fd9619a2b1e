//! Scripts adversarial Git repositories with real Git.
//!
//! A [`Fixture`] is a private folder with its own `HOME`, a fixed clock and a small repository,
//! whose branch `lane/demo.1` is checked out in the *lane*. [`Step`]s put it into any state. The
//! same steps serve scenario files, property tests and benchmarks.
//!
//! ```
//! use gitfixture::{Fixture, Step, Variant};
//!
//! let mut fixture = Fixture::new(Variant::default());
//! fixture
//!     .commit("notes.txt", "one\n")
//!     .step(Step::HideEdit { path: "notes.txt".into() });
//!
//! let before = fixture.snapshot();
//! assert_eq!(fixture.read("notes.txt"), "pof\n");
//! assert_eq!(fixture.plain_status().as_deref(), Some(""));
//! assert_eq!(fixture.snapshot().differences(&before), [""; 0]);
//! ```
//!
//! This crate does not depend on `shepherd`, so the two cannot share a bug. It panics with Git's
//! own message when a step fails.
//!
//! | Variable | Effect |
//! |---|---|
//! | `GITFIXTURE_GIT` | The Git to test with, instead of the first on `PATH` |
//! | `GITFIXTURE_KEEP` | Keeps each fixture's folder, and prints its path |
//! | `GITFIXTURE_CURRENT_GIT`, `GITFIXTURE_OLD_GIT` | See [`current_git`] and [`old_git`] |

mod apply;
mod fixture;
mod image;
mod needs;
mod recording;
mod sandbox;
mod seed;
mod snapshot;
mod step;
mod tools;
mod variant;

pub use fixture::{BASE_REF, BRANCH, Fixture};
pub use recording::GitCall;
pub use snapshot::Snapshot;
pub use step::{Flag, Integration, Operation, Step};
pub use tools::{current_git, node, old_git};
pub use variant::{Hash, Layout, Refs, Variant};
