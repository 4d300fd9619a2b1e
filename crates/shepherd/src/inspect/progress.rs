//! Counters that a front end can draw while an inspection runs.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::fs;
use crate::git::Repository;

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

    pub(super) fn advance(&self, files: usize) {
        self.done.fetch_add(files as u64, Relaxed);
    }

    /// The listing is streamed, so its length comes from the index's header. That is too low for
    /// a split index, which costs nothing but a bar that fills early.
    pub(super) fn expect_files_of(&self, repo: &Repository) {
        let header = fs::read_start(&repo.git_dir().join("index"), 12);
        if let Ok(Some([_, _, _, _, _, _, _, _, a, b, c, d])) =
            header.as_ref().map(Option::as_deref)
        {
            let entries = u32::from_be_bytes([*a, *b, *c, *d]);
            self.expected.fetch_add(entries.into(), Relaxed);
        }
    }
}
