//! Evidence that is bound to content: a receipt holds for exactly the files that were tested.

mod assess;
mod config;
mod content;
pub(crate) mod foreign;
mod guards;
#[cfg(feature = "internals")]
pub(crate) mod probe;
mod receipt;
mod receipts;
mod retention;
mod spool;
mod tree;

pub(crate) use assess::{Check, CheckState, Evidence};
pub(crate) use config::{CONFIG, Method, ProjectConfig, RequiredCheck};
pub(crate) use content::{Content, hash_changes};
pub(crate) use guards::is_test;
pub(crate) use receipt::{DEFAULT_CHECK, Outcome, Receipt, Schema, Trial, TrialKind};
pub(crate) use receipts::{Receipts, store};
