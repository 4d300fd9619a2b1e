//! Keeps the README, the pages under `docs/` and the program's descriptions of itself true.

mod examples;
mod layers;
mod pages;
mod reference;
mod transcript;

use std::path::{Path, PathBuf};

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
}

fn read(path: &str) -> String {
    std::fs::read_to_string(in_project(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// The file must hold `fresh`, apart from what `mask` hides. `BLESS=1` rewrites it instead.
fn assert_current(path: &str, fresh: &str, mask: impl Fn(&str) -> String) {
    let stored = std::fs::read_to_string(in_project(path)).unwrap_or_default();
    let (stored, masked) = (mask(&stored), mask(fresh));
    if stored == masked {
        return;
    }
    assert!(
        std::env::var_os("BLESS").is_some(),
        "{path} is out of date; if this is right, run the test with BLESS=1:\n{}",
        diffy::create_patch(&stored, &masked)
    );
    std::fs::write(in_project(path), fresh).unwrap();
}
