//! The ledger of a new lane that is in no named batch, but has a scope or another lane as its base.

use std::path::PathBuf;

use super::plan::Plan;
use crate::actions::amend;
use crate::base::error::Result;
use crate::base::text::ShellCommand;
use crate::git::{BranchStart, Tip};
use crate::lane::project::{Lane, Project};
use crate::lane::records::{Address, AllowedPaths, Amendment, Field, slug};
use crate::lane::status::Board;

pub(super) struct Unbatched<'a> {
    allow: &'a [String],
    base: Option<Tip>,
    /// The lane whose branch is the base.
    parent: Option<Lane>,
}

impl<'a> Unbatched<'a> {
    /// `None` if there is nothing to record.
    pub fn wanted(project: &Project, plan: &Plan, allow: &'a [String]) -> Result<Option<Self>> {
        AllowedPaths::check_typed(allow)?;
        let base = plan.origin.clone();
        let local = base
            .as_ref()
            .and_then(|it| project.base(Some(it.name.as_str())).ok());
        let parent = local.and_then(|local| {
            let mut lanes = project.lanes.iter();
            lanes.find(|it| it.own_branch() == Some(&local.own.name))
        });
        let parent = parent
            .filter(|it| !Board::new(project, None).is_shared_branch(it))
            .cloned();
        Ok((parent.is_some() || !allow.is_empty()).then_some(Self {
            allow,
            base,
            parent,
        }))
    }

    pub fn write(&self, project: &Project, plan: &Plan) -> Result<PathBuf> {
        // Once the parent has landed, its own base takes its place, but only a recorded one does.
        if let Some(parent) = self.parent.as_ref().filter(|it| it.record.is_none())
            && let Ok(default) = project.base(None)
        {
            let mut amendment = Amendment::default();
            amendment
                .values
                .push((Field::BaseRef, default.own.name.to_string()));
            // The new lane is sound without this.
            let _ = amend::apply(project, parent.path(), &amendment);
        }
        let mut amendment = Amendment::allowing(self.allow);
        if self.base.is_some() {
            amendment.set_base(self.base.as_ref());
        }
        Ok(amend::apply(project, &plan.path, &amendment)?.ledger)
    }

    pub fn printed(&self, plan: &Plan) -> ShellCommand {
        let base = self
            .base
            .iter()
            .flat_map(|it| ["--base-ref", it.name.as_str()]);
        (ShellCommand::new("shepherd").args(["lane", "set", plan.branch.short(), "--root"]))
            .arg(&plan.repository)
            .args(base)
            .args(self.allow.iter().map(|glob| format!("--allow={glob}")))
    }
}

/// A new branch must not inherit the scope and base of an earlier one with the same name.
pub(super) fn retire_namesake(project: &Project, plan: &Plan) -> Result<()> {
    if matches!(plan.start, BranchStart::Existing) {
        return Ok(());
    }
    for name in [slug::readable, slug::hashed].map(|it| it(plan.branch.short())) {
        let record = Address::unbatched(project.records_root(), &name)?.read();
        if let Some(it) =
            record.filter(|it| it.ledger.get(Field::Branch) == Some(plan.branch.as_str()))
        {
            project.retire_records(&it.address)?;
        }
    }
    Ok(())
}
