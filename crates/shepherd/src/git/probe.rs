//! What the fuzzer holds the readers of Git's files and answers to.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub(crate) use super::listing::probe::every_parser;
use super::worktrees::{self, LooseRef};
use super::{FileChange, FileStatus, Head, IndexEntry, Layout};
use super::{entry, index_file, log, objects, tree_diff};
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectFormat;

/// An index that is accepted has the entries that a second reading finds.
pub(crate) fn index(bytes: &[u8]) -> Option<()> {
    let agrees = |format: ObjectFormat| {
        let entries = index_file::read(bytes, format)?;
        assert_eq!(Some(entries), read_by_the_book(bytes, format.id_length()));
        Some(())
    };
    agrees(ObjectFormat::Sha1).or(agrees(ObjectFormat::Sha256))
}

/// Follows gitformat-index(5), and spells each entry as `ls-files -v --stage` does. A name ends at
/// its NUL here, whatever its length field says.
fn read_by_the_book(bytes: &[u8], id_length: usize) -> Option<Vec<IndexEntry>> {
    let number = |it: &[u8]| it.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte));
    let mut rest = &bytes[..bytes.len().checked_sub(id_length)?];
    let mut entries = Vec::new();
    for _ in 0..number(&rest.split_off(..12)?[8..]) {
        let before = rest.len();
        let mode = number(&rest.split_off(..40)?[24..28]);
        let id = const_hex::encode(rest.split_off(..id_length)?);
        let flags = number(rest.split_off(..2)?);
        let more_flags = number(rest.split_off(..2 * (flags >> 14 & 1))?);
        let name = rest.split_off(..memchr::memchr(0, rest)?)?;
        rest.split_off(..8 - (before - rest.len()) % 8)?;
        let tag = ["H", "h", "S", "s"][2 * (more_flags >> 14 & 1) + (flags >> 15)];
        let fields = format!("{tag} {mode:o} {id} {}\t", flags >> 12 & 3);
        entries.push(entry::parse_index_entry(&[fields.as_bytes(), name].concat()).ok()?);
    }
    while !rest.is_empty() {
        let header = rest.split_off(..8)?;
        rest.split_off(..number(&header[4..]))?;
        // Any other extension changes what the entries mean.
        header[0].is_ascii_uppercase().then_some(())?;
    }
    Some(entries)
}

/// With the records as file names, a list of changed files reads back. As an answer of `log`,
/// `cat-file` or `rev-parse`, a record that is accepted says what was read from it.
pub(crate) fn answers(bytes: &[u8]) -> Option<()> {
    let records = Vec::from_iter(bytes.split(|byte| *byte == 0).map(GitPath::from));
    let _ = tree_diff::parse_files(&records);
    let (files, listing) = changes_to(&records);
    assert_eq!(tree_diff::parse_files(&listing), Some(files));

    let says = |record: &GitPath| {
        let text = String::from_utf8_lossy(record);
        let start = if let Some(head) = Head::parse(&text) {
            let name = head.branch().map_or("HEAD", |it| it.as_str());
            format!("{}\n{name}\n--", head.commit()?)
        } else if let Ok(Some((id, (kind, size)))) = objects::parse_header(record) {
            assert_eq!(text.rsplit(' ').next()?.parse(), Ok(size));
            format!("{id} {} ", kind.name())
        } else {
            let commit = log::parse_heading(record).ok()?;
            assert!(!commit.subject.contains('\n'));
            format!("{} {}", commit.id, commit.subject)
        };
        let found = text.get(..start.len()).unwrap_or_default();
        assert!(found.eq_ignore_ascii_case(&start), "{start:?}");
        Some(())
    };
    records.iter().map(says).fold(None, Option::or)
}

/// Some change to each file, and what `diff-tree -z --raw --numstat` prints for those changes.
fn changes_to(paths: &[GitPath]) -> (Vec<FileChange>, Vec<GitPath>) {
    use FileStatus::*;
    let kinds = [
        (Added, "A"),
        (Modified, "M"),
        (Deleted, "D"),
        (Renamed, "R090"),
        (TypeChanged, "T"),
    ];
    let (mut files, mut raw, mut counts) = (Vec::new(), Vec::new(), Vec::new());
    for [old, path] in paths.array_windows() {
        let (status, letter) = kinds[path.len() % kinds.len()];
        let lines = (old.len() % 2 == 1).then_some([old.len(), path.len()]);
        let columns = lines.map_or("-\t-\t".into(), |[a, b]| format!("{a}\t{b}\t"));
        let file = FileChange {
            path: path.clone(),
            old_path: (status == Renamed).then(|| old.clone()),
            status,
            insertions: lines.map(|it| it[0]),
            deletions: lines.map(|it| it[1]),
        };
        raw.push(format!(":100644 100644 1 2 {letter}").as_str().into());
        raw.extend(file.paths().cloned());
        match status {
            Renamed => counts.extend([columns.as_str().into(), old.clone(), path.clone()]),
            _ => counts.push(GitPath::from(&[columns.as_bytes(), &path[..]].concat()[..])),
        }
        files.push(file);
    }
    (files, [raw, counts].concat())
}

/// As the path in a `.git` file, the bytes read back. As a HEAD, both readers find the same branch.
pub(crate) fn files(folder: &Path, bytes: &[u8]) -> Option<()> {
    // Git drops every line end there, and nothing else.
    if !matches!(bytes.last(), None | Some(b'\n' | b'\r')) {
        std::fs::write(folder.join(".git"), [b"gitdir: ", bytes, b"\n"].concat()).ok()?;
        let named = folder.join(OsStr::from_bytes(bytes));
        assert_eq!(worktrees::git_link_of(folder), Some(named));
    }
    let head = folder.join("HEAD");
    std::fs::write(&head, bytes).ok()?;
    let layout = Layout {
        top: folder.into(),
        git_dir: folder.into(),
        common_dir: folder.into(),
    };
    let own = layout.own_branch();
    match worktrees::read_loose_ref(&head)?? {
        LooseRef::Branch(branch) => assert_eq!(own, Some(branch)),
        LooseRef::Id => assert_eq!(own, None),
    }
    Some(())
}
