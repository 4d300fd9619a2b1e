//! The JSON reports of tasks and their runs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::record::{Binding, Record};
use super::{Changeset, Enforcement, Grant, Output, Settlement, Status, Task};
use crate::base::id::Id;

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct RunReport {
    schema: &'static str,
    pub run: Id,
    pub ok: bool,
    pub task: Option<String>,
    pub command: Vec<String>,
    #[schemars(with = "String", extend("format" = "date-time"))]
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
    /// From `task run` alone: what may help, if the command seems to have failed on a refused write.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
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
            advice: None,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct TaskReport<'a> {
    schema: &'static str,
    name: Option<&'a str>,
    description: Option<&'a str>,
    command: &'a [String],
    grants: BTreeMap<&'a str, Grant>,
    args: &'a [String],
}

impl<'a> TaskReport<'a> {
    pub fn of(task: &'a Task) -> Self {
        Self {
            schema: "shepherd.task.v1",
            name: task.name.as_deref(),
            description: task.description.as_deref(),
            command: &task.command,
            grants: task
                .grants
                .iter()
                .map(|(name, grant)| (name.as_str(), *grant))
                .collect(),
            args: &task.arguments,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ChangesetReport<'a> {
    schema: &'static str,
    run: &'a str,
    status: Status,
    settlement: Option<Settlement>,
    changed_paths: Vec<&'a String>,
    ignored: usize,
    bindings: &'a [Changeset],
    patch: Option<String>,
}

impl<'a> ChangesetReport<'a> {
    pub fn of(output: &'a Output, bindings: &'a [Changeset], patch: Option<&[u8]>) -> Self {
        Self {
            schema: "shepherd.task-changeset.v1",
            run: output.run(),
            status: output.status(),
            settlement: output.settlement(),
            changed_paths: bindings.iter().flat_map(|it| &it.changed_paths).collect(),
            ignored: bindings.iter().map(|it| it.ignored).sum(),
            bindings,
            patch: patch.map(|it| String::from_utf8_lossy(it).into_owned()),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct RunList<'a> {
    schema: &'static str,
    runs: &'a [RunReport],
}

impl<'a> RunList<'a> {
    pub fn of(runs: &'a [RunReport]) -> Self {
        Self {
            schema: "shepherd.task-list.v1",
            runs,
        }
    }
}
