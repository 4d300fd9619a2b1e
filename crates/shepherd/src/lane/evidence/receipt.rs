//! The stored record of one run of a check.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Content;
use crate::base::id::Id;

/// The name of a check that was given none.
pub(crate) const DEFAULT_CHECK: &str = "default";

/// An enum, so that a later format is refused instead of being misread.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Schema {
    #[serde(rename = "shepherd.receipt.v1")]
    V1,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "CheckOutcome")]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Passed,
    Failed,
    /// The command succeeded, but on content that changed while it ran.
    ContentChanged,
    /// The command succeeded, but on content that could not be identified.
    ContentUnknown,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Receipt {
    pub schema: Schema,
    pub check: Id,
    pub command: Vec<String>,
    #[serde(serialize_with = "crate::base::text::serialize_path")]
    pub worktree: PathBuf,
    /// Where the command ran, relative to the worktree.
    #[serde(serialize_with = "crate::base::text::serialize_path")]
    pub folder: PathBuf,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub started: Timestamp,
    pub finished: Timestamp,
    /// `None` is unknown.
    pub before: Option<Content>,
    pub after: Option<Content>,
    /// The name of the log, which lies beside the receipt.
    pub log: String,
}

impl Receipt {
    /// Derived, so that no stored field can claim a pass.
    pub fn outcome(&self) -> Outcome {
        match (self.exit_code, &self.before, &self.after) {
            (Some(0), Some(before), Some(after)) if before.is_same_as(after) => Outcome::Passed,
            (Some(0), Some(_), Some(_)) => Outcome::ContentChanged,
            (Some(0), ..) => Outcome::ContentUnknown,
            _ => Outcome::Failed,
        }
    }

    /// Whether it says anything about `content`. A failure counts even if the content moved.
    pub fn is_about(&self, content: &Content) -> bool {
        let mut seen = self.before.iter().chain(&self.after);
        matches!(self.outcome(), Outcome::Passed | Outcome::Failed)
            && seen.any(|it| it.is_same_as(content))
    }
}
