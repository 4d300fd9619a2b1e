//! Runs checks on the combined tree, which catches lanes that pass alone and fail together.

use std::path::Path;

use super::{Plan, Refusal, Request, Step};
use crate::actions::scratch::{Ending, Scratch};
use crate::base::error::{Code, Error, Result};
use crate::base::id::Id;
use crate::base::object_id::ObjectId;
use crate::base::process::{Sink, Stream, describe_exit};
use crate::base::text::first_few;
use crate::git::{Diff, Edits, Simulation, Tip, advice};
use crate::lane::evidence::{CONFIG, ProjectConfig, RequiredCheck};
use crate::lane::project::Project;
use crate::lane::status::{LaneStatus, Update};

pub(super) struct Trial<'a> {
    pub project: &'a Project,
    pub simulation: &'a Simulation,
    pub target: &'a Tip,
    pub rows: &'a [LaneStatus],
    pub request: &'a Request<'a>,
    /// From the target to the combined tree.
    pub changes: &'a Diff,
}

/// A required check, or with no name, the user's command.
type Test<'a> = (Option<&'a Id>, &'a [String]);

impl Trial<'_> {
    /// Adds what it finds to the `plan`, whose merges are all made.
    pub fn run(&self, plan: &mut Plan, config: &ProjectConfig, output: Sink<'_>) -> Result<()> {
        let command = self.request.command;
        let Some(last) = plan.merges.last() else {
            return Ok(());
        };
        // Every lane here is clean and verified, so its checks have passed on its commit's tree.
        let mut heads = self.rows.iter().filter_map(|it| it.facts.head);
        let is_tested = heads.any(|it| self.project.store.tree_of(it) == Ok(last.tree));
        let required = config.checks.iter().filter(|_| !is_tested);
        let (runnable, manual): (Vec<_>, Vec<_>) = required.partition(|it| it.command.is_some());
        let mut tests: Vec<Test<'_>> = (runnable.iter())
            .filter_map(|it| Some((Some(&it.name), it.command.as_deref()?)))
            .collect();
        if !command.is_empty() && tests.iter().all(|(_, words)| *words != command) {
            tests.push((None, command));
        }
        let untested = if !manual.is_empty() {
            let names = first_few(manual.iter().map(|it| &it.name));
            Some(format!(
                "the combined tree is untested by {names}, for which the project gives no command"
            ))
        } else {
            (!is_tested && tests.is_empty()).then(|| {
                format!("the combined tree is untested; give a command after --, or require a check in {CONFIG}")
            })
        };
        plan.warnings
            .extend(untested.map(|it| Error::new(Code::Untested, it).into()));
        if tests.is_empty() {
            return Ok(());
        }

        let scratch = self.check_out(last.commit, output)?;
        for test in tests {
            let ending = scratch.run(test.1, Path::new("."), output)?;
            if let Some(doubt) = doubt(test, &ending) {
                return Err(doubt);
            } else if !ending.status.success() {
                drop(scratch);
                let refusal = self.blame(&plan.merges, test, &ending, output)?;
                plan.refusals.push(refusal);
                return Ok(());
            }
            plan.checks.extend(test.0.cloned());
        }
        drop(scratch);
        if !self.request.accepts_changed_tests {
            for check in runnable {
                self.run_with_targets_guards(check, last.commit, output)?;
            }
        }
        Ok(())
    }

    /// `--base-tests` vouched for each lane alone, at its fork. A weakened test could still hide
    /// what the combination breaks.
    fn run_with_targets_guards(
        &self,
        check: &RequiredCheck,
        combined: ObjectId,
        output: Sink<'_>,
    ) -> Result<()> {
        let originals: Edits = (self.changes.files.iter())
            .filter(|(path, delta)| delta.before.is_some() && check.guards.cover(path))
            .map(|(path, delta)| (path.clone(), delta.before))
            .collect();
        let (Some(command), Some(row), false) = (
            check.command.as_deref(),
            self.rows.first(),
            originals.is_empty(),
        ) else {
            return Ok(());
        };
        let repo = self.project.open_lane(&row.facts.lane)?;
        let tree = self.simulation.edited(&repo, combined, &originals)?;
        let scratch = self.check_out(self.simulation.commit(tree, [combined])?, output)?;
        let ending = scratch.run(command, Path::new("."), output)?;
        if let Some(doubt) = doubt((Some(&check.name), command), &ending) {
            return Err(doubt);
        } else if ending.status.success() {
            return Ok(());
        }
        let message = format!(
            "on the combined tree with {}'s own {}, the check {} {}; mend the code, or have a \
             person review the changed tests and give --accept-changed-tests",
            self.target.name.short(),
            first_few(originals.keys()),
            check.name,
            describe_exit(ending.status)
        );
        Err(Error::new(Code::GuardChanged, message))
    }

    fn check_out(&self, commit: ObjectId, output: Sink<'_>) -> Result<Scratch<'_>> {
        let lanes = Vec::from_iter(self.rows.iter().map(|it| &it.facts.lane));
        Scratch::of(self.project, self.simulation, commit, &lanes, output)
    }

    /// Finds the first lane with which the test fails. Only the first run's output is shown.
    fn blame(
        &self,
        steps: &[Step],
        test: Test<'_>,
        ending: &Ending,
        output: Sink<'_>,
    ) -> Result<Refusal> {
        let failure = format!(
            "on the combined tree, {} {}",
            title(test),
            describe_exit(ending.status)
        );
        let _ = output(
            Stream::Stderr,
            b"looking for the first lane with which it fails\n",
        );
        let passes = |commit| {
            let quiet = &mut |_, _: &[u8]| Ok(());
            let ending = self
                .check_out(commit, quiet)
                .and_then(|it| it.run(test.1, Path::new("."), quiet));
            match ending {
                Err(stop) if stop.code == Code::Interrupted => Err(stop),
                ending => Ok(ending.is_ok_and(|it| it.status.success())),
            }
        };
        let position = first_failure(steps.len(), |it| passes(steps[it].commit))?;
        let (before, culprit) = (&steps[..position], &steps[position]);
        let target = self.target.name.short();
        let row = self
            .rows
            .iter()
            .find(|it| it.facts.lane.name == culprit.lane);
        let (message, remedy) = if !before.is_empty() {
            let names = Vec::from_iter(before.iter().map(|it| &it.lane));
            let message = format!(
                "{failure}; {} is the first lane to break it, after {}",
                culprit.lane,
                first_few(names.iter())
            );
            (message, Some(self.request.with_lanes(&names, Some(target))))
        } else if passes(self.target.commit)? {
            let is_behind =
                |it: &&LaneStatus| it.facts.history.as_ref().is_some_and(|it| it.behind > 0);
            let merge = |LaneStatus { facts, .. }: &LaneStatus| {
                let (commit, is_rebase) = (self.target.commit, false);
                let update = Update { commit, is_rebase };
                let needs_snapshot = update.may_overwrite(self.project, &self.project.store, facts);
                (facts.lane).safeguarded(advice::merge(facts.lane.path(), commit), needs_snapshot)
            };
            let message = format!("{failure}; {} is the first lane to break it", culprit.lane);
            (message, row.filter(is_behind).map(merge))
        } else {
            let message = format!(
                "{failure}, with {} and on {target} alone too; if it needs ignored files, have \
                 postCreateCommand provide them",
                culprit.lane
            );
            return Ok(Error::new(Code::CommandFailed, message).into());
        };
        let problem = Error::new(Code::CommandFailed, message);
        Ok(Refusal {
            lane: Some(culprit.lane.clone()),
            reason: remedy.into_iter().fold(problem, Error::try_running).into(),
        })
    }
}

fn title((name, _): Test<'_>) -> String {
    name.map_or("the command".into(), |it| format!("the check {it}"))
}

/// Why a run says nothing about the tree.
fn doubt(test: Test<'_>, ending: &Ending) -> Option<Error> {
    let changed = (ending.status.success() && !ending.changed.is_empty()).then(|| {
        let message = format!(
            "on the combined tree, {} changed {}, so it did not test what would land",
            title(test),
            first_few(ending.changed.iter())
        );
        Error::new(Code::ChangedDuringCheck, message)
    });
    ending
        .foreign
        .first()
        .map(|it| it.problem.clone())
        .or(changed)
}

/// The last of `count` steps is known to fail. Halving finds one that fails after one that passes.
fn first_failure(count: usize, passes: impl Fn(usize) -> Result<bool>) -> Result<usize> {
    let (mut low, mut high) = (0, count.saturating_sub(1));
    while low < high {
        let middle = low.midpoint(high);
        match passes(middle)? {
            true => low = middle + 1,
            false => high = middle,
        }
    }
    Ok(high)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_first_of_thirty_failures_takes_five_runs() {
        for first in 0..30 {
            let runs = std::cell::Cell::new(0);
            let passes = |step| {
                runs.set(runs.get() + 1);
                Ok(step < first)
            };
            assert_eq!(super::first_failure(30, passes), Ok(first));
            assert!(runs.get() <= 5);
        }
    }
}
