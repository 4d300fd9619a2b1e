//! Agents and their hosts.

pub(crate) mod carrier;
pub(crate) mod doctor;
pub(crate) mod handoff;
pub(crate) mod herd;
pub(crate) mod hook_event;
