//! Pull requests: read their state, and build exact patches and commands.
//!
//! Only [`review`] changes anything on GitHub, and nothing here changes a repository.

mod assessment;
mod checks;
mod feedback;
mod fetch;
mod github;
pub(crate) mod lanes;
pub(crate) mod merge;
mod method;
mod model;
mod reference;
pub(crate) mod review;
mod rewriting;
pub(crate) mod status;
pub(crate) mod suggestions;

pub(crate) use assessment::Action;
pub(crate) use checks::Standing;
pub(crate) use feedback::Quote;
pub(crate) use github::GitHub;
pub(crate) use method::Method;
pub(crate) use reference::{Reference, Repo};
