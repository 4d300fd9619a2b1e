//! The `task` commands that show tasks and runs, and that settle a run.

use super::Which;
use crate::actions::task::{
    self, Changeset, ChangesetReport, Grant, Ignored, Output, RunList, RunReport, Settlement, Task,
    TaskReport,
};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::text::{ShellCommand, count, display_path, name_of};
use crate::front::cli::output;
use crate::front::cli::render::{self, GOOD, HEADING, NOTABLE, PLAIN, QUIET, paint};
use crate::front::cutting::shorten;

pub(super) fn show(name: &str, json: bool) -> Result<()> {
    let task = Task::find(name)?;
    if json {
        return output::json(&TaskReport::of(&task));
    }
    let Task {
        name,
        description,
        command,
        grants,
        arguments,
    } = task;
    let about = description
        .map(|it| format!(": {}", paint(PLAIN, it)))
        .unwrap_or_default();
    let mut text = format!("{}{about}\n", paint(HEADING, name.unwrap_or_default()));
    text += &format!("  runs {}\n\n", paint(PLAIN, ShellCommand::of(command)));
    let width = grants
        .iter()
        .map(|(name, _)| name)
        .chain(&arguments)
        .map(String::len)
        .max()
        .unwrap_or(0);
    for (name, grant) in grants {
        let style = if grant == Grant::ReadWrite {
            NOTABLE
        } else {
            GOOD
        };
        text += &format!("  {name:<width$}  {}\n", paint(style, grant.label()));
    }
    text.extend(
        arguments
            .iter()
            .map(|name| format!("  {name:<width$}  {}\n", paint(QUIET, "argument"))),
    );
    output::styled(&text)
}

pub(super) fn changeset(
    context: &Context,
    which: &Which,
    name: Option<&str>,
    with_patch: bool,
) -> Result<()> {
    let output = Output::load(context, &which.run)?;
    let changesets = output.changesets(name)?;
    let patch = with_patch
        .then(|| output.patch(context, name))
        .transpose()?;
    match (which.json, patch) {
        (true, patch) => output::json(&ChangesetReport::of(&output, &changesets, patch.as_deref())),
        (false, Some(patch)) => output::bytes(&patch),
        (false, None) => output::styled(&changesets.iter().map(listing).collect::<String>()),
    }
}

fn listing(changeset: &Changeset) -> String {
    let mut text = format!(
        "{} {}\n",
        paint(HEADING, &changeset.name),
        paint(QUIET, display_path(&changeset.root))
    );
    for (kind, path) in std::iter::zip(&changeset.kinds, &changeset.changed_paths) {
        text += &format!("  {:<12} {}\n", kind.replace('_', " "), paint(PLAIN, path));
    }
    if changeset.changed_paths.is_empty() {
        text += "  no changes\n";
    }
    let apart = [
        (
            changeset.ignored,
            "that Git ignores, applied only with --include-ignored",
        ),
        (changeset.withheld, "in .git, never applied"),
    ];
    for (number, fate) in apart.into_iter().filter(|(number, _)| *number > 0) {
        text += &format!(
            "  {}\n",
            paint(QUIET, format!("and {} {fate}", count(number, "path")))
        );
    }
    text
}

pub(super) fn settle(
    context: &Context,
    which: &Which,
    settlement: Settlement,
    ignored: Ignored,
) -> Result<()> {
    let report = match settlement {
        Settlement::Discarded => Output::discard_run(context, &which.run)?,
        _ => Output::load(context, &which.run)?.settle(context, settlement, ignored)?,
    };
    let left_out = match report.bindings.iter().filter_map(|it| it.ignored).sum() {
        number @ 1.. if (settlement, ignored) == (Settlement::Selected, Ignored::Skip) => {
            format!(", without {}", count(number, "ignored path"))
        }
        _ => String::new(),
    };
    if settlement == Settlement::Selected && !report.ok {
        output::note(&render::caution("the command of this run had failed"));
    }
    match which.json {
        true => output::json(&report)?,
        false => output::note(&format!(
            "{} run {}{left_out}\n",
            paint(GOOD, format!("{}:", settlement.label())),
            report.run
        )),
    }
    Ok(())
}

pub(super) fn list(context: &Context, json: bool) -> Result<()> {
    let mut runs = Vec::new();
    for run in task::list(context)? {
        runs.extend(
            run.map_err(|problem| output::note(&render::warning(&problem)))
                .ok(),
        );
    }
    if json {
        return output::json(&RunList::of(&runs));
    }
    let row = |report: &RunReport| {
        let settlement = report.settlement.map_or("unsettled", |it| {
            if report.unapplied.is_empty() {
                it.label()
            } else {
                "in part"
            }
        });
        let what = report
            .task
            .clone()
            .unwrap_or_else(|| shorten(&ShellCommand::of(&report.command).to_string(), 32));
        let label = if report.enforced { "" } else { " (unenforced)" };
        [
            report.run.to_string(),
            name_of(&report.status),
            settlement.to_owned(),
            what + label,
        ]
    };
    output::styled(&render::columns(
        ["RUN", "STATUS", "OUTPUT", "TASK"],
        runs.iter().map(row),
    ))
}
