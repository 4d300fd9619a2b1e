//! What any program needs. Nothing here knows of lanes.

pub(crate) mod bundled;
pub(crate) mod cache;
pub(crate) mod context;
pub(crate) mod diagnostic;
pub(crate) mod error;
pub(crate) mod fs;
pub(crate) mod git_path;
pub(crate) mod home;
pub(crate) mod host;
pub(crate) mod id;
pub(crate) mod logging;
pub(crate) mod object_id;
pub(crate) mod process;
pub(crate) mod progress;
pub(crate) mod refname;
pub(crate) mod scheduler;
pub(crate) mod stamp;
pub(crate) mod template;
pub(crate) mod text;
