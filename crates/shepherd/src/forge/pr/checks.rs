//! The head's checks, from the rollup and from the suites that the rollup leaves out.

use std::collections::HashMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::model::{Context, Origin, PullRequest, Suite};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Standing {
    Failed,
    /// A person has to approve the run.
    NeedsAction,
    Pending,
    Passed,
    /// A newer run stands in its place.
    Replaced,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "GitHubCheck")]
pub(crate) struct Check {
    pub name: String,
    pub state: Standing,
    /// GitHub's own word.
    pub conclusion: String,
    pub url: Option<String>,
}

/// One attempt at a job, or of a whole workflow.
struct Attempt<'a> {
    check: Check,
    event: Option<&'a str>,
    at: Timestamp,
    is_shown: bool,
}

/// The worst first.
pub(super) fn of(pull: &PullRequest) -> Vec<Check> {
    let jobs = newest(pull.contexts.iter().map(job).collect());
    let workflows = newest(pull.suites.iter().map(|it| workflow(it, &jobs)).collect());
    let mut checks: Vec<_> = jobs.into_iter().chain(workflows).collect();
    checks.sort_by_key(|it| it.state);
    checks
}

fn job(context: &Context) -> Attempt<'_> {
    match context {
        Context::CheckRun {
            name,
            status,
            conclusion,
            started_at,
            completed_at,
            details_url,
            check_suite,
        } => {
            let name =
                source(check_suite).map_or(name.clone(), |source| format!("{source} / {name}"));
            let undated = if status == "COMPLETED" {
                Timestamp::MIN
            } else {
                Timestamp::MAX
            };
            Attempt {
                check: check(
                    name,
                    word(status, conclusion.as_deref()),
                    details_url.clone(),
                ),
                event: event(check_suite),
                at: started_at.or(*completed_at).unwrap_or(undated),
                is_shown: true,
            }
        }
        Context::StatusContext {
            context,
            state,
            target_url,
        } => Attempt {
            check: check(context.clone(), state, target_url.clone()),
            event: None,
            at: Timestamp::MIN,
            is_shown: true,
        },
    }
}

/// A workflow is shown only where `jobs` do not already say the same.
fn workflow<'a>(suite: &'a Suite, jobs: &[Check]) -> Attempt<'a> {
    let name = source(&suite.origin).unwrap_or("a workflow").to_owned();
    let check = check(name, word(&suite.status, suite.conclusion.as_deref()), None);
    let has_jobs = suite
        .check_runs
        .as_ref()
        .is_some_and(|it| it.total_count > 0);
    let prefix = format!("{} / ", check.name);
    let is_told = || {
        has_jobs
            && jobs
                .iter()
                .any(|it| it.state == check.state && it.name.starts_with(&prefix))
    };
    let is_shown = match check.state {
        Standing::Passed | Standing::Replaced => false,
        // Each installed app gets a suite, which most leave queued for ever.
        Standing::Pending => suite.origin.workflow_run.is_some() && !is_told(),
        Standing::Failed | Standing::NeedsAction => {
            !is_told() || check.conclusion == "startup_failure"
        }
    };
    Attempt {
        check,
        event: event(&suite.origin),
        at: suite.created_at,
        is_shown,
    }
}

/// A newer attempt replaces one for the same event, and a cancelled one for any event.
fn newest(attempts: Vec<Attempt<'_>>) -> Vec<Check> {
    let is_cancelled =
        |attempt: &Attempt<'_>| matches!(attempt.check.conclusion.as_str(), "cancelled" | "stale");
    let mut namesakes: HashMap<&str, Vec<&Attempt<'_>>> = HashMap::new();
    for attempt in &attempts {
        namesakes
            .entry(&attempt.check.name)
            .or_default()
            .push(attempt);
    }
    let is_replaced = |old: &Attempt<'_>| {
        namesakes
            .get(old.check.name.as_str())
            .into_iter()
            .flatten()
            .any(|new| {
                let is_rerun = new.at > old.at && new.event == old.event;
                let stands_in = is_cancelled(old) && !is_cancelled(new) && new.at >= old.at;
                // Skipping a job says nothing of how the job would have ended.
                (is_rerun || stands_in) && new.check.conclusion != "skipped"
            })
    };
    let replaced: Vec<_> = attempts.iter().map(is_replaced).collect();
    let shown = attempts
        .into_iter()
        .zip(replaced)
        .filter(|(attempt, _)| attempt.is_shown);
    shown
        .map(|(attempt, is_replaced)| Check {
            state: if is_replaced {
                Standing::Replaced
            } else {
                attempt.check.state
            },
            ..attempt.check
        })
        .collect()
}

fn word<'a>(status: &'a str, conclusion: Option<&'a str>) -> &'a str {
    conclusion
        .filter(|_| status == "COMPLETED")
        .unwrap_or(status)
}

fn check(name: String, word: &str, url: Option<String>) -> Check {
    let state = match word {
        "SUCCESS" | "NEUTRAL" | "SKIPPED" => Standing::Passed,
        "EXPECTED" | "IN_PROGRESS" | "PENDING" | "QUEUED" | "REQUESTED" | "WAITING" => {
            Standing::Pending
        }
        "ACTION_REQUIRED" => Standing::NeedsAction,
        _ => Standing::Failed,
    };
    Check {
        name,
        state,
        conclusion: word.to_lowercase(),
        url,
    }
}

fn source(origin: &Origin) -> Option<&str> {
    let workflow = origin.workflow_run.as_ref().map(|it| &it.workflow);
    workflow.or(origin.app.as_ref()).map(|it| it.name.as_str())
}

fn event(origin: &Origin) -> Option<&str> {
    origin.workflow_run.as_ref().map(|it| it.event.as_str())
}
