//! The contracts of release 0.1.0. A later release may only add to them.

mod api;
mod command_line;
mod compatibility;
mod help;
mod mcp;
mod reports;
mod restored;
mod stored;
