//! `shepherd init` and `shepherd lane`

use std::path::PathBuf;

use super::common::Common;
use super::{Passed, output};
use crate::actions::amend;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::text::display_path;
use crate::lane::project::{Observe, Project, observed_ledger, records_root};
use crate::lane::records::{self, Address, AllowedPaths, Created, Field};

/// Create .shepherd/runs, the folder for lane records
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  shepherd init\n  shepherd init --restore")]
pub(super) struct InitArgs {
    /// Put back the ledgers and plans that have been deleted, as `git clean -x` does
    #[arg(long)]
    restore: bool,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
struct Place {
    /// The folder to keep records in [default: the main worktree]
    #[arg(long, value_name = "PROJECT")]
    root: Option<PathBuf>,
    /// Print a JSON report
    #[arg(long)]
    json: bool,
}

const LANE_EXAMPLE: &str = "\
Examples:
  shepherd lane set lane/parser --allow src/parser --allow docs
  shepherd lane --run sprint-4 --name parser --worktree ../parser --base-ref main \\
    --allow 'src/parser/**'";

/// Record a lane, or change its scope, base or owner
///
/// Repeating it is harmless, and it never replaces a record that differs. What is not given stays
/// blank, which means unverified.
#[derive(clap::Args)]
#[command(after_help = LANE_EXAMPLE)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub(super) struct LaneArgs {
    #[command(subcommand)]
    command: Option<LaneCommand>,
    /// The batch of work that the lane belongs to
    #[arg(long, required = true)]
    run: Option<String>,
    /// The lane's id, which need not be its branch
    #[arg(long, value_name = "LANE", required = true)]
    name: Option<String>,
    /// Record this worktree's path, branch and common directory
    #[arg(long, value_name = "PATH")]
    worktree: Option<PathBuf>,
    /// Record this ref, and the commit that it names now, as the base
    #[arg(long, value_name = "REF")]
    base_ref: Option<String>,
    /// Record this branch as the one to land in
    #[arg(long, value_name = "REF")]
    into: Option<String>,
    /// A path or glob that the lane may change; repeat for more
    #[arg(long, value_name = "GLOB")]
    allow: Vec<String>,
    /// Record who works in the lane
    #[arg(long)]
    owner: Option<String>,
    /// Drop the copy of a ledger that you have deleted on purpose
    #[arg(long, conflicts_with_all = ["worktree", "base_ref", "into", "allow", "owner", "json"])]
    forget: bool,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Subcommand)]
enum LaneCommand {
    Set(SetArgs),
}

/// Change fields of a lane's ledger, or make one, and print its path
///
/// All else in the ledger stays as it is. An empty REF or NAME clears its field.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  shepherd lane set lane/parser --allow src/parser --allow 'docs/**/*.md'
  shepherd lane set lane/hotfix --base-ref release --owner ana")]
struct SetArgs {
    /// The lane, by branch or path
    lane: String,
    /// A path or glob that the lane may change; repeat for more. They replace the present ones
    #[arg(long, value_name = "GLOB")]
    allow: Vec<String>,
    /// Record this ref, and the commit that it names now, as the base
    #[arg(long, value_name = "REF")]
    base_ref: Option<String>,
    /// Record this branch as the one to land in
    #[arg(long, value_name = "REF")]
    into: Option<String>,
    /// Record who works in the lane
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
    #[command(flatten)]
    common: Common,
}

fn set(context: &Context, args: &SetArgs) -> Result<Passed> {
    let project = args.common.project(context)?;
    let request = amend::Request {
        allow: &args.allow,
        base_ref: args.base_ref.as_deref(),
        target: args.into.as_deref(),
        owner: args.owner.as_deref(),
    };
    let amended = amend::amend(&project, project.find(&args.lane)?, &request)?;
    match args.common.json {
        true => output::json(&amended)?,
        false => output::verbatim(&format!("{}\n", display_path(&amended.ledger)))?,
    }
    Ok(true)
}

pub(super) fn init(context: &Context, args: InitArgs) -> Result<Passed> {
    let root = records_root(context, args.place.root.as_deref())?;
    let created = match args.restore {
        true => Project::open(context, &root)?.record_copies()?.restore()?,
        false => records::create_workspace(&root)?,
    };
    show(&created, args.place.json)
}

pub(super) fn lane(context: &Context, args: LaneArgs) -> Result<Passed> {
    if let Some(LaneCommand::Set(args)) = &args.command {
        return set(context, args);
    }
    let address = Address {
        batch: args.run.unwrap_or_default().parse()?,
        name: args.name.unwrap_or_default().parse()?,
        root: records_root(context, args.place.root.as_deref())?,
    };
    if args.forget {
        let copies = Project::open(context, &address.root)?.record_copies()?;
        return copies.forget(&address).map(|()| true);
    }
    AllowedPaths::check_anchored(&args.allow, &address.root)?;
    let observe = Observe {
        worktree: args.worktree.as_deref(),
        base_ref: args.base_ref.as_deref(),
        target: args.into.as_deref(),
    };
    let mut ledger = observed_ledger(context, &address, &observe)?;
    ledger.set(Field::Owner, args.owner.unwrap_or_default());
    ledger.allowed_paths = args.allow;
    let created = records::create_lane(&address, &ledger)?;
    // Opening a project copies its ledgers. A root outside any repository has none to open.
    let _ = Project::open(context, &address.root);
    show(&created, args.place.json)
}

fn show(created: &Created, json: bool) -> Result<Passed> {
    match json {
        true => output::json(created)?,
        false => output::verbatim(&format!("{}\n", display_path(&created.path)))?,
    }
    Ok(true)
}
