//! A carrier: Shepherd's plugin for one agent host.

mod contents;
mod installed;
pub(crate) mod layout;
mod write;

pub(crate) use contents::{NAME, VERSION};
pub(crate) use installed::Installed;
pub(crate) use write::{Report, write};

/// Whether `program` is the file that is running now.
pub(crate) fn is_this_program(program: &std::path::Path) -> bool {
    let this = std::env::current_exe().and_then(|it| it.canonicalize());
    this.is_ok_and(|this| program.canonicalize().is_ok_and(|it| it == this))
}
