//! Tells an agent its lane and its duties.

use std::path::Path;

use crate::agents::herd::AssignmentId;
use crate::base::error::Diagnostic;
use crate::base::text::{ShellCommand, display_path, escape_controls, start_of};
use crate::lane::project::Project;
use crate::lane::records::Field;

const MAX_VALUE: usize = 1_200;
const MAX_OBJECTIONS: usize = 5;
const MAX_OBJECTION: usize = 500;

/// `None` outside a recorded lane.
pub(super) fn of_lane(project: &Project) -> Option<String> {
    let lane = project.around(&project.here)?;
    let record = lane.record.as_ref()?;
    let allowed = &record.ledger.allowed_paths;
    let ledger = record.address.ledger_path();
    let base = [Field::BaseRef, Field::BaseSha].map(|it| lane.field(it));
    let facts = [
        (
            "Lane",
            format!(
                "{} of the run {}",
                record.address.name, record.address.batch
            ),
        ),
        (
            "Branch",
            lane.branch()
                .map(ToString::to_string)
                .unwrap_or("none".into()),
        ),
        ("Worktree", display_path(lane.path())),
        (
            "Base",
            Vec::from_iter(base.into_iter().flatten()).join(" at "),
        ),
        ("Allowed paths", allowed.join(", ")),
        ("Ledger, with plan.md beside it", display_path(&ledger)),
    ];
    let fault = lane
        .record_fault
        .iter()
        .map(|it| ("The ledger is faulty", it.to_string()));
    let line = |(label, value): (&str, String)| match escape_controls(&value) {
        value if value.is_empty() => format!("- {label}: not recorded\n"),
        value if value.len() <= MAX_VALUE => format!("- {label}: {value}\n"),
        value => format!(
            "- {label}: {}… (the ledger has the rest)\n",
            start_of(&value, MAX_VALUE)
        ),
    };
    Some(format!(
        "You are working in a Shepherd lane.\n{}Change only the allowed paths. Run checks as \
         `shepherd verify -- COMMAND`, after your last edit. `shepherd status .` shows where the lane stands.\n",
        String::from_iter(facts.into_iter().chain(fault).map(line))
    ))
}

pub(super) fn of_assignment(assignment: &AssignmentId) -> String {
    format!(
        "Your task {assignment} is not settled. When it is done or cannot go on, call shepherd_done, or \
         run `shepherd herd done {assignment} --summary TEXT`."
    )
}

/// Empty if there are none. `elsewhere` is the lane, if the agent's own folder is not in it.
pub(super) fn of_objections(
    assignment: Option<&AssignmentId>,
    oversights: &[Diagnostic],
    elsewhere: Option<&Path>,
) -> String {
    let describe = |problem: &Diagnostic| match escape_controls(&problem.with_command()) {
        line if line.len() <= MAX_OBJECTION && line == problem.with_command() => line,
        // A command that was cut or escaped could do something else.
        _ => start_of(&escape_controls(&problem.to_string()), MAX_OBJECTION).to_owned(),
    };
    let mut lines = Vec::from_iter(oversights.iter().take(MAX_OBJECTIONS).map(describe));
    let details = ShellCommand::new("shepherd").arg("status");
    let details = escape_controls(&details.arg(elsewhere.unwrap_or(Path::new("."))).to_string());
    lines.extend(
        oversights
            .first()
            .map(|_| format!("`{details}` has the details.")),
    );
    lines.extend(assignment.map(of_assignment));
    match lines.is_empty() {
        true => String::new(),
        false => format!(
            "Put this right, or say why it must stay. Then give your whole final answer again.\n{}\n",
            lines.join("\n")
        ),
    }
}
