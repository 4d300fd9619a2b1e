//! Finds what else is using a lane's folder: processes and mounts.

use std::path::Path;

use super::refusal::Refusal;
use crate::base::process::{self, Process};

pub(super) fn find(top: &Path) -> Vec<Refusal> {
    let refuse = |Process { pid, name, .. }| Refusal::Process { pid, name };
    let mut found = match process::using(top) {
        Some(users) => users.into_iter().map(refuse).collect(),
        None => vec![Refusal::ProcessesUnknown],
    };
    // Git would delete through a mount. With a bind mount, the "copy" elsewhere is the same file.
    let mounts = crate::base::fs::mount_points().into_iter();
    found.extend(mounts.filter(|it| it.starts_with(top)).map(Refusal::Mount));
    found
}
