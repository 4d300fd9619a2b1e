mod api;
mod changesets;
mod declaring;
mod faults;
mod jail;
#[cfg(target_os = "linux")]
mod lifetime;
mod settling;
pub mod world;
