//! Notices a `.git` that no gitlink accounts for.

use super::change::ChangeKind;
use super::findings::Findings;
use crate::base::fs;
use crate::base::git_path::GitPath;
use crate::git::Repository;

/// Git never lists anything named `.git`, so what is inside one could be lost unseen.
pub(super) fn note_dot_git(repo: &Repository, folder: &GitPath, found: &mut Findings) {
    let name = folder.join(".git");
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
