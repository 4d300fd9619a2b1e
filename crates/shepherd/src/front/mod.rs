//! The ways in. Each builds a context, parses, calls and renders, and decides nothing.

pub(crate) mod cli;
mod failure;
pub(crate) mod hook;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
pub(crate) mod mcp;
pub(crate) mod schema;
