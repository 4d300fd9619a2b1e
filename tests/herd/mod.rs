pub mod client;
mod definitions;
mod hosts;
mod load;
mod mcp;
mod messages;
mod panes;
pub mod pasture;
mod tasks;
