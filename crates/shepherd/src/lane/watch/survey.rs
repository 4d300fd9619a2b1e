//! Finds the folders in which a change can alter the board.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::git::{FileMode, Repository};
use crate::lane::project::Project;
use crate::lane::records;

/// A lane's checkout, or that of one of its submodules.
pub(super) struct Checkout {
    pub repo: Repository,
    /// Those with tracked files, and all others that are not ignored.
    pub folders: Vec<PathBuf>,
}

/// `repo` and then its submodules. Nothing inside an ignored folder is even listed.
pub(super) fn checkouts(repo: Repository) -> Result<Vec<Checkout>> {
    let (mut folders, mut gitlinks) = (BTreeSet::from([GitPath::default()]), Vec::new());
    let mut entries = repo.index_entries()?;
    while let Some(entry) = entries.pull()? {
        let parent = entry.path.split_name().0;
        if !folders.contains(parent) {
            folders.extend(GitPath::from(parent).with_folders().map(GitPath::from));
        }
        if entry.object.mode == FileMode::Gitlink {
            gitlinks.push(repo.top().join(&entry.path));
        }
    }
    let mut folders = Vec::from_iter(folders.iter().map(|it| it.as_path().to_owned()));

    let untracked = repo.untracked_roots()?.paths;
    let roots = untracked.iter().filter_map(GitPath::as_listed_folder);
    let mut level = Vec::from_iter(roots.map(|it| it.as_path().to_owned()));
    while !level.is_empty() {
        level.retain(|it| !repo.top().join(it).join(".git").exists());
        let mut next = Vec::from_iter(level.iter().flat_map(|it| subfolders(repo.top(), it)));
        if !next.is_empty() {
            let ignored = repo.ignored_among(&next)?;
            next.retain(|it| !ignored.contains(it));
        }
        folders.extend(std::mem::replace(&mut level, next));
    }

    let absolute = |it: &PathBuf| PathBuf::from_iter(repo.top().join(it).components());
    let mut folders = Vec::from_iter(folders.iter().map(absolute));
    let mut inner = Vec::new();
    for folder in gitlinks {
        let opened =
            (folder.join(".git").exists()).then(|| Repository::discover(repo.git(), &folder));
        match opened.and_then(Result::ok).filter(|it| it.top() == folder) {
            Some(submodule) => inner.extend(checkouts(submodule)?),
            None => folders.push(folder),
        }
    }
    inner.insert(0, Checkout { repo, folders });
    Ok(inner)
}

fn subfolders(top: &Path, folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = top.join(folder).read_dir().into_iter().flatten().flatten();
    let folders = entries.filter(|it| it.file_type().is_ok_and(|it| it.is_dir()));
    folders.map(|it| folder.join(it.file_name()))
}

/// Where Git keeps its refs and indexes, and Shepherd its ledgers, receipts and notes.
pub(super) fn bookkeeping<'a>(
    project: &Project,
    checkouts: impl Iterator<Item = &'a Checkout>,
) -> BTreeSet<PathBuf> {
    let common_dir = project.store.common_dir();
    let mut git_dirs = BTreeSet::from_iter(checkouts.map(|it| it.repo.git_dir().to_owned()));
    git_dirs.insert(common_dir.to_owned());

    let mut folders = BTreeSet::from_iter(below(&common_dir.join("worktrees"), 1, &[]));
    // Dropping an older stash changes only a log.
    folders.extend(below(&common_dir.join("logs/refs"), 0, &[]));
    for git_dir in git_dirs {
        for name in ["refs", "reftable", "info"] {
            folders.extend(below(&git_dir.join(name), usize::MAX, &[]));
        }
        folders.insert(git_dir);
    }
    let records_root = project.records_root();
    for root in project.folders().into_iter().chain([&*records_root]) {
        let workspace = records::workspace_in(root);
        folders.extend(below(&workspace, usize::MAX, &["evidence"]));
        folders.extend(
            workspace
                .parent()
                .filter(|it| it.is_dir())
                .map(Path::to_owned),
        );
    }
    if let Ok(home) = project.context().home() {
        // The lanes are surveyed on their own, and each board refreshes the copies of the records.
        let state = home.repository(common_dir);
        folders.extend(below(&state, usize::MAX, &["wt", "records"]));
    }
    folders
}

/// `top` and the folders in it, down to `depth`, without those of its own that are `skipped`.
fn below(top: &Path, depth: usize, skipped: &[&str]) -> Vec<PathBuf> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        entry.file_type().is_dir() && !skipped.iter().any(|it| entry.file_name() == *it)
    };
    let walk = WalkDir::new(top).max_depth(depth).into_iter();
    let folders = walk.filter_entry(is_wanted).flatten();
    folders.map(walkdir::DirEntry::into_path).collect()
}
