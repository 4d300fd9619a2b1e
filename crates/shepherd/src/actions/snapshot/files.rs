//! Decides which of a lane's files a snapshot stores, and which Git's objects give back exactly.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use super::format::{Entry, Exact, Modes, Source};
use super::history::Part;
use super::vault::{Digest, pour};
use crate::base::error::{Code, Error, Result};
use crate::base::fs::{Kind, Sighting};
use crate::base::text::MIB;
use crate::git::{FileMode, IndexRecord};
use crate::lane::holdings::{Holdings, Role};

/// A larger file is stored, and not searched for line ends.
const MAX_TEXT: u64 = 8 * MIB as u64;
/// The LFS specification's limit.
const MAX_POINTER: u64 = 1024;

pub(super) struct Files<'a> {
    pub usual_modes: Modes,
    /// The entries that need no stored content.
    pub known: BTreeMap<Exact, Entry>,
    pub to_store: Vec<&'a Sighting>,
}

/// A file that an inspection found equal to its index entry.
struct Unchanged<'a> {
    part: &'a Part<'a>,
    record: &'a IndexRecord,
    /// `None` if the store has lost the blob.
    blob_size: Option<u64>,
    has_filter: bool,
}

impl<'a> Files<'a> {
    pub fn of(holdings: &'a Holdings, parts: &[Part<'_>]) -> Result<Self> {
        let is_kept = |(entry, role): (&'a Sighting, Role)| {
            let is_left_out = matches!(
                role,
                Role::GitDir | Role::Cache | Role::InCache | Role::Foreign
            );
            (!is_left_out && entry.kind != Kind::Special).then_some(entry)
        };
        let kept = Vec::from_iter(holdings.entries().filter_map(is_kept));
        let kinds: HashMap<_, _> = kept.iter().map(|it| (it.path.as_path(), it.kind)).collect();
        let parents: HashSet<_> = kept.iter().filter_map(|it| it.path.parent()).collect();
        let unchanged = unchanged_files(holdings, parts, &kinds)?;
        let mut files = Self {
            usual_modes: usual_modes(holdings),
            known: BTreeMap::new(),
            to_store: Vec::new(),
        };

        for entry in &kept {
            let (path, mode) = (entry.path.as_path(), entry.mode);
            let known = match (entry.kind, unchanged.get(path)) {
                (Kind::Folder, _) => {
                    let is_implied = mode == files.usual_modes.folder
                        && parents.contains(path)
                        && !holdings.tracked.entries.contains_key(path);
                    (!is_implied).then_some(Entry::Folder { mode })
                }
                (Kind::Symlink, _) => {
                    let link = holdings.repo.top().join(path);
                    let target = link.read_link().map_err(|error| unreadable(&link, error))?;
                    let target = Exact::from(target.as_path());
                    let is_implied = unchanged
                        .get(path)
                        .is_some_and(|it| it.blob_size.is_some() && !it.record.is_skipped);
                    (!is_implied).then_some(Entry::Symlink { target })
                }
                (_, file) => match file
                    .map(|it| it.source(holdings, entry))
                    .transpose()?
                    .flatten()
                {
                    Some(Source::Blob)
                        if file.is_some_and(|it| it.is_plain(mode, files.usual_modes)) =>
                    {
                        None
                    }
                    Some(source) => Some(Entry::File { mode, source }),
                    None => {
                        files.to_store.push(entry);
                        None
                    }
                },
            };
            files.known.extend(known.map(|it| (path.into(), it)));
        }
        // A lane whose folder is gone comes back as its index has it.
        for part in parts.iter().filter(|_| !holdings.is_gone()) {
            let paths = part.index.iter().filter(|it| !it.is_skipped);
            let paths = paths.map(|it| part.checkout.folder.path().join(&it.path));
            let absent = paths.filter(|it| !kinds.contains_key(it.as_path()));
            files
                .known
                .extend(absent.map(|it| (it.as_path().into(), Entry::Absent)));
        }
        Ok(files)
    }
}

fn unchanged_files<'a>(
    holdings: &Holdings,
    parts: &'a [Part<'a>],
    kinds: &HashMap<&Path, Kind>,
) -> Result<HashMap<PathBuf, Unchanged<'a>>> {
    let changes = holdings
        .changes
        .iter()
        .filter(|it| it.kind != crate::inspect::ChangeKind::Staged);
    let changed: HashSet<_> = changes.map(|it| it.exact_path.as_path()).collect();
    let mut unchanged = HashMap::new();
    for part in parts {
        let is_unchanged = |(path, record): &(PathBuf, &IndexRecord)| {
            let kind = match record.object.mode {
                FileMode::Symlink => Kind::Symlink,
                FileMode::Regular | FileMode::Executable => Kind::File,
                FileMode::Gitlink | FileMode::Tree => return false,
            };
            record.stage == 0
                && kinds.get(path.as_path()) == Some(&kind)
                && !changed.contains(path.as_path())
        };
        let records = part
            .index
            .iter()
            .map(|it| (part.checkout.folder.path().join(&it.path), it));
        let records = Vec::from_iter(records.filter(is_unchanged));
        let blobs = part
            .repo
            .describe_objects(records.iter().map(|(_, it)| it.object.id))?;
        let filtered: HashSet<_> = part.repo.converted_paths()?.collect()?;
        unchanged.extend(records.into_iter().map(|(path, record)| {
            let blob_size = blobs.get(&record.object.id).map(|(_, size)| *size);
            let has_filter = filtered.contains(&record.path);
            (
                path,
                Unchanged {
                    part,
                    record,
                    blob_size,
                    has_filter,
                },
            )
        }));
    }
    Ok(unchanged)
}

impl Unchanged<'_> {
    fn is_plain(&self, mode: u32, usual: Modes) -> bool {
        !self.record.is_skipped && mode == usual.of(self.record.object.mode)
    }

    /// How to get the file's bytes back without storing them. Git calls a file unchanged if it
    /// converts to the blob, and a conversion of line ends always changes the size.
    fn source(&self, holdings: &Holdings, file: &Sighting) -> Result<Option<Source>> {
        let (path, blob) = (holdings.repo.top().join(&file.path), self.record.object.id);
        let Some(blob_size) = self.blob_size else {
            return Ok(None);
        };
        if blob_size == file.size && !self.has_filter {
            return Ok(Some(Source::Blob));
        }
        let is_of_base =
            self.part.checkout.folder.0.is_empty() && !self.part.objects.contains_key(&blob);
        let lfs = holdings.repo.common_dir().join("lfs");
        if self.has_filter && is_of_base && blob_size < MAX_POINTER && lfs.exists() {
            let read = open(&path).and_then(|it| pour(holdings.repo.cancel(), it, std::io::sink()));
            let (digest, size) = read.map_err(|error| unreadable(&path, error))?;
            if lfs_file(holdings.repo.common_dir(), digest)
                .metadata()
                .is_ok_and(|it| it.len() == size)
            {
                return Ok(Some(Source::Lfs(digest)));
            }
        }
        if file.size > MAX_TEXT {
            return Ok(None);
        }
        let text = crate::base::fs::read_start(&path, MAX_TEXT as usize + 1)?.unwrap_or_default();
        let is_blob = |bytes: &[u8]| blob.format().hash("blob", bytes) == blob;
        let with_lf = with_lf(&text);
        Ok(match () {
            () if is_blob(&text) => Some(Source::Blob),
            () if is_blob(&with_lf) && with_crlf(&with_lf) == text => Some(Source::BlobWithCrlf),
            () => None,
        })
    }
}

impl Modes {
    pub fn of(self, mode: FileMode) -> u32 {
        match mode {
            FileMode::Executable => self.executable,
            _ => self.file,
        }
    }
}

/// The commonest modes of what is tracked, which follow the user's umask.
fn usual_modes(holdings: &Holdings) -> Modes {
    let commonest = |kind: Kind, is_executable: bool, default: u32| {
        let mut counts = BTreeMap::<u32, usize>::new();
        for entry in holdings.with_role(Role::Tracked) {
            if entry.kind == kind && (entry.mode & 0o100 != 0) == is_executable {
                *counts.entry(entry.mode).or_default() += 1;
            }
        }
        let commonest = counts.into_iter().max_by_key(|(_, count)| *count);
        commonest.map_or(default, |(mode, _)| mode)
    };
    Modes {
        file: commonest(Kind::File, false, 0o644),
        executable: commonest(Kind::File, true, 0o755),
        folder: commonest(Kind::Folder, true, 0o755),
    }
}

fn with_lf(text: &[u8]) -> Vec<u8> {
    let is_kept = |position: &usize| !text[*position..].starts_with(b"\r\n");
    (0..text.len()).filter(is_kept).map(|it| text[it]).collect()
}

pub(super) fn with_crlf(text: &[u8]) -> Vec<u8> {
    Vec::from_iter(text.split(|byte| *byte == b'\n')).join(&b"\r\n"[..])
}

pub(super) fn lfs_file(common_dir: &Path, digest: Digest) -> PathBuf {
    let name = digest.to_string();
    let parts = ["lfs/objects", &name[..2], &name[2..4], &name];
    common_dir.join(PathBuf::from_iter(parts))
}

/// A file may have become a symlink or a FIFO since it was seen.
pub(super) fn open(path: &Path) -> std::io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

pub(super) fn unreadable(path: &Path, error: std::io::Error) -> Error {
    match error.kind() {
        std::io::ErrorKind::NotFound => Error::new(
            Code::ChangedDuringCheck,
            "went while the lane was being saved; run it again",
        )
        .at(path),
        _ => Error::io("save it", path, error),
    }
}
