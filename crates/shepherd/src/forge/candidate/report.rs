//! The preflight record.

use schemars::JsonSchema;
use serde::Serialize;

use super::Candidate;
use super::event::Claim;
use crate::base::error::{Error, Problems};
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;

/// Which commit CI may test. On a rejection the `candidate_` ids are null.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Report {
    schema: &'static str,
    pub ok: bool,
    event: String,
    pub r#ref: Option<FullRef>,
    pub target: Option<FullRef>,
    /// The commit of the target that the tree was built on. On a rejection, what the event claimed.
    pub target_sha: Option<ObjectId>,
    pub candidate_sha: Option<ObjectId>,
    pub candidate_merge_sha: Option<ObjectId>,
    pub candidate_tree: Option<ObjectId>,
    /// The commit to test: the merge if there is one, or else the head.
    pub checkout_sha: Option<ObjectId>,
    /// Only a pull request's title or description was edited.
    pub metadata_only: bool,
    pub findings: Vec<String>,
    pub diagnostics: Vec<Error>,
    pub acceptance: &'static str,
}

impl Report {
    pub(super) fn new(
        event: &str,
        claim: Option<Claim>,
        candidate: Option<Candidate>,
        Problems(diagnostics): Problems,
    ) -> Self {
        let (claim, candidate) = (claim.as_ref(), candidate.as_ref());
        let target = claim.and_then(Claim::target);
        Self {
            schema: "shepherd.ci-candidate.v1",
            ok: candidate.is_some(),
            event: event.to_owned(),
            r#ref: claim.map(|it| it.head.name.clone()),
            target: target.map(|it| it.name.clone()),
            target_sha: candidate.map_or(target.map(|it| it.commit), |it| it.base),
            candidate_sha: candidate.map(|it| it.head),
            candidate_merge_sha: candidate.and_then(|it| it.merge),
            candidate_tree: candidate.map(|it| it.tree),
            checkout_sha: candidate.map(|it| it.merge.unwrap_or(it.head)),
            metadata_only: (claim.and_then(Claim::pull)).is_some_and(|it| it.is_metadata_only),
            findings: diagnostics.iter().map(ToString::to_string).collect(),
            diagnostics,
            acceptance: "not_assessed",
        }
    }
}
