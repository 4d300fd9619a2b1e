//! Evidence that is bound to content: a receipt holds for exactly the files that were tested.

mod assess;
mod content;
mod receipt;
mod receipts;
mod required;
mod tree;

pub(crate) use assess::{Check, CheckState, Evidence};
pub(crate) use content::Content;
pub(crate) use receipt::{DEFAULT_CHECK, Outcome, Receipt, Schema};
pub(crate) use receipts::{Receipts, store};
pub(crate) use required::RequiredChecks;
