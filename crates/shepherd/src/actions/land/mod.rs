//! Plans a landing: proves that the lanes may merge and what tree results, and merges nothing.

mod choice;
mod discarded;
mod merges;
mod script;
mod target;
mod trial;

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::error::{Code, Diagnostic, Error, Result};
use crate::base::git_path::GitPath;
use crate::base::id::Id;
use crate::base::object_id::ObjectId;
use crate::base::process::Sink;
use crate::base::refname::FullRef;
use crate::base::text::{ShellCommand, name_of};
use crate::lane::evidence::{CONFIG, Method};
use crate::lane::project::{Lane, Project};
use crate::lane::status::Board;
use merges::{Merges, Operation};

pub(crate) struct Request<'a> {
    /// If empty, every lane that is ready.
    pub lanes: &'a [String],
    pub into: Option<&'a str>,
    /// By default, the project's.
    pub method: Option<Method>,
    pub message: Option<&'a str>,
    pub accepts_changed_tests: bool,
    /// If not empty, it must succeed on the combined tree.
    pub command: &'a [String],
}

impl Request<'_> {
    /// The command that asks the same for other `lanes`.
    fn with_lanes(&self, lanes: &[&String], into: Option<&str>) -> ShellCommand {
        let method = self.method.map(|it| name_of(&it));
        let options = [
            ("--into", into),
            ("--method", method.as_deref()),
            ("--message", self.message),
        ];
        let options = options
            .into_iter()
            .filter_map(|(flag, it)| Some([flag, it?]));
        (ShellCommand::new("shepherd").arg("land").args(lanes))
            .args(options.flatten())
            .args(
                self.accepts_changed_tests
                    .then_some("--accept-changed-tests"),
            )
            .args(self.command.first().map(|_| "--"))
            .args(self.command)
    }
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub(crate) struct Plan {
    schema: &'static str,
    pub ok: bool,
    pub into: Option<FullRef>,
    pub into_sha: Option<ObjectId>,
    pub method: Option<Method>,
    pub merges: Vec<Step>,
    /// The tree that the target will have.
    pub tree: Option<ObjectId>,
    /// The required checks that this command ran on that tree, and that passed.
    pub checks: Vec<Id>,
    pub script: Option<String>,
    pub refusals: Vec<Refusal>,
    /// With `--ready`, why each other lane with work stays.
    pub left_out: Vec<Refusal>,
    /// What to know before running the script.
    pub warnings: Vec<Refusal>,
}

/// One lane's landing, and the tree that it gives.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Merge")]
pub(crate) struct Step {
    pub lane: String,
    pub head: ObjectId,
    pub tree: ObjectId,
    /// A simulated commit with that tree.
    #[serde(skip)]
    commit: ObjectId,
    #[serde(skip)]
    operations: Vec<Operation>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Refusal {
    /// `None` if it concerns the landing as a whole.
    pub lane: Option<String>,
    #[serde(flatten)]
    pub reason: Diagnostic,
}

impl Refusal {
    fn of(lane: &Lane, reason: impl Into<Diagnostic>) -> Self {
        Self {
            lane: Some(lane.name.clone()),
            reason: reason.into(),
        }
    }
}

impl From<Error> for Refusal {
    fn from(reason: Error) -> Self {
        Self {
            lane: None,
            reason: reason.into(),
        }
    }
}

pub(crate) fn plan(project: &Project, request: &Request<'_>, output: Sink<'_>) -> Plan {
    let mut plan = Plan {
        schema: "shepherd.land.v1",
        ..Plan::default()
    };
    if let Err(problem) = fill(&mut plan, project, request, output) {
        plan.refusals.push(problem.into());
    }
    plan.ok = plan.script.is_some();
    plan
}

/// Goes through the stages, and stops after the first that refuses.
fn fill(plan: &mut Plan, project: &Project, request: &Request<'_>, output: Sink<'_>) -> Result<()> {
    let named = request.lanes.iter().map(|name| project.find(name));
    let named: Vec<_> = named.collect::<Result<_>>()?;
    let ledgers = Board::new(project, None);
    let base = target::choose(project, &ledgers, &named, request.into)?;
    let target = base.own.clone();
    (plan.into, plan.into_sha) = (Some(target.name.clone()), Some(target.commit));

    let board = Board::new(project, Some(base.clone()));
    target::check_current(&board, project, &base)?;
    let config = board.config(&base)?;
    let method = request.method.or(config.method).unwrap_or_default();
    plan.method = Some(method);
    check_message(method, request.message)?;

    let mut rows = match request.lanes {
        [] => choice::ready(plan, project, &ledgers, &board, &target, request),
        _ => choice::named(plan, &board, &named, &target, request),
    };
    if !plan.refusals.is_empty() {
        return Ok(());
    }
    let simulation = board.historian.simulation()?;
    let mut merges = Merges::onto(&project.store, simulation, &target, method, request.message)?;
    for row in std::mem::take(&mut rows) {
        let is_out = |name: &&String| {
            plan.left_out
                .iter()
                .any(|it| it.lane.as_ref() == Some(name))
        };
        let obstacle = match row.facts.stack.below.iter().find(is_out) {
            Some(name) => Some(Diagnostic::new(
                Code::Stacked,
                format!("is stacked on {name}, which stays"),
            )),
            None => merges.add(&row.facts)?.err(),
        };
        match obstacle.map(|it| Refusal::of(&row.facts.lane, it)) {
            None => rows.push(row),
            Some(refusal) if request.lanes.is_empty() => plan.left_out.push(refusal),
            Some(refusal) => {
                plan.refusals.push(refusal);
                break;
            }
        }
    }
    plan.merges = merges.steps;
    let (Some(tree), []) = (plan.merges.last().map(|it| it.tree), &plan.refusals[..]) else {
        let nothing = Error::new(Code::NoSuchLane, "no lane is ready to land");
        return if plan.refusals.is_empty() {
            Err(nothing)
        } else {
            Ok(())
        };
    };
    plan.warnings.extend(
        rows.iter()
            .flat_map(|row| choice::warnings(project, row, request)),
    );

    plan.warnings
        .extend(discarded::warnings(project, &target, &rows)?);
    let changes = simulation.diff(target.commit, tree)?;
    if !config.checks.is_empty() && changes.files.contains_key(&GitPath::from(CONFIG)) {
        let message =
            format!("the landing changes {CONFIG}, which says what later lanes must pass");
        plan.warnings
            .push(Error::new(Code::GuardChanged, message).into());
    }

    let checkout = target::check_checkout(project, &target, &changes)?;
    let trial = trial::Trial {
        project,
        simulation,
        target: &target,
        rows: &rows,
        request,
        changes: &changes,
    };
    trial.run(plan, &config, output)?;
    if plan.refusals.is_empty() {
        plan.tree = Some(tree);
        plan.script = Some(script::render(
            project,
            &target,
            checkout,
            &rows,
            &plan.merges,
        )?);
    }
    Ok(())
}

fn check_message(method: Method, message: Option<&str>) -> Result<()> {
    let problem = match message {
        Some(_) if method == Method::Rebase => {
            "a rebase keeps each commit's own message; leave --message out, or choose another --method"
        }
        Some(text) if text.trim().is_empty() => "the message is empty",
        _ => return Ok(()),
    };
    Err(Error::new(Code::InvalidValue, problem))
}
