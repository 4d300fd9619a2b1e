//! Finds the files that exist nowhere else.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::base::error::{Error, Result};
use crate::base::fs::{self, Kind, unreadable};
use crate::base::git_path::GitPath;
use crate::inspect::ChangeKind;
use crate::lane::holdings::{Holdings, Role};

/// Why a file, or a whole nested repository, would be lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Loss {
    /// Git would call it a change.
    Work,
    Ignored,
    /// A clean filter drops part of it, so no commit can hold it.
    Filtered,
}

/// By path relative to the lane.
pub(super) type Losses = BTreeMap<PathBuf, Loss>;

/// `main` is the main worktree.
pub(super) fn losses(holdings: &Holdings, main: Option<&Path>) -> Result<Losses> {
    let top = holdings.repo.top();
    let mut losses = Losses::new();
    for (entry, role) in holdings.entries() {
        // A symlink, a socket or a FIFO holds no data. A repository is of use only whole.
        let loss = match (role, entry.kind) {
            (Role::Untracked, Kind::File) | (Role::Repository { is_ignored: false }, _) => {
                Loss::Work
            }
            (Role::Ignored, Kind::File) | (Role::Repository { is_ignored: true }, _) => {
                Loss::Ignored
            }
            _ => continue,
        };
        holdings.repo.cancel().check()?;
        if !is_in_main(top, main, &entry.path)? {
            losses.insert(entry.path.clone(), loss);
        }
    }
    for path in filtered(holdings)? {
        if !is_in_main(top, main, &path)? {
            losses.insert(path, Loss::Filtered);
        }
    }
    for changes in holdings.changes.chunk_by(|a, b| a.path == b.path) {
        let path = changes[0].exact_path.as_path();
        // Behind a symlink, a deleted file may only seem to be there.
        let is_deleted = changes.iter().any(|it| it.kind == ChangeKind::Deleted);
        if holdings.tracked.entries.contains_key(path)
            && !is_deleted
            && fs::look(&top.join(path))?.is_some_and(|it| !it.is_dir())
        {
            losses.insert(path.to_owned(), Loss::Work);
        }
    }
    Ok(losses)
}

/// A checkout that was killed has no index. Its files are HEAD's, and the last may be cut short.
pub(super) fn discount_checked_out(holdings: &Holdings, losses: &mut Losses) -> Result<()> {
    let (repo, Some(head)) = (&holdings.repo, holdings.start.head.commit()) else {
        return Ok(());
    };
    let mut entries: Vec<_> = repo.tree_entries(head)?.collect()?;
    entries.retain(|it| it.object.mode.is_file() && losses.contains_key(it.path.as_path()));
    let ids = Vec::from_iter(entries.iter().map(|it| it.object.id));
    repo.stream_objects(&ids, |position, _, blob| {
        let path = entries[position].path.as_path();
        let file = fs::open(&repo.top().join(path))?;
        let is_start = (file.metadata())
            .and_then(|it| fs::streams_match(&file, std::io::Read::take(blob, it.len())));
        if is_start.map_err(|error| Error::io("read it", path, error))? {
            losses.remove(path);
        }
        Ok(())
    })
}

/// Whether the main worktree has the same bytes for each file at or below `path`.
fn is_in_main(top: &Path, main: Option<&Path>, path: &Path) -> Result<bool> {
    let Some(main) = main else {
        return Ok(false);
    };
    for entry in WalkDir::new(top.join(path)) {
        let entry = entry.map_err(unreadable)?;
        let twin = main.join(entry.path().strip_prefix(top).unwrap_or(path));
        // A link from there into this lane is no second copy.
        let is_copy = twin.canonicalize().is_ok_and(|it| !it.starts_with(top));
        if entry.file_type().is_file() && !(is_copy && fs::have_same_bytes(entry.path(), &twin)?) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The tracked files that a fresh checkout would not give back.
fn filtered(holdings: &Holdings) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for (folder, repo) in holdings.tracked.repositories(&holdings.repo) {
        let paths = Vec::from_iter(repo.filtered_paths()?);
        let differs = |path: &GitPath| -> Result<bool> {
            let object = holdings.tracked.entries.get(&folder.join(path));
            let file = repo.top().join(path);
            match object.filter(|it| it.mode.is_file() && file.is_file()) {
                Some(object) => repo.read_checked_out(object.id, path, |fresh| {
                    Ok(!fs::streams_match(File::open(&file)?, fresh)?)
                }),
                None => Ok(false),
            }
        };
        for (path, differs) in
            std::iter::zip(&paths, repo.context().scheduler().map(&paths, differs))
        {
            if differs.map_err(|problem| problem.at(folder.join(path)))? {
                found.push(folder.join(path));
            }
        }
    }
    Ok(found)
}
