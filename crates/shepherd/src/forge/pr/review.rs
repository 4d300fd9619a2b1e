//! `apply review`: the one command that changes anything on GitHub.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::github::partial;
use super::model::{PullRequest, Thread};
use super::{GitHub, Reference, rewriting};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::fs::Lock;
use crate::base::home::{self};
use crate::base::object_id::ObjectId;
use crate::base::text::name_of;

/// GitHub's limit for a comment, in characters.
const MAX_MESSAGE: usize = 65_536;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Operation {
    Reply,
    Resolve,
    Minimize,
    Dismiss,
}

pub(crate) struct Request<'a> {
    pub head: ObjectId,
    /// In the order of execution.
    pub changes: Vec<(Operation, &'a str)>,
    pub message: &'a str,
    pub is_dry_run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Progress {
    Done,
    AlreadyDone,
    Planned,
    /// GitHub may have made the change all the same. A retry finds out.
    Failed,
    NotAttempted,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "ReviewStep")]
pub(crate) struct Step {
    pub operation: Operation,
    pub id: String,
    pub state: Progress,
    pub error: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Report {
    schema: &'static str,
    pub ok: bool,
    #[serde(flatten)]
    reference: Reference,
    head: ObjectId,
    dry_run: bool,
    pub steps: Vec<Step>,
}

pub(crate) fn apply(
    github: &GitHub,
    reference: &Reference,
    request: &Request<'_>,
) -> Result<Report> {
    check_message(request)?;
    let _turn = (!request.is_dry_run)
        .then(|| take_turn(github.context()))
        .transpose()?;
    let pull = PullRequest::fetch(github, reference)?;
    let refresh = reference.command("shepherd", ["pr", "status"]);
    let head = pull.summary.head_ref_oid;
    if head != request.head {
        let message = format!(
            "the head of {reference} is {head}, not {}; nothing was changed",
            request.head
        );
        return Err(Error::new(Code::HeadMismatch, message).try_running(refresh));
    }
    let mut steps = plan(&pull, request).map_err(|faults| {
        Error::new(
            Code::NoSuchId,
            format!("{reference} {}; nothing was changed", faults.join(", and ")),
        )
        .try_running(refresh)
    })?;
    if !request.is_dry_run {
        carry_out(github, reference, &mut steps, request.message);
    }
    Ok(Report {
        schema: "shepherd.apply-review.v1",
        ok: !steps
            .iter()
            .any(|it| matches!(it.state, Progress::Failed | Progress::NotAttempted)),
        reference: reference.clone(),
        head,
        dry_run: request.is_dry_run,
        steps,
    })
}

fn check_message(request: &Request<'_>) -> Result<()> {
    let is_needed = request
        .changes
        .iter()
        .any(|(it, _)| matches!(it, Operation::Reply | Operation::Dismiss));
    let fault = match request.message {
        text if is_needed && text.trim().is_empty() => "is empty",
        text if text.chars().count() > MAX_MESSAGE => "is longer than GitHub's 65,536 characters",
        text if text.contains(|c: char| c.is_control() && !"\t\n\r".contains(c)) => {
            "has a control character"
        }
        _ => return Ok(()),
    };
    Err(Error::new(Code::InvalidValue, format!("--message {fault}")))
}

/// Two at once would both see a thread without the reply.
fn take_turn(context: &Context) -> Result<Lock> {
    let home = context.home()?;
    home::lock(context.cancel(), home.path(), "apply-review")
}

fn plan(pull: &PullRequest, request: &Request<'_>) -> Result<Vec<Step>, Vec<String>> {
    let (mut steps, mut faults, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for &(operation, id) in request.changes.iter().filter(|it| seen.insert(**it)) {
        match is_done(pull, operation, id, request.message) {
            Ok(is_done) => {
                let state = if is_done {
                    Progress::AlreadyDone
                } else {
                    Progress::Planned
                };
                steps.push(Step {
                    operation,
                    id: id.to_owned(),
                    state,
                    error: None,
                });
            }
            Err(fault) => faults.push(fault),
        }
    }
    if faults.is_empty() {
        Ok(steps)
    } else {
        Err(faults)
    }
}

/// An error completes "the pull request …".
fn is_done(
    pull: &PullRequest,
    operation: Operation,
    id: &str,
    message: &str,
) -> Result<bool, String> {
    let missing = |what: &str| format!("has no {what} {id:?}");
    let thread = || {
        pull.threads
            .iter()
            .find(|it| it.id == id)
            .ok_or_else(|| missing("thread"))
    };
    let review = pull.reviews.iter().find(|it| it.id == id);
    match operation {
        Operation::Reply => Ok(has_reply(pull, thread()?, message)),
        Operation::Resolve => Ok(thread()?.is_resolved),
        Operation::Minimize => {
            let mut comments = pull
                .comments
                .iter()
                .chain(pull.threads.iter().flat_map(|it| &it.comments.nodes));
            let found = comments.find(|it| it.id == id).map(|it| it.is_minimized);
            found
                .or(review.map(|_| false))
                .ok_or_else(|| missing("comment"))
        }
        Operation::Dismiss => match review.ok_or_else(|| missing("review"))?.state.as_str() {
            "DISMISSED" => Ok(true),
            "APPROVED" | "CHANGES_REQUESTED" => Ok(false),
            state => Err(format!(
                "has the review {id} as {state}, which cannot be dismissed"
            )),
        },
    }
}

fn has_reply(pull: &PullRequest, thread: &Thread, message: &str) -> bool {
    let plain = |text: &str| rewriting::spell_out_escapes(text.trim()).replace("\r\n", "\n");
    let mut replies = thread.comments.nodes.iter().skip(1);
    replies.any(|it| pull.is_mine(it.author.as_ref()) && plain(&it.body) == plain(message))
}

fn carry_out(github: &GitHub, reference: &Reference, steps: &mut [Step], message: &str) {
    let (mut stop, mut unanswered) = (None, HashSet::new());
    for step in steps.iter_mut().filter(|it| it.state == Progress::Planned) {
        let obstacle = unanswered
            .contains(&step.id)
            .then(|| "its reply was not posted".to_owned());
        (step.state, step.error) = match stop.clone().or(obstacle) {
            Some(why) => (Progress::NotAttempted, Some(why)),
            None => match mutate(github, reference, step, message) {
                Ok(()) => (Progress::Done, None),
                Err(problem) => {
                    unanswered.insert(step.id.clone());
                    stop = (problem.code != Code::GitHubFailed).then(|| problem.message.clone());
                    (Progress::Failed, Some(problem.message))
                }
            },
        };
    }
}

fn mutate(github: &GitHub, reference: &Reference, step: &Step, text: &str) -> Result<()> {
    let (plain, with_text) = (
        json!({ "id": step.id }),
        json!({ "id": step.id, "text": text }),
    );
    let (operation, variables) = match step.operation {
        Operation::Reply => (include_str!("graphql/reply.graphql"), with_text),
        Operation::Resolve => (include_str!("graphql/resolve.graphql"), plain),
        Operation::Minimize => (include_str!("graphql/minimize.graphql"), plain),
        Operation::Dismiss => (include_str!("graphql/dismiss.graphql"), with_text),
    };
    let answer: Value = github.graphql(&reference.repo, operation, &variables)?;
    // Each asks for one field of one payload.
    let only = |value: &Value| {
        value
            .as_object()?
            .values()
            .find(|it| !it.is_null())
            .cloned()
    };
    let confirmed = only(&answer).as_ref().and_then(only);
    confirmed.map(drop).ok_or_else(|| {
        partial(&format!(
            "it does not confirm the {}",
            name_of(&step.operation)
        ))
    })
}
