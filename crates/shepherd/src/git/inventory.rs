//! Lists what the index and the worktree hold. Paths come in byte order.

use std::collections::HashSet;

use super::attributes::ATTRIBUTE_FILES;
use super::entry::{parse_index_entry, parse_path};
use super::invocation::Invocation;
use super::{IndexEntry, Listing, Repository};
use crate::base::error::{Code, Error, Result};
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::base::text::ShellCommand;

/// Paths that are neither tracked nor ignored. A folder ends in `/`.
#[derive(Debug, Default)]
pub(crate) struct Untracked {
    pub paths: Vec<GitPath>,
    /// Places that Git could not read. Git only warns about such places, and exits 0.
    pub blind_spots: Vec<Error>,
}

impl Repository {
    pub fn index_entries(&self) -> Result<Listing<IndexEntry>> {
        self.ls_files()
            .args(["-v", "--stage"])
            .list(parse_index_entry)
    }

    /// The index's `.gitattributes` files. Git reads one from there if it is not checked out.
    pub fn attribute_entries(&self) -> Result<Vec<IndexEntry>> {
        self.ls_files()
            .args(["-v", "--stage", "--", ATTRIBUTE_FILES])
            .list(parse_index_entry)?
            .collect()
    }

    /// Paths of `commit` that the next commit would delete. The list includes paths marked with
    /// `git add -N`, which pass for empty files in [`Self::index_entries`].
    pub fn staged_deletions(&self, commit: ObjectId) -> Result<HashSet<GitPath>> {
        self.literal("diff-index")
            .args(["--cached", "--ita-invisible-in-index", "--diff-filter=D"])
            .args([
                "--name-only",
                "-z",
                "--no-renames",
                &commit.to_string(),
                "--",
            ])
            .list(parse_path)?
            .collect()
    }

    /// Untracked paths, with a wholly untracked folder as one entry, even an empty folder.
    pub fn untracked_roots(&self) -> Result<Untracked> {
        self.untracked(self.ls_files().arg("--directory"))
    }

    /// Every untracked file. The only folders listed are nested repositories.
    pub fn untracked_files(&self) -> Result<Untracked> {
        self.untracked(self.ls_files())
    }

    /// The untracked files that `rules`, in the syntax of `.gitignore`, match.
    pub fn untracked_matching(&self, rules: &str) -> Result<Vec<GitPath>> {
        let folder = crate::base::fs::scratch_folder(self.common_dir())?;
        let file = folder.path().join("rules");
        std::fs::write(&file, rules).map_err(|error| Error::io("write it", &file, error))?;
        let list = self
            .ls_files()
            .args(["--others", "--ignored", "--exclude-from"]);
        list.arg(&file).list(parse_path)?.collect()
    }

    fn untracked(&self, ls_files: Invocation) -> Result<Untracked> {
        let others = ls_files.args(["--others", "--exclude-standard"]);
        let mut listing = others.list(parse_path)?;
        let paths = listing.collect()?;
        let warnings = listing.warnings().lines();
        let blind_spots = warnings.filter_map(|line| self.blind_spot(line)).collect();
        Ok(Untracked { paths, blind_spots })
    }

    fn blind_spot(&self, warning: &str) -> Option<Error> {
        // Git does without an unreadable ignore file outside the tree, which hides nothing, and
        // never follows an ignore file that is a symlink.
        let is_about_rules = warning.strip_prefix("warning: unable to access '");
        if is_about_rules.is_some_and(|it| it.starts_with('/') || it.ends_with("symbolic links"))
            || warning.starts_with("hint:")
            || self.routine_warnings.lines().any(|line| line == warning)
        {
            return None;
        }
        let folder = warning.strip_prefix("warning: could not open directory '");
        Some(match folder.and_then(|rest| rest.rsplit_once("': ")) {
            Some((folder, cause)) => {
                let folder = folder.trim_end_matches('/');
                let chmod = ShellCommand::new("chmod").arg("u+rx");
                Error::new(Code::Io, format!("git ls-files cannot list it: {cause}"))
                    .at(folder)
                    .try_running(chmod.arg(self.top().join(folder)))
            }
            None => Error::new(Code::GitFailed, format!("git ls-files said: {warning}")),
        })
    }

    pub(super) fn ls_files(&self) -> Invocation {
        // Without `--sparse`, Git expands a sparse index and writes trees on the way.
        let sparse = (!self.expands_sparse_index()).then_some("--sparse");
        self.literal("ls-files").arg("-z").args(sparse)
    }
}
