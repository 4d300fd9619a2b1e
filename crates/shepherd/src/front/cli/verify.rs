//! `shepherd verify`

use std::num::NonZero;

use super::common::Common;
use super::render::{self, BAD, GOOD, HEADING, PLAIN, paint};
use super::{Passed, output};
use crate::actions::verify::{self, LaneRound, Request, Round, Verified};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::process::{Stream, pass_through};
use crate::base::text::{count, display_path};
use crate::lane::evidence::{Outcome, TrialKind};

const EXAMPLES: &str = "\
Examples:
  shepherd verify
  shepherd verify --all --jobs 4
  shepherd verify -- cargo test
  shepherd verify --lane lane/parser --name lint -- cargo clippy
  shepherd verify --name test --fails-on-base
  shepherd verify --forget 'cargo tset'";

/// Run checks, and keep receipts bound to the lane's content
///
/// With no command and no name, it runs all the checks that the project requires. A receipt
/// survives a commit of the same content, and any edit makes it stale. A check passes only if its
/// command succeeds on the lane's own code, and the content does not change meanwhile.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "shepherd verify [OPTIONS] [-- COMMAND...]")]
pub(super) struct Args {
    /// The name of the check [default: default]
    #[arg(long, value_name = "CHECK")]
    name: Option<String>,
    /// Run at the top level of this lane, not in the current folder
    #[arg(long)]
    lane: Option<String>,
    /// Run the required checks of every lane that needs them
    #[arg(long, conflicts_with_all = ["name", "lane", "command", "base_tests", "fails_on_base"])]
    all: bool,
    /// With --all, how many lanes to check at a time [default: 1]
    #[arg(long, short, value_name = "N", requires = "all")]
    jobs: Option<NonZero<usize>>,
    /// Run the lane's code with the base's version of the tests that the lane changed
    #[arg(long, conflicts_with = "fails_on_base")]
    base_tests: bool,
    /// Prove that the lane's tests pass with its code, and fail with the base's
    #[arg(long)]
    fails_on_base: bool,
    /// Drop a check that was run by mistake, by its name or else its command
    #[arg(long, value_name = "CHECK")]
    #[arg(conflicts_with_all = ["name", "all", "command", "base_tests", "fails_on_base"])]
    forget: Option<String>,
    #[command(flatten)]
    common: Common,
    /// The command, run with no shell [default: the one that the project gives for --name]
    #[arg(trailing_var_arg = true)]
    command: Vec<String>,
}

pub(super) fn run(context: &Context, args: Args) -> Result<Passed> {
    let (project, json) = (args.common.project(context)?, args.common.json);
    let lane = args.lane.as_deref();
    let trial = (args.base_tests.then_some(TrialKind::BaseTests))
        .or(args.fails_on_base.then_some(TrialKind::FailsOnBase));
    let mut relay =
        |stream, bytes: &[u8]| pass_through(if json { Stream::Stderr } else { stream }, bytes);
    let tell = |text: String| {
        if !json {
            output::note(&text);
        }
    };

    if let Some(check) = &args.forget {
        let forgotten = verify::forget(&project, lane, check)?;
        let runs = count(forgotten.receipts, "run");
        tell(format!(
            "{} {runs} of {}\n",
            paint(GOOD, "forgot:"),
            paint(PLAIN, check)
        ));
        return answer(json, &forgotten, true);
    }
    if args.all {
        let jobs = args.jobs.unwrap_or(NonZero::<usize>::MIN);
        let round = Round::of_all(&project, jobs, &|it| tell(lane_summary(it)))?;
        if round.lanes.is_empty() {
            tell("no lane needs a check\n".into());
        }
        return answer(json, &round, round.ok);
    }
    if args.name.is_none() && args.command.is_empty() {
        let round = Round::of_lane(&project, lane, trial, &mut relay, &|it| tell(summary(it)))?;
        let problems = round.lanes.iter().flat_map(|it| &it.diagnostics);
        tell(problems.map(render::error).collect());
        return answer(json, &round, round.ok);
    }
    let request = Request {
        lane,
        check: args.name.as_deref(),
        command: &args.command,
        trial,
    };
    let verified = verify::verify(&project, &request, &mut relay)?;
    tell(summary(&verified));
    answer(json, &verified, verified.ok)
}

fn answer(json: bool, report: &impl serde::Serialize, ok: bool) -> Result<Passed> {
    if json {
        output::json(report)?;
    }
    Ok(ok)
}

/// The output has gone only to the log, so a failure points there.
fn lane_summary(lane: &LaneRound) -> String {
    let mut text = format!("{}\n", paint(HEADING, &lane.name));
    for verified in &lane.checks {
        text += &summary(verified);
        if !verified.ok {
            text += &format!("  log: {}\n", paint(PLAIN, display_path(&verified.log)));
        }
    }
    text.extend(lane.diagnostics.iter().map(render::error));
    text
}

fn summary(verified: &Verified) -> String {
    let (check, passed, failed) = (
        paint(PLAIN, &verified.check),
        paint(GOOD, "passed:"),
        paint(BAD, "failed:"),
    );
    let mut text: String = verified.warnings.iter().map(render::warning).collect();
    text += &match (verified.outcome, verified.trial, verified.tree_after) {
        (Outcome::Passed, Some(TrialKind::BaseTests), _) => {
            format!("{passed} check {check} with the base's tests\n")
        }
        (Outcome::Passed, Some(TrialKind::FailsOnBase), _) => {
            format!(
                "{passed} check {check} passes with the lane's code, and fails with the base's\n"
            )
        }
        (Outcome::Passed, None, Some(tree)) => {
            format!("{passed} check {check} on tree {tree:.12}\n")
        }
        (Outcome::ContentUnknown, ..) => format!("{failed} check {check} ran on unknown content\n"),
        (Outcome::ForeignCode, ..) => format!("{failed} check {check} could load foreign code\n"),
        _ => format!("{failed} check {check}\n"),
    };
    text.extend((verified.diagnostics.iter()).map(|it| render::labelled("  -", it)));
    text
}
