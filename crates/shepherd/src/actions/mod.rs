//! Things that are done to lanes: a typed request goes in, and a report comes out.

pub(crate) mod amend;
pub(crate) mod compare;
pub(crate) mod diff;
pub(crate) mod each;
pub(crate) mod fence;
pub(crate) mod land;
pub mod lane_check;
pub(crate) mod provision;
pub(crate) mod remove;
mod scratch;
pub(crate) mod snapshot;
pub(crate) mod sweep;
pub mod task;
pub(crate) mod verify;
