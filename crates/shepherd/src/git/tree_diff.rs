//! The difference between two trees of a simulation, as a list of files or as a patch.

use std::ffi::OsString;
use std::io::Read;

use schemars::JsonSchema;
use serde::Serialize;

use super::entry::parse_path;
use super::invocation::{Invocation, broken, unexpected};
use super::{Repository, Simulation};
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;

/// Two trees or commits, seen under the attributes of `repo`.
#[derive(Clone, Copy)]
pub(crate) struct TreeDiff<'a> {
    pub simulation: &'a Simulation,
    pub repo: &'a Repository,
    pub sides: [ObjectId; 2],
    /// Relative to the top level. None stand for all.
    pub pathspecs: &'a [OsString],
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub(crate) struct FileChange {
    pub path: GitPath,
    /// Where a renamed file was.
    pub old_path: Option<GitPath>,
    pub status: FileStatus,
    /// Null for a binary file.
    pub insertions: Option<usize>,
    pub deletions: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FileStatus {
    Added,
    Modified,
    Deleted,
    Renamed,
    TypeChanged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PatchStyle {
    /// For `git apply`: binary files are included.
    Complete,
    /// For people: a binary file gets one line.
    Readable,
    /// The same, in the user's colours.
    Coloured,
}

impl FileChange {
    /// A rename touches two.
    pub fn paths(&self) -> impl Iterator<Item = &GitPath> {
        self.old_path.iter().chain([&self.path])
    }
}

impl TreeDiff<'_> {
    pub fn files(self) -> Result<Vec<FileChange>> {
        let list = self.git(&["-z", "--raw", "--numstat"]);
        let fields: Vec<GitPath> = list.list(parse_path)?.collect()?;
        let garbled = || unexpected("diff-tree", fields.first().map_or(&[], |it| it));
        parse_files(&fields).ok_or_else(garbled)
    }

    /// Hands the patch to `take` piece by piece, for as long as `take` says yes.
    pub fn patch(self, style: PatchStyle, take: &mut dyn FnMut(&[u8]) -> bool) -> Result<()> {
        let flag = match style {
            PatchStyle::Complete => "--binary",
            PatchStyle::Readable => "--abbrev",
            PatchStyle::Coloured => "--color=always",
        };
        let mut running = self.git(&["--patch", flag]).start()?;
        let mut buffer = vec![0; 64 * 1024];
        while let length @ 1.. =
            (running.read(&mut buffer)).map_err(|it| broken("diff-tree", it))?
        {
            if !take(&buffer[..length]) {
                return Ok(());
            }
        }
        running.finish()?.success().map(drop)
    }

    fn git(self, options: &[&str]) -> Invocation {
        (self
            .simulation
            .objects
            .redirect(self.repo.literal("diff-tree")))
        .env("GIT_INDEX_FILE", self.repo.git_dir().join("no-such-index"))
        .args(["-r", "--find-renames", "--ignore-submodules=none"])
        .args(options)
        .ids(self.sides)
        .arg("--")
        .args(self.pathspecs)
    }
}

/// Git lists each file with `--raw`, and then each again with `--numstat`.
pub(super) fn parse_files(fields: &[GitPath]) -> Option<Vec<FileChange>> {
    let (mut fields, mut files) = (fields.iter().peekable(), Vec::new());
    while let Some(header) = fields.next_if(|it| it.starts_with(b":")) {
        let status = match header.rsplit(|byte| *byte == b' ').next()?.first()? {
            b'A' => FileStatus::Added,
            b'M' => FileStatus::Modified,
            b'D' => FileStatus::Deleted,
            b'R' => FileStatus::Renamed,
            b'T' => FileStatus::TypeChanged,
            _ => return None,
        };
        files.push(FileChange {
            old_path: fields.next_if(|_| status == FileStatus::Renamed).cloned(),
            path: fields.next()?.clone(),
            status,
            insertions: None,
            deletions: None,
        });
    }
    for file in &mut files {
        let columns = fields.next()?.split(|byte| *byte == b'\t');
        let mut counts = columns.map(|it| str::from_utf8(it).ok()?.parse().ok());
        (file.insertions, file.deletions) = (counts.next()?, counts.next()?);
        if file.old_path.is_some() {
            fields.nth(1)?;
        }
    }
    Some(files)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pass_for_a_header_or_a_count() {
        let listing =
            ":0 1 a b A|:0 1 a b M|:1 1 a b R090|old|1\t2|-\t-\t:0 1 a b M|3\t4\t|old|1\t2";
        let fields = Vec::from_iter(listing.split('|').map(GitPath::from));
        let files = parse_files(&fields).unwrap();
        let seen = files.iter().map(|it| (it.paths().count(), it.deletions));
        assert_eq!(Vec::from_iter(seen), [(1, None), (2, Some(4))]);
        assert_eq!(parse_files(&fields[..7]), None);
    }
}
