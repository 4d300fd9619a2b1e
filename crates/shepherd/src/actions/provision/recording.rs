//! Gives a new lane its records.

use std::path::PathBuf;

use super::plan::Plan;
use crate::base::error::Result;
use crate::base::id::Id;
use crate::base::text::ShellCommand;
use crate::git::{BranchStart, Repository};
use crate::lane::project::Project;
use crate::lane::records::{self, Address, AllowedPaths, Field, Ledger, slug};

pub(crate) struct RecordAs<'a> {
    pub batch: &'a str,
    /// By default, the name is made from the branch.
    pub name: Option<&'a str>,
}

/// A ledger that has been validated and lacks only what the checkout will tell.
pub(super) struct Draft {
    address: Address,
    ledger: Ledger,
    /// The part of `ledger` that a retry asks for again. By then the branch exists, and has no start.
    identity: Ledger,
}

impl Draft {
    pub fn new(
        project: &Project,
        plan: &Plan,
        wanted: &RecordAs<'_>,
        allow: &[String],
    ) -> Result<Self> {
        AllowedPaths::check_anchored(allow, project.repository())?;
        let (root, batch): (_, Id) = (project.records_root(), wanted.batch.parse()?);
        let address = |name: &str| {
            Ok(Address {
                root: root.clone(),
                batch: batch.clone(),
                name: name.parse()?,
            })
        };
        let is_anothers = |address: &Address| {
            let record = address.clone().read();
            record.is_some_and(|it| it.ledger.get(Field::Branch) != Some(plan.branch.as_str()))
        };
        let address = match wanted.name {
            Some(name) => address(name),
            None => address(&slug::readable(plan.branch.short())).and_then(|plain| {
                if is_anothers(&plain) {
                    address(&slug::hashed(plan.branch.short()))
                } else {
                    Ok(plain)
                }
            }),
        }?;

        let mut ledger = Ledger::default();
        ledger.allowed_paths = allow.to_vec();
        ledger.set(Field::Branch, &plan.branch);
        let identity = ledger.clone();
        ledger.set(Field::Worktree, plan.path.display());
        let base = match (&plan.origin, &plan.start) {
            (Some(origin), _) => Some((origin.name.clone(), origin.commit)),
            (None, BranchStart::At(..)) => None,
            _ => (project.base(None).ok())
                .map(|base| (base.newest().name.clone(), base.newest().commit)),
        };
        if let Some((name, commit)) = base {
            ledger.set(Field::BaseRef, name);
            ledger.set(Field::BaseSha, commit);
        }
        Ok(Self {
            address,
            ledger,
            identity,
        })
    }

    pub fn write(mut self, repo: &Repository) -> Result<PathBuf> {
        self.ledger
            .set(Field::CommonDir, repo.common_dir().display());
        if self.address.repeated_by(&self.identity).is_none() {
            records::create_lane(&self.address, &self.ledger)?;
        }
        Ok(self.address.ledger_path())
    }

    pub fn printed(&self) -> ShellCommand {
        let Address { root, batch, name } = &self.address;
        let flag = |flag, field| {
            self.ledger
                .get(field)
                .map(|value| [flag, value])
                .into_iter()
                .flatten()
        };
        ShellCommand::new("shepherd")
            .args([
                "lane",
                "--run",
                batch.as_str(),
                "--name",
                name.as_str(),
                "--root",
            ])
            .arg(root)
            .args(flag("--worktree", Field::Worktree).chain(flag("--base-ref", Field::BaseRef)))
            .args(
                self.ledger
                    .allowed_paths
                    .iter()
                    .map(|glob| format!("--allow={glob}")),
            )
    }
}
