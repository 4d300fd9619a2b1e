//! `pr merge`: the command that merges exactly the head that was looked at.

use schemars::JsonSchema;
use serde::Serialize;

use super::assessment::Assessment;
use super::model::{PullRequest, Rules};
use super::{GitHub, Reference};
use crate::base::error::Result;
use crate::base::object_id::ObjectId;
use crate::base::text::{ShellCommand, name_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Method {
    Merge,
    Squash,
    Rebase,
}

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

pub(crate) fn plan(github: &GitHub, reference: &Reference, wanted: Option<Method>) -> Result<Plan> {
    let pull = PullRequest::fetch(github, reference)?;
    let (head, uses_queue) = (
        pull.summary.head_ref_oid,
        pull.summary.is_merge_queue_enabled,
    );
    let (mut reasons, mut warnings) = (Vec::new(), Vec::new());
    for hindrance in Assessment::of(&pull).hindrances {
        match hindrance.forbids_merge {
            true => reasons.push(hindrance.reason),
            false => warnings.push(hindrance.reason),
        }
    }
    if !warnings.is_empty() && !uses_queue {
        warnings.push(match pull.rules.auto_merge_allowed {
            _ if matches!(
                &*pull.summary.merge_state_status,
                "CLEAN" | "HAS_HOOKS" | "UNSTABLE"
            ) =>
            {
                "the branch's rules require none of this, so the command merges at once".into()
            }
            true => "--auto waits only for what the branch's rules require".into(),
            false => {
                "the repository forbids auto-merge, so the command fails until its rules are met"
                    .into()
            }
        });
    }

    let mut command = reference
        .command("gh", ["pr", "merge"])
        .args(["--match-head-commit", &head.to_string()]);
    if uses_queue {
        warnings.extend(
            wanted.map(|_| "the merge queue chooses the method, so --method is left out".into()),
        );
    } else {
        match choose(&pull.rules, wanted) {
            Ok(method) => command = command.args(["--auto", &format!("--{}", name_of(&method))]),
            Err(reason) => reasons.push(reason),
        }
    }
    let ok = reasons.is_empty();
    Ok(Plan {
        schema: "shepherd.pr-merge.v1",
        ok,
        reference: reference.clone(),
        head,
        command: ok.then(|| command.to_string()),
        fallback: (ok && uses_queue)
            .then(|| enqueue(reference, &pull.summary.id, head).to_string()),
        reasons,
        warnings,
    })
}

fn choose(rules: &Rules, wanted: Option<Method>) -> Result<Method, String> {
    let all = [
        (Method::Merge, rules.merge_commit_allowed),
        (Method::Squash, rules.squash_merge_allowed),
        (Method::Rebase, rules.rebase_merge_allowed),
    ];
    let allowed = || {
        all.into_iter()
            .filter_map(|(method, is_allowed)| is_allowed.then_some(method))
    };
    allowed()
        .find(|it| wanted.is_none_or(|wanted| wanted == *it))
        .ok_or_else(|| {
            format!(
                "the repository allows only these methods: {}",
                Vec::from_iter(allowed().map(|it| name_of(&it))).join(", ")
            )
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
