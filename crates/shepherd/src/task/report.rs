//! A run as `shepherd.task-run.v1`.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

use super::record::{Binding, Record};
use super::{Changeset, Enforcement, Grant, Settlement, Status};
use crate::id::Id;

#[derive(Debug, Serialize)]
pub(crate) struct RunReport {
    schema: &'static str,
    pub run: Id,
    pub ok: bool,
    pub task: Option<String>,
    pub command: Vec<String>,
    pub started: Timestamp,
    pub status: Status,
    pub ending: Option<String>,
    pub exit_code: Option<i32>,
    pub timed_out: bool,
    pub placement: &'static str,
    pub enforced: bool,
    pub enforcement: Enforcement,
    pub no_network: bool,
    pub limits: &'static [&'static str],
    pub bindings: Vec<BindingReport>,
    pub settlement: Option<Settlement>,
    pub unapplied: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct BindingReport {
    pub name: String,
    pub grant: Grant,
    pub root: PathBuf,
    /// `None` until the output has been collected.
    pub changed: Option<usize>,
    pub ignored: Option<usize>,
    pub withheld: Option<usize>,
}

impl RunReport {
    pub(super) fn of(record: &Record) -> Self {
        let binding = |binding: &Binding| {
            let changeset = record.is_collected.then(|| Changeset::of(binding));
            BindingReport {
                name: binding.name.clone(),
                grant: binding.grant,
                root: binding.root.clone(),
                changed: changeset.as_ref().map(|it| it.changed_paths.len()),
                ignored: changeset.as_ref().map(|it| it.ignored),
                withheld: changeset.map(|it| it.withheld),
            }
        };
        let enforced = record.enforcement != Enforcement::Unenforced;
        Self {
            schema: "shepherd.task-run.v1",
            run: record.run.clone(),
            ok: record.status == Status::Succeeded,
            task: record.task.clone(),
            command: record.command.clone(),
            started: record.started,
            status: record.status,
            ending: record.ending.clone(),
            exit_code: record.exit_code,
            timed_out: record.timed_out,
            placement: if enforced { "jail" } else { "advisory" },
            enforced,
            enforcement: record.enforcement,
            no_network: record.no_network,
            limits: record.enforcement.limits(),
            bindings: record.bindings.iter().map(binding).collect(),
            settlement: record.settlement,
            unapplied: record.unapplied.clone(),
        }
    }
}
