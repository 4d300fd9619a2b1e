//! Sets several attempts at one task side by side.

mod cross;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;

pub(crate) use cross::CrossRun;
use schemars::JsonSchema;
use serde::Serialize;

use super::diff::{self, Difference, Pathspecs};
use super::verify::{self, Verified};
use crate::base::error::{Code, Diagnostic, Error, Result};
use crate::base::git_path::GitPath;
use crate::base::scheduler::in_jobs;
use crate::base::text::display_path;
use crate::git::{FileChange, Simulation};
use crate::lane::evidence::{Check, CheckState, is_test};
use crate::lane::project::{Lane, Project};
use crate::lane::status::{Board, Detail, LaneStatus, Spelling};

pub(crate) struct Request<'a> {
    pub lanes: &'a [String],
    /// If there is one, each lane is verified with this command first.
    pub command: &'a [String],
    /// Whether to run each lane's tests on every other's code.
    pub is_crossed: bool,
    /// How many commands run at a time.
    pub jobs: NonZero<usize>,
}

/// A command that has ended.
pub(crate) enum Step<'a> {
    Verified(&'a Lane, &'a Verified),
    Crossed(&'a CrossRun),
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Comparison {
    schema: &'static str,
    /// False if something could not be found out. A failed check does not count.
    pub ok: bool,
    pub lanes: Vec<Attempt>,
    /// The paths that every lane touches.
    pub common_paths: Vec<GitPath>,
    /// Each lane's tests on every other lane's code. Empty without `--cross`.
    pub cross: Vec<CrossRun>,
    pub diagnostics: Vec<Error>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "ComparedLane")]
pub(crate) struct Attempt {
    pub name: String,
    pub worktree: String,
    pub checks: CheckState,
    pub evidence: Vec<Check>,
    /// How long the checks took that have run on the present content.
    pub duration_ms: Option<u64>,
    pub files: usize,
    pub insertions: usize,
    pub deletions: usize,
    pub changes: Vec<FileChange>,
    /// The paths that no other lane touches.
    pub only_paths: Vec<GitPath>,
    /// The tests that it adds, edits or deletes.
    pub tests_changed: Vec<FileChange>,
    /// The other lanes whose content is identical.
    pub same_as: Vec<String>,
    /// With `--cross`, its own tests on its own code, in the same kind of checkout.
    pub control: Option<CrossRun>,
    pub dirty: Option<bool>,
    pub scope: &'static str,
    pub ready: bool,
    pub next: Option<String>,
    /// The same, for a person in the folder where the project was opened.
    #[serde(skip)]
    pub next_to_type: Option<String>,
    /// All that keeps it from being ready.
    pub diagnostics: Vec<Diagnostic>,
}

/// What has been gathered about one lane.
struct Entrant {
    status: LaneStatus,
    difference: Difference,
    report: diff::Report,
}

pub(crate) fn compare(
    project: &Project,
    request: &Request<'_>,
    see: &(dyn Fn(Step<'_>) + Sync),
) -> Result<Comparison> {
    let lanes = distinct_lanes(project, request.lanes)?;
    let board = Board::for_display(project, None, false)?;
    let suite = (request.is_crossed)
        .then(|| cross::Suite::of(&board, lanes[0], request.command))
        .transpose()?;
    let mut diagnostics = verify_each(project, &lanes, request, see)?;

    let simulation = Arc::new(Simulation::new(&project.store)?);
    let statuses = board.statuses(&lanes, Detail::Everything);
    // Attempts compare only from common ground.
    let ground = |status: &LaneStatus| {
        let parents = status.facts.stack.parents.iter().map(|it| it.commit);
        BTreeSet::from_iter(parents.chain(status.facts.history.as_ref().map(|it| it.fork)))
    };
    let is_level = statuses
        .array_windows()
        .all(|[a, b]| ground(a) == ground(b));
    let entrants = project.context().scheduler().map(&statuses, |status| {
        let mut difference =
            Difference::from_fork(project, Arc::clone(&simulation), &status.facts)?;
        if is_level {
            difference = difference.without_parents(project, &status.facts)?;
        }
        Ok(Entrant {
            report: difference.report(&Pathspecs::default())?,
            status: status.clone(),
            difference,
        })
    });
    let entrants: Vec<Entrant> = entrants.into_iter().collect::<Result<_>>()?;
    diagnostics.extend(entrants.iter().flat_map(|it| it.report.diagnostics.clone()));

    let runs = suite.map(|it| it.run(project, &simulation, &entrants, request.jobs, see));
    let runs = runs.transpose()?.unwrap_or_default();
    project.context().cancel().check()?;
    let (controls, cross): (Vec<_>, Vec<_>) = runs.into_iter().partition(|it| it.tests == it.code);

    let mut touches = BTreeMap::<&GitPath, usize>::new();
    for path in entrants.iter().flat_map(Entrant::paths) {
        *touches.entry(path).or_default() += 1;
    }
    let common = touches
        .iter()
        .filter(|(_, lanes)| **lanes == entrants.len());
    Ok(Comparison {
        schema: "shepherd.compare.v1",
        ok: diagnostics.is_empty() && controls.iter().chain(&cross).all(|it| it.passed.is_some()),
        lanes: (entrants.iter())
            .map(|it| it.describe(&entrants, &touches, &controls, &project.here))
            .collect(),
        common_paths: common.map(|(path, _)| (*path).clone()).collect(),
        cross,
        diagnostics,
    })
}

fn distinct_lanes<'a>(project: &'a Project, names: &[String]) -> Result<Vec<&'a Lane>> {
    let mut lanes: Vec<&Lane> = Vec::new();
    for name in names {
        let lane = project.find(name)?;
        if !lanes.iter().any(|it| it.path() == lane.path()) {
            lanes.push(lane);
        }
    }
    match lanes.len() {
        0 | 1 => Err(Error::new(
            Code::InvalidValue,
            "name two different lanes, or more",
        )),
        _ => Ok(lanes),
    }
}

/// Gives the reasons why the command could not run in some lanes.
fn verify_each(
    project: &Project,
    lanes: &[&Lane],
    request: &Request<'_>,
    see: &(dyn Fn(Step<'_>) + Sync),
) -> Result<Vec<Error>> {
    if request.command.is_empty() {
        return Ok(Vec::new());
    }
    let problems = in_jobs(request.jobs, lanes, |lane| {
        let run = verify::Request {
            lane: Some(&lane.name),
            check: None,
            command: request.command,
            trial: None,
        };
        let verified = verify::verify(project, &run, &mut |_, _| Ok(()));
        let seen = verified.map(|it| see(Step::Verified(lane, &it)));
        seen.err().map(|it| it.at(lane.path()))
    });
    project.context().cancel().check()?;
    Ok(problems.into_iter().flatten().collect())
}

impl Entrant {
    fn name(&self) -> &str {
        &self.status.facts.lane.name
    }

    fn paths(&self) -> BTreeSet<&GitPath> {
        self.report
            .files
            .iter()
            .flat_map(FileChange::paths)
            .collect()
    }

    fn describe(
        &self,
        all: &[Self],
        touches: &BTreeMap<&GitPath, usize>,
        controls: &[CrossRun],
        here: &Path,
    ) -> Attempt {
        let (facts, files) = (&self.status.facts, &self.report.files);
        let is_twin = |it: &&Self| {
            it.name() != self.name() && it.difference.after.is_same_as(&self.difference.after)
        };
        let is_current = |it: &&Check| matches!(it.state, CheckState::Passed | CheckState::Failed);
        let times =
            (facts.evidence.checks.iter().filter(is_current)).filter_map(|it| it.duration_ms);
        let only = (self.paths().into_iter()).filter(|it| touches.get(it) == Some(&1));
        let tests = files.iter().filter(|it| it.paths().any(is_test));
        Attempt {
            name: self.name().to_owned(),
            worktree: display_path(facts.lane.path()),
            checks: facts.evidence.state,
            evidence: facts.evidence.checks.clone(),
            duration_ms: times.reduce(u64::saturating_add),
            files: files.len(),
            insertions: self.report.insertions,
            deletions: self.report.deletions,
            changes: files.clone(),
            only_paths: only.cloned().collect(),
            tests_changed: tests.cloned().collect(),
            same_as: (all.iter().filter(is_twin).map(|it| it.name().to_owned())).collect(),
            control: controls.iter().find(|it| it.code == self.name()).cloned(),
            dirty: facts.verdict.dirty(),
            scope: facts.scope.name(),
            ready: self.status.readiness.is_ready,
            next: self.status.next(Spelling::Absolute),
            next_to_type: self.status.next_to_type(Spelling::From(here)),
            diagnostics: self.status.diagnostics(),
        }
    }
}
