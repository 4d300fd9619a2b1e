//! The ways in. Each builds a context, parses, calls and renders, and decides nothing.

mod activity;
mod cells;
pub(crate) mod cli;
mod cutting;
mod failure;
pub(crate) mod hook;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
pub(crate) mod mcp;
mod palette;
pub(crate) mod schema;
mod values;
mod web;
