//! `shepherd lane-check`

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::common::parse_seconds;
use super::render::{self, BAD, GOOD, NOTABLE, PLAIN, paint};
use super::{Passed, output, progress};
use crate::diagnostic::Result;
use crate::inspect::{Hashing, hidden_first};
use crate::lane_check::{self, Identity, Report, Request};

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
#[command(after_help = EXAMPLE)]
pub(super) struct Args {
    /// Any folder of the project; it must belong to the lane's repository
    #[arg(long, value_name = "PROJECT")]
    root: Option<PathBuf>,
    /// Take the identity from the ledger of a lane in this run
    #[arg(long, requires = "name", conflicts_with_all = ["worktree", "common_dir", "branch", "base_ref", "base_sha"])]
    run: Option<String>,
    /// The lane's id in that run
    #[arg(long, value_name = "LANE", requires = "run")]
    name: Option<String>,
    /// Absolute path of the worktree's top level
    #[arg(long, value_name = "ABS", required_unless_present = "run")]
    worktree: Option<PathBuf>,
    /// Absolute path of the repository's common Git directory
    #[arg(long, value_name = "ABS", required_unless_present = "run")]
    common_dir: Option<PathBuf>,
    /// Full name of the branch that must be checked out, and only here
    #[arg(long, value_name = "REF", required_unless_present = "run")]
    branch: Option<String>,
    /// Full name of the ref that the lane started from
    #[arg(long, value_name = "REF", required_unless_present = "run")]
    base_ref: Option<String>,
    /// Full id of the commit that the base ref must name, an ancestor of HEAD
    #[arg(long, value_name = "SHA", required_unless_present = "run")]
    base_sha: Option<String>,
    /// Full id that HEAD must have
    #[arg(long, value_name = "SHA")]
    head: Option<String>,
    /// Fail if the lane holds uncommitted work
    #[arg(long)]
    require_clean: bool,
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

pub(super) fn run(args: Args) -> Result<Passed> {
    let identity = match args.run.zip(args.name) {
        Some((run, name)) => lane_check::recorded_identity(
            args.root.as_deref().unwrap_or(Path::new(".")),
            &run,
            &name,
        ),
        None => Ok(Identity {
            worktree: args.worktree.unwrap_or_default(),
            common_dir: args.common_dir.unwrap_or_default(),
            branch: args.branch.unwrap_or_default(),
            base_ref: args.base_ref.unwrap_or_default(),
            base_sha: args.base_sha.unwrap_or_default(),
        }),
    };
    let check = |identity| {
        let request = Request {
            identity,
            root: args.root,
            head: args.head,
            require_clean: args.require_clean,
            hashing: match args.hashing {
                HashingFlag::Auto => Hashing::Auto,
                HashingFlag::Git => Hashing::Git,
            },
            timeout: args.timeout,
        };
        progress::with_bar(args.json, |progress| {
            lane_check::run_with_progress(&request, progress)
        })
    };
    let report = identity.map_or_else(|refusal| *refusal, check);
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
