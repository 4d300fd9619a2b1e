//! Evidence that is bound to content: a receipt holds for exactly the files that were tested.

mod assess;
mod content;
mod gate;
mod log;
mod receipt;
mod shelf;
mod tree;
mod verify;

pub(crate) use assess::{Check, CheckState, Evidence};
pub(crate) use content::Content;
pub(crate) use gate::Gate;
pub(crate) use receipt::Outcome;
pub(crate) use shelf::Shelf;
pub(crate) use verify::{Request, Verified, verify};
