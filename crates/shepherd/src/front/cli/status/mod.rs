//! `shepherd status`

mod cells;
mod details;
mod footer;
mod table;

use std::time::Duration;

use super::common::{Common, parse_seconds};
use super::{Passed, output, progress};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::lane::status::{Board, Detail, Report, Spelling};

const EXAMPLES: &str = "\
Examples:
  shepherd status
  shepherd status lane/parser --base release";

/// Show every worktree's work, checks, scope and conflicts
///
/// Reads every tracked file of every worktree, so it finds work that `git status` misses. It needs
/// no set-up and changes nothing. It exits 0 whenever it could list the worktrees.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Show this lane, by branch or path, file by file
    lane: Option<String>,
    /// Compare with this ref [default: the ledger's base, else the default branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Give up after this long, and show the unfinished lanes as unknown
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    common: Common,
}

pub(super) fn run(context: &Context, args: Args) -> Result<Passed> {
    let project = args.common.project(&context.within(args.timeout))?;
    let lanes = project.select(args.lane.as_deref())?;
    let (overview, statuses) = progress::with_bar(context, args.common.json, || {
        let board = Board::against(&project, args.base.as_deref());
        board.map(|board| (board.overview(), board.statuses(&lanes, Detail::Everything)))
    })?;
    context.cancel().check()?;
    if args.common.json {
        output::json(&Report::of(&overview, project.repository(), &statuses))?;
        return Ok(true);
    }
    let spelling = Spelling::From(&project.here);
    let text = match (&statuses[..], args.lane) {
        ([status], Some(_)) => details::render(status, spelling),
        _ => table::render(&statuses, spelling),
    };
    let footer = footer::render(&overview, &spelling.of(project.repository()), context.now());
    output::styled(&(text + &footer))?;
    Ok(true)
}
