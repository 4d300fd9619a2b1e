//! `shepherd pr`

pub(super) mod apply;
mod show;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use super::common::{current_folder, parse_seconds};
use super::render::{self, BAD, GOOD, NOTABLE, PLAIN, QUIET, paint};
use super::{Passed, output};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::text::count;
use crate::forge::pr::{Action, GitHub, Method, Reference, Repo, merge, status, suggestions};
use crate::git::advice;

/// Read a pull request, and build its patches and its merge command
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  shepherd pr status --watch")]
pub(super) enum Command {
    /// Show the checks and the feedback, and the one thing to do next
    ///
    /// That is fix, wait, merge, escalate or done. It exits 0 whenever it could read everything,
    /// unless --watch runs out of time.
    #[command(
        after_help = "Examples:\n  shepherd pr status\n  shepherd pr status 12 --repo acme/app --watch --timeout 600"
    )]
    Status {
        #[command(flatten)]
        which: Which,
        /// Poll for as long as the next action is to wait
        #[arg(long)]
        watch: bool,
        /// Stop watching after this long
        #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, default_value = "1800", requires = "watch")]
        timeout: Duration,
        /// The pause between polls [default: 2, doubling up to 60]
        #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, requires = "watch")]
        interval: Option<Duration>,
    },
    /// Print the reviewers' suggestions as one verified patch
    ///
    /// It needs a clean lane at or after the pull request's head, and applies nothing. If any
    /// suggestion fails, it prints no patch.
    #[command(
        after_help = "Example:\n  shepherd pr suggestions | git -C \"$(git rev-parse --show-toplevel)\" apply"
    )]
    Suggestions {
        #[command(flatten)]
        which: Which,
        /// Take this thread alone; repeat it for more
        #[arg(long, value_name = "ID")]
        thread: Vec<String>,
    },
    /// Print the command that merges exactly this head
    ///
    /// It prints none while there are unresolved threads, requested changes, failing checks or
    /// conflicts.
    #[command(after_help = "Example:\n  shepherd pr merge --method squash | sh")]
    Merge {
        #[command(flatten)]
        which: Which,
        /// How to merge [default: the first of these that the repository and the base branch allow]
        #[arg(long, value_enum, ignore_case = true)]
        method: Option<Method>,
    },
}

#[derive(clap::Args)]
pub(super) struct Which {
    /// The pull request's number [default: that of the current branch]
    #[arg(value_parser = parse_number)]
    number: Option<u32>,
    /// Its repository, with HOST/ in front for an enterprise host [default: as gh chooses]
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<Repo>,
    /// Print a JSON report
    #[arg(long)]
    json: bool,
}

impl Which {
    fn open(&self, context: &Context) -> Result<(GitHub, Reference, PathBuf)> {
        let (github, here) = (GitHub::locate(context)?, current_folder()?);
        let reference = Reference::resolve(&github, self.number, self.repo.clone(), &here)?;
        Ok((github, reference, here))
    }
}

fn parse_number(text: &str) -> Result<u32, &'static str> {
    let number = text
        .trim()
        .trim_start_matches('#')
        .parse::<i32>()
        .ok()
        .filter(|it| *it > 0);
    number
        .map(i32::unsigned_abs)
        .ok_or("expected the number of a pull request")
}

pub(super) fn run(context: &Context, command: Command) -> Result<Passed> {
    match command {
        Command::Status {
            which,
            watch,
            timeout,
            interval,
        } => status(
            context,
            &which,
            watch.then_some(status::Watch {
                limit: timeout,
                interval,
            }),
        ),
        Command::Suggestions { which, thread } => suggestions(context, &which, &thread),
        Command::Merge { which, method } => merge(context, &which, method),
    }
}

fn status(context: &Context, which: &Which, watch: Option<status::Watch>) -> Result<Passed> {
    let waiting = |why: &str, pause: Duration| {
        output::note(
            &(paint(
                QUIET,
                format!("waiting {:.0} s: {why}", pause.as_secs_f64()),
            ) + "\n"),
        );
    };
    let report = match &watch {
        Some(watch) => {
            let (github, here) = (GitHub::locate(context)?, current_folder()?);
            let find = || Reference::resolve(&github, which.number, which.repo.clone(), &here);
            status::watch(&github, find, &here, watch, waiting)?
        }
        None => {
            let (github, reference, here) = which.open(context)?;
            status::read(&github, &reference, &here)?
        }
    };
    match which.json {
        true => output::json(&report)?,
        false => output::styled(&show::status(&report))?,
    }
    let has_given_up = watch.is_some() && report.action == Action::Wait;
    if has_given_up {
        output::note("stopped watching: --timeout would pass before the next poll\n");
    }
    Ok(!has_given_up && report.checks_known)
}

fn suggestions(context: &Context, which: &Which, threads: &[String]) -> Result<Passed> {
    let (github, reference, here) = which.open(context)?;
    let report = suggestions::build(&github, &reference, threads, &here)?;
    for (label, remarks) in [
        (paint(NOTABLE, "skipped:"), &report.skipped),
        (paint(NOTABLE, "warning:"), &report.warnings),
        (paint(BAD, "failed:"), &report.failures),
    ] {
        for remark in remarks {
            output::note(&format!(
                "{label} {}: {}\n",
                paint(PLAIN, &remark.thread),
                paint(PLAIN, &remark.reason)
            ));
        }
    }
    if which.json {
        output::json(&report)?;
    } else if report.ok {
        output::bytes(&report.patch)?;
        // From a subfolder, `git apply` skips the paths outside the subfolder and exits 0.
        let apply = render::command(&advice::apply_patch(&report.worktree).to_string());
        let authors = BTreeSet::from_iter(report.authors.iter().map(String::as_str));
        let authors = paint(PLAIN, Vec::from_iter(authors).join(", "));
        let number = count(report.threads.len(), "suggestion");
        output::note(&format!(
            "{} {number} by {authors}; to apply, pipe this to: {apply}\n",
            paint(GOOD, "verified:")
        ));
    } else if report.failures.is_empty() {
        output::note("no thread gives a patch\n");
    }
    Ok(report.ok)
}

fn merge(context: &Context, which: &Which, method: Option<Method>) -> Result<Passed> {
    let (github, reference, _) = which.open(context)?;
    let plan = merge::plan(&github, &reference, method)?;
    if which.json {
        return output::json(&plan).map(|()| plan.ok);
    }
    for (label, texts) in [
        (paint(BAD, "refused:"), &plan.reasons),
        (paint(NOTABLE, "warning:"), &plan.warnings),
    ] {
        texts
            .iter()
            .for_each(|text| output::note(&format!("{label} {}\n", paint(PLAIN, text))));
    }
    if let Some(command) = &plan.command {
        let otherwise = plan.fallback.as_ref().map(|it| format!(" ||\n  {it}"));
        output::verbatim(&format!("{command}{}\n", otherwise.unwrap_or_default()))?;
    }
    Ok(plan.ok)
}
