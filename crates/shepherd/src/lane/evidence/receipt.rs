//! The stored record of one run of a check.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Content;
use crate::base::id::Id;
use crate::git::Edits;

/// The name of a check that was given none.
pub(crate) const DEFAULT_CHECK: &str = "default";

/// An enum, so that a later format is refused instead of being misread.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Schema {
    #[serde(rename = "shepherd.receipt.v1")]
    V1,
    /// Has a `trial` or `foreign_code`, which a reader of the first format would take for a pass.
    #[serde(rename = "shepherd.receipt.v2")]
    V2,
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
    /// The command could load source from another checkout, which differs from the lane's.
    ForeignCode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TrialKind {
    /// The lane's code, with the base's version of the tests that the lane changed.
    BaseTests,
    /// The base's code, with the lane's tests. It passes if they fail.
    FailsOnBase,
}

/// A run in a scratch checkout, with the code of one side and the tests of the other.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Trial {
    pub kind: TrialKind,
    /// The tests that were put in.
    #[serde(with = "super::content::stored_edits")]
    pub tests: Edits,
    /// False if it never got as far as the mixture, since the lane's own content did not pass.
    pub is_mixed: bool,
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
    /// For a trial, `None` means that the command changed the scratch checkout.
    pub after: Option<Content>,
    /// The name of the log, which lies beside the receipt.
    pub log: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trial: Option<Trial>,
    /// The paths in other checkouts that the command could load in place of the lane's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub foreign_code: Vec<String>,
}

impl Receipt {
    /// Derived, so that no stored field can claim a pass.
    pub fn outcome(&self) -> Outcome {
        match (&self.before, &self.after) {
            _ if !self.foreign_code.is_empty() => Outcome::ForeignCode,
            _ if self.is_failure() => Outcome::Failed,
            (Some(before), Some(after)) if before.is_same_as(after) => Outcome::Passed,
            (Some(_), Some(_)) => Outcome::ContentChanged,
            (Some(_), None) if self.trial.is_some() => Outcome::ContentChanged,
            _ => Outcome::ContentUnknown,
        }
    }

    /// Whether the command ended otherwise than it should, whatever it ran on.
    pub fn is_failure(&self) -> bool {
        let has_succeeded = self.exit_code == Some(0);
        match &self.trial {
            Some(trial) if trial.kind == TrialKind::FailsOnBase && trial.is_mixed => has_succeeded,
            _ => !has_succeeded,
        }
    }

    pub fn trial_kind(&self) -> Option<TrialKind> {
        self.trial.as_ref().map(|it| it.kind)
    }

    pub fn is_named(&self) -> bool {
        self.check.as_str() != DEFAULT_CHECK
    }

    pub fn contents(&self) -> impl Iterator<Item = &Content> {
        self.before.iter().chain(&self.after)
    }

    /// Whether it says anything about `content`. A failure counts even if the content moved.
    pub fn is_about(&self, content: &Content) -> bool {
        (self.is_failure() || self.outcome() == Outcome::Passed)
            && self.contents().any(|it| it.is_same_as(content))
    }

    /// Whether both are runs of one check. An unnamed check is known by its command and its folder.
    pub fn is_same_check(&self, other: &Self) -> bool {
        self.check == other.check && (self.is_named() || self.is_same_command(other))
    }

    /// Whether both would count for the same checks, whatever a project requires.
    pub fn repeats(&self, other: &Self) -> bool {
        self.check == other.check
            && self.is_same_command(other)
            && self.trial_kind() == other.trial_kind()
    }

    fn is_same_command(&self, other: &Self) -> bool {
        self.command == other.command && self.folder == other.folder
    }
}

#[cfg(test)]
impl Receipt {
    /// From `NAME COMMAND CONTENT ENDING`. The name `-` is none, the content `?` is unknown, and the
    /// ending is `ok` or `fails`, with any of `foreign`, `base-tests` and `on-base` after it.
    pub(super) fn sketch(line: &str) -> Self {
        let words = Vec::from_iter(line.split(' '));
        let has = |word| words[3..].contains(&word);
        let content = words[2].parse().ok().map(Content::numbered);
        let kinds = [
            ("base-tests", TrialKind::BaseTests),
            ("on-base", TrialKind::FailsOnBase),
        ];
        let kind = kinds.into_iter().find(|(word, _)| has(word));
        Self {
            schema: Schema::V2,
            check: words[0].replace('-', DEFAULT_CHECK).parse().unwrap(),
            command: vec![words[1].into()],
            worktree: PathBuf::new(),
            folder: ".".into(),
            exit_code: Some(has("fails").into()),
            signal: None,
            started: Timestamp::UNIX_EPOCH,
            finished: Timestamp::UNIX_EPOCH,
            before: content.clone(),
            after: content,
            log: String::new(),
            trial: kind.map(|(_, kind)| Trial {
                kind,
                tests: Edits::new(),
                is_mixed: true,
            }),
            foreign_code: Vec::from_iter(has("foreign").then(|| "/main/src".into())),
        }
    }
}
