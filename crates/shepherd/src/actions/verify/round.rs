//! Runs the required checks, in one lane or in all that need them.

use std::num::NonZero;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Job, Verified, suggest};
use crate::base::error::{Code, Error, Result};
use crate::base::process::Sink;
use crate::base::scheduler::in_jobs;
use crate::base::text::name_of;
use crate::lane::evidence::{Check, CheckState, Outcome, TrialKind};
use crate::lane::project::Project;
use crate::lane::status::{Board, Detail, Facts};

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Round {
    schema: &'static str,
    pub ok: bool,
    /// The lanes that needed a check.
    pub lanes: Vec<LaneRound>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct LaneRound {
    pub name: String,
    pub ok: bool,
    pub checks: Vec<Verified>,
    /// Why a required check could not be run.
    pub diagnostics: Vec<Error>,
}

impl Round {
    /// Runs every required check of the lane called `name`, or else of the current one.
    pub fn of_lane(
        project: &Project,
        name: Option<&str>,
        trial: Option<TrialKind>,
        output: Sink<'_>,
        see: &dyn Fn(&Verified),
    ) -> Result<Self> {
        let (lane, board) = (project.named_or_current(name)?, Board::new(project, None));
        let target = board.target_of(lane)?;
        if board.config(&target)?.checks.is_empty() {
            return Err(suggest::no_checks(lane, target.newest().name.short()));
        }
        let facts = board.status(lane, Detail::Alone).facts;
        let round = run_lane(project, &board, &facts, trial, true, output, see);
        project.context().cancel().check()?;
        Ok(Self::of(vec![round]))
    }

    /// Runs the required checks that have not passed, in each lane that has work. Their output
    /// goes only to their logs.
    pub fn of_all(
        project: &Project,
        jobs: NonZero<usize>,
        see: &(dyn Fn(&LaneRound) + Sync),
    ) -> Result<Self> {
        let board = Board::new(project, None);
        let mut rows = board.statuses(&project.select(None)?, Detail::Alone);
        let is_required = |facts: &Facts| facts.evidence.checks.iter().any(|it| it.required);
        if let Some(first) = rows.first().map(|it| &it.facts.lane)
            && !rows.iter().any(|it| is_required(&it.facts))
        {
            let target = board.target_of(first)?;
            if board.config(&target)?.checks.is_empty() {
                return Err(suggest::no_checks(first, target.newest().name.short()));
            }
        }
        rows.retain(|it| needs_checks(&it.facts));

        let rounds = in_jobs(jobs, &rows, |row| {
            project.context().cancel().check()?;
            let quiet = &mut |_, _: &[u8]| Ok(());
            let round = run_lane(project, &board, &row.facts, None, false, quiet, &|_| ());
            project.context().cancel().check()?;
            see(&round);
            Ok(round)
        });
        rounds.into_iter().collect::<Result<_>>().map(Self::of)
    }

    fn of(lanes: Vec<LaneRound>) -> Self {
        Self {
            schema: "shepherd.verify-required.v1",
            ok: lanes.iter().all(|it| it.ok),
            lanes,
        }
    }
}

fn needs_checks(facts: &Facts) -> bool {
    let has_work = facts.is_integrated() != Some(true) || facts.verdict.dirty() != Some(false);
    let is_due = |it: &Check| it.required && it.state != CheckState::Passed;
    let is_undetermined = facts.evidence.checks.is_empty() && !facts.problems.is_empty();
    has_work
        && !facts.is_shared_branch
        && facts.lane.path().exists()
        && (is_undetermined || facts.evidence.checks.iter().any(is_due))
}

/// With `repeats`, a check that has passed runs again.
fn run_lane(
    project: &Project,
    board: &Board<'_>,
    facts: &Facts,
    trial: Option<TrialKind>,
    repeats: bool,
    output: Sink<'_>,
    see: &dyn Fn(&Verified),
) -> LaneRound {
    let (lane, mut checks, mut diagnostics) = (&facts.lane, Vec::new(), Vec::new());
    let mut due = Vec::from_iter(facts.evidence.checks.iter().filter(|it| it.required));
    if due.is_empty() {
        diagnostics.extend(
            facts
                .verdict
                .doubts()
                .iter()
                .chain(&facts.problems)
                .cloned(),
        );
    } else if let Some(operation) = facts.operation().filter(|_| !repeats) {
        let message = format!(
            "is in the middle of a {}",
            name_of(&operation).replace('_', "-")
        );
        diagnostics.push(Error::new(Code::Unfinished, message));
        due.clear();
    }
    for check in due {
        let has_passed = check.state == CheckState::Passed;
        match check.fixed_command() {
            Some(command) if repeats || !has_passed => {
                let job = Job {
                    lane,
                    check: check.name.clone(),
                    command: command.to_vec(),
                    folder: ".".into(),
                    trial,
                };
                match job.run(project, board, output) {
                    Ok(verified) => checks.extend(Some(verified).inspect(see)),
                    Err(problem) => diagnostics.push(problem),
                }
            }
            None if !has_passed && trial.is_none() => {
                let message = format!("the project gives no command for the check {}", check.name);
                let run = check.rerun(&lane.name, lane.path(), None);
                diagnostics.push(Error::new(Code::Unverified, message).try_running(run));
            }
            _ => {}
        }
    }
    let has_passed = |it: &Verified| it.outcome == Outcome::Passed;
    let ok = match trial {
        // A linter has no reason to fail on the base, so one check that does is the proof.
        Some(TrialKind::FailsOnBase) => checks.iter().any(has_passed),
        _ => checks.iter().all(has_passed),
    };
    if trial.is_some() && checks.is_empty() && diagnostics.is_empty() {
        let message = "no required check has a command; put one after --";
        diagnostics.push(Error::new(Code::InvalidValue, message));
    }
    LaneRound {
        name: lane.name.clone(),
        ok: ok && diagnostics.is_empty(),
        checks,
        diagnostics,
    }
}
