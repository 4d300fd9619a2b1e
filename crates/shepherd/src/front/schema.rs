//! The JSON Schemas of the reports, generated from the reports' types.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use crate::actions::amend;
use crate::actions::compare;
use crate::actions::diff;
use crate::actions::each;
use crate::actions::land;
use crate::actions::lane_check;
use crate::actions::provision;
use crate::actions::remove;
use crate::actions::snapshot;
use crate::actions::sweep;
use crate::actions::task;
use crate::actions::verify;
use crate::agents::carrier;
use crate::agents::doctor;
use crate::agents::handoff;
use crate::agents::herd;
use crate::forge::candidate;
use crate::forge::pr;
use crate::lane::project;
use crate::lane::records;
use crate::lane::settings;
use crate::lane::status;

type Describe = fn(&mut SchemaGenerator) -> Schema;

const REPORTS: &[(&str, Describe)] = &[
    ("apply-review", pr::review::Report::json_schema),
    ("carrier", carrier::Report::json_schema),
    ("ci-candidate", candidate::Report::json_schema),
    ("commands", provision::Commands::json_schema),
    ("compare", compare::Comparison::json_schema),
    ("diff", diff::Report::json_schema),
    ("doctor", doctor::Report::json_schema),
    ("each", each::Report::json_schema),
    ("error", super::failure::Failure::json_schema),
    ("handoff", handoff::Handoff::json_schema),
    ("herd-agents", of_herd::<herd::Catalog>),
    ("herd-approve", of_herd::<herd::Entry>),
    ("herd-close", of_herd::<herd::AgentReport>),
    ("herd-completion", of_herd::<herd::AssignmentReport>),
    ("herd-delegate", of_herd::<herd::Assigned>),
    ("herd-done", of_herd::<herd::AssignmentReport>),
    ("herd-inbox", of_herd::<herd::Inbox>),
    ("herd-list", of_herd::<herd::Roster>),
    ("herd-message", of_herd::<herd::Sent>),
    ("herd-prompt", of_herd::<herd::Assigned>),
    ("herd-prune", of_herd::<herd::Pruned>),
    ("herd-read", of_herd::<herd::Screen>),
    ("herd-spawn", of_herd::<herd::Spawned>),
    ("herd-status", of_herd::<herd::AgentReport>),
    ("herd-wait", of_herd::<herd::Assignments>),
    ("herd-watch", of_herd::<herd::Assignments>),
    ("init", records::Created::json_schema),
    ("land", land::Plan::json_schema),
    ("lane", records::Created::json_schema),
    ("lane-check", lane_check::Json::json_schema),
    ("lane-set", amend::Amended::json_schema),
    ("path", project::Place::json_schema),
    ("pr-merge", pr::merge::Plan::json_schema),
    ("pr-status", pr::status::Report::json_schema),
    ("pr-suggestions", pr::suggestions::Report::json_schema),
    ("settings-herd", settings::HerdSettings::json_schema),
    ("settings-snapshot", settings::SnapshotSettings::json_schema),
    ("settings-worktree", settings::WorktreeSettings::json_schema),
    ("snapshot-list", snapshot::Listed::json_schema),
    ("snapshot-prune", snapshot::Pruned::json_schema),
    ("snapshot-restore", snapshot::Restored::json_schema),
    ("snapshot-save", snapshot::Saved::json_schema),
    ("status", status::Report::json_schema),
    ("still-running", super::mcp::StillRunning::json_schema),
    ("sweep", sweep::Sweep::json_schema),
    ("task", task::TaskReport::json_schema),
    ("task-changeset", task::ChangesetReport::json_schema),
    ("task-list", task::RunList::json_schema),
    ("task-run", task::RunReport::json_schema),
    ("verify", verify::Verified::json_schema),
    ("verify-forget", verify::Forgotten::json_schema),
    ("verify-required", verify::Round::json_schema),
    ("worktree-add", provision::Added::json_schema),
    ("worktree-remove", remove::Removal::json_schema),
];

fn of_herd<Answer: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    herd::Report::<Answer>::json_schema(generator)
}

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    REPORTS.iter().map(|(name, _)| *name)
}

/// What that report has in `schema`.
pub(crate) fn key(name: &str) -> String {
    format!("shepherd.{name}.v1")
}

/// One self-contained schema, which accepts the named report or else any.
pub(crate) fn document(only: Option<&str>) -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let dialect = settings.meta_schema.clone();
    let mut generator = settings.into_generator();
    let mut choices = Vec::new();
    for (name, describe) in REPORTS {
        let key = key(name);
        if only.is_none_or(|only| only == *name || only == key) {
            let mut report = describe(&mut generator).to_value();
            report["properties"]["schema"] = json!({ "const": key });
            choices.push(json!({ "$ref": format!("#/$defs/{key}") }));
            generator.definitions_mut().insert(key, report);
        }
    }
    json!({
        "$schema": dialect,
        "title": "A report of Shepherd's",
        "oneOf": choices,
        "$defs": generator.take_definitions(true),
    })
}
