//! `shepherd task run`

use std::path::PathBuf;
use std::time::Duration;

use crate::actions::task::{Grant, Options, Placement, RunReport, Task};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::process::{Stream, Tail, pass_through};
use crate::base::text::count;
use crate::front::cli::common::parse_seconds;
use crate::front::cli::render::{self, BAD, GOOD, PLAIN, paint};
use crate::front::cli::{Passed, output};

const EXAMPLES: &str = "\
Examples:
  shepherd task run fix --bind docs=docs --bind backend=backend --arg topic=login
  shepherd task run --ro docs=docs --rw backend=backend -- sh fix.sh";

/// Run a task in a jail, and hold its output for review
///
/// The command starts in the current folder, with SHEPHERD_BIND_NAME and SHEPHERD_ARG_NAME set for
/// each name. The real folders do not change until `task select`.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::front::cli) struct Args {
    /// A task in .shepherd/tasks, or the path of a task file
    #[arg(required_unless_present = "command", conflicts_with_all = ["command", "ro", "rw"])]
    task: Option<String>,
    /// The folder for one of the task's grants
    #[arg(long, value_name = "NAME=PATH", value_parser = parse_pair, conflicts_with = "command")]
    bind: Vec<(String, String)>,
    /// The value of one of its arguments
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_pair)]
    arg: Vec<(String, String)>,
    /// With no task file: a read-only folder
    #[arg(long, value_name = "NAME=PATH", value_parser = parse_pair)]
    ro: Vec<(String, String)>,
    /// With no task file: a read-write folder
    #[arg(long, value_name = "NAME=PATH", value_parser = parse_pair)]
    rw: Vec<(String, String)>,
    /// A cache folder that the command writes directly, with no review
    #[arg(long, value_name = "PATH")]
    scratch: Vec<PathBuf>,
    /// Refuse every socket but a Unix one
    #[arg(long)]
    no_network: bool,
    /// Whether the grants are enforced
    #[arg(long, value_enum, default_value = "jail")]
    placement: PlacementFlag,
    /// End the command after this long, and mark it as failed
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    /// Print only a JSON report on stdout; the command's output goes to stderr
    #[arg(long)]
    json: bool,
    /// With no task file: the command, run with no shell
    #[arg(last = true)]
    command: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum PlacementFlag {
    /// By the kernel; if no jail works, the task does not run
    Jail,
    /// Unenforced
    Advisory,
}

fn parse_pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .ok_or("expected a name, '=' and a value")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub(super) fn run(context: &Context, args: Args) -> Result<Passed> {
    let bound = match &args.task {
        Some(name) => Task::find(name)?.bind_folders(args.bind, args.arg)?,
        None => {
            let task = args
                .ro
                .iter()
                .fold(Task::new(args.command), |task, (name, _)| {
                    task.grant(name, Grant::ReadOnly)
                });
            let task = args
                .rw
                .iter()
                .fold(task, |task, (name, _)| task.grant(name, Grant::ReadWrite));
            let task = args
                .arg
                .iter()
                .fold(task, |task, (name, _)| task.argument(name));
            task.bind_folders([args.ro, args.rw].concat(), args.arg)?
        }
    };
    let options = Options {
        placement: match args.placement {
            PlacementFlag::Jail => Placement::Jail,
            PlacementFlag::Advisory => Placement::Advisory,
        },
        scratch: args.scratch,
        no_network: args.no_network,
        timeout: args.timeout,
    };
    let mut tail = Tail::default();
    let mut relay = |stream, bytes: &[u8]| {
        tail.push(bytes);
        pass_through(if args.json { Stream::Stderr } else { stream }, bytes)
    };
    let mut report = bound.run_relayed(context, &options, &mut relay)?.report();
    report.advise(context, &tail.text());
    match args.json {
        true => output::json(&report)?,
        false => output::note(&summary(&report)),
    }
    Ok(report.ok)
}

fn summary(report: &RunReport) -> String {
    let mut text: String = report.limits.iter().map(render::caution).collect();
    text += &match (report.ok, &report.ending) {
        (false, Some(ending)) => format!(
            "{} run {}: the command {ending}\n",
            paint(BAD, "failed:"),
            report.run
        ),
        _ => format!("{} run {}\n", paint(GOOD, "succeeded:"), report.run),
    };
    text.extend(
        report
            .advice
            .iter()
            .map(|it| format!("  {}\n", paint(PLAIN, it))),
    );
    for binding in report
        .bindings
        .iter()
        .filter(|it| it.grant == Grant::ReadWrite)
    {
        let apart = [
            (binding.ignored, "ignored"),
            (binding.withheld, "in .git, never applied"),
        ];
        let describe = |(number, what): (Option<usize>, _)| {
            Some(format!(", {} {what}", number.filter(|it| *it > 0)?))
        };
        let apart: String = apart.into_iter().filter_map(describe).collect();
        let changed = count(binding.changed.unwrap_or(0), "changed path");
        text += &format!("  {}: {changed}{apart}\n", paint(PLAIN, &binding.name));
    }
    text + &format!(
        "  next: {}\n",
        render::command(&format!("shepherd task changeset {}", report.run))
    )
}
