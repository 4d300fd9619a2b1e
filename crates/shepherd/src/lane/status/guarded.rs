//! What a lane does to the tests that it started with.

use std::collections::BTreeMap;

use super::{Board, Facts, Notice};
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::base::id::Id;
use crate::base::object_id::ObjectId;
use crate::git::Object;
use crate::inspect::ChangeKind;
use crate::lane::evidence::{Check, CheckState, ProjectConfig, is_test};
use crate::lane::history::History;

/// Guarded files that a lane edits or deletes, while their first versions have not passed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct GuardChange {
    pub check: Id,
    pub paths: Vec<GitPath>,
    pub since: ObjectId,
    /// Whether the lane's code has failed with the first versions.
    pub has_failed: bool,
}

/// Each path with its first version, where that is known without asking Git.
type Touched = BTreeMap<GitPath, Option<Object>>;

impl Board<'_> {
    pub(super) fn add_test_changes(&self, facts: &mut Facts, config: &ProjectConfig) -> Result<()> {
        let Some(history) = facts.history.as_ref().filter(|_| !facts.is_base) else {
            return Ok(());
        };
        let own = facts.stack.own.as_ref().unwrap_or(history);
        let tests = self.touched(facts, own, is_test)?;
        if !tests.is_empty() {
            facts.notices.push(Notice::TestsChanged {
                paths: tests.into_keys().collect(),
                since: own.fork,
            });
        }
        // What the lanes below did counts too: this lane's checks ran with their tests.
        for required in &config.checks {
            let touched = self.touched(facts, history, |it| required.guards.cover(it))?;
            let check = facts.evidence.required(&required.name);
            if !touched.is_empty() && !check.is_some_and(|it| is_cleared(it, &touched)) {
                facts.guard_changes.push(GuardChange {
                    check: required.name.clone(),
                    paths: touched.into_keys().collect(),
                    since: history.fork,
                    has_failed: check.is_some_and(|it| it.base_tests == CheckState::Failed),
                });
            }
        }
        Ok(())
    }

    /// The `chosen` files of the fork that the lane edits or deletes, in a commit or not.
    fn touched(
        &self,
        facts: &Facts,
        history: &History,
        chosen: impl Fn(&GitPath) -> bool,
    ) -> Result<Touched> {
        let committed = &history.changed.files;
        let is_pending = history.is_integrated() != Some(true);
        let existing = committed
            .iter()
            .filter(|(_, it)| is_pending && it.before.is_some());
        let mut touched: Touched = (existing.filter(|(path, _)| chosen(path)))
            .map(|(path, delta)| (path.clone(), delta.before))
            .collect();
        // A merge that has stopped stages the other side's edits.
        if facts.operation().is_some() {
            return Ok(touched);
        }
        let mut staged = Vec::new();
        for change in facts.verdict.changes() {
            let path = &change.exact_path;
            let is_known = is_pending && committed.contains_key(path);
            if change.kind.is_untracked() || change.submodule.is_some() || is_known || !chosen(path)
            {
                continue;
            }
            touched.insert(path.clone(), None);
            staged.extend((change.kind == ChangeKind::Staged).then_some(path));
        }
        // Only the commit tells a staged edit from a staged addition.
        let existing = self.project.store.objects_in(history.head, &staged)?;
        touched.retain(|path, _| !staged.contains(&path) || existing.contains_key(path));
        Ok(touched)
    }
}

fn is_cleared(check: &Check, touched: &Touched) -> bool {
    let was_restored = |(path, first): (&GitPath, &Option<Object>)| {
        (check.base_versions.get(path)).is_some_and(|it| first.is_none() || it == first)
    };
    check.base_tests == CheckState::Passed && touched.iter().all(was_restored)
}
