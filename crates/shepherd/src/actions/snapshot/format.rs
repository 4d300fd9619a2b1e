//! What a snapshot says. Whatever it does not mention is as the lane's HEAD has it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::vault::Digest;
use crate::base::fs::Version1;
use crate::base::git_path::GitPath;
use crate::base::object_id::{ObjectFormat, ObjectId};
use crate::git::{Object, ObjectKind};

/// Any bytes, such as a path, in a form that JSON gives back exactly.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Exact(pub GitPath);

impl Exact {
    pub fn path(&self) -> &Path {
        self.0.as_path()
    }

    /// Whether joining it to a folder stays inside that folder.
    pub fn is_contained(&self) -> bool {
        self.path()
            .components()
            .all(|it| matches!(it, Component::Normal(_)))
    }
}

impl From<&Path> for Exact {
    fn from(path: &Path) -> Self {
        Self(path.into())
    }
}

impl Serialize for Exact {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&self.0.to_stored())
    }
}

impl<'de> Deserialize<'de> for Exact {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from).map(|text| Self(GitPath::from_stored(&text)))
    }
}

/// The lane itself. Its digest is the snapshot's id, so nothing here may follow the time or the base.
#[derive(Serialize, Deserialize)]
pub(super) struct State {
    pub version: Version1,
    pub worktree: Exact,
    /// The lane's own, and then each submodule's, the outer before the inner.
    pub checkouts: Vec<Checkout>,
    pub usual_modes: Modes,
    /// What differs from a plain copy of the indexes' blobs.
    pub files: BTreeMap<Exact, Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Modes {
    pub file: u32,
    pub executable: u32,
    pub folder: u32,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Checkout {
    /// Relative to the lane.
    pub folder: Exact,
    pub is_sha256: bool,
    pub branch: Option<String>,
    pub head: Option<ObjectId>,
    /// Every commit that the checkout has been at, or has parked.
    pub past: BTreeSet<ObjectId>,
    /// A submodule's own refs: each one's object, and the commit behind that.
    pub refs: BTreeMap<String, [ObjectId; 2]>,
    pub index: IndexDelta,
}

impl Checkout {
    pub fn format(&self) -> ObjectFormat {
        match self.is_sha256 {
            true => ObjectFormat::Sha256,
            false => ObjectFormat::Sha1,
        }
    }

    pub fn tips(&self) -> BTreeSet<ObjectId> {
        let of_refs = self.refs.values().map(|[_, commit]| commit);
        (self.head.iter().chain(&self.past).chain(of_refs).copied()).collect()
    }
}

/// How an index differs from HEAD's tree.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct IndexDelta {
    /// The stages that each path has instead. A deleted path has none.
    pub entries: BTreeMap<Exact, Vec<(u8, Object)>>,
    /// The first and last path of each run with the skip-worktree flag.
    pub skipped: Vec<[Exact; 2]>,
    /// The same, for assume-unchanged.
    pub assumed: Vec<[Exact; 2]>,
    /// Marked with `git add -N`.
    pub intended: Vec<Exact>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Entry {
    /// The index has the path, and the folder does not.
    Absent,
    Folder {
        mode: u32,
    },
    Symlink {
        target: Exact,
    },
    File {
        mode: u32,
        source: Source,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Source {
    Stored(Digest),
    /// The index's blob.
    Blob,
    /// That blob, with a CR before each LF.
    BlobWithCrlf,
    /// A file of the base, in the repository's LFS store.
    Lfs(Digest),
}

/// Where the objects of each checkout are to be found, in the same order.
#[derive(Serialize, Deserialize)]
pub(super) struct Backing {
    pub version: Version1,
    pub histories: Vec<History>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct History {
    /// The commits of the base on which the stored ones rest.
    pub anchors: BTreeSet<ObjectId>,
    /// The Git directory that holds the anchors, relative to the repository's if it lies inside.
    pub lender: Exact,
    pub objects: Vec<(ObjectKind, ObjectId, Digest)>,
    pub shallow: BTreeSet<ObjectId>,
    /// Those of the checkout's refs that the base lacks, and a branch for each dropped commit.
    pub refs: BTreeMap<String, ObjectId>,
    pub settings: Vec<(String, String)>,
    /// Files of the Git directory, by their names there.
    pub rules: BTreeMap<Rules, Exact>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Rules {
    Attributes,
    Exclude,
    Sparse,
}

impl Rules {
    pub fn file(self) -> &'static str {
        match self {
            Self::Attributes => "info/attributes",
            Self::Exclude => "info/exclude",
            Self::Sparse => "info/sparse-checkout",
        }
    }
}

impl History {
    pub fn is_partial(&self) -> bool {
        (self.settings.iter()).any(|(key, _)| key.ends_with(".promisor"))
    }
}

/// Every content that a snapshot needs, beside these two.
pub(super) fn digests<'a>(
    state: &'a State,
    backing: &'a Backing,
) -> impl Iterator<Item = Digest> + 'a {
    let of_files = state.files.values().filter_map(|entry| match entry {
        Entry::File {
            source: Source::Stored(digest),
            ..
        } => Some(*digest),
        _ => None,
    });
    let objects = backing.histories.iter().flat_map(|it| &it.objects);
    of_files.chain(objects.map(|(.., digest)| *digest))
}
