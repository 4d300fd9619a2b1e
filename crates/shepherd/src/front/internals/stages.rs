//! Single stages of an inspection, for the benchmarks.

use std::path::Path;

use crate::base::context::Context;
use crate::base::error::Diagnostic;
use crate::git::{Git, IndexEntry, Repository};
use crate::inspect::Hashing;
use crate::inspect::content::{self, Job};

type Result<T> = std::result::Result<T, Diagnostic>;

/// A worktree whose stages can be run one at a time.
pub struct Stages {
    repo: Repository,
    files: Vec<IndexEntry>,
}

impl Stages {
    /// Opens the worktree at `folder` and remembers its tracked files.
    pub fn open(folder: &Path) -> Result<Self> {
        let repo = Repository::discover(&Git::locate(&Context::from_environment())?, folder)?;
        let mut files: Vec<IndexEntry> = repo.index_entries()?.collect()?;
        files.retain(|entry| entry.object.mode.is_file());
        Ok(Self { repo, files })
    }

    /// Streams and parses the index, and counts its entries.
    pub fn stream_inventory(&self) -> Result<usize> {
        let (mut entries, mut count) = (self.repo.index_entries()?, 0);
        while entries.pull()?.is_some() {
            count += 1;
        }
        Ok(count)
    }

    /// Hashes the remembered files, and says whether all the hashes match.
    pub fn hash_files(&self, hashing: Hashing) -> Result<bool> {
        let ((), outcome) = content::compare(&self.repo, hashing, &|_, _| (), |submit| {
            for entry in self.files.iter().cloned() {
                let is_converted = false;
                submit(Job {
                    entry,
                    is_converted,
                });
            }
            Ok(())
        })?;
        Ok(outcome.is_ok())
    }
}
