//! Finds the particular programs that some tests need.

use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) const CURRENT_GIT: &str = "GITFIXTURE_CURRENT_GIT";
pub(crate) const OLD_GIT: &str = "GITFIXTURE_OLD_GIT";
pub(crate) const NODE: &str = "GITFIXTURE_NODE";

/// Node.js, which Pi needs in version 22 or later: `GITFIXTURE_NODE`, or the one on `PATH`.
pub fn node() -> PathBuf {
    std::env::var_os(NODE).unwrap_or("node".into()).into()
}

/// Git 2.54 or later, which has relative worktree links and configured hooks:
/// `GITFIXTURE_CURRENT_GIT`, or the first such Git on `PATH`.
pub fn current_git() -> Option<PathBuf> {
    find(CURRENT_GIT, |version| version >= (2, 54))
}

/// Git 2.39, from before `--no-lazy-fetch`: `GITFIXTURE_OLD_GIT`, or the first such Git on `PATH`.
pub fn old_git() -> Option<PathBuf> {
    find(OLD_GIT, |version| version == (2, 39))
}

fn find(variable: &str, suits: impl Fn((u32, u32)) -> bool) -> Option<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from);
    let on_path = which::which_all("git").into_iter().flatten();
    let mut candidates = named.into_iter().chain(on_path);
    candidates.find(|git| version(git).is_some_and(&suits))
}

pub(crate) fn version(git: &Path) -> Option<(u32, u32)> {
    let output = Command::new(git).arg("version").output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    let mut numbers = text.strip_prefix("git version ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
