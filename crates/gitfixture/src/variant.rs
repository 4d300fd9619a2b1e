//! The kinds of repository that every scenario should hold for.

use std::fmt;

/// The object format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Hash {
    /// Ids of 40 digits.
    #[default]
    Sha1,
    /// Ids of 64 digits.
    Sha256,
}

/// The ref storage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Refs {
    /// Loose files and `packed-refs`.
    #[default]
    Files,
    /// Binary tables.
    Reftable,
}

/// Where the lane is checked out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Layout {
    /// In the repository's main worktree.
    Main,
    /// In a linked worktree, beside a main one that has `main` checked out.
    #[default]
    Linked,
}

/// One kind of repository.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Variant {
    /// The object format.
    pub hash: Hash,
    /// The ref storage.
    pub refs: Refs,
    /// Where the lane is checked out.
    pub layout: Layout,
}

/// As in `sha1-files-linked`.
impl fmt::Display for Variant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layout = match self.layout {
            Layout::Main => "main",
            Layout::Linked => "linked",
        };
        write!(
            formatter,
            "{}-{}-{layout}",
            self.hash.name(),
            self.refs.name()
        )
    }
}

impl Hash {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Sha1 => "sha1",
            Self::Sha256 => "sha256",
        }
    }
}

impl Refs {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Files => "files",
            Self::Reftable => "reftable",
        }
    }
}
