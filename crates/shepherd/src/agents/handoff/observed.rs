//! The last section of a handoff, which neither the template nor the context can write.

use std::path::Path;

use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::text::{ShellCommand, escape_controls, letters, name_of};
use crate::lane::project::Project;
use crate::lane::status::{Board, Detail, Facts, Observation};

const HEADING: &str = "Observed by Shepherd";

pub(super) fn take(context: &Context, worktree: &Path) -> Result<(Observation, String)> {
    let project = Project::open(context, &crate::base::fs::canonical(worktree)?)?;
    let board = Board::new(&project, None);
    let status = board.status(project.current()?, Detail::Obstacles);
    context.cancel().check()?;
    let observation = Observation::at(context.now(), &status);
    let section = describe(&observation, &status.facts);
    Ok((observation, section))
}

/// The text holds no time, so that a retry on the same lane gives the same bytes.
fn describe(seen: &Observation, lane: &Facts) -> String {
    let known = |it: Option<String>| it.unwrap_or("unknown".into());
    let work = seen
        .dirty
        .map(|it| if it { "dirty" } else { "clean" }.to_owned());
    let mut facts = vec![
        ("worktree", seen.worktree.clone()),
        (
            "branch",
            seen.branch
                .as_ref()
                .map_or("none".into(), ToString::to_string),
        ),
        ("head", known(seen.head.map(|it| it.to_string()))),
        (
            "base",
            known(
                lane.base
                    .as_ref()
                    .map(|it| format!("{} at {}", it.name, it.commit)),
            ),
        ),
        ("work", known(work)),
        ("scope", seen.scope.to_owned()),
        ("checks", name_of(&lane.evidence.state)),
    ];
    for check in &lane.evidence.checks {
        let command = check
            .command
            .as_ref()
            .map(|it| format!(": {}", ShellCommand::of(it)));
        let state = name_of(&check.state);
        facts.push((
            "check",
            format!("{} ({state}){}", check.name, command.unwrap_or_default()),
        ));
    }
    facts.extend(
        seen.diagnostics
            .iter()
            .map(|it| ("problem", it.to_string())),
    );
    // In an indented block, Markdown and HTML are plain text.
    let line =
        |(label, value): &(&str, String)| format!("    {label:<9} {}\n", escape_controls(value));
    format!(
        "---\n\n## {HEADING}\n\nShepherd read this from the lane. All that is above it is the writer's claim.\n\n{}",
        String::from_iter(facts.iter().map(line))
    )
}

/// Marks any line of the claims that could pass for the heading, as in a pasted earlier handoff.
pub(super) fn without_lookalikes(claims: &str) -> String {
    let heading = letters(HEADING);
    let mark = |line: &str| match letters(line) == heading {
        true => format!("{} (so the writer says)", line.trim_end()),
        false => line.to_owned(),
    };
    Vec::from_iter(claims.split('\n').map(mark)).join("\n")
}
