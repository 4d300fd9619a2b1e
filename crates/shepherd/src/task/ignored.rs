//! Asks Git which of a task's changes are ignored, by the rules that the real folder has. So a task
//! cannot hide output from review by adding a rule.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::record::{Change, Class, is_root};
use super::tree::{Node, Tree, is_folder};
use crate::diagnostic::{Code, Result};
use crate::git::{Git, Repository};
use crate::process::Cancel;

/// `maybe_deleted` are additions whose real folder changed during the run. One that Git tracks was
/// no addition: someone deleted it meanwhile.
pub(super) fn classify(real: &Tree, changes: &mut [Change], maybe_deleted: &[usize]) -> Result<()> {
    let is_link = |change: &&Change| matches!(change.before, Some(Node::Symlink { .. }));
    let links: HashSet<_> = changes
        .iter()
        .filter(is_link)
        .map(|it| it.path.to_path_buf())
        .collect();

    // For each repository: each change's place, and the path to ask about.
    let mut questions: BTreeMap<PathBuf, Vec<(usize, PathBuf)>> = BTreeMap::new();
    for (position, change) in changes.iter().enumerate() {
        if change.class == Class::Git || is_root(&change.path) {
            continue;
        }
        // Git refuses to look beyond a symlink, so the link answers for what replaces it.
        let link = change.path.ancestors().find(|it| links.contains(*it));
        let full = real.root().join(link.unwrap_or(&change.path));
        let Some(top) = full.ancestors().skip(1).find(|it| it.join(".git").exists()) else {
            continue;
        };
        let mut path = full.strip_prefix(top).unwrap_or(&full).to_owned();
        if link.is_none() && change.before.is_none() && is_folder(&change.after) {
            // The slash tells Git that this will be a folder.
            path.push("");
        }
        questions
            .entry(top.to_owned())
            .or_default()
            .push((position, path));
    }

    let maybe_deleted: HashSet<_> = maybe_deleted.iter().collect();
    for (top, questions) in questions {
        let repo =
            match Git::locate(Cancel::default()).and_then(|git| Repository::discover(&git, &top)) {
                Ok(repo) if repo.top() == top => repo,
                Err(problem) if problem.code != Code::NotAWorktree => return Err(problem),
                _ => continue,
            };
        let ignored = repo.ignored_among(&Vec::from_iter(
            questions.iter().map(|(_, path)| path.clone()),
        ))?;
        if ignored.is_empty() && maybe_deleted.is_empty() {
            continue;
        }
        let tracked = tracked_among(
            &repo,
            questions.iter().map(|(_, path)| path.as_path()).collect(),
        )?;
        for (position, path) in &questions {
            let change = &mut changes[*position];
            if tracked.contains(path) {
                change.is_contested |= maybe_deleted.contains(position);
            } else if ignored.contains(path) {
                change.class = Class::Ignored;
            }
        }
    }
    Ok(())
}

/// A folder counts if it holds a tracked file. No ignore rule applies to these.
fn tracked_among(repo: &Repository, paths: HashSet<&Path>) -> Result<HashSet<PathBuf>> {
    let (mut entries, mut tracked) = (repo.index_entries()?, HashSet::new());
    let texts: HashSet<_> = paths
        .iter()
        .filter_map(|it| Some(it.to_str()?.trim_end_matches('/')))
        .collect();
    while let Some(entry) = entries.pull()? {
        tracked.extend(
            crate::text::path_and_folders(&entry.path)
                .filter(|it| texts.contains(it))
                .map(PathBuf::from),
        );
    }
    Ok(tracked)
}
