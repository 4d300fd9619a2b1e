//! `pr merge`: the command that merges exactly the head that was looked at.

use schemars::JsonSchema;
use serde::Serialize;

use super::assessment::Assessment;
use super::method::{self, BranchRules, Method};
use super::model::PullRequest;
use super::{GitHub, Reference};
use crate::base::error::{Code, Result};
use crate::base::object_id::ObjectId;
use crate::base::text::{ShellCommand, name_of};

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Plan {
    schema: &'static str,
    pub ok: bool,
    #[serde(flatten)]
    reference: Reference,
    head: ObjectId,
    pub command: Option<String>,
    /// For a merge queue, where gh fails if the repository forbids auto-merge.
    pub fallback: Option<String>,
    /// Why there is no command.
    pub reasons: Vec<String>,
    pub warnings: Vec<String>,
}

/// How the command gets the pull request merged.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    /// It merges this head or fails. With `--auto`, gh would switch auto-merge on if the state had
    /// changed meanwhile.
    Now,
    /// The same command, which fails for the time being.
    Later,
    Auto,
    Queue,
}

impl Route {
    fn of(pull: &PullRequest) -> Self {
        match &*pull.summary.merge_state_status {
            _ if pull.summary.is_merge_queue_enabled => Self::Queue,
            "CLEAN" | "HAS_HOOKS" | "UNSTABLE" => Self::Now,
            _ if pull.rules.auto_merge_allowed => Self::Auto,
            _ => Self::Later,
        }
    }

    fn caveat(self, is_waiting: bool) -> Option<&'static str> {
        Some(match self {
            Self::Now if !is_waiting => return None,
            Self::Now => "the branch's rules require none of this, so the command merges at once",
            Self::Later => {
                "the repository forbids auto-merge, so the command fails until its rules are met"
            }
            Self::Auto => {
                "--auto waits only for what the branch's rules require, and pins the head only as \
                 it is switched on: a later push by someone with write access is merged too. To \
                 merge only this head, wait with `shepherd pr status --watch`, and ask again"
            }
            Self::Queue => {
                "if the queue cannot take it at once, gh switches auto-merge on, and then a later \
                 push by someone with write access is merged too. The fallback alone queues this \
                 head or fails"
            }
        })
    }
}

pub(crate) fn plan(github: &GitHub, reference: &Reference, wanted: Option<Method>) -> Result<Plan> {
    let pull = PullRequest::fetch(github, reference)?;
    let head = pull.summary.head_ref_oid;
    let (mut reasons, mut warnings) = (Vec::new(), Vec::new());
    for hindrance in Assessment::of(&pull).hindrances {
        match hindrance.forbids_merge {
            true => reasons.push(hindrance.reason),
            false => warnings.push(hindrance.reason),
        }
    }
    let route = Route::of(&pull);
    let caveat = route.caveat(!warnings.is_empty());

    let mut command = reference
        .command("gh", ["pr", "merge"])
        .args(["--match-head-commit", &head.to_string()])
        .args((route == Route::Auto).then_some("--auto"));
    if route == Route::Queue {
        warnings.extend(
            wanted.map(|_| "the merge queue chooses the method, so --method is left out".into()),
        );
    } else {
        let branch = match BranchRules::fetch(github, reference) {
            Err(problem) if problem.code == Code::GitHubFailed => {
                warnings.push(format!(
                    "the base branch's rules may forbid this method, and cannot be read: {problem}"
                ));
                BranchRules::default()
            }
            rules => rules?,
        };
        match method::choose(&pull.rules, &branch, wanted) {
            Ok(method) => command = command.arg(format!("--{}", name_of(&method))),
            Err(reason) => reasons.push(reason),
        }
    }
    let ok = reasons.is_empty();
    warnings.extend(caveat.filter(|_| ok).map(str::to_owned));
    Ok(Plan {
        schema: "shepherd.pr-merge.v1",
        ok,
        reference: reference.clone(),
        head,
        command: ok.then(|| command.to_string()),
        fallback: (ok && route == Route::Queue)
            .then(|| enqueue(reference, &pull.summary.id, head).to_string()),
        reasons,
        warnings,
    })
}

fn enqueue(reference: &Reference, id: &str, head: ObjectId) -> ShellCommand {
    let query =
        Vec::from_iter(include_str!("graphql/enqueue.graphql").split_whitespace()).join(" ");
    let fields = [
        format!("query={query}"),
        format!("id={id}"),
        format!("head={head}"),
    ];
    ShellCommand::new("gh")
        .args(["api", "graphql"])
        .args(
            reference
                .repo
                .host
                .iter()
                .flat_map(|host| ["--hostname", host]),
        )
        .args(fields.iter().flat_map(|field| ["-f", field]))
}
