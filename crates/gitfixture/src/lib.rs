#![doc = include_str!("../README.md")]

mod apply;
mod fixture;
mod gates;
mod image;
mod need;
mod recording;
mod sandbox;
mod scenario;
mod seed;
mod snapshot;
mod step;
mod tools;
mod variant;

pub use fixture::{BASE_REF, BRANCH, Fixture};
pub use need::Need;
pub use recording::GitCall;
pub use scenario::{Scenario, Verdict};
pub use snapshot::Snapshot;
pub use step::{Flag, Integration, Operation, Step};
pub use tools::{current_git, node, old_git};
pub use variant::{Hash, Layout, Refs, Variant};
