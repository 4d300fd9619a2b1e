//! `shepherd lane-check`

use std::io::IsTerminal;
use std::time::Duration;

use super::common::parse_seconds;
use super::render::{self, BAD, GOOD, NOTABLE, PLAIN, paint};
use super::{Passed, output, progress};
use crate::actions::lane_check::{Flags, Report};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::inspect::{Hashing, hidden_first};

const EXAMPLE: &str = "\
Examples:
  shepherd lane-check --run sprint-4 --name parser --require-clean
  shepherd lane-check --worktree /srv/lanes/parser --common-dir /srv/project/.git \\
    --branch refs/heads/lane/parser.1 --base-ref refs/heads/main --base-sha \"$BASE\" \\
    --require-clean";

/// Prove one lane's identity and cleanliness, as JSON
///
/// Reads every tracked file, so it finds work that `git status` misses. It changes nothing in the
/// repository. What cannot be observed is unknown, and fails the check.
#[derive(clap::Args)]
#[command(after_help = EXAMPLE, override_usage = "\
shepherd lane-check [OPTIONS] --run <RUN> --name <LANE>
       shepherd lane-check [OPTIONS] --worktree <ABS> --common-dir <ABS> --branch <REF> --base-ref <REF> --base-sha <SHA>")]
pub(super) struct Args {
    #[command(flatten)]
    flags: Flags,
    /// Who hashes the files; the verdict is the same
    #[arg(long, value_enum, default_value = "auto")]
    hashing: HashingFlag,
    /// Give up after this long, end Git's children and report unknown
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    /// Print only the JSON report, with no summary on a terminal
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum HashingFlag {
    /// In-process, except where a filter or a line-end rule could act
    Auto,
    /// Every file through Git
    Git,
}

/// Building every command's arguments takes a tenth of a small check, so a check that is typed
/// correctly builds only its own. Help and errors come from the whole.
pub(super) fn quick_matches() -> Option<clap::ArgMatches> {
    const NAME: &str = "lane-check";
    std::env::args_os().nth(1).filter(|it| it == NAME)?;
    let own = <Args as clap::Args>::augment_args(clap::Command::new(NAME));
    let only_own = clap::Command::new("shepherd").subcommand(own);
    only_own.try_get_matches().ok()
}

pub(super) fn run(context: &Context, args: Args) -> Result<Passed> {
    let mut flags = args.flags;
    flags.timeout = args.timeout;
    flags.hashing = match args.hashing {
        HashingFlag::Auto => Hashing::Auto,
        HashingFlag::Git => Hashing::Git,
    };
    let report = progress::with_bar(context, args.json, || flags.run(context));
    output::json(&report)?;
    if !args.json && std::io::stderr().is_terminal() {
        output::note(&summary(&report));
    }
    Ok(report.ok())
}

fn summary(report: &Report) -> String {
    const SHOWN: usize = 10;
    let result = match report.ok() {
        true => paint(GOOD, "passed:"),
        false => paint(BAD, "failed:"),
    };
    let lane = report.branch().and_then(|branch| branch.branch_name());
    let work = match report.dirty() {
        Some(false) => format!("is {}", paint(GOOD, "clean")),
        Some(true) => format!("is {}", paint(NOTABLE, "dirty")),
        None => format!("has {} cleanliness", paint(BAD, "unknown")),
    };
    let mut text = format!(
        "{result} {} {work}\n",
        paint(PLAIN, lane.unwrap_or("the lane"))
    );
    text.extend(
        hidden_first(report.changes())
            .take(SHOWN)
            .map(render::change),
    );
    if let rest @ 1.. = report.changes().len().saturating_sub(SHOWN) {
        text += &format!("  and {rest} more\n");
    }
    let problems = report.diagnostics().iter();
    text.extend(problems.take(SHOWN).map(|it| render::labelled("  -", it)));
    text
}
