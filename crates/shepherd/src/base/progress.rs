//! Counters that a front end can draw while an inspection runs.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Debug, Default)]
pub(crate) struct Progress {
    done: AtomicU64,
    expected: AtomicU64,
}

impl Progress {
    /// Files compared so far, and how many there seem to be.
    pub fn files(&self) -> (u64, u64) {
        let done = self.done.load(Relaxed);
        (done, self.expected.load(Relaxed).max(done))
    }

    pub fn advance(&self, files: usize) {
        self.done.fetch_add(files as u64, Relaxed);
    }

    pub fn expect(&self, files: usize) {
        self.expected.fetch_add(files as u64, Relaxed);
    }
}
