//! `shepherd status`

mod activity;
mod cells;
mod details;
mod footer;
mod pull;
mod table;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use super::common::{Common, parse_seconds};
use super::{Passed, output, progress, render};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::scheduler::{self, lock};
use crate::forge::pr::lanes::{Proposal, look_up};
use crate::lane::status::{Board, Detail, Report, Spelling};

const EXAMPLES: &str = "\
Examples:
  shepherd status
  shepherd status --pr
  shepherd status lane/parser --base release";

/// Show every worktree's work, checks, scope and conflicts
///
/// Reads every tracked file, and remembers what that proved, so it finds work that `git status`
/// misses. It needs no set-up and changes no repository. It exits 0 whenever it could list the worktrees.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Show this lane, by branch or path, file by file
    lane: Option<String>,
    /// Compare with this ref [default: the ledger's base, else the default branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Read every byte, and not only what has changed since the last look
    #[arg(long)]
    full: bool,
    /// Add each lane's pull request, through gh. Without this, nothing uses the network
    #[arg(long)]
    pr: bool,
    /// Give up after this long, and show the unfinished lanes as unknown
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    common: Common,
}

pub(super) fn run(context: &Context, args: Args) -> Result<Passed> {
    let project = args.common.project(&context.within(args.timeout))?;
    let lanes = project.select(args.lane.as_deref())?;
    let spelling = Spelling::From(&project.here);
    let board = Board::for_display(&project, args.base.as_deref(), args.full)?;
    // Half of the time is kept for the local board.
    let pulls = (args.pr).then(|| look_up(&project, &lanes, args.timeout.map(|it| it / 2)));
    let board = board.with_pulls(pulls.unwrap_or_default());
    let board = board.with_activity(crate::agents::herd::agents_in);
    let ready = Mutex::new(BTreeMap::new());
    let rows_so_far = || table::render_rows(lock(&ready).values());
    let (overview, statuses) =
        progress::with_preview(context, args.common.json, rows_so_far, || {
            let show = |position, status: &_| {
                drop(lock(&ready).insert(position, table::cells_of(status, spelling)))
            };
            scheduler::both(
                || board.overview(),
                || board.stream(&lanes, Detail::Everything, show),
            )
        });
    context.cancel().check()?;
    output::note(&render::list(overview.warning.as_slice(), render::warning));
    if args.common.json {
        output::json(&Report::of(&overview, project.repository(), &statuses))?;
        return Ok(true);
    }
    let text = match (&statuses[..], args.lane) {
        ([status], Some(_)) => {
            let proposal = Proposal::of(&project, status, spelling);
            details::render(status, spelling) + &pull::details(status.facts.pull.as_ref(), proposal)
        }
        _ => table::render(&statuses, spelling),
    };
    let footer = footer::render(&overview, &spelling.of(project.repository()), context.now());
    output::styled(&(text + &footer))?;
    Ok(true)
}
