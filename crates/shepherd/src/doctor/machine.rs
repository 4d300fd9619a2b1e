//! The programs and the kernel that Shepherd relies on. Only Git is required.

use schemars::JsonSchema;
use serde::Serialize;

use super::Notes;
use crate::git::Git;
use crate::process::{Cancel, Tool};
use crate::task::{self, Enforcement};
use crate::text::display_path;

const TIME_LIMIT: std::time::Duration = std::time::Duration::from_secs(10);

#[derive(Serialize, JsonSchema)]
pub(crate) struct Machine {
    /// Whether there is a Git that has `--no-lazy-fetch`.
    pub git_no_lazy_fetch: bool,
    /// Whether there is a Git that every command but `lane-check` can use.
    pub git_supported: bool,
    pub tmux: Option<String>,
    pub gh: Option<String>,
    pub jq: Option<String>,
    /// The strongest jail that passed its probe.
    pub jail: Option<Enforcement>,
}

pub(super) fn examine(Notes { findings, warnings }: &mut Notes) -> Machine {
    let cancel = || Cancel::after(Some(TIME_LIMIT));
    let git = findings.note(Git::locate(cancel()));
    let strict = git
        .as_ref()
        .map(|_| Git::locate_strict(cancel()).and_then(|it| it.check_supported()));
    let git_no_lazy_fetch = strict.and_then(|it| warnings.note(it)).is_some();
    let mut optional = |name, purpose| {
        let tool = warnings.note(Tool::locate(name, purpose));
        tool.map(|it| display_path(it.path()))
    };
    Machine {
        git_no_lazy_fetch,
        git_supported: git.is_some(),
        tmux: optional("tmux", "spawn agents"),
        gh: optional("gh", "work with pull requests"),
        jq: optional("jq", "pick values out of JSON reports"),
        jail: warnings.note(task::probe_jail(TIME_LIMIT)),
    }
}
