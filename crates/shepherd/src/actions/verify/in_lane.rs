//! Runs a check in the lane's own folder.

use std::path::PathBuf;

use super::recorder::{Observed, Recorder};
use super::{Job, Verified};
use crate::base::error::{Code, Error, Result};
use crate::base::process::{Sink, describe_exit, run_user_command};
use crate::base::text::{ShellCommand, first_few};
use crate::lane::evidence::{Content, foreign};
use crate::lane::project::Project;

pub(super) fn run(project: &Project, job: &Job<'_>, output: Sink<'_>) -> Result<Verified> {
    let repo = project.open_lane(job.lane)?;
    let folder = PathBuf::from_iter(repo.top().join(&job.folder).components());
    let mut recorder = Recorder::start(project, &repo, job)?;
    let before = Content::read(&repo);
    let status = recorder.logging(output, |output| {
        run_user_command(repo.context(), &job.command, &folder, output)
    })?;
    let mut after = Content::read(&repo);

    // Afterwards, since the command may begin by installing.
    let launch = foreign::Launch {
        repo: &repo,
        folder: &folder,
        command: &job.command,
        new_files: before.iter().flat_map(Content::uncommitted_files).collect(),
    };
    let foreign = foreign::find(project, &launch).unwrap_or_else(|doubt| {
        after = Err(doubt);
        Vec::new()
    });

    let mut diagnostics = Vec::new();
    if !status.success() {
        let message = format!("the command {}", describe_exit(status));
        diagnostics.push(Error::new(Code::CommandFailed, message));
    }
    let mut changed_paths = Vec::new();
    match (&before, &after) {
        (Ok(before), Ok(after)) if before.is_same_as(after) => {}
        (Ok(before), Ok(after)) => {
            changed_paths = before.paths_changed_in(after, &repo).unwrap_or_default();
            let message = format!(
                "the content changed while it ran: {}",
                first_few(changed_paths.iter())
            );
            let look = ShellCommand::new("shepherd").args(["status", &job.lane.name]);
            diagnostics.push(Error::new(Code::ChangedDuringCheck, message).try_running(look));
        }
        (Err(doubt), _) | (_, Err(doubt)) => diagnostics.push(doubt.clone()),
    }
    recorder.finish(Observed {
        status,
        before: before.ok(),
        after: after.ok(),
        changed_paths,
        foreign,
        trial: None,
        diagnostics,
    })
}
