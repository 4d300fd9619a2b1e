//! `shepherd verify`

use super::common::Common;
use super::render::{self, BAD, GOOD, PLAIN, paint};
use super::{Passed, output};
use crate::actions::verify::{self, Request, Verified};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::process::{Stream, pass_through};
use crate::lane::evidence::Outcome;

const EXAMPLES: &str = "\
Examples:
  shepherd verify -- cargo test
  shepherd verify --lane lane/parser --name lint -- cargo clippy";

/// Run a check, and keep a receipt bound to the lane's content
///
/// The receipt survives a commit of the same content, and any edit makes it stale. It passes only
/// if the command succeeds and the content does not change meanwhile.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "shepherd verify [OPTIONS] -- COMMAND...")]
pub(super) struct Args {
    /// The name of the check [default: default]
    #[arg(long, value_name = "CHECK")]
    name: Option<String>,
    /// Run at the top level of this lane, not in the current folder
    #[arg(long)]
    lane: Option<String>,
    #[command(flatten)]
    common: Common,
    /// The command, run with no shell [default: the one that the project gives for --name]
    #[arg(trailing_var_arg = true, required_unless_present = "name")]
    command: Vec<String>,
}

pub(super) fn run(context: &Context, args: Args) -> Result<Passed> {
    let request = Request {
        lane: args.lane.as_deref(),
        check: args.name.as_deref(),
        command: &args.command,
    };
    let json = args.common.json;
    let mut relay =
        |stream, bytes: &[u8]| pass_through(if json { Stream::Stderr } else { stream }, bytes);
    let verified = verify::verify(&args.common.project(context)?, &request, &mut relay)?;
    match json {
        true => output::json(&verified)?,
        false => output::note(&summary(&verified)),
    }
    Ok(verified.ok)
}

fn summary(verified: &Verified) -> String {
    let check = paint(PLAIN, &verified.check);
    let mut text: String = verified.warnings.iter().map(render::warning).collect();
    text += &match (verified.outcome, verified.tree_after) {
        (Outcome::Passed, Some(tree)) => format!(
            "{} check {check} on tree {:.12}\n",
            paint(GOOD, "passed:"),
            tree
        ),
        (Outcome::ContentUnknown, _) => format!(
            "{} check {check} ran on unknown content\n",
            paint(BAD, "failed:")
        ),
        _ => format!("{} check {check}\n", paint(BAD, "failed:")),
    };
    text.extend(
        verified
            .diagnostics
            .iter()
            .map(|it| render::labelled("  -", it)),
    );
    text
}
