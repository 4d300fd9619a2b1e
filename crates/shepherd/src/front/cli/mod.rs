//! The command line: parse, call the library, render. A front makes no decisions of its own.

mod candidate;
mod carrier;
mod common;
mod compare;
mod diff;
mod each;
mod fence;
mod handoff;
mod help;
mod herd;
mod hook;
mod land;
mod lane_check;
mod output;
mod paged;
mod pr;
mod progress;
mod records;
mod reference;
mod render;
mod settings;
mod shell;
mod snapshot;
mod status;
mod sweep;
mod task;
mod terminal;
mod ui;
mod verify;
mod worktree;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::layer::SubscriberExt;

use super::failure::Failure;
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::process;

/// Says what is really in a Git worktree before you merge it or delete it
#[derive(Parser)]
#[command(name = "shepherd", version, max_term_width = 100)]
#[command(after_help = "\
Every --timeout takes a unit, as in 90s or 5m.
Exit status: 0 passed, 1 did not pass or could not tell, 2 wrong usage.

Example:
  shepherd status")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(records::InitArgs),
    Lane(records::LaneArgs),
    #[command(subcommand)]
    Worktree(worktree::Command),
    #[command(subcommand)]
    Settings(settings::Command),
    Cd(shell::CdArgs),
    Path(shell::PathArgs),
    Each(each::Args),
    Herd(herd::Args),
    Mcp(herd::McpArgs),
    Fence(fence::Args),
    #[command(subcommand)]
    Task(task::Command),
    #[command(subcommand)]
    Snapshot(snapshot::Command),
    Status(status::Args),
    Ui(ui::Args),
    LaneCheck(lane_check::Args),
    Diff(diff::Args),
    Verify(verify::Args),
    Compare(compare::Args),
    Handoff(handoff::Args),
    #[command(subcommand)]
    Pr(pr::Command),
    #[command(subcommand)]
    Apply(pr::apply::Command),
    Land(land::Args),
    CiCandidate(candidate::Args),
    Sweep(sweep::Args),
    Carrier(carrier::Args),
    Doctor(carrier::DoctorArgs),
    Hook(hook::Args),
    ShellInit(shell::InitArgs),
    Completions(reference::CompletionsArgs),
    Man(reference::ManArgs),
    Schema(reference::SchemaArgs),
    Complete(shell::complete::Args),
}

/// Whether a command that ran to its end passed.
type Passed = bool;

/// Runs the `shepherd` command with this process's arguments.
pub fn run_command_line() -> ExitCode {
    let matches = lane_check::quick_matches()
        .map_or_else(|| help::grouped(Cli::command()).try_get_matches(), Ok);
    let wants_json = matches.as_ref().is_ok_and(has_json_flag);
    let command = match matches.and_then(|it| Cli::from_arg_matches(&it)) {
        Ok(Cli { command }) => command,
        // To a host, the exit status of wrong usage would mean "block the agent".
        Err(error) if std::env::args_os().nth(1).is_some_and(|it| it == "hook") => {
            let _ = error.print();
            return ExitCode::SUCCESS;
        }
        Err(error) => common::exit_for_usage(&error),
    };
    let context = Context::from_environment();
    start_logging(&context);
    let outcome = process::catch_signals()
        .map_err(|error| Error::new(Code::Io, format!("cannot catch signals: {error}")))
        .and_then(|()| run(&context, command));
    let status = outcome.map(|passed| u8::from(!passed)).unwrap_or_else(|problem| {
        tracing::debug!(cause = ?std::error::Error::source(&problem), "failed with {:?}", problem.code);
        let as_json = wants_json.then(|| output::json_line(&Failure::of(&problem)).ok());
        output::note(&as_json.flatten().unwrap_or_else(|| render::error(&problem)));
        // Where the project gives no command, `verify` lacks an argument, which is wrong usage.
        if problem.code == Code::NoChecks { 2 } else { 1 }
    });
    process::exit_if_signalled();
    ExitCode::from(status)
}

fn has_json_flag(matches: &clap::ArgMatches) -> bool {
    matches!(matches.try_get_one("json"), Ok(Some(true)))
        || (matches.subcommand()).is_some_and(|(_, inner)| has_json_flag(inner))
}

/// `SHEPHERD_LOG` names a level, such as `debug`.
fn start_logging(context: &Context) {
    let level = context
        .variable("SHEPHERD_LOG")
        .and_then(|it| it.to_str()?.trim().parse::<LevelFilter>().ok());
    if let Some(level) = level {
        // A library's own events could quote a message, which may hold a secret.
        let only_ours = Targets::new().with_target("shepherd", level);
        let lines = tracing_subscriber::fmt()
            .with_max_level(level)
            .with_writer(std::io::stderr);
        let lines = lines
            .with_timer(uptime())
            .with_target(false)
            .log_internal_errors(false);
        let _ = tracing::subscriber::set_global_default(lines.finish().with(only_ours));
    }
}

fn run(context: &Context, command: Command) -> Result<Passed> {
    match command {
        Command::Init(args) => records::init(context, args),
        Command::Lane(args) => records::lane(context, args),
        Command::Worktree(command) => worktree::run(context, command),
        Command::Settings(command) => settings::run(context, command),
        Command::Cd(args) => shell::cd(context, args),
        Command::Path(args) => shell::path(context, args),
        Command::ShellInit(args) => shell::init(args),
        Command::Complete(args) => shell::complete::run(context, Cli::command(), args),
        Command::Each(args) => each::run(context, args),
        Command::Herd(args) => herd::run(context, args),
        Command::Mcp(args) => herd::serve(context, args),
        Command::Fence(args) => fence::run(context, args),
        Command::Task(command) => task::run(context, command),
        Command::Snapshot(command) => snapshot::run(context, command),
        Command::Sweep(args) => sweep::run(context, args),
        Command::Status(args) => status::run(context, args),
        Command::Ui(args) => ui::run(context, args),
        Command::LaneCheck(args) => lane_check::run(context, args),
        Command::Diff(args) => diff::run(context, args),
        Command::Compare(args) => compare::run(context, args),
        Command::Verify(args) => verify::run(context, args),
        Command::Pr(command) => pr::run(context, command),
        Command::Apply(command) => pr::apply::run(context, command),
        Command::Land(args) => land::run(context, args),
        Command::CiCandidate(args) => candidate::run(context, args),
        Command::Handoff(args) => handoff::run(context, args),
        Command::Carrier(args) => carrier::run(context, args),
        Command::Doctor(args) => carrier::doctor(context, args),
        Command::Hook(args) => hook::run(context, args),
        Command::Completions(args) => reference::completions(args),
        Command::Man(args) => reference::man(args),
        Command::Schema(args) => reference::schema(args),
    }
}
