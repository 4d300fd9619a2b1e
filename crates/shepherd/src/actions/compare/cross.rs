//! Runs each attempt's tests on each attempt's code, in scratch checkouts.

use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Entrant, Step};
use crate::actions::scratch::Scratch;
use crate::actions::verify::no_checks;
use crate::base::error::{Code, Error, Result};
use crate::base::git_path::GitPath;
use crate::base::id::Id;
use crate::base::object_id::ObjectId;
use crate::base::process::{Sink, Tail, describe_exit};
use crate::base::scheduler::{Memo, in_jobs};
use crate::base::text::{ShellCommand, first_few};
use crate::git::{Diff, Edits, Simulation};
use crate::lane::evidence::{DEFAULT_CHECK, ProjectConfig};
use crate::lane::project::{Lane, Project};
use crate::lane::status::Board;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct CrossRun {
    /// The lane whose tests ran.
    pub tests: String,
    /// The lane whose code they ran on.
    pub code: String,
    /// Null if the run could not be made, or says nothing about that code.
    pub passed: Option<bool>,
    /// Why it did not pass, with the end of what the command printed.
    pub diagnostic: Option<Error>,
}

/// The commands that have to pass.
pub(super) struct Suite {
    config: Arc<ProjectConfig>,
    checks: Vec<(Id, Vec<String>)>,
}

/// `Ok(Some(_))` is a failure of the tests, and `Err` a run that shows nothing.
type Outcome = Result<Option<Error>>;

impl Suite {
    /// `command`, or else the checks that the target of `lane` requires.
    pub fn of(board: &Board<'_>, lane: &Lane, command: &[String]) -> Result<Self> {
        let target = board.target_of(lane)?;
        let config = board.config(&target)?;
        let required = config.checks.iter();
        let checks = match command {
            [] => Vec::from_iter(
                required.filter_map(|it| Some((it.name.clone(), it.command.clone()?))),
            ),
            _ => vec![(DEFAULT_CHECK.parse()?, command.to_vec())],
        };
        match checks.is_empty() {
            true => Err(Error {
                remedy: None,
                ..no_checks(lane, target.newest().name.short())
            }),
            false => Ok(Self { config, checks }),
        }
    }

    /// Every pair, a lane with itself included. Pairs that give the same files share one run.
    pub fn run(
        &self,
        project: &Project,
        simulation: &Simulation,
        entrants: &[Entrant],
        jobs: NonZero<usize>,
        see: &(dyn Fn(Step<'_>) + Sync),
    ) -> Result<Vec<CrossRun>> {
        let files = (self.checks.iter())
            .map(|(name, command)| self.config.test_files(name, command, Path::new(".")));
        let files: Vec<_> = files.collect::<Result<_>>()?;
        let is_test = |path: &GitPath| files.iter().any(|it| it.include(path));
        let changes =
            |it: &Entrant| simulation.diff(it.difference.before(), it.difference.after.tree);

        let pairs = entrants
            .iter()
            .flat_map(|tests| entrants.iter().map(move |code| (tests, code)));
        let outcomes = Memo::<ObjectId, Outcome>::default();
        let try_pair = |tests: &Entrant, code: &Entrant| -> Outcome {
            [tests, code].into_iter().try_for_each(check_whole)?;
            let captured = &code.difference.after;
            let edits = swap(&changes(code)?, &changes(tests)?, is_test);
            let tree = simulation.edited(&captured.repo, captured.tree, &edits)?;
            outcomes.get(tree, || {
                let commit = simulation.commit(tree, [captured.head])?;
                let lanes = [code, tests].map(|it| &it.status.facts.lane);
                self.run_on(project, simulation, commit, &lanes)
            })
        };
        Ok(in_jobs(jobs, &Vec::from_iter(pairs), |(tests, code)| {
            let outcome = try_pair(tests, code);
            let run = CrossRun {
                tests: tests.name().to_owned(),
                code: code.name().to_owned(),
                passed: outcome.as_ref().ok().map(Option::is_none),
                diagnostic: outcome.unwrap_or_else(Some),
            };
            if project.context().cancel().check().is_ok() {
                see(Step::Crossed(&run));
            }
            run
        }))
    }

    fn run_on(
        &self,
        project: &Project,
        simulation: &Simulation,
        commit: ObjectId,
        lanes: &[&Lane],
    ) -> Outcome {
        let scratch = Scratch::of(project, simulation, commit, lanes, &mut |_, _| Ok(()))?;
        for (_, command) in &self.checks {
            let mut end = Tail::default();
            let keep_end: Sink<'_> = &mut |_, bytes| {
                end.push(bytes);
                Ok(())
            };
            let ending = scratch.run(command, Path::new("."), keep_end)?;
            let command = ShellCommand::of(command);
            if let Some(foreign) = ending.foreign.into_iter().next() {
                return Err(foreign.problem);
            } else if !ending.status.success() {
                let message = format!("`{command}` {}", describe_exit(ending.status));
                return Ok(Some(Error {
                    output: Some(end.text()),
                    ..Error::new(Code::CommandFailed, message)
                }));
            } else if !ending.changed.is_empty() {
                let paths = first_few(ending.changed.iter());
                let message = format!("`{command}` changed tracked files: {paths}");
                return Err(Error::new(Code::ChangedDuringCheck, message));
            }
        }
        Ok(None)
    }
}

/// Fails if a checkout of the lane's tree would lack some of its work.
fn check_whole(entrant: &Entrant) -> Result<()> {
    let captured = &entrant.difference.after;
    if let Some(work) = captured.submodules.first() {
        let message = format!(
            "has uncommitted work in {}; commit it there",
            entrant.name()
        );
        return Err(Error::new(Code::Dirty, message).at(&work.folder));
    }
    captured.doubts.first().cloned().map_or(Ok(()), Err)
}

/// Takes back what the lane with the code did to the tests, and does what the other lane did.
fn swap(code: &Diff, tests: &Diff, is_test: impl Fn(&GitPath) -> bool) -> Edits {
    let undone = code.files.iter().map(|(path, it)| (path, it.before));
    let done = tests.files.iter().map(|(path, it)| (path, it.after));
    let edits = undone.chain(done).filter(|(path, _)| is_test(path));
    edits.map(|(path, object)| (path.clone(), object)).collect()
}
