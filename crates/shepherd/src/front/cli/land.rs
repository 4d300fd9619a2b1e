//! `shepherd land`

use super::common::Common;
use super::render::{self, BAD, GOOD, HEADING, paint};
use super::{Passed, output};
use crate::actions::land::{self, Refusal, Request};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::process::{Stream, pass_through};
use crate::base::text::count;

const EXAMPLES: &str = "\
Examples:
  shepherd land lane/parser lane/docs -- cargo test > land.sh
  shepherd land lane/parser --into release > land.sh && sh land.sh";

/// Simulate merging lanes, and print the script that lands them
///
/// Refuses a lane that is dirty, unknown, out of scope, unverified or in conflict. It changes
/// nothing itself, and the script stops before any change if a lane or the target has moved.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The lanes, by branch or path, in the order in which to merge them
    #[arg(required = true, value_name = "LANE")]
    lanes: Vec<String>,
    /// The branch to land in [default: the ledger's target or base, else the default branch]
    #[arg(long, value_name = "REF")]
    into: Option<String>,
    #[command(flatten)]
    common: Common,
    /// A command that must succeed on the combined tree, in a scratch folder
    #[arg(last = true)]
    command: Vec<String>,
}

pub(super) fn run(context: &Context, args: Args) -> Result<Passed> {
    let request = Request {
        lanes: &args.lanes,
        into: args.into.as_deref(),
        command: &args.command,
    };
    let project = args.common.project(context)?;
    let mut relay = |_, bytes: &[u8]| pass_through(Stream::Stderr, bytes);
    let plan = land::plan(&project, &request, &mut relay);
    if args.common.json {
        output::json(&plan)?;
    } else if let Some((script, into)) = plan.script.as_ref().zip(plan.into.as_ref()) {
        output::verbatim(script)?;
        let merges = count(plan.merges.len(), "merge");
        let (planned, into) = (paint(GOOD, "planned:"), paint(HEADING, into.short()));
        output::note(&format!(
            "{planned} {merges} into {into}; nothing lands until you run the script\n"
        ));
    } else {
        output::note(&plan.refusals.iter().map(refusal).collect::<String>());
    }
    Ok(plan.ok)
}

fn refusal(Refusal { lane, reason }: &Refusal) -> String {
    let lane = lane
        .as_ref()
        .map(|lane| format!(" {}:", paint(HEADING, lane)));
    render::labelled(paint(BAD, "refused:") + &lane.unwrap_or_default(), reason)
}
