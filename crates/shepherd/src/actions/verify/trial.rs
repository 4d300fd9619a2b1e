//! Runs a check in a scratch checkout that has the code of one side and the tests of the other.

use super::recorder::{Observed, Recorder};
use super::{Job, Verified};
use crate::actions::scratch::{Ending, Scratch};
use crate::base::error::{Code, Error, Result};
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::base::process::{Sink, describe_exit};
use crate::base::text::first_few;
use crate::git::{Diff, Edits, advice};
use crate::lane::evidence::{Content, Trial, TrialKind};
use crate::lane::project::Project;
use crate::lane::status::{Board, Detail};

pub(super) fn run(
    project: &Project,
    board: &Board<'_>,
    job: &Job<'_>,
    kind: TrialKind,
    output: Sink<'_>,
) -> Result<Verified> {
    let (repo, simulation) = (project.open_lane(job.lane)?, board.historian.simulation()?);
    let content = Content::read(&repo)?;
    let ours = content.commit(&repo, simulation)?;
    let fork = fork(board, job, kind)?;

    let config = board.config(&board.target_of(job.lane)?)?;
    let files = config.test_files(&job.check, &job.command, &job.folder)?;
    let tests = swapped(kind, &simulation.diff(fork, ours)?, |it| files.include(it));
    let code = match kind {
        TrialKind::BaseTests => ours,
        TrialKind::FailsOnBase => fork,
    };
    let mixed = simulation.commit(simulation.edited(&repo, code, &tests)?, [code])?;

    let mut recorder = Recorder::start(project, &repo, job)?;
    let mut run_on = |commit| {
        recorder.logging(output, |output| {
            let scratch = Scratch::of(project, simulation, commit, &[job.lane], output);
            let scratch =
                scratch.map_err(|problem| match (problem.code, job.lane.registration.head) {
                    // A partial clone may never have fetched the base's versions.
                    (Code::GitFailed, Some(head)) => {
                        problem.try_running(advice::fetch_files(repo.top(), fork, [head; 2]))
                    }
                    _ => problem,
                });
            scratch?.run(&job.command, &job.folder, output)
        })
    };
    // A failure on the base shows something only if the same kind of checkout can pass.
    let control = (kind == TrialKind::FailsOnBase)
        .then(|| run_on(ours))
        .transpose()?;
    let is_sound =
        |it: &Ending| it.status.success() && it.changed.is_empty() && it.foreign.is_empty();
    let (ending, is_mixed) = match control.filter(|it| !is_sound(it)) {
        Some(control) => (control, false),
        None => (run_on(mixed)?, true),
    };
    let trial = Trial {
        kind,
        tests,
        is_mixed,
    };
    recorder.finish(Observed {
        diagnostics: explain(&trial, &ending),
        status: ending.status,
        after: ending.changed.is_empty().then(|| content.clone()),
        before: Some(content),
        changed_paths: ending.changed,
        foreign: ending.foreign,
        trial: Some(trial),
    })
}

/// Not the base's tip, whose tests may be for code that the lane has not merged yet.
fn fork(board: &Board<'_>, job: &Job<'_>, kind: TrialKind) -> Result<ObjectId> {
    let facts = board.status(job.lane, Detail::Alone).facts;
    let history = match kind {
        TrialKind::BaseTests => facts.history.as_ref(),
        TrialKind::FailsOnBase => facts.own_history(),
    };
    history.map(|it| it.fork).ok_or_else(|| {
        let none = Error::new(Code::BaseMissing, "the lane has no base to compare with");
        facts.problems.first().cloned().unwrap_or(none)
    })
}

/// What to put into the side whose code runs. `changes` lead from the base to the lane.
fn swapped(kind: TrialKind, changes: &Diff, is_chosen: impl Fn(&GitPath) -> bool) -> Edits {
    let tests = changes.files.iter().filter(|(path, _)| is_chosen(path));
    let swap = tests.filter_map(|(path, delta)| match kind {
        TrialKind::BaseTests => delta.before.map(|it| (path.clone(), Some(it))),
        TrialKind::FailsOnBase => Some((path.clone(), delta.after)),
    });
    swap.collect()
}

fn explain(trial: &Trial, ending: &Ending) -> Vec<Error> {
    let (exit, tests) = (describe_exit(ending.status), first_few(trial.tests.keys()));
    let failure = match (trial.kind, trial.is_mixed, ending.status.success()) {
        (_, false, false) => Some(format!(
            "in a scratch checkout of the lane itself, the command {exit}; if it needs ignored \
             files, have postCreateCommand provide them"
        )),
        (TrialKind::BaseTests, _, false) if trial.tests.is_empty() => {
            Some(format!("the lane changes no test, and the command {exit}"))
        }
        (TrialKind::BaseTests, _, false) => {
            Some(format!("with the base's {tests}, the command {exit}"))
        }
        (TrialKind::FailsOnBase, true, true) if trial.tests.is_empty() => Some(
            "the lane changes no file that is known as a test, and the base passes; list other \
             tests under the check's guards"
                .to_owned(),
        ),
        (TrialKind::FailsOnBase, true, true) => Some(format!(
            "the base's code passes with the lane's {tests} too, so they do not test the change"
        )),
        _ => None,
    };
    let changed = (!ending.changed.is_empty()).then(|| {
        let paths = first_few(ending.changed.iter());
        let message = format!("the command changed tracked files in the scratch checkout: {paths}");
        Error::new(Code::ChangedDuringCheck, message)
    });
    let failure = failure.map(|it| Error::new(Code::CommandFailed, it));
    failure.into_iter().chain(changed).collect()
}
