//! Decides one file, or decides that only Git can.

use borsh::{BorshDeserialize, BorshSerialize};

use super::line_ends::normalised_id;
use super::lockstep::{Hashed, Lockstep, RawHash};
use super::reader::{OnDisk, Reader, Witness, Worktree};
use crate::base::error::{Code, Error, Result};
use crate::base::object_id::ObjectFormat;
use crate::base::text::first_few;
use crate::git::{FileMode, IndexEntry, IndexFlag, Object, Repository, advice};
use crate::inspect::change::{Change, ChangeKind};

/// Who hashes the tracked files. Both ways give the same verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hashing {
    /// In-process, except where a filter or a line-end rule could act.
    #[default]
    Auto,
    /// Every file through Git.
    Git,
}

/// A tracked file or symlink to compare.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct Job {
    pub entry: IndexEntry,
    /// Whether a filter, `ident` or an encoding may apply.
    pub is_converted: bool,
}

pub(super) enum Judgement {
    Unchanged,
    Changed(Change),
    Undecided(Undecided),
}

/// A file that a conversion may affect.
pub(super) struct Undecided {
    entry: IndexEntry,
    pub size: u64,
    is_converted: bool,
    /// What the raw bytes give. It stands unless the attributes force line-end conversion.
    unless_forced_text: Option<Object>,
    /// What the file gives with LF line ends, where that is the index's blob.
    if_normalised: Option<Object>,
}

impl Undecided {
    fn new(entry: IndexEntry, size: u64) -> Self {
        Self {
            entry,
            size,
            is_converted: false,
            unless_forced_text: None,
            if_normalised: None,
        }
    }
}

/// A file that is being hashed: its entry, and the mode and size that it has on disk.
type InFlight = (IndexEntry, FileMode, u64);

/// One thread's share of the work. A judgement may be about an earlier job than the one given.
pub(super) struct Judge<'a> {
    reader: Reader<'a>,
    witness: Witness<'a>,
    hashes: Lockstep<InFlight>,
    format: ObjectFormat,
    hashing: Hashing,
    is_strict: bool,
}

impl<'a> Judge<'a> {
    pub fn new(
        repo: &Repository,
        worktree: &'a Worktree,
        hashing: Hashing,
        witness: Witness<'a>,
    ) -> Self {
        Self {
            reader: Reader::new(worktree),
            witness,
            hashes: Lockstep::new(repo.format(), repo.cancel().clone()),
            format: repo.format(),
            hashing,
            is_strict: repo.is_strict(),
        }
    }

    pub fn push(
        &mut self,
        Job {
            entry,
            is_converted,
        }: Job,
    ) -> Option<Result<Judgement>> {
        match self.reader.open(&entry.path, self.witness) {
            Ok(OnDisk::File(file)) if entry.object.mode.is_file() => {
                if is_converted || self.hashing == Hashing::Git {
                    return Some(Ok(Judgement::Undecided(Undecided {
                        is_converted,
                        ..Undecided::new(entry, file.size)
                    })));
                }
                let mode = match file.is_executable {
                    true => FileMode::Executable,
                    false => FileMode::Regular,
                };
                self.hashes
                    .push((entry, mode, file.size), file)
                    .map(by_hash)
            }
            other => Some(other.and_then(|on_disk| self.by_type(entry, on_disk))),
        }
    }

    pub fn finish(mut self) -> Option<Result<Judgement>> {
        self.hashes.drain().map(by_hash)
    }

    /// Judges anything but a tracked file that is still a file.
    fn by_type(&self, entry: IndexEntry, on_disk: OnDisk) -> Result<Judgement> {
        match on_disk {
            OnDisk::Symlink(target) if entry.object.mode == FileMode::Symlink => {
                if self.is_strict && str::from_utf8(&target).is_err() {
                    let message = "the symlink's target is not UTF-8";
                    return Err(Error::new(Code::NotUtf8, message).at(entry.path));
                }
                let (mode, id) = (FileMode::Symlink, self.format.hash("blob", &target));
                Ok(match self.hashing {
                    Hashing::Auto => against_index(&entry, Object { mode, id }),
                    Hashing::Git => Judgement::Undecided(Undecided::new(entry, 0)),
                })
            }
            // The flag asks for its absence.
            OnDisk::Nothing if entry.flag == Some(IndexFlag::SkipWorktree) => {
                Ok(Judgement::Unchanged)
            }
            OnDisk::Nothing => Ok(changed(&entry, ChangeKind::Deleted)),
            OnDisk::Special => {
                let message = "is a FIFO, a socket or a device, which Git cannot store";
                Err(Error::new(Code::UnexpectedFileType, message).at(entry.path))
            }
            _ => Ok(changed(&entry, ChangeKind::TypeChanged)),
        }
    }
}

fn by_hash(((entry, mode, size), hash): Hashed<InFlight>) -> Result<Judgement> {
    let RawHash {
        id,
        has_cr,
        has_nul,
        file,
    } = hash.map_err(|problem| problem.at(&entry.path))?;
    let raw = Object { mode, id };
    if !has_cr {
        // On the way into Git, line-end rules only ever remove a CR.
        return Ok(against_index(&entry, raw));
    }
    // `text=auto` and `core.autocrlf` spare binary files, and files whose blob has CRLF.
    let is_spared = has_nul || id == entry.object.id;
    let normalised = (!is_spared)
        .then(|| normalised_id(&file, id.format()))
        .flatten();
    Ok(Judgement::Undecided(Undecided {
        unless_forced_text: is_spared.then_some(raw),
        if_normalised: normalised
            .filter(|it| *it == entry.object.id)
            .map(|id| Object { mode, id }),
        ..Undecided::new(entry, size)
    }))
}

/// Settles `files` with at most four Git processes.
pub(super) fn ask_git(repo: &Repository, files: &[Undecided]) -> Result<Vec<Judgement>> {
    let mut provisional = (files.iter())
        .filter(|file| file.unless_forced_text.or(file.if_normalised).is_some())
        .map(|file| &file.entry.path)
        .peekable();
    let rules = match provisional.peek() {
        Some(_) => repo.line_end_rules(provisional)?,
        None => Default::default(),
    };

    let (mut judgements, mut for_git) = (Vec::new(), Vec::new());
    for file in files {
        let settled = rules.get(&file.entry.path).and_then(|rule| {
            let raw = file.unless_forced_text.filter(|_| !rule.may_be_forced);
            raw.or(file.if_normalised.filter(|_| rule.normalises_text))
        });
        match settled {
            Some(actual) => judgements.push(against_index(&file.entry, actual)),
            None => for_git.push(&file.entry),
        }
    }
    if for_git.is_empty() {
        return Ok(judgements);
    }
    for_git.sort_by_key(|entry| &entry.path);
    let paths: Vec<_> = for_git.iter().map(|entry| &entry.path).collect();
    let hashed = repo
        .hash_through_git(&paths, &for_git)
        .map_err(|problem| name_suspects(repo, problem, files))?;
    judgements.extend(for_git.iter().map(|entry| match hashed.get(&entry.path) {
        Some(object) => against_index(entry, *object),
        None => changed(entry, ChangeKind::Modified),
    }));
    Ok(judgements)
}

/// Git does not say which filter hung, but only a converted file can have one.
fn name_suspects(repo: &Repository, problem: Error, files: &[Undecided]) -> Error {
    let suspects = || {
        files
            .iter()
            .filter(|it| it.is_converted)
            .map(|it| &it.entry.path)
    };
    match suspects().next() {
        Some(first) if problem.path.is_none() => {
            let message = format!("{}, converting {}", problem.message, first_few(suspects()));
            Error::new(problem.code, message)
                .try_running(advice::show_attributes(repo.top(), first))
        }
        _ => problem,
    }
}

fn against_index(entry: &IndexEntry, actual: Object) -> Judgement {
    let kind = match entry.object {
        indexed if indexed == actual => return Judgement::Unchanged,
        indexed if indexed.id == actual.id => ChangeKind::Mode,
        _ => ChangeKind::Modified,
    };
    changed(entry, kind)
}

fn changed(entry: &IndexEntry, kind: ChangeKind) -> Judgement {
    Judgement::Changed(Change {
        flag: entry.flag,
        ..Change::new(&entry.path, kind)
    })
}
