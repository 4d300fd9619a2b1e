//! The result of a check, and its JSON form.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::base::error::{Diagnostic, Error};
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;
use crate::git::Head;
use crate::inspect::{Change, LISTED_CHANGES, Verdict, hidden_first};

/// What was observed. A report serializes as `shepherd.lane-check.v1`.
#[derive(Debug)]
pub struct Report {
    pub(super) worktree: Option<PathBuf>,
    pub(super) common_dir: Option<PathBuf>,
    pub(super) head: Option<Head>,
    pub(super) base: Option<(FullRef, ObjectId)>,
    /// `None` if the files were not inspected.
    pub(super) verdict: Option<Verdict>,
    pub(super) diagnostics: Vec<Diagnostic>,
}

impl Report {
    pub(super) fn nothing_observed() -> Self {
        Self {
            worktree: None,
            common_dir: None,
            head: None,
            base: None,
            verdict: None,
            diagnostics: Vec::new(),
        }
    }

    pub(super) fn refusal(problems: Vec<Error>) -> Self {
        Self {
            diagnostics: problems.iter().map(Diagnostic::from).collect(),
            ..Self::nothing_observed()
        }
    }

    /// Whether every requested check passed.
    pub fn ok(&self) -> bool {
        self.diagnostics.is_empty() && self.dirty().is_some()
    }

    /// Whether the lane or a submodule holds uncommitted work. `None` is unknown.
    pub fn dirty(&self) -> Option<bool> {
        self.verdict.as_ref()?.dirty()
    }

    /// Whether the lane itself, submodules aside, holds untracked files. `None` is unknown.
    pub fn untracked(&self) -> Option<bool> {
        let is_own_untracked = |it: &Change| it.kind.is_untracked() && it.submodule.is_none();
        self.dirty()
            .map(|_| self.changes().iter().any(is_own_untracked))
    }

    /// Every change that was seen, in path order. If cleanliness is unknown, there may be more.
    pub fn changes(&self) -> &[Change] {
        self.verdict.as_ref().map_or(&[], Verdict::changes)
    }

    /// Why the check did not pass. Empty for a check that passed.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    pub(crate) fn branch(&self) -> Option<&FullRef> {
        self.head.as_ref()?.branch()
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Json<'a> {
    schema: &'static str,
    ok: bool,
    worktree: Option<&'a Path>,
    common_dir: Option<&'a Path>,
    branch: Option<&'a FullRef>,
    head: Option<ObjectId>,
    base_ref: Option<&'a FullRef>,
    base_sha: Option<ObjectId>,
    dirty: Option<bool>,
    untracked: Option<bool>,
    findings: Vec<String>,
    diagnostics: &'a [Diagnostic],
    changes: Vec<&'a Change>,
    changes_total: usize,
    ownership: &'static str,
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = Json {
            schema: "shepherd.lane-check.v1",
            ok: self.ok(),
            worktree: self.worktree.as_deref(),
            common_dir: self.common_dir.as_deref(),
            branch: self.branch(),
            head: self.head.as_ref().and_then(Head::commit),
            base_ref: self.base.as_ref().map(|(name, _)| name),
            base_sha: self.base.as_ref().map(|(_, commit)| *commit),
            dirty: self.dirty(),
            untracked: self.untracked(),
            findings: self.diagnostics().iter().map(ToString::to_string).collect(),
            diagnostics: self.diagnostics(),
            changes: hidden_first(self.changes()).take(LISTED_CHANGES).collect(),
            changes_total: self.changes().len(),
            ownership: "not_assessed",
        };
        json.serialize(serializer)
    }
}
