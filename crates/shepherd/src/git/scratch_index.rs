//! Has Git hash files exactly as `git add` would, in an index outside the repository.
//!
//! `hash-object` is not the same: that command does not see the index, and so normalises line ends
//! that Git would keep, and its `--stdin-paths` cannot carry every name.

use std::collections::HashMap;

use super::entry::parse_index_entry;
use super::invocation::Invocation;
use super::{IndexEntry, Object, Repository, advice};
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::git_path::GitPath;

pub(super) const SCRATCH_CONFIG: [(&str, &str); 3] = [
    // A split index keeps its shared part in the repository.
    ("core.splitIndex", "false"),
    ("core.sparseCheckout", "false"),
    ("index.sparse", "false"),
];

/// Nothing is checked out from this index, so any name that exists may enter it.
pub(super) const ANY_NAME: [(&str, &str); 2] =
    [("core.protectNTFS", "false"), ("core.protectHFS", "false")];

impl Repository {
    /// What `git add` would store for each of these files and symlinks, given their index entries.
    /// No object is written.
    pub fn hash_through_git(
        &self,
        paths: &[&GitPath],
        entries: &[&IndexEntry],
    ) -> Result<HashMap<GitPath, Object>> {
        let helpers = self.helpers()?;
        let folder = fs::scratch_folder(self.common_dir())?;
        let git = |verb| -> Invocation {
            self.literal(verb)
                .env("GIT_INDEX_FILE", folder.path().join("index"))
                .configs(SCRATCH_CONFIG)
                .configs(ANY_NAME)
                .configs(helpers.strict_filters.iter().cloned())
                .configs(helpers.silenced_hooks.iter().cloned())
        };

        // These entries carry no stat data, so Git has to read every file.
        let attributes = self
            .may_be_sparse()
            .then(|| self.attribute_entries())
            .transpose()?;
        let entries = (attributes.iter().flatten().chain(entries.iter().copied()))
            .map(|it| [format!("{}\t", it.object).as_bytes(), &it.path].concat());
        git("update-index")
            .args(["-z", "--index-info"])
            .records(entries)
            .run()?;

        let reply = git("update-index")
            .args(["--add", "--info-only", "-z", "--stdin"])
            .records(paths)
            .reply()?;
        // When no object is written, Git reports a failed re-encoding and then exits 0.
        let encoding_errors = ["error: failed to encode", "error: BOM is "];
        if reply.code != Some(0) || encoding_errors.iter().any(|it| reply.stderr.contains(it)) {
            let mut problem = reply.failure(Code::ConversionFailed);
            if let Some(path) = paths.iter().find(|path| names(&reply.stderr, path)) {
                problem = problem
                    .at(path)
                    .try_running(advice::show_attributes(self.top(), path));
            }
            return Err(problem);
        }

        let hashed: Vec<IndexEntry> = git("ls-files")
            .args(["-z", "-v", "--stage"])
            .list(parse_index_entry)?
            .collect()?;
        let hashed: HashMap<_, _> = hashed.into_iter().map(|it| (it.path, it.object)).collect();
        match paths.iter().find(|path| !hashed.contains_key(**path)) {
            Some(path) => {
                Err(Error::new(Code::GitFailed, "git update-index refuses this name").at(path))
            }
            None => Ok(hashed),
        }
    }
}

/// Whether one of Git's conversion errors is about `path`.
fn names(stderr: &str, path: &GitPath) -> bool {
    stderr.contains(&format!("fatal: {path}: ")) || stderr.contains(&format!(" '{path}' "))
}
