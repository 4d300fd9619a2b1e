//! What is stored about one worktree or submodule.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};

use super::files::Share;
use super::folders::Folders;
use super::kind::Kind;
use crate::base::cache::Digest;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::base::stamp::Stamp;
use crate::git::IndexEntry;

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub(super) struct Table {
    /// All else holds only under this setup of Git's.
    pub setup: Digest,
    /// The index file and the commit that `files`, `gitlinks` and `staged` were read from.
    pub source: Option<(Stamp, Option<ObjectId>)>,
    /// The index's attribute files, which count where they are not checked out.
    pub indexed_attributes: Digest,
    /// In index order.
    pub files: Vec<Share>,
    pub gitlinks: Vec<IndexEntry>,
    pub staged: Vec<(GitPath, Kind)>,
    pub folders: Folders,
    /// `None` if the stamps of `folders` cannot vouch for the list.
    pub untracked: Option<Vec<GitPath>>,
    /// Whether `git status` missed each change.
    pub hidden: BTreeMap<(GitPath, Kind), Option<bool>>,
}
