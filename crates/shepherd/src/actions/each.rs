//! Runs one command in every linked lane.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::num::NonZero;
use std::process::ExitStatus;
use std::sync::Mutex;

use schemars::JsonSchema;
use serde::Serialize;

use super::provision::lane_variables;
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::process::{Input, Sink, Stream, cannot_run, describe_exit, user_launch};
use crate::base::scheduler::{in_jobs, lock};
use crate::base::text::display_path;
use crate::git::LOCATION_ENV;
use crate::lane::project::{Lane, Project};
use crate::lane::status::{Board, Detail, Only};

pub(crate) struct Request<'a> {
    pub command: &'a [String],
    pub jobs: NonZero<usize>,
    /// If there are any, only the lanes that are in one of these states.
    pub only: &'a [Only],
}

/// Hears of one lane at a time, from its start to its end, however many run at once.
pub(crate) trait Listener: Send {
    fn start(&mut self, lane: &str);
    fn output(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()>;
    fn end(&mut self, run: &LaneRun);
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Report {
    schema: &'static str,
    pub ok: bool,
    pub lanes: Vec<LaneRun>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct LaneRun {
    pub name: String,
    pub worktree: String,
    pub ok: bool,
    /// Null if the command could not start, or was killed.
    pub exit_code: Option<i32>,
    pub diagnostic: Option<Error>,
}

pub(crate) fn each(
    project: &Project,
    request: &Request<'_>,
    listener: &mut dyn Listener,
) -> Result<Report> {
    let (lanes, listener) = (chosen(project, request.only)?, Mutex::new(listener));
    let runs = in_jobs(request.jobs, &lanes, |lane| {
        project.context().cancel().check()?;
        let run = |output: Sink<'_>| run_in(project, lane, request.command, output);
        let spooled = (request.jobs.get() > 1).then(|| Spool::record(project, run));
        let mut listener = lock(&listener);
        listener.start(&lane.name);
        let output: Sink<'_> = &mut |stream, bytes| listener.output(stream, bytes);
        let ending = match spooled {
            Some(spooled) => spooled.and_then(|(spool, ending)| spool.replay(output).and(ending)),
            None => run(output),
        };
        project.context().cancel().check()?;
        let run = LaneRun::of(lane, ending);
        listener.end(&run);
        Ok(run)
    });
    let lanes: Vec<LaneRun> = runs.into_iter().collect::<Result<_>>()?;
    Ok(Report {
        schema: "shepherd.each.v1",
        ok: lanes.iter().all(|it| it.ok),
        lanes,
    })
}

fn chosen<'a>(project: &'a Project, only: &[Only]) -> Result<Vec<&'a Lane>> {
    let linked = project.lanes.iter().filter(|it| !it.is_main);
    let linked = Vec::from_iter(linked.filter(|it| it.is_registered));
    if only.is_empty() {
        return Ok(linked);
    }
    // The command may delete things, so the choice does not rest on the board's memory.
    let statuses = Board::new(project, None).statuses(&linked, Detail::Everything);
    project.context().cancel().check()?;
    let kept = std::iter::zip(linked, statuses).filter(|(_, it)| Only::any_of(only, it));
    Ok(kept.map(|(lane, _)| lane).collect())
}

fn run_in(
    project: &Project,
    lane: &Lane,
    command: &[String],
    output: Sink<'_>,
) -> Result<ExitStatus> {
    // In a folder that has lost its `.git`, Git would act on whatever repository lies above.
    let repo = project.open_lane(lane)?;
    let mut launch = user_launch(project.context(), command, repo.top())?;
    (launch.env).retain(|(name, _)| !LOCATION_ENV.iter().any(|it| name == it));
    launch
        .env
        .extend(lane_variables(project, lane.path(), lane.own_branch())?);
    launch.input = Input::Nothing;
    (launch.start(project.context().cancel().clone()))
        .and_then(|mut child| child.relay(output))
        .map_err(|error| cannot_run(command, error))
}

impl LaneRun {
    fn of(lane: &Lane, ending: Result<ExitStatus>) -> Self {
        let exit_code = ending.as_ref().ok().and_then(ExitStatus::code);
        let failure = |status: ExitStatus| {
            let message = format!("the command {}", describe_exit(status));
            (!status.success()).then(|| Error::new(Code::CommandFailed, message))
        };
        let diagnostic = ending.map_or_else(Some, failure);
        Self {
            name: lane.name.clone(),
            worktree: display_path(lane.path()),
            ok: diagnostic.is_none(),
            exit_code,
            diagnostic,
        }
    }
}

/// Output that waits for its turn. It lies in a file, since there can be any amount.
struct Spool {
    file: File,
    /// Whose each stretch of the file is, and how long.
    stretches: Vec<(Stream, u64)>,
}

impl Spool {
    fn record<T>(project: &Project, run: impl FnOnce(Sink<'_>) -> T) -> Result<(Self, T)> {
        let folder = fs::scratch_folder(project.store.common_dir())?;
        let unwritable = |error| Error::io("keep the command's output", folder.path(), error);
        let mut file = tempfile::tempfile_in(folder.path()).map_err(unwritable)?;
        let (mut stretches, mut failure) = (Vec::new(), None);
        let ending = run(&mut |stream, bytes| {
            match stretches.last_mut() {
                Some((last, length)) if *last == stream => *length += bytes.len() as u64,
                _ => stretches.push((stream, bytes.len() as u64)),
            }
            file.write_all(bytes)
                .inspect_err(|it| failure = Some(it.kind()))
        });
        match failure {
            Some(kind) => Err(unwritable(kind.into())),
            None => Ok((Self { file, stretches }, ending)),
        }
    }

    fn replay(mut self, output: Sink<'_>) -> Result<()> {
        let unreadable = |it| Error::new(Code::Io, "cannot read the command's output").because(it);
        self.file.rewind().map_err(unreadable)?;
        let mut buffer = vec![0; 64 * 1024];
        for (stream, length) in self.stretches {
            let mut stretch = (&self.file).take(length);
            while let read @ 1.. = stretch.read(&mut buffer).map_err(unreadable)? {
                // A reader that has left changes no verdict.
                let _ = output(stream, &buffer[..read]);
            }
        }
        Ok(())
    }
}
