//! One piece of uncommitted work.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::git_path::GitPath;
use crate::git::IndexFlag;

/// How a path differs from HEAD. The serialized names are stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChangeKind {
    /// The index differs from HEAD: an addition, an edit or a deletion.
    Staged,
    /// The index holds an unresolved conflict.
    Conflicted,
    /// The file's content, or the symlink's target, differs from the index.
    Modified,
    /// Only the executable bit differs from the index.
    Mode,
    /// A tracked path is gone.
    Deleted,
    /// A tracked path now holds another type of file.
    TypeChanged,
    /// A file that is neither tracked nor ignored.
    Untracked,
    /// A `.git` that no gitlink accounts for.
    NestedRepository,
    /// A submodule has another commit checked out than the index records.
    SubmoduleCommit,
    /// A merge has not been concluded.
    UnfinishedMerge,
    /// A rebase has stopped.
    UnfinishedRebase,
    /// `git am` has stopped.
    UnfinishedAm,
    /// A cherry-pick has stopped.
    UnfinishedCherryPick,
    /// A revert has stopped.
    UnfinishedRevert,
    /// A bisection is under way.
    UnfinishedBisect,
    /// An edit is parked in a merge's autostash, and nowhere else.
    Autostash,
}

impl ChangeKind {
    /// A few words for people.
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Staged => "staged",
            Self::Conflicted => "conflicted",
            Self::Modified => "modified",
            Self::Mode => "mode changed",
            Self::Deleted => "deleted",
            Self::TypeChanged => "type changed",
            Self::Untracked => "untracked",
            Self::NestedRepository => "nested repository",
            Self::SubmoduleCommit => "other commit",
            Self::UnfinishedMerge => "unfinished merge",
            Self::UnfinishedRebase => "unfinished rebase",
            Self::UnfinishedAm => "unfinished am",
            Self::UnfinishedCherryPick => "unfinished cherry-pick",
            Self::UnfinishedRevert => "unfinished revert",
            Self::UnfinishedBisect => "unfinished bisect",
            Self::Autostash => "parked autostash",
        }
    }

    /// Whether this is the state of a repository, and not of a path in it.
    pub(crate) fn is_operation(self) -> bool {
        use ChangeKind::*;
        matches!(
            self,
            UnfinishedMerge
                | UnfinishedRebase
                | UnfinishedAm
                | UnfinishedCherryPick
                | UnfinishedRevert
                | UnfinishedBisect
                | Autostash
        )
    }

    pub(crate) fn is_untracked(self) -> bool {
        matches!(self, Self::Untracked | Self::NestedRepository)
    }
}

/// One piece of uncommitted work.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Change {
    /// Relative to the lane. For an unfinished operation it is `.`, or the submodule's folder.
    pub path: String,
    /// How it differs.
    pub kind: ChangeKind,
    /// Whether `git status --porcelain` misses it. `None` if that could not be told.
    pub hidden: Option<bool>,
    /// The innermost submodule that it lies in, relative to the lane.
    pub submodule: Option<String>,
    /// `path` and `submodule` byte for byte.
    #[serde(skip)]
    pub(crate) exact_path: GitPath,
    #[serde(skip)]
    pub(crate) exact_submodule: Option<GitPath>,
    /// The index flag that tells Git not to look at the file.
    #[serde(skip)]
    pub(crate) flag: Option<IndexFlag>,
}

/// The path that stands for a repository as a whole.
pub(super) const WHOLE: &str = ".";

impl Change {
    pub(crate) fn new(path: impl Into<GitPath>, kind: ChangeKind) -> Self {
        let exact_path = path.into();
        Self {
            path: exact_path.to_string(),
            kind,
            hidden: None,
            submodule: None,
            exact_path,
            exact_submodule: None,
            flag: None,
        }
    }

    pub(crate) fn is_hidden(&self) -> bool {
        self.hidden == Some(true)
    }

    /// The top level of the repository that holds the change, given the lane's.
    pub(crate) fn repository(&self, top: &Path) -> PathBuf {
        (self.exact_submodule.as_ref()).map_or(top.to_owned(), |folder| top.join(folder))
    }

    /// The path as the repository that holds the change knows it.
    pub(crate) fn inner_path(&self) -> GitPath {
        match &self.exact_submodule {
            Some(folder) => self.exact_path.below(folder).unwrap_or(WHOLE.into()),
            None => self.exact_path.clone(),
        }
    }

    /// The same change, as seen from the repository that holds the submodule at `folder`.
    pub(super) fn under(self, folder: &GitPath) -> Self {
        let exact_path = join(folder, &self.exact_path);
        let submodule = join(folder, &self.exact_submodule.unwrap_or(WHOLE.into()));
        Self {
            path: exact_path.to_string(),
            submodule: Some(submodule.to_string()),
            exact_path,
            exact_submodule: Some(submodule),
            ..self
        }
    }
}

pub(super) fn join(folder: &GitPath, path: &[u8]) -> GitPath {
    match path == WHOLE.as_bytes() {
        true => folder.clone(),
        false => folder.join(path),
    }
}
