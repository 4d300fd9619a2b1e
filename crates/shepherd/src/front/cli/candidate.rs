//! `shepherd ci-candidate`

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use super::common::{parse_seconds, usage_error};
use super::render::{self, BAD, GOOD, paint};
use super::{Passed, output};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::forge::candidate::{self, Report, Request, actions};

const EXAMPLES: &str = "\
A token is read from GITHUB_TOKEN or GH_TOKEN, and is sent only to the remote's server.

Examples:
  shepherd ci-candidate --event push --payload event.json --remote file:///srv/project.git
  shepherd ci-candidate --event merge_group --payload event.json --policy trunk
  shepherd ci-candidate --event pull_request --payload event.json --policy .github/ci-policy.toml";

/// Decide which commit CI may test for a GitHub event, as JSON
///
/// Checks the branches against a policy, and their commits against the remote. Admitting a candidate
/// says nothing about its tests. Inside GitHub Actions it needs no flags, and also writes the
/// step's outputs and summary.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// One of pull_request, merge_group, push, repository_dispatch and workflow_dispatch
    #[arg(
        long,
        value_name = "NAME",
        env = "GITHUB_EVENT_NAME",
        hide_env_values = true
    )]
    event: String,
    /// The event's JSON payload
    #[arg(
        long,
        value_name = "FILE",
        env = "GITHUB_EVENT_PATH",
        hide_env_values = true
    )]
    payload: PathBuf,
    /// The repository to ask [default: $GITHUB_SERVER_URL/$GITHUB_REPOSITORY]
    #[arg(long, value_name = "URL")]
    remote: Option<String>,
    /// The project's kinds of branch and their relations, or `trunk` for any branch into main or
    /// master [default: lane, dev, patch and trunk]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// A pull request's merge commit [default: $GITHUB_SHA, else the payload's, else the remote's]
    #[arg(long, value_name = "SHA")]
    merge_sha: Option<String>,
    /// Give up after this long, and reject
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, default_value = "300")]
    timeout: Duration,
    /// Print only the JSON record, with no summary on a terminal
    #[arg(long)]
    json: bool,
}

pub(super) fn run(context: &Context, args: Args) -> Result<Passed> {
    let Some(remote) = args.remote.or_else(|| actions::remote(context)) else {
        usage_error("--remote is needed outside GitHub Actions")
    };
    let merge = args
        .merge_sha
        .or_else(|| actions::merge(context, &args.event));
    let report = candidate::preflight(&Request {
        event: &args.event,
        payload: &args.payload,
        policy: args.policy.as_deref(),
        access: actions::access(context, remote),
        merge: merge.as_deref(),
        context: &context.within(Some(args.timeout)),
    });
    actions::publish(context, &report)?;
    // A runner obeys `##[command]` anywhere in a line of the log.
    output::verbatim(&output::json_text(&report)?.replace("##[", r"#\u0023["))?;
    if !args.json && std::io::stderr().is_terminal() {
        output::note(&terminal_summary(&report));
    }
    Ok(report.ok)
}

fn terminal_summary(report: &Report) -> String {
    match report.checkout_sha {
        Some(commit) => format!("{} CI may test {commit}\n", paint(GOOD, "admitted:")),
        None => render::list(&report.diagnostics, |problem| {
            render::labelled(paint(BAD, "rejected:"), problem)
        }),
    }
}
