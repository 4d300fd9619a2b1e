mod apply;
mod board;
pub mod hub;
mod merge;
mod proposal;
mod status;
mod suggestions;
