//! Has Git hash files exactly as `git add` would, in an index outside the repository.
//!
//! `hash-object` is not the same: it does not see the index, so it normalises line ends that Git
//! would keep, and its `--stdin-paths` cannot carry every name.

use std::collections::HashMap;

use super::entry::parse_index_entry;
use super::invocation::Invocation;
use super::{IndexEntry, Object, Repository, advice};
use crate::diagnostic::{Code, Result};
use crate::fs;

const SCRATCH_CONFIG: [(&str, &str); 5] = [
    // A split index keeps its shared part in the repository.
    ("core.splitIndex", "false"),
    ("core.sparseCheckout", "false"),
    ("index.sparse", "false"),
    // Nothing is checked out from this index, so any name that exists may enter it.
    ("core.protectNTFS", "false"),
    ("core.protectHFS", "false"),
];

impl Repository {
    /// What `git add` would store for each of these tracked files. No object is written.
    pub fn hash_through_git(&self, files: &[&IndexEntry]) -> Result<HashMap<String, Object>> {
        let overrides = &self.helpers()?.overrides;
        let folder = fs::scratch_folder(self.top())?;
        let git = |verb| -> Invocation {
            self.strict(verb)
                .env("GIT_INDEX_FILE", folder.path().join("index"))
                .configs(SCRATCH_CONFIG)
                .configs(overrides.iter().cloned())
        };

        // These entries carry no stat data, so Git has to read every file.
        let entries = files.iter().map(|IndexEntry { path, object, .. }| {
            format!("{} {}\t{path}", object.mode.octal(), object.id)
        });
        git("update-index")
            .args(["-z", "--index-info"])
            .records(entries)
            .run()?;

        let reply = git("update-index")
            .args(["--info-only", "-z", "--stdin"])
            .records(files.iter().map(|file| &file.path))
            .reply()?;
        // When it writes no object, Git reports a failed re-encoding and then exits 0.
        if reply.code != Some(0) || reply.stderr.contains("error: ") {
            let mut problem = reply.failure(Code::ConversionFailed);
            let is_named = |file: &&&IndexEntry| names(&reply.stderr, &file.path);
            if let Some(file) = files.iter().find(is_named) {
                let attributes = advice::show_attributes(self.top(), &file.path);
                problem = problem.at(&file.path).try_running(attributes);
            }
            return Err(problem);
        }

        let hashed: Vec<IndexEntry> = git("ls-files")
            .args(["-z", "-v", "--stage"])
            .list(parse_index_entry)?
            .collect()?;
        Ok(hashed.into_iter().map(|it| (it.path, it.object)).collect())
    }
}

/// Whether one of Git's conversion errors is about `path`.
fn names(stderr: &str, path: &str) -> bool {
    stderr.contains(&format!("fatal: {path}: ")) || stderr.contains(&format!(" '{path}' "))
}
