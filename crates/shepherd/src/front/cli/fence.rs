//! `shepherd fence`

use super::common::current_folder;
use super::{Passed, output, render};
use crate::actions::fence::Fence;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::lane::project::Project;

const EXAMPLES: &str = "\
Examples:
  shepherd fence --lane lane/parser -- claude
  shepherd fence -- bash";

/// Run a program in a lane, where it cannot write to any other checkout
///
/// The kernel refuses writes to the repository's other worktrees, their indexes and HEADs, and the
/// shared hooks and configuration. All else stays writable, and the program keeps the terminal, the
/// signals and its exit status. It stops accidents, and not hostile code: branches can still be moved.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "shepherd fence [--lane <LANE>] -- <COMMAND>...")]
pub(super) struct Args {
    /// Start at the top level of this lane, by branch or path [default: here, in the current one]
    #[arg(long)]
    lane: Option<String>,
    /// The command, run with no shell
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<String>,
}

pub(super) fn run(context: &Context, args: Args) -> Result<Passed> {
    let project = Project::open(context, &current_folder()?)?;
    let fence = Fence::of(&project, args.lane.as_deref())?;
    if let Some(gap) = fence.gap {
        output::note(&render::caution(gap));
    }
    match fence.enter(&args.command)? {}
}
