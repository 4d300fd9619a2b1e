//! `shepherd lane-check`

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use super::render::{self, BAD, GOOD, NOTABLE, PLAIN, paint};
use super::{Passed, output, progress};
use crate::diagnostic::Result;
use crate::inspect::Hashing;
use crate::lane_check::{self, Identity, Report, Request};

const EXAMPLE: &str = "\
Example:
  shepherd lane-check --worktree /work/lanes/parser --common-dir /work/project/.git \\
    --branch refs/heads/lane/parser.1 --base-ref refs/heads/main --base-sha \"$BASE\" \\
    --require-clean";

/// Prove one worktree's identity and cleanliness, and print a JSON report
///
/// Reads every tracked file, so it finds work that `git status` misses. It changes nothing in the
/// repository. What cannot be observed is unknown, and fails the check.
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub(super) struct Args {
    /// Any folder of the project; it must belong to the lane's repository
    #[arg(long, value_name = "PROJECT")]
    root: Option<PathBuf>,
    /// Absolute path of the worktree's top level
    #[arg(long, value_name = "ABS")]
    worktree: PathBuf,
    /// Absolute path of the repository's common Git directory
    #[arg(long, value_name = "ABS")]
    common_dir: PathBuf,
    /// Full name of the branch that must be checked out, and only here
    #[arg(long, value_name = "REF")]
    branch: String,
    /// Full name of the ref that the lane started from
    #[arg(long, value_name = "REF")]
    base_ref: String,
    /// Full id of the commit that the base ref must name, an ancestor of HEAD
    #[arg(long, value_name = "SHA")]
    base_sha: String,
    /// Full id that HEAD must have
    #[arg(long, value_name = "SHA")]
    head: Option<String>,
    /// Fail if the lane holds uncommitted work
    #[arg(long)]
    require_clean: bool,
    /// Who hashes the files; the verdict is the same
    #[arg(long, value_enum, default_value_t)]
    hashing: Hashing,
    /// Give up after this long, end Git's children and report unknown
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    /// Print only the JSON report, with no summary on a terminal
    #[arg(long)]
    json: bool,
}

pub(super) fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| *seconds > 0.0);
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a number of seconds above zero")
}

pub(super) fn run(args: Args) -> Result<Passed> {
    let request = Request {
        identity: Identity {
            worktree: args.worktree,
            common_dir: args.common_dir,
            branch: args.branch,
            base_ref: args.base_ref,
            base_sha: args.base_sha,
        },
        root: args.root,
        head: args.head,
        require_clean: args.require_clean,
        hashing: args.hashing,
        timeout: args.timeout,
    };
    let report = progress::with_bar(|progress| lane_check::run_with_progress(&request, progress));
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
        report
            .changes_hidden_first()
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
