//! The files that a tool call would write, and the words in which one is refused.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::actions::fence::Trespass;
use crate::agents::hook_event::EDITING_TOOLS;
use crate::base::context::Context;
use crate::base::text::{display_path, escape_controls, start_of};

/// The lines of Codex's patch format that name a file.
const PATCH_HEADERS: [&str; 4] = [
    "*** Add File:",
    "*** Delete File:",
    "*** Update File:",
    "*** Move to:",
];
const MAX_REASON: usize = 4_000;

#[derive(Deserialize)]
struct Arguments {
    file_path: Option<String>,
    notebook_path: Option<String>,
    /// Pi's, which drops an `@` in front.
    path: Option<String>,
    /// A patch.
    command: Option<String>,
}

/// A relative path is relative to the agent's folder.
pub(super) fn paths(context: &Context, tool: &str, arguments: &RawValue) -> Vec<PathBuf> {
    let edits = EDITING_TOOLS.iter().any(|it| it.eq_ignore_ascii_case(tool));
    let Some(Ok(given)) = edits.then(|| serde_json::from_str::<Arguments>(arguments.get())) else {
        return Vec::new();
    };
    let patched = (given.command.iter().flat_map(|it| it.lines())).filter_map(|line| {
        let mut paths = PATCH_HEADERS.iter().filter_map(|it| line.strip_prefix(it));
        paths.next().map(str::trim)
    });
    let of_pi = given
        .path
        .as_deref()
        .map(|it| it.strip_prefix('@').unwrap_or(it));
    let named = [
        given.file_path.as_deref(),
        given.notebook_path.as_deref(),
        of_pi,
    ];
    let expand = |path: &str| match path.strip_prefix("~/").zip(context.user_folder()) {
        Some((rest, home)) => home.join(rest),
        None => path.strip_prefix("file://").unwrap_or(path).into(),
    };
    named
        .into_iter()
        .flatten()
        .chain(patched)
        .map(expand)
        .collect()
}

pub(super) fn reason(trespass: &Trespass) -> String {
    let reason = match trespass {
        Trespass::OtherCheckout {
            path,
            checkout,
            lane,
            instead,
        } => {
            let [path, checkout, lane] = [path, checkout, lane].map(|it| display_path(it));
            let advice = match instead {
                Some(instead) => format!("Edit {} instead.", display_path(instead)),
                None => "Your lane only links to it, so ask before you change it.".into(),
            };
            format!("{path} is in another checkout, {checkout}. Your lane is {lane}. {advice}")
        }
        Trespass::GitState { path } => format!(
            "{} belongs to the whole repository, and not to your lane. Ask for the change.",
            display_path(path)
        ),
        Trespass::Ledger { path } => format!(
            "{} sets your lane's scope. Ask whoever planned the lane, and keep your notes in plan.md beside it.",
            display_path(path)
        ),
        Trespass::OutOfScope { path, allowed } => format!(
            "{path} is outside your lane's allowed paths. If the work needs it, ask whoever planned the \
             lane. Put a scratch file in a temporary folder. The allowed paths are: {}",
            allowed.join(", ")
        ),
    };
    start_of(&escape_controls(&reason), MAX_REASON).to_owned()
}
