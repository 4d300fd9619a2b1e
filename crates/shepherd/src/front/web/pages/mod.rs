//! One module for each page: it reads the request, calls an action, and fills a template.

pub(super) mod board;
pub(super) mod cleanup;
pub(super) mod compare;
pub(super) mod diff;
pub(super) mod land;
pub(super) mod lane;
mod map;
pub(super) mod new_lane;
pub(super) mod settings;
pub(super) mod snapshot;
mod summary;
