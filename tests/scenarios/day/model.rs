//! What the model knows because it saw it happen.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::content::{Files, Mark, Marks, mark};
use super::moves::Lane;

#[derive(Default)]
pub struct Model {
    marks: usize,
    pub worktrees: BTreeMap<Lane, PathBuf>,
    pub branches: BTreeMap<Lane, Branch>,
    /// Marks that some commit has held.
    pub committed: Marks,
    /// Marks that a person overwrote or deleted on purpose.
    pub given_up: Marks,
    /// Each mark that a reviewer of a pushed lane overwrote or deleted.
    pub reviewed_away: Marks,
    /// How the check last ended on each content of each lane.
    pub results: BTreeMap<(Lane, Files), bool>,
    /// The marks that each snapshot was asked to hold, or that have no other home.
    pub entrusted: Marks,
}

#[derive(Default)]
pub struct Branch {
    pub has_work: bool,
    /// Marks that were first committed here.
    pub own: Marks,
    /// Marks that its commits took out.
    pub cut: Marks,
    /// The tip that the remote took, and the commit that it made of it.
    pub merged: Option<(String, String)>,
}

impl Model {
    pub fn new_mark(&mut self) -> Mark {
        self.marks += 1;
        mark(self.marks)
    }

    pub fn branch(&mut self, lane: Lane) -> &mut Branch {
        self.branches.entry(lane).or_default()
    }

    /// Notes a commit in `lane`, by the marks of HEAD before and after.
    pub fn note_commit(&mut self, lane: Lane, before: &Marks, after: &Marks) {
        let new = after - &self.committed;
        self.committed.extend(new.clone());
        let branch = self.branch(lane);
        branch.has_work = true;
        branch.own.extend(new);
        branch.cut.extend(before - after);
    }
}

pub fn branch_name(lane: Lane) -> String {
    match lane {
        super::moves::MAIN => lane.to_owned(),
        _ => format!("lane/{lane}"),
    }
}
