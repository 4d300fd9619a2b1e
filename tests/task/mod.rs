mod api;
mod changesets;
mod declaring;
mod faults;
mod jail;
mod lifetime;
mod settling;
pub mod world;
