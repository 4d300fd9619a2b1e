//! What a step of GitHub Actions is told, and what the step tells later steps.

use std::io::Write;

use super::Report;
use super::remote::Access;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::object_id::ObjectId;
use crate::git::TOKEN_VARIABLES;

const SERVER: &str = "GITHUB_SERVER_URL";

pub(crate) fn remote(context: &Context) -> Option<String> {
    let (server, name) = context
        .variable_text(SERVER)
        .zip(context.variable_text("GITHUB_REPOSITORY"))?;
    Some(format!("{}/{name}", server.trim_end_matches('/')))
}

pub(crate) fn access(context: &Context, remote: String) -> Access {
    Access {
        remote,
        token: TOKEN_VARIABLES
            .into_iter()
            .find_map(|name| context.variable_text(name)),
        issuer: context.variable_text(SERVER),
    }
}

/// In a run for any other event, `GITHUB_SHA` is not this one's merge.
pub(crate) fn merge(context: &Context, event: &str) -> Option<String> {
    let is_this_event = context
        .variable_text("GITHUB_EVENT_NAME")
        .is_none_or(|name| name == event);
    context
        .variable_text("GITHUB_SHA")
        .filter(|_| is_this_event)
}

/// The outputs go second, so that a summary that cannot be written leaves no `ok=true`.
pub(crate) fn publish(context: &Context, report: &Report) -> Result<()> {
    append(context, "GITHUB_STEP_SUMMARY", &step_summary(report))?;
    append(context, "GITHUB_OUTPUT", &outputs(report))
}

fn append(context: &Context, variable_name: &str, text: &str) -> Result<()> {
    let Some(path) = context.variable_text(variable_name) else {
        return Ok(());
    };
    let file = std::fs::File::options()
        .create(true)
        .append(true)
        .open(&path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|error| Error::io(&format!("append to {variable_name}"), path, error))
}

/// Only ids and fixed words, so no text of the payload's can become an output.
fn facts(report: &Report) -> [(&'static str, String); 8] {
    let id = |id: Option<ObjectId>| id.map(|it| it.to_string()).unwrap_or_default();
    [
        ("ok", report.ok.to_string()),
        ("candidate_sha", id(report.candidate_sha)),
        ("candidate_merge_sha", id(report.candidate_merge_sha)),
        ("candidate_tree", id(report.candidate_tree)),
        ("checkout_sha", id(report.checkout_sha)),
        ("target_sha", id(report.target_sha)),
        ("metadata_only", report.metadata_only.to_string()),
        ("acceptance", report.acceptance.to_owned()),
    ]
}

fn outputs(report: &Report) -> String {
    String::from_iter(facts(report).map(|(name, value)| format!("{name}={value}\n")))
}

/// In an indented block, Markdown and HTML are plain text.
fn step_summary(report: &Report) -> String {
    let verdict = if report.ok { "admitted" } else { "rejected" };
    let refs = [("ref", &report.r#ref), ("target", &report.target)].into_iter();
    let refs = refs.filter_map(|(name, it)| Some((name, it.as_ref()?.to_string())));
    let findings = report.findings.iter().map(|it| ("finding", it.clone()));
    let block: String = (refs.chain(facts(report)).chain(findings))
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| {
            format!(
                "    {name:<20} {}\n",
                crate::base::text::escape_controls(&value)
            )
        })
        .collect();
    format!(
        "\n### Candidate {verdict}\n\n{block}\n\
         This record was made before any test ran, and accepts nothing.\n"
    )
}
