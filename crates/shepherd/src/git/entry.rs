//! Index and tree entries, and their parsers.

use std::fmt;

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize, Serializer};

use super::listing::Malformed;
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub(crate) enum FileMode {
    Regular,
    Executable,
    Symlink,
    Gitlink,
    /// In an index, a whole folder that a sparse checkout leaves out.
    Tree,
}

impl FileMode {
    const ALL: [Self; 5] = [
        Self::Regular,
        Self::Executable,
        Self::Symlink,
        Self::Gitlink,
        Self::Tree,
    ];

    pub fn octal(self) -> &'static str {
        match self {
            Self::Regular => "100644",
            Self::Executable => "100755",
            Self::Symlink => "120000",
            Self::Gitlink => "160000",
            Self::Tree => "040000",
        }
    }

    pub fn is_file(self) -> bool {
        matches!(self, Self::Regular | Self::Executable)
    }
}

/// What Git stores for one path.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, BorshSerialize, BorshDeserialize,
)]
#[serde(try_from = "String")]
pub(crate) struct Object {
    pub mode: FileMode,
    pub id: ObjectId,
}

impl Object {
    pub(super) fn parse(mode: &[u8], id: &[u8]) -> Result<Self, Malformed> {
        let mut known = FileMode::ALL.into_iter();
        let mode = known.find(|known| known.octal().as_bytes() == mode);
        let (mode, id) = mode.zip(ObjectId::from_hex(id)).ok_or(Malformed)?;
        Ok(Self { mode, id })
    }
}

/// `MODE ID`, in Git's spelling.
impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.mode.octal(), self.id)
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl TryFrom<String> for Object {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (mode, id) = text.split_once(' ').unwrap_or_default();
        Self::parse(mode.as_bytes(), id.as_bytes()).map_err(|_| "expected a mode and an id")
    }
}

/// A mark that tells Git not to look at a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub(crate) enum IndexFlag {
    AssumeUnchanged,
    SkipWorktree,
}

impl IndexFlag {
    pub fn name(self) -> &'static str {
        match self {
            Self::AssumeUnchanged => "assume-unchanged",
            Self::SkipWorktree => "skip-worktree",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub(crate) struct IndexEntry {
    pub path: GitPath,
    pub object: Object,
    pub flag: Option<IndexFlag>,
    /// Whether this is one side of an unresolved conflict.
    pub conflicted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TreeEntry {
    pub path: GitPath,
    pub object: Object,
}

/// Parses `TAG MODE ID STAGE<tab>PATH`, from `ls-files -v --stage`.
pub(super) fn parse_index_entry(record: &[u8]) -> Result<IndexEntry, Malformed> {
    let ([tag, mode, id, stage], path) = fields(record)?;
    let flag = match tag {
        b"H" | b"M" => None,
        b"h" | b"m" => Some(IndexFlag::AssumeUnchanged),
        b"S" | b"s" => Some(IndexFlag::SkipWorktree),
        _ => return Err(Malformed),
    };
    Ok(IndexEntry {
        path: parse_contained_path(path)?,
        object: Object::parse(mode, id)?,
        flag,
        conflicted: stage != b"0",
    })
}

/// Parses `MODE TYPE ID<tab>PATH`, from `ls-tree`.
pub(super) fn parse_tree_entry(record: &[u8]) -> Result<TreeEntry, Malformed> {
    let ([mode, _, id], path) = fields(record)?;
    Ok(TreeEntry {
        path: parse_contained_path(path)?,
        object: Object::parse(mode, id)?,
    })
}

pub(super) fn parse_path(path: &[u8]) -> Result<GitPath, Malformed> {
    Ok(path.into())
}

/// A record that is only read for its ASCII parts, or shown.
pub(super) fn parse_text(record: &[u8]) -> Result<String, Malformed> {
    Ok(String::from_utf8_lossy(record).into_owned())
}

/// A path that will be opened, so a damaged index or tree must not lead out of the worktree.
fn parse_contained_path(path: &[u8]) -> Result<GitPath, Malformed> {
    match is_contained(path.strip_suffix(b"/").unwrap_or(path)) {
        true => parse_path(path),
        false => Err(Malformed),
    }
}

pub(super) fn is_contained(path: &[u8]) -> bool {
    let mut parts = path.split(|byte| *byte == b'/');
    !parts.any(|part| matches!(part, b"" | b"." | b".."))
}

pub(super) fn check_contained(path: &GitPath) -> Result<&GitPath> {
    let leads_out = |Malformed| super::invocation::unexpected("diff-tree", path);
    parse_contained_path(path).map(|_| path).map_err(leads_out)
}

/// Splits a record into `N` space-separated fields and the path after the tab.
fn fields<const N: usize>(record: &[u8]) -> Result<([&[u8]; N], &[u8]), Malformed> {
    let mut fields = [&record[..0]; N];
    let mut rest = record;
    for (position, field) in fields.iter_mut().enumerate() {
        let separator = if position + 1 == N { b'\t' } else { b' ' };
        let end = memchr::memchr(separator, rest).ok_or(Malformed)?;
        (*field, rest) = (&rest[..end], &rest[end + 1..]);
    }
    Ok((fields, rest))
}
