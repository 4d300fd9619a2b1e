//! `shepherd land`

use super::common::Common;
use super::render::{self, BAD, GOOD, HEADING, NOTABLE, paint};
use super::{Passed, output};
use crate::actions::land::{self, Refusal, Request};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::process::{Stream, pass_through};
use crate::base::text::{count, first_few};
use crate::lane::evidence::Method;

const EXAMPLES: &str = "\
Examples:
  shepherd land lane/parser lane/docs -- cargo test > land.sh
  shepherd land --ready --method squash > land.sh
  shepherd land lane/parser --into release > land.sh && sh land.sh";

/// Simulate merging lanes, and print the script that lands them
///
/// Refuses a lane that is dirty, unknown, out of scope, unverified or in conflict, and runs the
/// required checks on the tree that would land, unless they have passed on it. It changes
/// nothing itself, and the script stops before any change if a lane or the target has moved.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The lanes, by branch or path, in the order in which to merge them
    #[arg(required_unless_present = "ready", value_name = "LANE")]
    lanes: Vec<String>,
    /// Take every lane that is ready, and say why the others stay
    #[arg(long, conflicts_with = "lanes")]
    ready: bool,
    /// How the commits reach the target [default: the project's, else merge]
    #[arg(long, ignore_case = true)]
    method: Option<Method>,
    /// The message of each merge or squash commit
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Land changes to guarded tests, which a person has reviewed
    #[arg(long)]
    accept_changed_tests: bool,
    /// The branch to land in [default: the ledger's target or base, else the default branch]
    #[arg(long, value_name = "REF")]
    into: Option<String>,
    #[command(flatten)]
    common: Common,
    /// A command that must succeed on the combined tree, in a scratch checkout
    #[arg(last = true)]
    command: Vec<String>,
}

pub(super) fn run(context: &Context, args: Args) -> Result<Passed> {
    let request = Request {
        lanes: &args.lanes,
        into: args.into.as_deref(),
        method: args.method,
        message: args.message.as_deref(),
        accepts_changed_tests: args.accept_changed_tests,
        command: &args.command,
    };
    let project = args.common.project(context)?;
    let mut relay = |_, bytes: &[u8]| pass_through(Stream::Stderr, bytes);
    let plan = land::plan(&project, &request, &mut relay);
    if args.common.json {
        output::json(&plan)?;
        return Ok(plan.ok);
    }
    output::note(&list(paint(NOTABLE, "left out:"), &plan.left_out));
    output::note(&list(paint(NOTABLE, "warning:"), &plan.warnings));
    output::note(&list(paint(BAD, "refused:"), &plan.refusals));
    if let Some((script, into)) = plan.script.as_ref().zip(plan.into.as_ref()) {
        output::verbatim(script)?;
        if !plan.checks.is_empty() {
            let checks = first_few(plan.checks.iter());
            output::note(&format!(
                "{} {checks} on the combined tree\n",
                paint(GOOD, "passed:")
            ));
        }
        let merges = match plan.method {
            Some(Method::Squash) => count(plan.merges.len(), "squashed lane"),
            Some(Method::Rebase) => count(plan.merges.len(), "rebased lane"),
            Some(Method::Merge) | None => count(plan.merges.len(), "merge"),
        };
        let (planned, into) = (paint(GOOD, "planned:"), paint(HEADING, into.short()));
        output::note(&format!(
            "{planned} {merges} into {into}; nothing lands until you run the script\n"
        ));
    }
    Ok(plan.ok)
}

fn list(label: String, remarks: &[Refusal]) -> String {
    let show = |Refusal { lane, reason }: &Refusal| {
        let lane = lane.as_ref().map(|it| format!(" {}:", paint(HEADING, it)));
        render::labelled(label.clone() + &lane.unwrap_or_default(), reason)
    };
    remarks.iter().map(show).collect()
}
