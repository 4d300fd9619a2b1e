//! Watches every folder that Git would search, and the ignore and attribute files in them.
//!
//! While those hold the same names and rules, the untracked files are the same.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use borsh::{BorshDeserialize, BorshSerialize};

use crate::base::cache::{self, Digest};
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::base::stamp::{Stamp, Stamper};
use crate::git::Repository;
use crate::inspect::content::Worktree;

const IGNORE: &[u8] = b".gitignore";
const ATTRIBUTES: &[u8] = b".gitattributes";
/// Folders that one thread takes at once.
const SHARE: usize = 256;

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub(super) struct Folders(Vec<Folder>);

#[derive(Clone, PartialEq, BorshSerialize, BorshDeserialize)]
struct Folder {
    /// Empty for the top level.
    path: GitPath,
    stamp: Option<Stamp>,
    /// Sums up its entries. `None` if they may have changed while Git was listing them.
    names: Option<Digest>,
    ignore: Option<Stamp>,
    attributes: Option<Stamp>,
}

/// What has happened to the folders since they were recorded.
#[derive(Clone, Copy, Default)]
pub(super) struct Drift {
    /// A folder was written to, if only to replace a file.
    pub is_touched: bool,
    pub may_hold_other_files: bool,
    pub may_have_other_attributes: bool,
}

/// One folder's entries.
struct Listing {
    names: Digest,
    subfolders: Vec<GitPath>,
    has_dot_git: bool,
}

impl Folders {
    /// Takes new stamps where that needs no help from Git.
    pub fn review(&mut self, repo: &Repository, worktree: &Worktree, stamper: &Stamper) -> Drift {
        let shares = Vec::from_iter(self.0.chunks(SHARE));
        let review = |share: &&[Folder]| {
            Vec::from_iter(
                share
                    .iter()
                    .map(|it| it.review(repo.top(), worktree, stamper)),
            )
        };
        let reviewed = repo.context().scheduler().map(&shares, review);
        let mut all = Drift::default();
        for (folder, (stamp, drift)) in self.0.iter_mut().zip(reviewed.into_iter().flatten()) {
            folder.stamp = stamp;
            all.is_touched |= drift.is_touched;
            all.may_hold_other_files |= drift.may_hold_other_files;
            all.may_have_other_attributes |= drift.may_have_other_attributes;
        }
        all
    }

    /// Records the `tracked` folders, and all that is not ignored from the `untracked` ones down.
    /// Also gives those below the top level that hold a `.git`, or that could not be listed.
    pub fn record(
        repo: &Repository,
        stamper: &Stamper,
        tracked: Vec<GitPath>,
        untracked: Vec<GitPath>,
    ) -> Result<(Self, BTreeSet<GitPath>)> {
        let (mut folders, mut odd) = (Vec::new(), BTreeSet::new());
        let mut record_all = |paths: &[GitPath]| {
            let shares = Vec::from_iter(paths.chunks(SHARE));
            let record = |share: &&[GitPath]| {
                Vec::from_iter(
                    share
                        .iter()
                        .map(|it| Folder::record(repo.top(), it, stamper)),
                )
            };
            let mut below = Vec::new();
            for (folder, listing) in repo
                .context()
                .scheduler()
                .map(&shares, record)
                .into_iter()
                .flatten()
            {
                match listing {
                    _ if folder.stamp == Some(Stamp::Absent) => continue,
                    Some(listing) if !listing.has_dot_git || folder.path.is_empty() => {
                        below.extend(listing.subfolders)
                    }
                    _ => drop(odd.insert(folder.path.clone())),
                }
                folders.push(folder);
            }
            below
        };
        record_all(&tracked);
        let mut level = untracked;
        while !level.is_empty() {
            level = record_all(&level);
            if !level.is_empty() {
                let ignored = repo.ignored_among(&Vec::from_iter(
                    level.iter().map(|it| PathBuf::from(it.as_path())),
                ))?;
                level.retain(|it| !ignored.contains(it.as_path()));
            }
        }
        Ok((Self(folders), odd))
    }

    /// `None` if one of the attribute files is too new to have a stamp.
    pub fn attributes(&self) -> Option<Vec<(&GitPath, Stamp)>> {
        let present = self
            .0
            .iter()
            .filter(|it| it.attributes != Some(Stamp::Absent));
        present.map(|it| Some((&it.path, it.attributes?))).collect()
    }
}

impl Folder {
    fn record(top: &Path, path: &GitPath, stamper: &Stamper) -> (Self, Option<Listing>) {
        let full = top.join(path);
        let listing = list(&full, path);
        // Taken last, so that it vouches for the listing.
        let stamp = stamper.stamp_path(&full);
        let folder = Self {
            path: path.clone(),
            stamp,
            names: stamp.and(listing.as_ref()).map(|it| it.names),
            ignore: stamper.stamp_path(&full.join(GitPath::from(IGNORE))),
            attributes: stamper.stamp_path(&full.join(GitPath::from(ATTRIBUTES))),
        };
        (folder, listing)
    }

    fn review(&self, top: &Path, worktree: &Worktree, stamper: &Stamper) -> (Option<Stamp>, Drift) {
        let full = || top.join(&self.path);
        let stamp = stamper.stamp(worktree.look(&self.path));
        let is_touched = stamp.is_none() || stamp != self.stamp;
        // Only a change to the folder can bring a file that was absent.
        let differs = |name: &[u8], recorded: Option<Stamp>| match recorded {
            Some(Stamp::Absent) if !is_touched => false,
            recorded => {
                recorded.is_none()
                    || recorded != stamper.stamp_path(&full().join(GitPath::from(name)))
            }
        };
        let has_other_names = self.names.is_none()
            || (is_touched && list(&full(), &self.path).map(|it| it.names) != self.names);
        let drift = Drift {
            is_touched,
            may_hold_other_files: has_other_names || differs(IGNORE, self.ignore),
            may_have_other_attributes: differs(ATTRIBUTES, self.attributes),
        };
        (stamp, drift)
    }
}

fn list(full: &Path, path: &GitPath) -> Option<Listing> {
    full.symlink_metadata().ok().filter(Metadata::is_dir)?;
    let mut entries = Vec::new();
    for entry in full.read_dir().ok()? {
        let entry = entry.ok()?;
        let kind = entry.file_type().ok()?;
        let name = GitPath::from(entry.file_name().as_bytes());
        entries.push((name, kind.is_dir(), kind.is_file() || kind.is_symlink()));
    }
    entries.sort();
    let below = |name: &GitPath| {
        if path.is_empty() {
            name.clone()
        } else {
            path.join(name)
        }
    };
    // A folder that can be listed but not entered hides its rules.
    let can_enter = full.join(".").metadata().is_ok();
    Some(Listing {
        names: cache::digest(&(can_enter, &entries)),
        subfolders: entries
            .iter()
            .filter(|it| it.1)
            .map(|it| below(&it.0))
            .collect(),
        has_dot_git: entries.iter().any(|it| it.0.eq_ignore_ascii_case(b".git")),
    })
}
