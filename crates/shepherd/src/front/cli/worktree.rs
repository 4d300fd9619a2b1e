//! `shepherd worktree`

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;

use super::common::{Common, usage_error};
use super::render::{self, BAD, GOOD, PLAIN, paint};
use super::{Passed, output, progress, shell};
use crate::actions::provision::{self, RecordAs, Request};
use crate::actions::remove::{self, Removal, Safeguard};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::process::{Stream, cannot_run, pass_through, user_launch};
use crate::base::text::{count, display_path, first_few};
use crate::git::LOCATION_ENV;

/// Add a lane's worktree, or remove one without losing work
#[derive(clap::Subcommand)]
#[command(
    after_help = "To list the worktrees, use `shepherd status`.\n\nExamples:\n  shepherd worktree add lane/parser\n  shepherd worktree remove lane/parser"
)]
pub(super) enum Command {
    Add(AddArgs),
    Remove(RemoveArgs),
}

const ADD_EXAMPLES: &str = "\
Examples:
  shepherd worktree add lane/parser
  shepherd worktree add lane/parser --allow src/parser --cd -- claude
  shepherd worktree add lane/docs --from release --run sprint-4 --allow docs";

/// Create a worktree for a branch, run your hooks, and print its path
///
/// If a hook fails, nothing is deleted and the same command resumes. The hooks are set with
/// `shepherd settings worktree`.
#[derive(clap::Args)]
#[command(after_help = ADD_EXAMPLES)]
#[command(override_usage = "shepherd worktree add [OPTIONS] <BRANCH> [-- COMMAND...]")]
pub(super) struct AddArgs {
    /// A new branch, or an existing one to adopt
    #[arg(required_unless_present = "command")]
    branch: Option<String>,
    /// Where a new branch starts; another lane becomes its base [default: the default branch]
    #[arg(long, value_name = "REF")]
    from: Option<String>,
    /// Show the commands, and run nothing
    #[arg(long, alias = "dry-run")]
    print: bool,
    /// Record the lane in this run
    #[arg(long)]
    run: Option<String>,
    /// The lane's id in that run [default: made from the branch]
    #[arg(long, value_name = "LANE", requires = "run")]
    name: Option<String>,
    /// A path or glob that the lane may change; repeat for more
    #[arg(long, value_name = "GLOB")]
    allow: Vec<String>,
    /// Then go there, in a shell that has run shell-init
    #[arg(long, conflicts_with = "print")]
    cd: bool,
    #[command(flatten)]
    common: Common,
    /// A program to start there, whose exit status is then this command's
    #[arg(last = true)]
    command: Vec<String>,
}

const REMOVE_EXAMPLES: &str = "\
Examples:
  shepherd worktree remove lane/parser
  shepherd worktree remove lane/parser --keep
  shepherd worktree remove ../spike --rescue ../spike-files";

/// Remove a linked worktree, once it is proven that nothing would be lost
///
/// It never deletes a branch. For one that has landed, it prints the command that would.
#[derive(clap::Args)]
#[command(after_help = REMOVE_EXAMPLES)]
pub(super) struct RemoveArgs {
    /// The lane, by branch or path
    lane: PathBuf,
    /// First save, and verify, a snapshot; then remove whatever the snapshot holds
    #[arg(long, conflicts_with_all = ["print", "rescue"])]
    keep: bool,
    /// Give the verdict alone, and remove nothing
    #[arg(long, group = "mode")]
    check: bool,
    /// Show the commands, and run nothing
    #[arg(long, alias = "dry-run", group = "mode")]
    print: bool,
    /// First copy out, and verify, the files that would be lost
    #[arg(long, value_name = "DIR", group = "mode")]
    rescue: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

pub(super) fn run(context: &Context, command: Command) -> Result<Passed> {
    match command {
        Command::Add(args) => add(context, &args).map(|()| true),
        Command::Remove(args) => remove(context, &args),
    }
}

fn add(context: &Context, args: &AddArgs) -> Result<()> {
    let (branch, command) = match (&args.branch, &args.command[..]) {
        (Some(branch), command) if command.is_empty() || !(args.print || args.common.json) => {
            (branch, command)
        }
        (Some(_), _) => usage_error("a command cannot be used with --print or --json"),
        // A careful script puts `--` before a name that it did not choose.
        (None, [branch]) => (branch, &[][..]),
        (None, _) => usage_error("name the branch before --"),
    };
    let request = Request {
        context,
        folder: &args.common.folder(),
        branch,
        from: args.from.as_deref(),
        record: args.run.as_deref().map(|batch| RecordAs {
            batch,
            name: args.name.as_deref(),
        }),
        allow: &args.allow,
    };
    if args.print {
        let plan = provision::commands(&request)?;
        return match args.common.json {
            true => output::json(&plan),
            false => print_commands(&plan.commands),
        };
    }
    // Elsewhere a hook's output is shown only if the hook fails.
    let is_watched = std::io::stderr().is_terminal();
    let mut relay =
        |_, bytes: &[u8]| pass_through(Stream::Stderr, if is_watched { bytes } else { &[] });
    let added = provision::add(&request, &mut relay)?;
    let unmoved = args
        .cd
        .then(|| shell::enter(context, &added.worktree).err());
    output::note(&render::list(unmoved.flatten(), render::warning));
    if args.common.json {
        return output::json(&added);
    }
    output::note(&render::list(&added.warnings, render::warning));
    let path = format!("{}\n", display_path(&added.worktree));
    if command.is_empty() {
        return output::verbatim(&path);
    }
    // Stdout is the program's.
    output::note(&(paint(PLAIN, path.trim_end()) + "\n"));
    let mut launch = user_launch(context, command, &added.worktree)?;
    let is_stale =
        |name: &OsString| name == shell::CD_FILE || LOCATION_ENV.iter().any(|it| name == it);
    launch.env.retain(|(name, _)| !is_stale(name));
    let project = args.common.project(context)?;
    (launch.env).extend(provision::lane_variables(
        &project,
        &added.worktree,
        Some(&added.branch),
    )?);
    Err(cannot_run(command, launch.replace_this_process()))
}

fn remove(context: &Context, args: &RemoveArgs) -> Result<Passed> {
    let project = args.common.project(context)?;
    let lane = match args.lane.to_str() {
        Some(name) => project.find(name)?,
        None => project.lane_at(&crate::base::fs::canonical_once_created(
            &project.here.join(&args.lane),
        )?)?,
    };
    let rescue = args.rescue.as_deref().map(Safeguard::Rescue);
    let request = remove::Request {
        is_check: args.check || args.print,
        safeguard: rescue.or(args.keep.then_some(Safeguard::Snapshot)),
    };
    let removal = progress::with_bar(context, args.common.json, || {
        remove::remove(&project, lane, request)
    });
    if removal.removed && std::env::current_dir().is_err() {
        // A shell that is not set up to be moved stays where it is.
        let _ = shell::enter(context, project.repository());
    }
    if args.common.json {
        output::json(&removal)?;
    } else if args.print && removal.ok {
        print_commands(removal.command.as_slice())?;
        if let Some(command) = &removal.delete_branch {
            // As a comment, since running this output must not delete a branch either.
            let command = command.replace('\n', "\n# ");
            output::verbatim(&format!(
                "# The branch has landed. To delete it: {command}\n"
            ))?;
        }
    } else {
        output::note(&summary(&removal));
        if removal.removed {
            print_commands(removal.delete_branch.as_slice())?;
        }
    }
    Ok(removal.ok)
}

fn print_commands(commands: &[String]) -> Result<()> {
    match commands.is_empty() {
        true => Ok(()),
        false => output::verbatim(&format!("{}\n", commands.join(" &&\n"))),
    }
}

pub(super) fn summary(removal: &Removal) -> String {
    let path = paint(PLAIN, &removal.worktree);
    if !removal.ok && removal.command.is_some() {
        // The removal was safe, and Git failed.
        return render::list(&removal.diagnostics, render::error);
    }
    if !removal.ok {
        let reasons = render::list(&removal.diagnostics, |it| render::labelled("  -", it));
        let keep = removal
            .keep_command
            .as_ref()
            .map_or(String::new(), |command| {
                format!(
                    "  A snapshot would hold all of this: {}\n",
                    render::command(command)
                )
            });
        return format!(
            "{} {path} is not safe to remove\n{keep}{reasons}",
            paint(BAD, "refused:")
        );
    }
    if !removal.removed {
        return format!(
            "{} removing {path} would lose nothing\n",
            paint(GOOD, "safe:")
        );
    }
    let mut text = String::new();
    if !removal.rescued.is_empty() {
        let paths = paint(PLAIN, first_few(removal.rescued.iter()));
        text += &format!(
            "{} {}: {paths}\n",
            paint(GOOD, "rescued:"),
            count(removal.rescued.len(), "path")
        );
    }
    if let Some(id) = &removal.snapshot {
        let reason = match removal.is_snapshot_for_reflog {
            true => ", for the commits that only a reflog had",
            false => "",
        };
        text += &format!("{} snapshot {id}{reason}\n", paint(GOOD, "saved:"));
    }
    text += &format!("{} {path}\n", paint(GOOD, "removed:"));
    if let Some(branch) = removal.branch.as_ref().map(|it| paint(PLAIN, it.short())) {
        text += &match removal.delete_branch {
            Some(_) => format!("{branch} has nothing left to land. To delete it:\n"),
            None => format!("The branch {branch} is kept.\n"),
        };
    }
    text
}
