//! Holds each claim of a board against Git, the disk and the model.

use std::path::Path;

use serde_json::Value;

use super::content::{Files, Marks, marks_of, passes};
use super::fault::{Fault, Kept, Promise};
use super::model::{Branch, Model};
use super::moves::{Lane, MAIN};
use super::witness::Witness;
use crate::advice::rows;

/// Work that either of these holds has landed.
const BASES: [&str; 2] = ["main", "origin/main"];

pub fn hold_equal(remembered: &Value, full: &Value) -> Kept {
    assert_eq!(rows(remembered).count(), rows(full).count());
    for full in rows(full) {
        let row = rows(remembered).find(|it| it["name"] == full["name"]);
        let (row, mut keys) = (row.unwrap(), full.as_object().unwrap().iter());
        if let Some((key, right)) = keys.find(|(key, it)| *key != "checked" && row[key] != **it) {
            let right = serde_json::from_str(&right.to_string().replace("null", "\"null\""));
            let right = toml::Value::try_from::<Value>(right.unwrap()).unwrap();
            return Err(wrong(Promise::RememberedEqualsFull, row, key, right));
        }
    }
    Ok(())
}

pub fn hold_true(witness: Witness, model: &Model, board: &Value) -> Kept {
    for (lane, top) in &model.worktrees {
        let row = rows(board).find(|it| it["worktree"] == top.to_str().unwrap());
        let case = Case {
            witness,
            model,
            lane,
            top,
            row: row.expect("a row for each worktree"),
            on_disk: witness.on_disk(top),
            head: witness.in_tree(top, "HEAD"),
        };
        case.judge()?;
    }
    Ok(())
}

struct Case<'a> {
    witness: Witness<'a>,
    model: &'a Model,
    lane: Lane,
    top: &'a Path,
    row: &'a Value,
    on_disk: Files,
    head: Files,
}

impl Case<'_> {
    fn judge(&self) -> Kept {
        let (row, witness) = (self.row, self.witness);
        let status = witness.git(self.top, &["--no-optional-locks", "status", "--porcelain"]);
        let is_dirty = self.on_disk != self.head || !status.unwrap().is_empty();
        let is_busy = witness.operation(self.top).is_some();
        if row["dirty"] != is_dirty && !(is_busy && row["dirty"] == true) {
            return Err(wrong(Promise::WorkIsSeen, row, "dirty", is_dirty));
        }
        let result = self.model.results.get(&(self.lane, self.on_disk.clone()));
        let has_passed = result == Some(&true) && passes(&self.on_disk);
        if row["checks"] == "passed" && !has_passed {
            return Err(wrong(Promise::PassedIsTrue, row, "checks._not", "passed"));
        }
        if row["ready"] == true && (is_dirty || is_busy || !has_passed || !self.merges()) {
            return Err(wrong(Promise::ReadyIsTrue, row, "ready", false));
        }
        let unknown = Branch::default();
        let branch = self.model.branches.get(self.lane).unwrap_or(&unknown);
        if row["landed"] == true && !self.may_have_landed(branch) {
            return Err(wrong(Promise::LandedIsTrue, row, "landed", false));
        }
        if row["landed"] != true && !is_busy && self.has_surely_landed(branch) {
            return Err(wrong(Promise::MergedIsLanded, row, "landed", true));
        }
        Ok(())
    }

    fn tip(&self) -> String {
        self.witness.commit(self.top, "HEAD").unwrap()
    }

    /// Whether it merges into the newer base, or into both if they have diverged, and brings something.
    fn merges(&self) -> bool {
        let [ours, theirs] = BASES;
        let bases = match () {
            () if self.witness.is_ancestor(ours, theirs) => &BASES[1..],
            () if self.witness.is_ancestor(theirs, ours) => &BASES[..1],
            () => &BASES[..],
        };
        let tip = self.tip();
        let merges = |base: &&str| self.witness.merged(base, &tip).is_some();
        bases.iter().all(merges) && !bases.iter().any(|it| self.witness.is_ancestor(&tip, it))
    }

    fn may_have_landed(&self, branch: &Branch) -> bool {
        let marks = &marks_of(&self.head) - &self.model.reviewed_away;
        let arrived = self.witness.in_history(self.top, &BASES);
        let tips = BASES.map(|it| marks_of(&self.witness.in_tree(self.top, it)));
        let is_in_a_tip = |mark: &String| tips.iter().any(|it| it.contains(mark));
        let was_reverted = |mark: &String| {
            let last_changes = BASES.map(|base| self.changes(base, mark).into_iter().next());
            let mut subjects = last_changes.into_iter().flatten().peekable();
            subjects.peek().is_some() && subjects.all(|it| it.starts_with("Revert"))
        };
        let was_never_cut = |mark: &String| {
            tips.iter().all(|it| it.contains(mark))
                && BASES.iter().all(|base| self.changes(base, mark).len() == 1)
        };
        let cut: Marks = &branch.cut - &marks_of(&self.head);
        self.lane != MAIN
            && branch.has_work
            && marks.is_subset(&arrived)
            && !(&marks & &branch.own)
                .iter()
                .any(|it| !is_in_a_tip(it) && was_reverted(it))
            && !cut.iter().any(was_never_cut)
    }

    /// The subjects of the commits that added or removed a mark, newest first.
    fn changes(&self, base: &str, mark: &str) -> Vec<String> {
        let args = [
            "log",
            "--first-parent",
            "-s",
            "--format=%s",
            "-S",
            mark,
            base,
        ];
        let log = self.witness.git(self.top, &args).unwrap();
        log.lines().map(str::to_owned).collect()
    }

    /// The remote took this very tip, we have fetched that, and nothing was reverted since.
    fn has_surely_landed(&self, branch: &Branch) -> bool {
        let Some((tip, result)) = &branch.merged else {
            return false;
        };
        let later = format!("{result}..origin/main");
        let reverts = || (self.witness).git(self.top, &["log", "--grep=^This reverts", &later]);
        self.row["branch"].is_string()
            && self.row["head"] == **tip
            && !marks_of(&self.head).is_disjoint(&branch.own)
            && self.witness.is_ancestor(result, "origin/main")
            && reverts().is_some_and(|it| it.is_empty())
    }
}

fn wrong(promise: Promise, row: &Value, key: &str, right: impl Into<toml::Value>) -> Fault {
    Fault {
        promise,
        detail: format!("{key} is wrong in {row}"),
        expectation: format!("lanes.{}.{key} = {}", row["name"], right.into()),
    }
}
