//! The programs and the kernel that Shepherd relies on. Only Git is required.

use schemars::JsonSchema;
use serde::Serialize;

use super::Notes;
use crate::actions::fence;
use crate::actions::task::{self, Enforcement};
use crate::base::context::Context;
use crate::base::process::Tool;
use crate::base::text::display_path;
use crate::git::Git;

const TIME_LIMIT: std::time::Duration = std::time::Duration::from_secs(10);

#[derive(Serialize, JsonSchema)]
pub(crate) struct Machine {
    /// Whether there is a Git that has `--no-lazy-fetch`.
    pub git_no_lazy_fetch: bool,
    /// What `git version` prints, if every command but `lane-check` can use that Git.
    pub git_version: Option<String>,
    pub tmux: Option<String>,
    pub gh: Option<String>,
    pub jq: Option<String>,
    /// The strongest jail that passed its probe.
    pub jail: Option<Enforcement>,
    /// Whether a fence passed its probe.
    pub fence: bool,
}

pub(super) fn examine(context: &Context, Notes { findings, warnings }: &mut Notes) -> Machine {
    let for_git = &context.within(Some(TIME_LIMIT));
    let git = findings.note(Git::locate(for_git));
    let strict = git
        .as_ref()
        .map(|_| Git::locate_strict(for_git).and_then(|it| it.check_supported()));
    let git_no_lazy_fetch = strict.and_then(|it| warnings.note(it)).is_some();
    let mut optional = |name, purpose| {
        let tool = warnings.note(Tool::locate(context, name, purpose));
        tool.map(|it| display_path(it.path()))
    };
    Machine {
        git_no_lazy_fetch,
        git_version: git.map(|it| it.version_text().to_owned()),
        tmux: optional("tmux", "spawn agents"),
        gh: optional("gh", "work with pull requests"),
        jq: optional("jq", "pick values out of JSON reports"),
        jail: warnings.note(task::probe_jail(context, TIME_LIMIT)),
        fence: warnings.note(fence::probe(context)).is_some(),
    }
}
