//! `shepherd ui`: its guards and forms over plain HTTP, and a few long journeys in Chromium.

mod browser;
mod forms;
mod guards;
mod journeys;
mod pages;
pub mod server;
