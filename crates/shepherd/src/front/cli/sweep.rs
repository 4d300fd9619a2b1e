//! `shepherd sweep`

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::common::{Common, parse_age};
use super::{Passed, output, render};
use crate::actions::sweep::{self, Action, Request, Step, Sweep, SweptLane};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::text::{count, size};
use crate::forge::pr;

const DEFAULT_CACHE_AGE: Duration = Duration::from_hours(14 * 24);

const EXAMPLES: &str = "\
Examples:
  shepherd sweep
  shepherd sweep --pr
  shepherd sweep --yes > delete-branches.sh
  shepherd sweep --idle 30d --caches 7d --yes";

/// Remove the lanes that are finished, and keep a snapshot of each
///
/// Without --yes it only says what it would do. It removes lanes that have landed and hold no
/// uncommitted work, and those whose folder is gone. It never deletes a branch: with --yes, stdout
/// gets a script that deletes the landed ones.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Also remove lanes with no commit, edit or creation in this time, dirty or not
    #[arg(long, value_name = "TIME", value_parser = parse_age)]
    idle: Option<Duration>,
    /// Also empty the build caches of idle lanes that stay [default: as --idle, or else 14d]
    #[arg(long, value_name = "TIME", value_parser = parse_age)]
    #[expect(
        clippy::option_option,
        reason = "clap's form for a flag whose value may be left out"
    )]
    caches: Option<Option<Duration>>,
    /// Ask GitHub too: a merged pull request proves that a lane has landed
    #[arg(long)]
    pr: bool,
    /// Do it
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    common: Common,
}

pub(super) fn run(context: &Context, args: Args) -> Result<Passed> {
    let request = Request {
        idle: args.idle,
        caches: (args.caches).map(|own| own.or(args.idle).unwrap_or(DEFAULT_CACHE_AGE)),
        is_confirmed: args.yes,
    };
    let project = args.common.project(context)?;
    let lanes = project.select(None)?;
    let pulls = (args.pr).then(|| pr::lanes::look_up(&project, &lanes, None));
    let bar = bar(args.common.json);
    let swept = sweep::sweep(
        &project,
        &request,
        pulls.unwrap_or_default(),
        |Step {
             is_clearing,
             done,
             total,
         }| {
            bar.update(|state| {
                state.set_len(total as u64);
                state.set_pos(done as u64);
            });
            bar.set_message(if is_clearing { "clearing" } else { "checking" });
        },
    );
    bar.finish_and_clear();
    let swept = swept?;
    if args.common.json {
        output::json(&swept)?;
    } else if swept.applied {
        output::note(&summary(&swept));
        output::verbatim(&swept.script)?;
    } else {
        output::styled(&summary(&swept))?;
    }
    Ok(swept.ok)
}

/// It draws only on a terminal.
fn bar(is_hidden: bool) -> ProgressBar {
    let target = if is_hidden {
        ProgressDrawTarget::hidden()
    } else {
        ProgressDrawTarget::stderr()
    };
    let bar = ProgressBar::with_draw_target(None, target);
    if let Ok(style) = ProgressStyle::with_template("{msg} [{bar:30}] {pos}/{len} lanes") {
        bar.set_style(style.progress_chars("=> "));
    }
    bar
}

fn summary(swept: &Sweep) -> String {
    let row = |lane: &SweptLane| {
        let action = match (lane.action, lane.empties_caches, swept.applied) {
            (Action::Remove, _, false) => "remove",
            (Action::Remove, _, true) => "removed",
            (Action::Leave, true, false) => "empty caches",
            (Action::Leave, true, true) => "emptied caches",
            (Action::Leave, false, false) => "leave",
            (Action::Leave, false, true) => "left",
        };
        let freed = Some(lane.bytes)
            .filter(|it| *it > 0)
            .map_or("-".into(), size);
        let snapshot = lane.snapshot.iter().map(|id| format!("snapshot {id}"));
        let why = Vec::from_iter(lane.reasons.iter().cloned().chain(snapshot));
        [lane.name.clone(), action.into(), freed, why.join("; ")]
    };
    let mut text = render::columns(
        ["LANE", "ACTION", "FREES", "WHY"],
        swept.lanes.iter().map(row),
    );
    text += &render::list(&swept.diagnostics, render::warning);
    let removed = swept
        .lanes
        .iter()
        .filter(|it| it.action == Action::Remove)
        .count();
    let (lanes, freed) = (count(removed, "lane"), size(swept.bytes));
    text + &match (swept.applied, removed > 0 || swept.bytes > 0) {
        (_, false) => "\nNothing to clear out.\n".to_owned(),
        (false, _) => {
            format!("\nNothing has changed. With --yes, this removes {lanes} and frees {freed}.\n")
        }
        (true, _) if swept.script.is_empty() => format!("\nRemoved {lanes} and freed {freed}.\n"),
        (true, _) => format!(
            "\nRemoved {lanes} and freed {freed}. To delete the branches that have nothing left to land:\n"
        ),
    }
}
