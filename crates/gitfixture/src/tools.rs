//! Finds the particular programs, and tries the disk, for the tests that need either.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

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

/// Where fixtures are made. The usual folder of macOS is too long for a socket's path, and a
/// Seatbelt profile has to leave it writable.
pub(crate) fn temporary_folder() -> PathBuf {
    let usual = std::env::temp_dir();
    match usual.starts_with("/var/folders") {
        true => "/tmp".into(),
        false => usual,
    }
}

pub(crate) fn takes_non_utf8_names() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| can_create("bytes", &[b"\xff"]));
    *ANSWER
}

pub(crate) fn is_case_sensitive() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| can_create("case", &[b"a", b"A"]));
    *ANSWER
}

/// Whether one folder can hold all of `names`.
fn can_create(probe: &str, names: &[&[u8]]) -> bool {
    let folder = temporary_folder().join(format!("gitfixture-{probe}-{}", std::process::id()));
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir(&folder).expect("a temporary folder");
    let create = |name: &&[u8]| std::fs::create_dir(folder.join(OsStr::from_bytes(name))).is_ok();
    let is_possible = names.iter().all(create);
    std::fs::remove_dir_all(&folder).expect("the probe's own folder");
    is_possible
}
