//! `shepherd each`

use std::io;
use std::num::NonZero;

use super::common::Common;
use super::render::{self, BAD, GOOD, HEADING, PLAIN, paint};
use super::{Passed, output};
use crate::actions::each::{self, LaneRun, Listener, Request};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::process::{Stream, pass_through};
use crate::base::text::count;
use crate::lane::status::Only;

const EXAMPLES: &str = "\
Examples:
  shepherd each -- git log -1 --oneline
  shepherd each --only ready --jobs 4 -- git push origin HEAD";

/// Run a command in every linked lane
///
/// Each lane's output stays together, under its name. The command runs at the lane's top level,
/// with no stdin, and with SHEP_BRANCH, SHEP_WORKTREE_PATH, SHEP_REPO_PATH and SHEP_PORT.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "shepherd each [OPTIONS] -- COMMAND...")]
pub(super) struct Args {
    /// How many lanes at a time
    #[arg(long, short, value_name = "N", default_value = "1")]
    jobs: NonZero<usize>,
    /// Only in the lanes that are in one of these states
    #[arg(long, value_name = "STATE", value_delimiter = ',', ignore_case = true)]
    only: Vec<Only>,
    #[command(flatten)]
    common: Common,
    /// The command, run with no shell
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<String>,
}

struct Printer {
    /// Stdout is then the report's, and all else goes to stderr.
    json: bool,
    /// The stream whose last line has no line break yet.
    open_line: Option<Stream>,
}

pub(super) fn run(context: &Context, args: Args) -> Result<Passed> {
    let (project, json) = (args.common.project(context)?, args.common.json);
    let request = Request {
        command: &args.command,
        jobs: args.jobs,
        only: &args.only,
    };
    let open_line = None;
    let report = each::each(&project, &request, &mut Printer { json, open_line })?;
    if json {
        return output::json(&report).map(|()| report.ok);
    }
    let failed = Vec::from_iter(report.lanes.iter().filter(|it| !it.ok).map(|it| &*it.name));
    let all = count(report.lanes.len(), "lane");
    output::note(&match failed.len() {
        _ if report.lanes.is_empty() => "no lane to run in\n".to_owned(),
        0 => format!("{} in {all}\n", paint(GOOD, "passed:")),
        some => {
            let names = paint(PLAIN, failed.join(", "));
            format!("{} in {some} of {all}: {names}\n", paint(BAD, "failed:"))
        }
    });
    Ok(report.ok)
}

impl Listener for Printer {
    fn start(&mut self, lane: &str) {
        let heading = paint(HEADING, format!("== {lane}")) + "\n";
        match self.json {
            true => output::note(&heading),
            false => drop(output::styled(&heading)),
        }
    }

    fn output(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        let stream = if self.json { Stream::Stderr } else { stream };
        if let Some(last) = bytes.last() {
            self.open_line = (*last != b'\n').then_some(stream);
        }
        pass_through(stream, bytes)
    }

    fn end(&mut self, run: &LaneRun) {
        if let Some(stream) = self.open_line.take() {
            let _ = pass_through(stream, b"\n");
        }
        output::note(&render::list(run.diagnostic.as_slice(), render::error));
    }
}
