//! What is known about a lane, and what follows from that knowledge.

pub(crate) mod evidence;
pub(crate) mod history;
pub(crate) mod holdings;
pub(crate) mod project;
pub(crate) mod records;
pub(crate) mod settings;
pub(crate) mod status;
pub(crate) mod watch;

#[cfg(test)]
mod tests;
