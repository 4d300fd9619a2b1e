//! Asks Git about a task's changes, in the real folder. So a task cannot hide output from review by
//! adding an ignore rule.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::record::{Change, Class, is_root};
use super::tree::{Node, Tree, is_folder};
use crate::base::context::Context;
use crate::base::error::{Code, Result};
use crate::base::git_path::GitPath;
use crate::git::{Git, Repository};

pub(super) fn mark_ignored(context: &Context, real: &Tree, changes: &mut [Change]) -> Result<()> {
    let is_link = |change: &&Change| matches!(change.before, Some(Node::Symlink { .. }));
    let links: HashSet<_> = changes
        .iter()
        .filter(is_link)
        .map(|it| it.path.to_path_buf())
        .collect();
    let ordinary = changes
        .iter_mut()
        .filter(|it| it.class == Class::Ordinary && !is_root(&it.path));
    // Git refuses to look beyond a symlink, so the link answers for its replacement.
    let asked_as = |change: &Change| {
        change
            .path
            .ancestors()
            .find(|it| links.contains(*it))
            .unwrap_or(&change.path)
            .to_owned()
    };

    for (repo, mut questions) in
        by_repository(context, real, ordinary.map(|it| (asked_as(it), it)))?
    {
        for (path, change) in &mut questions {
            if change.before.is_none()
                && is_folder(&change.after)
                && !change.path.ancestors().any(|it| links.contains(it))
            {
                // The slash tells Git that this will be a folder.
                path.push("");
            }
        }
        let ignored = repo.ignored_among(&Vec::from_iter(
            questions.iter().map(|(path, _)| path.clone()),
        ))?;
        // No ignore rule applies to what is tracked.
        let tracked = in_index(&repo, &ignored)?;
        for (_, change) in questions
            .into_iter()
            .filter(|(path, _)| ignored.contains(path) && !tracked.contains(path))
        {
            change.class = Class::Ignored;
        }
    }
    Ok(())
}

/// Those of `paths` that the index has now, or that HEAD had at `time`.
pub(super) fn tracked_since<'a>(
    context: &Context,
    real: &Tree,
    paths: &'a [PathBuf],
    time: Timestamp,
) -> Result<HashSet<&'a Path>> {
    let mut found = HashSet::new();
    for (repo, questions) in by_repository(
        context,
        real,
        paths.iter().map(|it| (it.clone(), it.as_path())),
    )? {
        let wanted: HashSet<_> = questions.iter().map(|(path, _)| path.clone()).collect();
        let mut tracked = in_index(&repo, &wanted)?;
        // The reflog counts in seconds, and an entry of the same second may be the later one.
        if let Some(commit) =
            repo.find_commit(&format!("HEAD@{{{} +0000}}", time.as_second() - 1))?
        {
            let mut entries = repo.tree_entries(commit)?;
            while let Some(entry) = entries.pull()? {
                tracked.extend(wanted.get(entry.path.as_path()).cloned());
            }
        }
        found.extend(
            questions
                .into_iter()
                .filter(|(path, _)| tracked.contains(path))
                .map(|(_, it)| it),
        );
    }
    Ok(found)
}

/// Each path relative to its innermost repository, with the caller's tag.
type Questions<Tag> = Vec<(PathBuf, Tag)>;

/// Paths that lie in no repository are left out.
fn by_repository<Tag>(
    context: &Context,
    real: &Tree,
    paths: impl Iterator<Item = (PathBuf, Tag)>,
) -> Result<Vec<(Repository, Questions<Tag>)>> {
    let mut by_top: BTreeMap<PathBuf, Questions<Tag>> = BTreeMap::new();
    for (path, tag) in paths {
        let full = real.root().join(path);
        if let Some(top) = full.ancestors().skip(1).find(|it| it.join(".git").exists()) {
            let inside = full.strip_prefix(top).unwrap_or(&full).to_owned();
            by_top
                .entry(top.to_owned())
                .or_default()
                .push((inside, tag));
        }
    }
    let mut repositories = Vec::new();
    for (top, questions) in by_top {
        match Git::locate(context).and_then(|git| Repository::discover(&git, &top)) {
            Ok(repo) if repo.top() == top => repositories.push((repo, questions)),
            Err(problem) if problem.code != Code::NotAWorktree => return Err(problem),
            _ => {}
        }
    }
    Ok(repositories)
}

/// A folder counts if it holds a tracked file.
fn in_index(repo: &Repository, paths: &HashSet<PathBuf>) -> Result<HashSet<PathBuf>> {
    let texts: HashSet<_> = paths
        .iter()
        .map(|it| GitPath::from(it.components().as_path()))
        .collect();
    let mut tracked = HashSet::new();
    if !texts.is_empty() {
        let mut entries = repo.index_entries()?;
        while let Some(entry) = entries.pull()? {
            tracked.extend(
                (entry.path.with_folders().filter_map(|it| texts.get(it)))
                    .map(|it| it.as_path().to_owned()),
            );
        }
    }
    Ok(tracked)
}
