//! Decides one file, or decides that only Git can.

use super::line_ends::normalised_id;
use super::lockstep::{Form, Hash, Lockstep};
use super::reader::{OnDisk, OpenFile, Reader, Witness, Worktree};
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
#[derive(Clone, Debug, PartialEq)]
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

/// One thread's share of the work. A judgement may be about an earlier job than the one given.
pub(super) struct Judge<'a> {
    reader: Reader<'a>,
    witness: Witness<'a>,
    hashes: Lockstep<IndexEntry>,
    /// What to hash first: the form in which the last file with a CR matched its blob.
    likely_form: Form,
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
            hashes: Lockstep::new(repo.format(), repo.context()),
            likely_form: Form::Raw,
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
                self.hashes.push(entry, file, self.likely_form);
                self.hashes.is_full().then(|| self.pull())?
            }
            other => Some(other.and_then(|on_disk| self.by_type(entry, on_disk))),
        }
    }

    /// Judges one more of the files that are being hashed.
    pub fn pull(&mut self) -> Option<Result<Judgement>> {
        loop {
            match self.hashes.pull()? {
                (entry, Err(problem)) => return Some(Err(problem.at(entry.path))),
                (entry, Ok(hash)) if hash.form == Form::WithLf && hash.id != entry.object.id => {
                    self.likely_form = Form::Raw;
                    self.hashes.push(entry, hash.file, Form::Raw);
                }
                (entry, Ok(hash)) => return Some(Ok(self.by_hash(entry, hash))),
            }
        }
    }

    fn by_hash(&mut self, entry: IndexEntry, hash: Hash) -> Judgement {
        let (mode, id) = (mode_of(&hash.file), hash.id);
        if !hash.has_cr {
            // On the way into Git, line-end rules only ever remove a CR.
            return against_index(&entry, Object { mode, id });
        }
        // `text=auto` and `core.autocrlf` spare binary files, and files whose blob has CRLF.
        let is_spared = hash.form == Form::Raw && (hash.has_nul || id == entry.object.id);
        let normalised = match hash.form {
            Form::WithLf => Some(id),
            Form::Raw if is_spared => None,
            Form::Raw => normalised_id(&hash.file, self.format).filter(|it| *it == entry.object.id),
        };
        if normalised.is_some() {
            self.likely_form = Form::WithLf;
        }
        Judgement::Undecided(Undecided {
            unless_forced_text: is_spared.then_some(Object { mode, id }),
            if_normalised: normalised.map(|id| Object { mode, id }),
            ..Undecided::new(entry, hash.file.size)
        })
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

fn mode_of(file: &OpenFile) -> FileMode {
    match file.is_executable {
        true => FileMode::Executable,
        false => FileMode::Regular,
    }
}

/// Settles `files` with at most four Git processes.
pub(super) fn ask_git(repo: &Repository, files: &[Undecided]) -> Result<Vec<Judgement>> {
    let (provisional, rest): (Vec<_>, Vec<_>) =
        (files.iter()).partition(|file| file.unless_forced_text.or(file.if_normalised).is_some());
    let rules =
        repo.line_end_rules(&Vec::from_iter(provisional.iter().map(|it| &it.entry.path)))?;

    let (mut judgements, mut for_git) =
        (Vec::new(), Vec::from_iter(rest.iter().map(|it| &it.entry)));
    for (file, rule) in std::iter::zip(provisional, rules) {
        let raw = file.unless_forced_text.filter(|_| !rule.may_be_forced);
        let settled = raw.or(file.if_normalised.filter(|_| rule.normalises_text));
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
