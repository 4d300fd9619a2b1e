//! What the benchmarks and the fuzzer need from inside the crate.

pub mod parsers;
mod stages;

pub use stages::Stages;
