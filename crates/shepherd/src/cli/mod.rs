//! The command line: parse, call the library, render. It makes no decisions of its own.

mod lane_check;
mod output;
mod progress;
mod render;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::process;

/// Says what is really in a Git worktree before you merge it or delete it
#[derive(Parser)]
#[command(name = "shepherd", version, max_term_width = 100)]
#[command(after_help = "Exit status: 0 passed, 1 did not pass or could not tell, 2 wrong usage.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    LaneCheck(lane_check::Args),
}

/// Whether a command that ran to its end passed.
type Passed = bool;

/// Runs the `shepherd` command with this process's arguments.
pub fn run_command_line() -> ExitCode {
    let command = Cli::parse().command;
    let outcome = process::catch_signals()
        .map_err(|error| Diagnostic::new(Code::Io, format!("cannot catch signals: {error}")))
        .and_then(|()| run(command));
    let passed = outcome.unwrap_or_else(|problem| {
        output::note(&render::error(&problem));
        false
    });
    process::exit_if_signalled();
    ExitCode::from(u8::from(!passed))
}

fn run(command: Command) -> Result<Passed> {
    match command {
        Command::LaneCheck(args) => lane_check::run(args),
    }
}
