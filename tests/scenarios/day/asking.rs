//! The moves that Shepherd makes, or advises. None of these may lose anything.

use std::path::Path;

use gitfixture::Step;
use serde_json::Value;

use super::content::{Marks, marks_of, passes};
use super::fault::{Fault, Kept, Promise};
use super::model::branch_name;
use super::moves::{Ask, Lane, MAIN};
use super::{Sight, World};
use crate::advice::rows;
use crate::support::Ran;

impl World {
    pub(super) fn lacks_lane_of(&self, ask: Ask) -> bool {
        (ask.lane()).is_some_and(|it| !self.model.worktrees.contains_key(it))
    }

    pub(super) fn ask(&mut self, ask: Ask) -> Kept {
        let main = self.model.worktrees[MAIN].clone();
        let at_stake = self.marks_at_stake(&main);
        let place = ask
            .lane()
            .map(|it| self.stage.spell(&self.model.worktrees[it]));
        let place = place.as_deref().unwrap_or("--ready");
        match ask {
            Ask::Verify(lane) => self.verify(lane, place, false)?,
            Ask::VerifyDuringOutage(lane) => self.verify(lane, place, true)?,
            Ask::Land(_, method) => {
                self.land(&format!("{{shepherd}} land {place} --method {method}"))?;
            }
            Ask::Snapshot(lane) => self.save(lane, place)?,
            Ask::Remove(_, flags) => {
                self.run_printed(&format!("{{shepherd}} worktree remove {place} {flags}"))?;
            }
            Ask::Sweep(flags) => {
                self.run_printed(&format!("{{shepherd}} sweep --yes {flags}"))?;
            }
            Ask::FollowAdvice(lane) => self.follow_advice(lane)?,
        }
        if let Some(script) = self.sabotage {
            self.stage.attempt(script);
        }
        let lanes = self.model.worktrees.len();
        self.model.worktrees.retain(|_, top| top.exists());
        if self.model.worktrees.len() < lanes {
            self.see(Sight::Removal);
        }
        let left = &at_stake - &self.stage.witness().in_repository(&main);
        self.model.entrusted.extend(left.clone());
        self.hold_recoverable(&left)
    }

    /// A line that its author overwrote may go with the index or the squashed branch that still has
    /// it. But a reflog is how people undo a mistake, so all that only a reflog has counts.
    fn marks_at_stake(&self, main: &Path) -> Marks {
        let witness = self.stage.witness();
        let [logged, referenced] = ["--reflog", "--all"].map(|it| witness.in_history(main, &[it]));
        &(&witness.in_repository(main) - &self.model.given_up) | &(&logged - &referenced)
    }

    /// Whatever was left to the snapshots must outlive every branch and reflog.
    pub(super) fn end_the_day(&mut self) -> Kept {
        let main = self.model.worktrees[MAIN].clone();
        self.stage.git(&main, "reflog expire --expire=now --all");
        self.stage.git(&main, "gc -q --prune=now");
        self.hold_recoverable(&self.model.entrusted.clone())
    }

    fn hold_recoverable(&self, marks: &Marks) -> Kept {
        if marks.is_empty() {
            return Ok(());
        }
        let lost = Vec::from_iter(self.stage.witness().beyond_recovery(marks));
        match lost.is_empty() {
            true => Ok(()),
            false => Err(Fault {
                promise: Promise::NothingIsLost,
                detail: format!("{lost:?} can no longer be recovered"),
                expectation: format!("recoverable = {lost:?}"),
            }),
        }
    }

    fn verify(&mut self, lane: Lane, place: &str, has_outage: bool) -> Kept {
        let outage = || "{home}/outage".to_owned();
        if has_outage {
            self.stage.step(Step::Mkdir { path: outage() });
        }
        let ran = (self.stage).attempt(&format!("{{shepherd}} verify --lane {place}"));
        let verdict = self.note_verified(lane, &ran, has_outage);
        if has_outage {
            self.stage.step(Step::Remove { path: outage() });
        }
        verdict
    }

    fn note_verified(&mut self, lane: Lane, ran: &Ran, has_outage: bool) -> Kept {
        let (top, witness) = (&self.model.worktrees[lane], self.stage.witness());
        let files = witness.on_disk(top);
        let has_passed = passes(&files) && !has_outage;
        let must_pass = has_passed && !witness.has_conflicts(top);
        self.model.results.insert((lane, files), has_passed);
        self.hold_success(ran, must_pass)
    }

    fn save(&mut self, lane: Lane, place: &str) -> Kept {
        let (top, witness) = (&self.model.worktrees[lane], self.stage.witness());
        for files in [witness.on_disk(top), witness.in_index(top)] {
            self.model.entrusted.extend(marks_of(&files));
        }
        let ran = (self.stage).attempt(&format!("{{shepherd}} snapshot save {place}"));
        self.hold_success(&ran, true)
    }

    /// Runs a command that may refuse, and then the script that it printed, which may not.
    fn run_printed(&mut self, command: &str) -> Result<Ran, Fault> {
        let ran = self.stage.attempt(&format!("{command} >{{home}}/printed"));
        assert!(ran.code < 2, "{command}: {ran:?}");
        if !self.stage.fixture.read("{home}/printed").is_empty() {
            let printed = self.stage.attempt("sh -e {home}/printed");
            self.hold_success(&printed, true)?;
        }
        Ok(ran)
    }

    fn land(&mut self, command: &str) -> Result<Ran, Fault> {
        let main = self.model.worktrees[MAIN].clone();
        let before = self.stage.witness().commit(&main, MAIN).unwrap();
        let ran = self.run_printed(command)?;
        let witness = self.stage.witness();
        if witness.commit(&main, MAIN).unwrap() != before {
            let holds = |older| witness.is_ancestor(older, MAIN);
            let has_passed = passes(&witness.in_tree(&main, MAIN));
            if !(has_passed && holds(&before) && holds("origin/main")) {
                return Err(Fault {
                    promise: Promise::LandingKeepsMainGood,
                    detail: "main now fails its check, or lacks commits".into(),
                    expectation: format!("git.\"rev-parse main\" = \"{before}\""),
                });
            }
            self.see(Sight::Landing);
        }
        Ok(ran)
    }

    fn follow_advice(&mut self, lane: Lane) -> Kept {
        let top = self.model.worktrees[lane].clone();
        let board = self.stage.board();
        let row = rows(&board).find(|it| it["worktree"] == top.to_str().unwrap());
        let Some((row, next)) = row.and_then(|row| Some((row, row["next"].as_str()?))) else {
            return Ok(());
        };
        self.see(Sight::Advice);
        let command = self.stage.spell(next).replace("shepherd ", "{shepherd} ");
        let has = |word| next.split(' ').any(|it| it == word);
        if has("land") {
            let may_fail = !self.combination_passes(row);
            let ran = self.land(&command)?;
            self.hold_success(&ran, !may_fail)
        } else if has("remove") {
            let ran = self.run_printed(&command)?;
            self.hold_success(&ran, true)
        } else if has("verify") {
            let ran = self.stage.attempt(&command);
            let mut lanes = self.model.worktrees.keys().copied();
            let named = lanes.find(|it| *it != MAIN && next.contains(&branch_name(it)));
            self.note_verified(named.unwrap_or(lane), &ran, false)
        } else {
            self.follow_git_advice(lane, &top, &command)
        }
    }

    fn combination_passes(&self, row: &Value) -> bool {
        let head = row["head"].as_str().unwrap();
        (self.stage.witness().merged(MAIN, head)).is_some_and(|it| passes(&it))
    }

    fn follow_git_advice(&mut self, lane: Lane, top: &Path, command: &str) -> Kept {
        let witness = self.stage.witness();
        let had_conflicts = witness.has_conflicts(top);
        let before = marks_of(&witness.in_tree(top, "HEAD"));
        let editor = "export GIT_EDITOR='echo Saved >'";
        let ran = self.stage.attempt(&format!("{editor}; {command}"));
        let witness = self.stage.witness();
        let has_stopped = witness.has_conflicts(top) && (!had_conflicts || ran.code == 0);
        let after = marks_of(&witness.in_tree(top, "HEAD"));
        match command.ends_with(" commit") || command.contains(" commit ") {
            true => self.model.note_commit(lane, &before, &after),
            false => self.model.branch(lane).cut.clear(),
        }
        self.hold_success(&ran, !has_stopped)
    }

    fn hold_success(&mut self, ran: &Ran, must_succeed: bool) -> Kept {
        if ran.code == 0 || !must_succeed {
            return Ok(());
        }
        self.stage.demand_success();
        Err(Fault {
            promise: Promise::CommandsWork,
            detail: format!("the last command failed: {}{}", ran.stdout, ran.stderr),
            expectation: String::new(),
        })
    }
}
