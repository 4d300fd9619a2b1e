//! `shepherd task`

mod review;
mod run;

use super::Passed;
use crate::actions::task::{Ignored, Settlement};
use crate::base::context::Context;
use crate::base::error::Result;

/// Run a command under write grants, then review and settle its output
#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  shepherd task run --rw docs=docs -- sh fix.sh
  shepherd task changeset \"$RUN\"
  shepherd task select \"$RUN\"")]
pub(super) enum Command {
    /// Print what a task may read and write
    #[command(after_help = "Example:\n  shepherd task show fix")]
    Show {
        /// A task in .shepherd/tasks, or the path of a task file
        task: String,
        /// Print a JSON report
        #[arg(long)]
        json: bool,
    },
    Run(run::Args),
    /// Show what a run changed
    #[command(after_help = "Example:\n  shepherd task changeset \"$RUN\" --name backend --patch")]
    Changeset {
        #[command(flatten)]
        which: Which,
        /// Show this binding alone
        #[arg(long)]
        name: Option<String>,
        /// Print a patch that `git apply` takes in the binding's folder
        #[arg(long)]
        patch: bool,
    },
    /// Apply a run's output to the bound folders
    #[command(after_help = "Example:\n  shepherd task select \"$RUN\"")]
    Select {
        #[command(flatten)]
        which: Which,
        /// Also apply the output that Git ignores
        #[arg(long)]
        include_ignored: bool,
    },
    /// Apply nothing, and keep the output readable
    #[command(after_help = "Example:\n  shepherd task release \"$RUN\"")]
    Release(Which),
    /// Delete a run's output
    #[command(after_help = "Example:\n  shepherd task discard \"$RUN\"")]
    Discard(Which),
    /// List the runs, and how each was settled
    #[command(after_help = "Example:\n  shepherd task list")]
    List {
        /// Print a JSON report
        #[arg(long)]
        json: bool,
    },
}

#[derive(clap::Args)]
pub(super) struct Which {
    /// The run's id
    run: String,
    /// Print a JSON report
    #[arg(long)]
    json: bool,
}

pub(super) fn run(context: &Context, command: Command) -> Result<Passed> {
    match command {
        Command::Run(args) => return run::run(context, args),
        Command::Show { task, json } => review::show(&task, json),
        Command::Changeset { which, name, patch } => {
            review::changeset(context, &which, name.as_deref(), patch)
        }
        Command::Select {
            which,
            include_ignored,
        } => {
            let ignored = if include_ignored {
                Ignored::Apply
            } else {
                Ignored::Skip
            };
            review::settle(context, &which, Settlement::Selected, ignored)
        }
        Command::Release(which) => {
            review::settle(context, &which, Settlement::Released, Ignored::Skip)
        }
        Command::Discard(which) => {
            review::settle(context, &which, Settlement::Discarded, Ignored::Skip)
        }
        Command::List { json } => review::list(context, json),
    }
    .map(|()| true)
}
