//! Which threads give a suggestion, and why the others do not.

use super::Report;
use super::fence::{Malformed, suggestion_in};
use super::patch::Edit;
use crate::forge::pr::model::{PullRequest, Thread};

pub(super) struct Suggestion<'a> {
    pub thread: &'a str,
    pub path: &'a str,
    pub author: &'a str,
    pub edit: Edit,
}

enum NoPatch {
    Skipped(&'static str),
    Failed(&'static str),
}

/// A thread that was asked for and gives no patch is a failure.
pub(super) fn suggestions<'a>(
    pull: &'a PullRequest,
    wanted: &[String],
    report: &mut Report,
) -> Vec<Suggestion<'a>> {
    for stranger in wanted
        .iter()
        .filter(|id| !pull.threads.iter().any(|it| it.id == **id))
    {
        report.fail(stranger, "the pull request has no such thread");
    }
    let mut found = Vec::new();
    for thread in pull
        .threads
        .iter()
        .filter(|it| wanted.is_empty() || wanted.contains(&it.id))
    {
        match edit_of(thread) {
            Ok((author, edit)) => found.push(Suggestion {
                author,
                thread: &thread.id,
                path: &thread.path,
                edit,
            }),
            Err(NoPatch::Skipped(why)) if wanted.is_empty() => report.skip(&thread.id, why),
            Err(NoPatch::Skipped(why) | NoPatch::Failed(why)) => report.fail(&thread.id, why),
        }
    }
    found
}

/// With its author. A later suggestion in a thread revises the earlier ones.
fn edit_of(thread: &Thread) -> Result<(&str, Edit), NoPatch> {
    let is_on_the_right = thread.diff_side == "RIGHT"
        && thread
            .start_diff_side
            .as_ref()
            .is_none_or(|it| it == "RIGHT");
    let last = match thread.line {
        _ if thread.is_resolved => Err("it is resolved"),
        _ if thread.subject_type != "LINE" => Err("it is about a whole file"),
        _ if !is_on_the_right => Err("it is on the left side, where the old lines are"),
        Some(line) if !thread.is_outdated => Ok(line),
        _ => Err("it is outdated"),
    };
    let last = last.map_err(NoPatch::Skipped)?;
    let mut newest_first = thread
        .comments
        .nodes
        .iter()
        .rev()
        .filter(|it| !it.is_minimized);
    let newest = newest_first.find_map(|it| {
        let author = it
            .author
            .as_ref()
            .map_or("a deleted account", |it| &it.login);
        Some(
            suggestion_in(&it.body)
                .transpose()?
                .map(|lines| (author, lines)),
        )
    });
    let (author, replacement) = match newest {
        Some(Ok(found)) => found,
        Some(Err(Malformed::Unclosed)) => {
            return Err(NoPatch::Failed("its suggestion has no closing fence"));
        }
        Some(Err(Malformed::Several)) => {
            return Err(NoPatch::Failed(
                "one comment has several suggestions for the same lines",
            ));
        }
        None => return Err(NoPatch::Skipped("it has no suggestion")),
    };
    match thread.start_line.unwrap_or(last) {
        first if (1..=last).contains(&first) => Ok((
            author,
            Edit {
                lines: first - 1..last,
                replacement,
            },
        )),
        _ => Err(NoPatch::Failed("its range of lines is empty")),
    }
}
