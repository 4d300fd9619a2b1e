//! Looks for work that the index does not mention: new files, and repositories that are no gitlink.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::Path;

use walkdir::WalkDir;

use super::change::ChangeKind;
use super::index::Scan;
use super::verdict::{Findings, Outcome};
use crate::diagnostic::{Diagnostic, Result};
use crate::fs;
use crate::git::{Repository, Untracked};

pub(super) struct NothingUntracked(());

/// `roots` is the quick listing that does not enter untracked folders. Mostly it is all there is.
pub(super) fn check(
    repo: &Repository,
    roots: Untracked,
    scan: &Scan,
) -> Result<Outcome<NothingUntracked>> {
    // Git leaves a folder out of that listing if the index has a file of the same name.
    let tracked_changes = scan
        .content
        .as_ref()
        .err()
        .map_or(&[][..], |it| &it.changes);
    let replaced = (tracked_changes.iter())
        .filter(|change| change.kind == ChangeKind::TypeChanged)
        .map(|change| change.path.as_str());
    let folders = roots.paths.iter().filter_map(|path| path.strip_suffix('/'));
    let folders: Vec<String> = folders.chain(replaced).map(str::to_owned).collect();
    let listing = match folders.is_empty() {
        true => roots,
        false => repo.untracked_files()?,
    };

    let mut found = Findings {
        changes: scan.dot_gits.changes.clone(),
        doubts: [scan.dot_gits.doubts.clone(), listing.blind_spots].concat(),
    };
    let mut repositories = HashSet::new();
    for path in &listing.paths {
        match path.strip_suffix('/') {
            Some(folder) => {
                repositories.insert(Path::new(folder));
                found.change(format!("{folder}/.git"), ChangeKind::NestedRepository);
            }
            None => found.change(path, ChangeKind::Untracked),
        }
    }
    for folder in folders_with_dot_git(repo, &folders, &repositories)? {
        note_dot_git(repo, &folder, &mut found);
    }
    Ok(found.or_prove(NothingUntracked(())))
}

/// Git never lists anything named `.git`, so what is inside one could be lost unseen.
pub(super) fn note_dot_git(repo: &Repository, folder: &str, found: &mut Findings) {
    let name = format!("{folder}/.git");
    let path = repo.top().join(&name);
    let holds_something = fs::look(&path).and_then(|metadata| match metadata {
        Some(metadata) if metadata.is_dir() => Ok(!fs::children(&path)?.is_empty()),
        other => Ok(other.is_some_and(|it| it.len() > 0)),
    });
    match holds_something {
        // A symlink in the folder's place is reported as such, and what it leads to is not ours.
        Ok(true)
            if fs::canonical(&repo.top().join(folder))
                .is_ok_and(|it| it != repo.top().join(folder)) => {}
        Ok(true) => found.change(name, ChangeKind::NestedRepository),
        Ok(false) => {}
        Err(doubt) => found.doubts.push(doubt.at(name)),
    }
}

/// Folders at or below `roots` that hold a `.git`, are not ignored and were not `listed` already.
fn folders_with_dot_git(
    repo: &Repository,
    roots: &[String],
    listed: &HashSet<&Path>,
) -> Result<Vec<String>> {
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
            if entry.file_type().is_dir() && (is_dot_git || listed.contains(path.as_path())) {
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
    visible
        .map(|it| {
            it.into_os_string()
                .into_string()
                .map_err(Diagnostic::not_utf8)
        })
        .collect()
}
