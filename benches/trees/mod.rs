//! Generated repositories that the benchmarks share. Each is built when it is first needed.

use std::cell::LazyCell;
use std::time::Duration;

use criterion::Criterion;
use gitfixture::{Fixture, Step, Variant};

pub type Tree = LazyCell<Fixture>;

pub fn settings() -> Criterion {
    Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_secs(1))
        .measurement_time(Duration::from_secs(4))
}

/// Trees that differ in what makes hashing hard.
pub fn by_content() -> [(&'static str, Tree); 4] {
    [
        ("many-small-files", Tree::new(|| files("", 20_000, 4096))),
        ("large-files", Tree::new(|| files("", 8, 32 << 20))),
        (
            "text-auto",
            Tree::new(|| files("* text=auto", 20_000, 4096)),
        ),
        (
            "crlf",
            Tree::new(|| files("*.txt text eol=crlf", 5000, 4096)),
        ),
    ]
}

pub fn files(attributes: &str, count: usize, bytes: usize) -> Fixture {
    let mut fixture = Fixture::new(Variant::default());
    fixture
        .commit(".gitattributes", attributes)
        .step(Step::Generate {
            folder: "data".into(),
            count,
            bytes,
            crlf: attributes.contains("crlf"),
        });
    fixture
}
