//! Foresees, without reading a file, whether a plain removal would refuse a clean lane.

use std::path::Path;

use walkdir::WalkDir;

use super::caches::{self, Caches};
use super::roles::wholly_ignored;
use crate::base::error::Result;
use crate::git::{FileMode, Holders, Repository};

/// How many entries are searched for a repository in the caches. The board has to stay quick.
const SEARCH_LIMIT: usize = 2000;

/// In doubt the answer is yes, since a snapshot too many does no harm.
pub(crate) fn may_need_snapshot(repo: &Repository, caches: &Caches) -> Result<bool> {
    Ok(has_own_ignored_files(repo, caches)?
        || !repo
            .custody()
            .not_held(&repo.tips_at_stake()?, Holders::Refs(&[]))?
            .is_empty()
        || !repo.filtered_paths()?.is_empty()
        || has_submodule_checked_out(repo)?)
}

/// Caches aside. In doubt the answer is yes.
pub(crate) fn has_own_ignored_files(repo: &Repository, caches: &Caches) -> Result<bool> {
    let (mut allowance, mut by_name) = (SEARCH_LIMIT, Vec::new());
    for root in repo.ignored_roots()? {
        let mut cache = None;
        let root = root.as_listed_folder().unwrap_or(root);
        for entry in WalkDir::new(repo.top().join(root)).follow_root_links(false) {
            let Some(entry) = entry
                .ok()
                .filter(|it| allowance > 0 && it.file_name() != ".git" && it.file_name() != "HEAD")
            else {
                return Ok(true);
            };
            allowance -= 1;
            let path = entry
                .path()
                .strip_prefix(repo.top())
                .unwrap_or(entry.path());
            if cache.as_ref().is_some_and(|top| path.starts_with(top)) {
                continue;
            }
            let is_folder = entry.file_type().is_dir();
            let is_named = caches.covers_if_ignored(path, is_folder);
            if is_folder && caches::is_tagged(entry.path()) {
                cache = Some(path.to_owned());
            } else if is_folder && is_named {
                cache = Some(path.to_owned());
                by_name.push(path.to_owned());
            } else if entry.file_type().is_file() && !is_named && !caches::is_tool_file(path) {
                return Ok(true);
            }
        }
    }
    let by_name = Vec::from_iter(by_name.iter().map(Path::new));
    Ok(!by_name.is_empty()
        && caches
            .confirm(&by_name, |folders| wholly_ignored(repo, folders))?
            .len()
            < by_name.len())
}

fn has_submodule_checked_out(repo: &Repository) -> Result<bool> {
    let mut entries = repo.index_entries()?;
    while let Some(entry) = entries.pull()? {
        if entry.object.mode == FileMode::Gitlink
            && repo.top().join(&entry.path).join(".git").exists()
        {
            return Ok(true);
        }
    }
    Ok(false)
}
