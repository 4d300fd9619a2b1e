//! What stands between a pull request and its merge. `pr status` and `pr merge` both read this.

use schemars::JsonSchema;
use serde::Serialize;

use super::checks::{self, Check, Standing};
use super::feedback::Feedback;
use super::model::PullRequest;
use crate::base::text::{count, first_few};

/// In order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action {
    Done,
    Fix,
    Wait,
    /// Only a person can move it on.
    Escalate,
    Merge,
}

#[derive(Debug)]
pub(super) struct Hindrance {
    pub action: Action,
    pub reason: String,
    /// Otherwise GitHub's auto-merge is made for just this kind of wait.
    pub forbids_merge: bool,
}

pub(super) struct Assessment {
    pub checks: Vec<Check>,
    pub feedback: Feedback,
    /// The most pressing first.
    pub hindrances: Vec<Hindrance>,
}

impl Assessment {
    pub fn of(pull: &PullRequest) -> Self {
        let mut assessment = Self {
            checks: checks::of(pull),
            feedback: Feedback::of(pull),
            hindrances: Vec::new(),
        };
        if pull.summary.state == "OPEN" {
            assessment.weigh_checks(pull);
            assessment.weigh_feedback(pull);
            assessment.weigh_mergeability(pull);
        } else {
            assessment.forbid(
                Action::Done,
                format!("it is {}", pull.summary.state.to_lowercase()),
            );
        }
        assessment.hindrances.sort_by_key(|it| it.action);
        assessment
    }

    pub fn next(&self) -> (Action, String) {
        let Some(action) = self.hindrances.first().map(|it| it.action) else {
            let unread = match self.feedback.comments.len() {
                0 => String::new(),
                number => format!("; first read {}", count(number, "comment")),
            };
            return (
                Action::Merge,
                format!("no check, review or thread holds it back{unread}"),
            );
        };
        let reasons = self.hindrances.iter().filter(|it| it.action == action);
        (
            action,
            Vec::from_iter(reasons.map(|it| it.reason.as_str())).join("; "),
        )
    }

    fn forbid(&mut self, action: Action, reason: impl Into<String>) {
        self.hindrances.push(Hindrance {
            action,
            reason: reason.into(),
            forbids_merge: true,
        });
    }

    fn delay(&mut self, action: Action, reason: impl Into<String>) {
        self.hindrances.push(Hindrance {
            action,
            reason: reason.into(),
            forbids_merge: false,
        });
    }

    fn named(&self, state: Standing) -> Option<String> {
        let names = self
            .checks
            .iter()
            .filter(|it| it.state == state)
            .map(|it| &it.name);
        Some(first_few(names)).filter(|_| self.checks.iter().any(|it| it.state == state))
    }

    fn weigh_checks(&mut self, pull: &PullRequest) {
        if let Some(cause) = &pull.checks_denied {
            self.forbid(Action::Escalate, format!("its checks are unknown: {cause}"));
        }
        if let Some(names) = self.named(Standing::Failed) {
            self.forbid(Action::Fix, format!("failing checks: {names}"));
        }
        if let Some(names) = self.named(Standing::NeedsAction) {
            self.forbid(
                Action::Escalate,
                format!("checks that need a person's action: {names}"),
            );
        }
        if let Some(names) = self.named(Standing::Pending) {
            self.delay(Action::Wait, format!("pending checks: {names}"));
        }
    }

    fn weigh_feedback(&mut self, pull: &PullRequest) {
        let answered = self
            .feedback
            .threads
            .iter()
            .filter(|it| it.awaits_its_author())
            .count();
        if let open @ 1.. = self.feedback.threads.len() - answered {
            self.forbid(Action::Fix, count(open, "unresolved thread"));
        }
        if answered > 0 {
            self.forbid(
                Action::Wait,
                format!(
                    "{}, answered and left to the reviewer",
                    count(answered, "unresolved thread")
                ),
            );
        }
        let requests = || {
            self.feedback
                .reviews
                .iter()
                .filter(|it| it.requests_changes())
        };
        let authors = first_few(
            requests().map(|it| it.quote.author.as_deref().unwrap_or("a deleted account")),
        );
        match (
            authors.is_empty(),
            requests().all(|it| it.outdated),
            pull.summary.review_decision.as_deref(),
        ) {
            (false, false, _) => {
                self.forbid(Action::Fix, format!("changes requested by {authors}"))
            }
            (false, true, _) => self.forbid(
                Action::Escalate,
                format!(
                    "changes requested by {authors} before the last push; ask for a new review"
                ),
            ),
            (true, _, None | Some("APPROVED")) => {}
            (true, _, Some("CHANGES_REQUESTED")) => self.forbid(Action::Fix, "changes requested"),
            (true, _, Some(_)) => self.delay(Action::Escalate, "it needs an approving review"),
        }
    }

    fn weigh_mergeability(&mut self, pull: &PullRequest) {
        let summary = &pull.summary;
        if summary.is_draft {
            self.forbid(Action::Escalate, "it is a draft");
        }
        if summary.is_in_merge_queue {
            self.forbid(Action::Wait, "it is in the merge queue");
        }
        let is_explained = !self.hindrances.is_empty();
        match (
            summary.mergeable.as_str(),
            summary.merge_state_status.as_str(),
        ) {
            ("CONFLICTING", _) | (_, "DIRTY") => self.forbid(
                Action::Fix,
                format!("it conflicts with {}", summary.base_ref_name),
            ),
            ("MERGEABLE", "CLEAN" | "HAS_HOOKS") => {}
            ("MERGEABLE", "BEHIND") if summary.is_merge_queue_enabled => {}
            ("MERGEABLE", "BEHIND") => self.delay(
                Action::Fix,
                format!(
                    "it has to be brought up to date with {}",
                    summary.base_ref_name
                ),
            ),
            ("MERGEABLE", "BLOCKED" | "DRAFT") if is_explained => {}
            ("MERGEABLE", "UNSTABLE")
                if pull.checks_denied.is_some()
                    || self.checks.iter().any(|it| it.state != Standing::Passed) => {}
            ("MERGEABLE", "BLOCKED") if self.checks.is_empty() => {
                self.delay(Action::Wait, "it is blocked, and no check has reported yet")
            }
            ("MERGEABLE", "BLOCKED") => self.delay(
                Action::Escalate,
                "a branch rule blocks it, such as a required check that has not run",
            ),
            ("MERGEABLE", "UNSTABLE") => self.forbid(
                Action::Wait,
                "GitHub says that a check is not passing, and lists none",
            ),
            _ => self.forbid(
                Action::Wait,
                "its mergeability is unknown, since GitHub has not computed it yet",
            ),
        }
        if self.hindrances.is_empty() && summary.auto_merge_request.is_some() {
            self.delay(
                Action::Wait,
                "auto-merge is on, and GitHub has yet to merge it",
            );
        }
    }
}
