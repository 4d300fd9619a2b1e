//! GitHub.

pub(crate) mod candidate;
pub(crate) mod pr;
