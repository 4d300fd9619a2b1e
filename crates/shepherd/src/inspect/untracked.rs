//! Looks for work that the index does not mention: new files, and repositories that are no gitlink.

use std::collections::{BTreeSet, HashSet};
use std::fs::DirEntry;
use std::io::ErrorKind;
use std::path::Path;

use walkdir::WalkDir;

use super::change::{Change, ChangeKind};
use super::content::Hashing;
use super::dot_git::note_dot_git;
use super::findings::{Findings, Outcome};
use super::index::expected_files;
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::git::{Repository, Untracked};

/// Up to this many files, listing their folders costs less than starting Git.
const FEW_FILES: usize = 1000;

pub(super) struct NothingUntracked(());

/// Git's quick listing, which does not enter untracked folders.
pub(super) fn roots(repo: &Repository, hashing: Hashing) -> Result<Untracked> {
    let is_worth_a_look = hashing != Hashing::Git && expected_files(repo) <= FEW_FILES;
    match is_worth_a_look && holds_only_tracked_names(repo) {
        true => Ok(Untracked::default()),
        false => repo.untracked_roots(),
    }
}

/// Then no ignore rule can matter. Any other name, and any failure, is left to Git.
fn holds_only_tracked_names(repo: &Repository) -> bool {
    let Some(files) = repo.plainly_indexed_paths() else {
        return false;
    };
    let above = files
        .iter()
        .map(|it| it.with_folders().filter(|folder| folder.len() < it.len()));
    let folders = BTreeSet::from_iter(above.flatten());
    let is_tracked = |folder: &Path, entry: DirEntry| {
        let path = GitPath::from(&*folder.join(entry.file_name()));
        match entry.file_type() {
            _ if *path == *b".git" => true,
            Ok(kind) if kind.is_dir() => folders.contains(&*path),
            Ok(kind) => (kind.is_file() || kind.is_symlink()) && files.contains(&path),
            Err(_) => false,
        }
    };
    // In this order, each folder has been seen to be no symlink before it is listed.
    [&b""[..]].iter().chain(&folders).all(|folder| {
        let folder = GitPath::from(*folder);
        let entries = repo.top().join(&folder).read_dir();
        entries.is_ok_and(|mut it| it.all(|it| it.is_ok_and(|it| is_tracked(folder.as_path(), it))))
    })
}

/// The folders with no tracked file in them, outermost only. `roots` is Git's quick listing.
pub(super) fn outermost_folders(roots: &Untracked, tracked_changes: &[Change]) -> Vec<GitPath> {
    // Git leaves a folder out of that listing if the index has a file of the same name.
    let replaced = (tracked_changes.iter())
        .filter(|change| change.kind == ChangeKind::TypeChanged)
        .map(|change| change.exact_path.clone());
    let folders = roots.paths.iter().filter_map(GitPath::as_listed_folder);
    folders.chain(replaced).collect()
}

/// `roots` is the quick listing that does not enter untracked folders. Mostly it is all there is.
pub(super) fn check(
    repo: &Repository,
    roots: Untracked,
    tracked_changes: &[Change],
    dot_gits: Findings,
) -> Result<Outcome<NothingUntracked>> {
    let folders = outermost_folders(&roots, tracked_changes);
    let listing = match folders.is_empty() {
        true => roots,
        false => repo.untracked_files()?,
    };

    let mut found = dot_gits;
    found.doubts.extend(listing.blind_spots);
    let mut repositories = HashSet::new();
    for path in &listing.paths {
        match path.as_listed_folder() {
            Some(folder) => {
                if !is_another_lane(repo, &folder) {
                    found.change(folder.join(".git"), ChangeKind::NestedRepository);
                }
                repositories.insert(folder);
            }
            None => found.change(path, ChangeKind::Untracked),
        }
    }
    for folder in folders_with_dot_git(repo, &folders, &repositories)? {
        note_dot_git(repo, &folder, &mut found);
    }
    Ok(found.or_prove(NothingUntracked(())))
}

/// A worktree inside another has a row of its own.
fn is_another_lane(repo: &Repository, folder: &GitPath) -> bool {
    !repo.is_strict() && repo.has_worktree_at(&repo.top().join(folder))
}

/// Folders at or below `roots` that hold a `.git`, are not ignored and were not `listed` already.
fn folders_with_dot_git(
    repo: &Repository,
    roots: &[GitPath],
    listed: &HashSet<GitPath>,
) -> Result<Vec<GitPath>> {
    let relative = |path: &Path| path.strip_prefix(repo.top()).unwrap_or(path).to_owned();
    let mut folders = Vec::new();
    for root in roots {
        let walk = WalkDir::new(repo.top().join(root)).follow_root_links(false);
        let mut walk = walk.into_iter();
        while let Some(entry) = walk.next() {
            repo.cancel().check()?;
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    // Git has warned of a folder that it may not read. Any other that cannot be
                    // searched is a candidate, and fails again when it is looked into.
                    let is_denied = error
                        .io_error()
                        .is_some_and(|it| it.kind() == ErrorKind::PermissionDenied);
                    folders.extend(error.path().filter(|_| !is_denied).map(relative));
                    continue;
                }
            };
            let path = &relative(entry.path());
            let is_dot_git = entry.file_name() == ".git";
            if entry.file_type().is_dir()
                && (is_dot_git || listed.contains(&GitPath::from(path.as_path())))
            {
                walk.skip_current_dir();
            }
            if is_dot_git {
                folders.extend(path.parent().map(Path::to_owned));
            }
        }
    }
    if folders.is_empty() {
        return Ok(Vec::new());
    }
    let ignored = repo.ignored_among(&folders)?;
    let visible = folders.into_iter().filter(|it| !ignored.contains(it));
    Ok(visible.map(|it| it.as_path().into()).collect())
}
