mod api;
mod changesets;
mod declaring;
mod jail;
mod settling;
mod world;
