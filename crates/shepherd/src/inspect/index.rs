//! Streams the index once, and hands each entry to every check that needs it.

use super::content::{Hashing, Job};
use super::dot_git::note_dot_git;
use super::findings::{Findings, Outcome};
use super::staged::{self, IndexMatchesHead};
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::git_path::GitPath;
use crate::base::text::count;
use crate::git::{FileMode, Head, IndexEntry, IndexFlag, Repository, advice};

/// Proof that no assume-unchanged or skip-worktree flag leaves a doubt. Under everyday rules none
/// does, since flagged files are hashed like any other.
pub(super) struct NoFlags(());

/// What the index alone tells.
pub(super) struct Scan {
    pub flags: Outcome<NoFlags>,
    pub staged: Outcome<IndexMatchesHead>,
    pub gitlinks: Vec<IndexEntry>,
    /// Each `.git` in a folder of tracked files, where Git never looks.
    pub dot_gits: Findings,
}

/// Submits each file and symlink, in order.
pub(super) fn scan(
    repo: &Repository,
    head: &Head,
    hashing: Hashing,
    submit: &mut dyn FnMut(Job),
) -> Result<Scan> {
    // This listing also fails on an index that Git refuses.
    let mut converted = repo.converted_paths()?;
    let mut staged = staged::Comparison::start(repo, head.commit())?;
    let mut entries = repo.quick_index_entries(hashing == Hashing::Git)?;
    let (mut flagged, mut gitlinks) = (Flagged::default(), Vec::new());
    let mut dot_gits = Findings::default();

    let mut previous = GitPath::default();
    while let Some(entry) = entries.pull()? {
        let is_converted = converted.pull_if(|path| *path == entry.path)?.is_some();
        check_name(repo, &entry.path)?;
        if entry.conflicted && entry.path == previous {
            continue;
        }
        if entry.path <= previous {
            let message = "git ls-files listed it out of order: the index is damaged";
            return Err(Error::new(Code::GitFailed, message).at(&entry.path));
        }
        for folder in folders_entered(&previous, &entry.path) {
            note_dot_git(repo, &folder.into(), &mut dot_gits);
        }
        previous.clone_from(&entry.path);
        staged.see(&entry)?;
        // A sparse folder is left unexpanded only where there is no place to expand it.
        if repo.is_strict() || entry.object.mode == FileMode::Tree {
            flagged.see(&entry);
        }
        match entry.object.mode {
            _ if entry.conflicted => {}
            FileMode::Tree => {}
            FileMode::Gitlink => gitlinks.push(entry),
            _ => submit(Job {
                entry,
                is_converted,
            }),
        }
    }
    if converted.pull()?.is_some() {
        let message = "the index changed during the check; run it again";
        return Err(Error::new(Code::ChangedDuringCheck, message));
    }
    Ok(Scan {
        flags: flagged.finish(repo),
        staged: staged.finish()?,
        gitlinks,
        dot_gits,
    })
}

pub(super) fn check_name(repo: &Repository, path: &GitPath) -> Result<()> {
    match repo.is_strict() && !path.is_utf8() {
        true => Err(Error::not_utf8(path)),
        false => Ok(()),
    }
}

/// The listing is streamed, so its length comes from the index's header. That is too low for a
/// split index, which costs nothing but a progress bar that fills early.
pub(super) fn expected_files(repo: &Repository) -> usize {
    let header = fs::read_start(&repo.git_dir().join("index"), 12)
        .ok()
        .flatten();
    header
        .and_then(|it| Some(u32::from_be_bytes(*it.get(8..)?.first_chunk()?)))
        .unwrap_or(0) as usize
}

/// The folders above `path` that are not above `previous`.
fn folders_entered<'a>(previous: &[u8], path: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    let shared = std::iter::zip(previous, path).take_while(|(a, b)| a == b);
    let shared = shared.count();
    memchr::memchr_iter(b'/', &path[shared..]).map(move |end| &path[..shared + end])
}

/// A sparse checkout flags most of the index, so only the first entries are kept by name.
#[derive(Default)]
struct Flagged {
    first: Vec<(GitPath, IndexFlag)>,
    more: usize,
}

impl Flagged {
    const NAMED: usize = 10;

    fn see(&mut self, entry: &IndexEntry) {
        match entry.flag {
            Some(flag) if self.first.len() < Self::NAMED => {
                self.first.push((entry.path.clone(), flag));
            }
            Some(_) => self.more += 1,
            None => {}
        }
    }

    fn finish(self, repo: &Repository) -> Outcome<NoFlags> {
        let mut found = Findings::default();
        for (path, flag) in self.first {
            let is_sparse = flag == IndexFlag::SkipWorktree && repo.may_be_sparse();
            let command = match is_sparse {
                true => advice::leave_sparse_checkout(repo.top()),
                false => advice::clear_flag(repo.top(), flag, &path),
            };
            let message = format!("is marked {}, which hides edits from Git", flag.name());
            let doubt = Error::new(Code::IndexFlag, message);
            found.doubts.push(doubt.at(path).try_running(command));
        }
        if self.more > 0 {
            let message = format!("the index flags {}", count(self.more, "more path"));
            found.doubts.push(Error::new(Code::IndexFlag, message));
        }
        found.or_prove(NoFlags(()))
    }
}
