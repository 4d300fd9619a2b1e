//! `shepherd status`

mod details;
mod footer;
mod notes;
mod pull;
mod table;
mod watch;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

pub(super) use cells::check_state;

use super::common::{Common, parse_seconds};
use super::{Passed, output, progress, render, terminal};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::scheduler::{self, lock};
use crate::forge::pr::lanes::{Proposal, look_up};
use crate::front::{activity, cells};
use crate::lane::project::Project;
use crate::lane::status::{Board, Detail, LaneStatus, Only, Overview, Pulls, Report, Spelling};

const EXAMPLES: &str = "\
Examples:
  shepherd status
  shepherd status --pr
  shepherd status --watch
  shepherd status --only failed,conflicting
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
    /// Show only the lanes that are in one of these states
    #[arg(long, value_name = "STATE", value_delimiter = ',', ignore_case = true)]
    only: Vec<Only>,
    /// Compare with this ref [default: the ledger's base, else the default branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Read every byte, and not only what has changed since the last look
    #[arg(long)]
    full: bool,
    /// Add each lane's pull request, through gh. Without this, nothing uses the network
    #[arg(long)]
    pr: bool,
    /// Keep the board on the screen, and redraw it when something changes
    #[arg(long)]
    watch: bool,
    /// Give up after this long, and show the unfinished lanes as unknown
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    common: Common,
}

/// One board, ready to be shown.
struct Shown {
    project: Project,
    overview: Overview,
    statuses: Vec<LaneStatus>,
    /// Those that `--only` has left.
    chosen: Vec<LaneStatus>,
    is_one_lane: bool,
}

pub(super) fn run(context: &Context, args: Args) -> Result<Passed> {
    if args.watch {
        // Ctrl-C is how a watch ends.
        let ended = watch::run(context, &args);
        return ended
            .or_else(|it| it.is_cancellation().then_some(()).ok_or(it))
            .map(|()| true);
    }
    let project = args.common.project(&context.within(args.timeout))?;
    let shown = gather(project, &args, &mut None)?;
    context.cancel().check()?;
    output::note(&shown.warning());
    match args.common.json {
        true => output::json(&shown.report())?,
        false => output::styled(&shown.text(context))?,
    }
    Ok(true)
}

/// GitHub is asked only if there are no `pulls` from an earlier board.
fn gather(project: Project, args: &Args, pulls: &mut Option<Pulls>) -> Result<Shown> {
    let lanes = project.select(args.lane.as_deref())?;
    let view = view(&project);
    let board = Board::for_display(&project, args.base.as_deref(), args.full)?;
    if args.pr && pulls.is_none() {
        // Half of the time is kept for the local board.
        *pulls = Some(look_up(&project, &lanes, args.timeout.map(|it| it / 2)));
    }
    let board = board.with_pulls(pulls.clone().unwrap_or_default());
    let board = board.with_activity(crate::agents::herd::agents_in);
    let is_quiet = args.common.json || args.watch;
    let ready = Mutex::new(BTreeMap::new());
    let rows_so_far = || table::render_rows(lock(&ready).values(), view.width);
    let (overview, statuses) =
        progress::with_preview(project.context(), is_quiet, rows_so_far, || {
            let show = |position, status: &_| {
                drop(lock(&ready).insert(position, table::cells_of(status, view)))
            };
            scheduler::both(
                || board.overview(),
                || board.stream(&lanes, Detail::Everything, show),
            )
        });
    drop(board);
    let chosen = statuses.iter().filter(|it| Only::any_of(&args.only, it));
    Ok(Shown {
        chosen: chosen.cloned().collect(),
        project,
        overview,
        statuses,
        is_one_lane: args.lane.is_some(),
    })
}

fn view(project: &Project) -> table::View<'_> {
    table::View {
        spelling: Spelling::From(&project.here),
        width: terminal::width(project.context()),
        now: project.context().now(),
    }
}

impl Shown {
    fn report(&self) -> Report<'_> {
        Report::of(&self.overview, self.project.repository(), &self.chosen)
    }

    fn warning(&self) -> String {
        render::list(self.overview.warning.as_slice(), render::warning)
    }

    fn text(&self, context: &Context) -> String {
        let spelling = Spelling::From(&self.project.here);
        let text = match &self.chosen[..] {
            [status] if self.is_one_lane => {
                let proposal = Proposal::of(&self.project, status, spelling);
                details::render(status, spelling)
                    + &pull::details(status.facts.pull.as_ref(), proposal)
            }
            chosen => table::render(chosen, &self.statuses, view(&self.project)),
        };
        let repository = spelling.of(self.project.repository());
        text + &footer::render(&self.overview, &repository, context.now())
    }
}
