//! The fuzzer, which `.ci/fuzz` builds and runs. `FUZZ_TARGET` names the parser, and `FUZZ_SCRATCH`
//! a folder for its files. With `FUZZ_SEEDS` set, an input that the parser refuses is a failure.
//!
//! In an ordinary build it replays the files that it is given.

#![cfg_attr(fuzzing, no_main)]

use std::env::{var, var_os};
use std::path::Path;

use shepherd::internals::parsers;

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| feed(bytes));

#[cfg(not(fuzzing))]
fn main() {
    for path in std::env::args_os().skip(1) {
        feed(&std::fs::read(path).unwrap());
    }
}

fn feed(bytes: &[u8]) {
    let [target, scratch] = ["FUZZ_TARGET", "FUZZ_SCRATCH"].map(|name| var(name).expect(name));
    let is_accepted = parsers::feed(&target, Path::new(&scratch), bytes);
    assert!(
        is_accepted || var_os("FUZZ_SEEDS").is_none(),
        "this seed does not reach the rules of {target}"
    );
}
