//! What is stored about one worktree or submodule.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use borsh::{BorshDeserialize, BorshSerialize};

use super::folders::Folders;
use crate::base::cache::Digest;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::base::stamp::Stamp;
use crate::git::IndexEntry;
use crate::inspect::change::{Change, ChangeKind};
use crate::inspect::content::Job;

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub(super) struct Table {
    /// All else holds only under this setup of Git's.
    pub setup: Digest,
    /// The index file and the commit that `files`, `gitlinks` and `staged` were read from.
    pub source: Option<(Stamp, Option<ObjectId>)>,
    /// The index's attribute files, which count where they are not checked out.
    pub indexed_attributes: Digest,
    /// In index order.
    pub files: Vec<File>,
    pub gitlinks: Vec<IndexEntry>,
    pub staged: Vec<(GitPath, Kind)>,
    pub folders: Folders,
    /// `None` if the stamps of `folders` cannot vouch for the list.
    pub untracked: Option<Vec<GitPath>>,
    /// Whether `git status` missed each change.
    pub hidden: BTreeMap<(GitPath, Kind), Option<bool>>,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct File {
    pub job: Job,
    /// What the file was when it was compared. `None` if it has to be read again.
    pub stamp: Option<Stamp>,
    pub change: Option<Kind>,
}

impl File {
    pub fn path(&self) -> &GitPath {
        &self.job.entry.path
    }

    pub fn change(&self) -> Option<Change> {
        let Kind(kind) = self.change?;
        Some(Change {
            flag: self.job.entry.flag,
            ..Change::new(self.path(), kind)
        })
    }
}

/// Keeps the stored form of a kind out of the public API.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Kind(pub ChangeKind);

impl BorshSerialize for Kind {
    fn serialize<W: Write>(&self, to: &mut W) -> io::Result<()> {
        (self.0 as u8).serialize(to)
    }
}

impl BorshDeserialize for Kind {
    fn deserialize_reader<R: Read>(from: &mut R) -> io::Result<Self> {
        use ChangeKind::*;
        let number = u8::deserialize_reader(from)?;
        let kinds = [
            Staged,
            Conflicted,
            Modified,
            Mode,
            Deleted,
            TypeChanged,
            Untracked,
        ];
        let kind = kinds.into_iter().find(|it| *it as u8 == number);
        kind.map(Self).ok_or(io::ErrorKind::InvalidData.into())
    }
}

impl Kind {
    /// The other kinds are looked for every time.
    pub fn is_stored(self) -> bool {
        self.0 <= ChangeKind::Untracked
    }
}
