//! The lines beneath the board: how old its knowledge of the remote is, and the repository's notices.

use std::path::Path;

use jiff::Timestamp;

use crate::base::text::{age, count};
use crate::front::cli::render::{self, NOTABLE, QUIET, paint};
use crate::lane::status::Overview;

pub(super) fn render(overview: &Overview, repository: &Path, now: Timestamp) -> String {
    let fetched = overview
        .fetched_at
        .map(|at| format!("fetched {}", age(now.duration_since(at).as_secs())));
    let stale = overview
        .base
        .as_ref()
        .filter(|it| it.diverged().is_none())
        .and_then(|base| {
            let upstream = base.newer.as_ref()?;
            let (local, remote) = (base.own.name.short(), upstream.tip.name.short());
            Some(format!(
                "the base is {remote}, {} ahead of {local}",
                count(upstream.gained, "commit")
            ))
        });
    let remote = Vec::from_iter(fetched.into_iter().chain(stale)).join("; ");
    let remote = (!remote.is_empty()).then(|| paint(QUIET, remote) + "\n");
    let notices = overview
        .notices
        .iter()
        .map(|it| render::labelled(paint(NOTABLE, "notice:"), it.explain(repository)));
    match String::from_iter(remote.into_iter().chain(notices)) {
        lines if lines.is_empty() => lines,
        lines => format!("\n{lines}"),
    }
}
