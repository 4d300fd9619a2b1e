//! Settings that one lane's tools wrote into the configuration that all worktrees share.
//!
//! A test suite that runs `git init` under a hook's `GIT_DIR` leaks a setting, and so does a hook
//! installer that records its own absolute path.

use std::path::{Path, PathBuf};

use super::Lane;
use crate::base::error::{Code, Error};
use crate::base::fs;
use crate::base::text::display_path;
use crate::git::{CoreSettings, Registration, Repository, Store, advice};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Leak {
    /// `core.bare`, although there is a main checkout.
    Bare,
    /// `core.worktree` names a linked lane, or a folder that is gone.
    Worktree(PathBuf),
    /// `core.hooksPath` leads into a linked lane, or into a folder that is gone, as a lane may be.
    HooksPath(PathBuf),
}

impl Leak {
    /// Whether Git no longer finds the main checkout's files by itself.
    pub fn hides_main_checkout(&self) -> bool {
        !matches!(self, Self::HooksPath(_))
    }

    /// `config` is the shared file.
    pub fn describe(&self, config: &Path) -> Error {
        let (key, value, effect) = match self {
            Self::Bare => (
                "core.bare",
                Some("false"),
                "is true, so Git refuses to work in the main checkout".into(),
            ),
            Self::Worktree(path) => {
                let path = display_path(path);
                (
                    "core.worktree",
                    None,
                    format!("is {path}, so Git takes that for the main checkout"),
                )
            }
            Self::HooksPath(path) => {
                let effect = match path.exists() {
                    true => "so every lane runs one lane's hooks",
                    false => "which does not exist, so no lane runs hooks",
                };
                (
                    "core.hooksPath",
                    None,
                    format!("is {}, {effect}", display_path(path)),
                )
            }
        };
        Error::new(Code::SharedConfig, format!("{key} {effect}"))
            .at(config)
            .try_running(advice::configure(config, key, value))
    }
}

pub(super) fn find(settings: CoreSettings, lanes: &[Lane], common_dir: &Path) -> Vec<Leak> {
    let has_main = lanes.iter().any(|it| it.is_main);
    let is_a_lanes = |path: &Path| {
        let path = fs::canonical_once_created(path).unwrap_or(path.to_owned());
        let around = super::innermost(lanes, &path);
        around.is_some_and(|it| !it.is_main) || path.starts_with(common_dir.join("worktrees"))
    };
    let is_orphan = |path: &Path| path.parent().is_some_and(|it| !it.exists());
    let worktree = settings.worktree.map(|it| common_dir.join(it));
    let leaks = [
        (settings.is_bare && has_main).then_some(Leak::Bare),
        worktree
            .filter(|it| is_a_lanes(it) || !it.exists())
            .map(Leak::Worktree),
        (settings
            .hooks_path
            .filter(|it| it.is_absolute() && (is_a_lanes(it) || is_orphan(it))))
        .map(Leak::HooksPath),
    ];
    leaks.into_iter().flatten().collect()
}

/// The main checkout of a repository that Git lists as bare, if its index and files are still there.
pub(super) fn hidden_main_checkout(store: &Store, linked: &[Registration]) -> Option<Registration> {
    let common_dir = store.common_dir();
    let top = (common_dir.parent())
        .filter(|_| common_dir.ends_with(".git") && common_dir.join("index").exists())?;
    let repo = Repository::at(store.git(), top).ok()?;
    let mut entries = repo.index_entries().ok()?;
    // A repository that was made bare on purpose keeps its index, and gets lanes in place of files.
    let is_checked_out =
        |path: PathBuf| path.exists() && !linked.iter().any(|it| path.starts_with(&it.path));
    std::iter::from_fn(|| entries.pull().ok()?).find(|it| is_checked_out(top.join(&it.path)))?;
    let head = repo.head().ok()?;
    Some(Registration {
        path: top.to_owned(),
        branch: head.branch().cloned(),
        head: head.commit(),
        ..Registration::default()
    })
}
