//! Runs the built `shepherd` against real repositories. One binary keeps linking quick.

mod candidate;
mod carrier;
mod daily;
mod faults;
mod fence;
mod herd;
mod lane_check;
mod lanes;
mod manual;
mod packaging;
mod pr;
mod released;
mod support;
mod task;
mod web;
mod worktree;
