//! Judges a file edit before it is made. It reads links and ledgers, and no tracked file.

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use crate::base::context::Context;
use crate::base::fs;
use crate::base::git_path::GitPath;
use crate::git::Layout;
use crate::lane::project::record_of;
use crate::lane::records::{AllowedPaths, Record};

/// The kernel gives up after as many.
const MAX_LINKS: usize = 40;

/// Why an agent may not edit `path`.
#[derive(Debug)]
pub(crate) enum Trespass {
    OtherCheckout {
        path: PathBuf,
        checkout: PathBuf,
        lane: PathBuf,
        /// The same file in the lane, unless that is a link to this one.
        instead: Option<PathBuf>,
    },
    /// The shared hooks or configuration, or another worktree's state.
    GitState {
        path: PathBuf,
    },
    Ledger {
        path: PathBuf,
    },
    OutOfScope {
        path: GitPath,
        allowed: Vec<String>,
    },
}

/// For an agent that works in `folder`. Outside a linked lane, every edit passes.
pub(crate) fn judge_edits(context: &Context, folder: &Path, paths: &[PathBuf]) -> Option<Trespass> {
    let lane = Layout::around(&folder.canonicalize().ok()?).find(Layout::is_linked)?;
    let record = record_of(context, &lane);
    // Some hosts strike out `..` before they follow a link, and the kernel does so afterwards.
    let readings = |path: &PathBuf| [folder.join(path), without_dots(&folder.join(path))];
    let mut resolved = paths
        .iter()
        .flat_map(readings)
        .filter_map(|it| resolve(&it));
    resolved.find_map(|path| judge(&lane, record.as_ref(), path))
}

fn judge(lane: &Layout, record: Option<&Record>, path: PathBuf) -> Option<Trespass> {
    let records = record.map(|it| &it.address);
    if records.is_some_and(|it| it.ledger_path() == path) {
        return Some(Trespass::Ledger { path });
    } else if path.starts_with(&lane.git_dir)
        || records.is_some_and(|it| path.starts_with(it.folder()))
    {
        return None;
    }
    let checkout = Layout::around(&path).find(|it| it.common_dir == lane.common_dir);
    // A bare repository may hold its worktrees.
    let checkout = checkout
        .filter(|it| !path.starts_with(&lane.common_dir) || it.top.starts_with(&lane.common_dir));
    let Some(checkout) = checkout else {
        return path
            .starts_with(&lane.common_dir)
            .then_some(Trespass::GitState { path });
    };
    let inside = path.strip_prefix(&checkout.top).ok()?;
    if checkout.top != lane.top {
        let instead = Some(lane.top.join(inside)).filter(|it| resolve(it).as_ref() != Some(&path));
        return Some(Trespass::OtherCheckout {
            checkout: checkout.top,
            lane: lane.top.clone(),
            instead,
            path,
        });
    }
    let allowed = Some(&record?.ledger.allowed_paths).filter(|it| !it.is_empty())?;
    let path = GitPath::from(inside.as_os_str().as_bytes());
    (!AllowedPaths::new(allowed).ok()?.allows(&path)).then(|| Trespass::OutOfScope {
        path,
        allowed: allowed.clone(),
    })
}

/// The file that a write to `path` would reach, even through a link whose target is still to be made.
fn resolve(path: &Path) -> Option<PathBuf> {
    let mut path = fs::canonical_once_created(path).ok()?;
    for _ in 0..MAX_LINKS {
        let Ok(target) = path.read_link() else { break };
        path = fs::canonical_once_created(&path.parent()?.join(target)).ok()?;
    }
    Some(path)
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            _ => plain.push(part),
        }
    }
    plain
}
