//! `shepherd apply review`

use super::Which;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::object_id::ObjectId;
use crate::base::text::name_of;
use crate::forge::pr::review::{self, Operation, Progress, Request, Step};
use crate::front::cli::common::usage_error;
use crate::front::cli::render::{BAD, GOOD, PLAIN, paint};
use crate::front::cli::{Passed, output};

const EXAMPLE: &str = "\
Example:
  shepherd apply review 12 --require-sha 196d1f56bd1b3c0e7a0f1c2d4e5f60718293a4b5 \\
    --reply-thread-ids PRRT_a PRRT_b --message 'Renamed, as you asked.' --dry-run";

/// Answer a pull request's feedback on GitHub
#[derive(clap::Subcommand)]
#[command(after_help = EXAMPLE)]
pub(in crate::front::cli) enum Command {
    Review(Args),
}

/// Reply to threads, resolve them, minimize comments and dismiss reviews
///
/// The only command that changes anything on GitHub. `pr status` fills in its ids. It first checks
/// the head and every id, and leaves out what is already done, so it is safe to run again.
#[derive(clap::Args)]
#[command(after_help = EXAMPLE, group = clap::ArgGroup::new("changes").required(true).multiple(true))]
pub(in crate::front::cli) struct Args {
    #[command(flatten)]
    which: Which,
    /// Full id that the pull request's head must have
    #[arg(long, value_name = "SHA")]
    require_sha: ObjectId,
    /// Threads to reply to
    #[arg(long, value_name = "ID", num_args = 1.., value_delimiter = ',', group = "changes", requires = "message")]
    reply_thread_ids: Vec<String>,
    /// Threads to resolve
    #[arg(long, value_name = "ID", num_args = 1.., value_delimiter = ',', group = "changes")]
    resolve_thread_ids: Vec<String>,
    /// Comments to hide as resolved
    #[arg(long, value_name = "ID", num_args = 1.., value_delimiter = ',', group = "changes")]
    minimize_comment_ids: Vec<String>,
    /// Reviews to dismiss
    #[arg(long, value_name = "ID", num_args = 1.., value_delimiter = ',', group = "changes", requires = "message")]
    dismiss_review_ids: Vec<String>,
    /// The text of each reply and dismissal
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Check everything, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(in crate::front::cli) fn run(
    context: &Context,
    Command::Review(args): Command,
) -> Result<Passed> {
    let lists = [
        (Operation::Reply, &args.reply_thread_ids),
        (Operation::Resolve, &args.resolve_thread_ids),
        (Operation::Minimize, &args.minimize_comment_ids),
        (Operation::Dismiss, &args.dismiss_review_ids),
    ];
    let changes = lists
        .into_iter()
        .flat_map(|(operation, ids)| ids.iter().map(move |id| (operation, id.trim())));
    let request = Request {
        head: args.require_sha,
        changes: changes.filter(|(_, id)| !id.is_empty()).collect(),
        message: args.message.as_deref().unwrap_or_default(),
        is_dry_run: args.dry_run,
    };
    if request.changes.is_empty() {
        usage_error("every list of ids is empty");
    }
    let (github, reference, _) = args.which.open(context)?;
    let report = review::apply(&github, &reference, &request)?;
    match args.which.json {
        true => output::json(&report)?,
        false => output::styled(&report.steps.iter().map(step).collect::<String>())?,
    }
    if !report.ok {
        output::note("not everything was done; run the same command again to do the rest\n");
    }
    Ok(report.ok)
}

fn step(step: &Step) -> String {
    let style = match step.state {
        Progress::Done | Progress::AlreadyDone => GOOD,
        Progress::Planned => PLAIN,
        Progress::Failed | Progress::NotAttempted => BAD,
    };
    let state = paint(style, name_of(&step.state).replace('_', " ") + ":");
    let cause = step
        .error
        .as_ref()
        .map(|it| format!(": {it}"))
        .unwrap_or_default();
    format!(
        "{state} {} {}\n",
        name_of(&step.operation),
        paint(PLAIN, format!("{}{cause}", step.id))
    )
}
