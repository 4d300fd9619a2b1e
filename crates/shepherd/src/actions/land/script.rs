//! The script that carries out a plan.

use std::path::Path;

use serde_json::json;

use super::Step;
use super::merges::Operation;
use crate::base::error::Result;
use crate::base::template;
use crate::base::text::{quote, quote_bytes};
use crate::git::{Dialect, Tip};
use crate::lane::project::Project;
use crate::lane::status::LaneStatus;

/// Every value that reaches the template is quoted for the shell, or is an object id.
pub(super) fn render(
    project: &Project,
    target: &Tip,
    checkout: Option<&Path>,
    rows: &[LaneStatus],
    merges: &[Step],
) -> Result<String> {
    let path = |path: &Path| quote_bytes(path.as_os_str());
    let lane = |row: &LaneStatus| {
        let branch = row.facts.lane.branch().map(|branch| quote(branch.as_str()));
        json!({ "branch": branch, "worktree": path(row.facts.lane.path()), "head": row.facts.head })
    };
    let operations = || merges.iter().flat_map(|it| &it.operations);
    let operation = |it: &Operation| {
        let message = it.message.as_deref().map(quote);
        json!({ "verb": it.verb, "commit": it.commit, "tree": it.tree, "message": message })
    };
    let values = json!({
        "common_dir": path(project.store.common_dir()),
        "is_bare": !project.lanes.iter().any(|lane| lane.is_main),
        "is_old_git": project.store.git().dialect() == Dialect::Old,
        "target": quote(target.name.as_str()),
        "start": target.commit,
        "checkout": checkout.map(path),
        "lanes": Vec::from_iter(rows.iter().map(lane)),
        "verbs": Vec::from_iter(operations().map(|it| &it.verb)),
        "operations": Vec::from_iter(operations().map(operation)),
    });
    template::render(template::embedded!("land.sh"), &values)
}
