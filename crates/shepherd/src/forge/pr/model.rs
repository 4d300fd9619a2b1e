//! GitHub's description of a pull request.
//!
//! GitHub's enums stay text, because GitHub adds values. An unknown value counts as not ready.

use jiff::Timestamp;
use serde::Deserialize;

use crate::base::error::Error;
use crate::base::object_id::ObjectId;

/// Everything that is known of one pull request at one head.
#[derive(Debug)]
pub(super) struct PullRequest {
    pub viewer: String,
    pub rules: Rules,
    pub summary: Summary,
    /// When the head was made, by its committer's clock.
    pub committed_at: Timestamp,
    pub threads: Vec<Thread>,
    pub comments: Vec<Comment>,
    pub reviews: Vec<Review>,
    pub contexts: Vec<Context>,
    pub suites: Vec<Suite>,
    /// Why those two lists are not complete.
    pub checks_denied: Option<Error>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Rules {
    pub auto_merge_allowed: bool,
    pub merge_commit_allowed: bool,
    pub squash_merge_allowed: bool,
    pub rebase_merge_allowed: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Summary {
    pub id: String,
    pub url: String,
    pub title: String,
    pub state: String,
    pub is_draft: bool,
    pub head_ref_name: String,
    pub head_ref_oid: ObjectId,
    pub base_ref_name: String,
    pub mergeable: String,
    pub merge_state_status: String,
    pub review_decision: Option<String>,
    pub is_merge_queue_enabled: bool,
    pub is_in_merge_queue: bool,
    pub auto_merge_request: Option<serde::de::IgnoredAny>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Page<T> {
    pub page_info: PageInfo,
    pub nodes: Vec<T>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PageInfo {
    pub has_next_page: bool,
    pub end_cursor: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Thread {
    pub id: String,
    pub is_resolved: bool,
    pub is_outdated: bool,
    pub path: String,
    pub line: Option<usize>,
    pub start_line: Option<usize>,
    pub diff_side: String,
    pub start_diff_side: Option<String>,
    pub subject_type: String,
    pub comments: Page<Comment>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Comment {
    pub id: String,
    pub body: String,
    pub is_minimized: bool,
    pub created_at: Timestamp,
    /// What a comment in a thread was made on.
    pub original_commit: Option<Commit>,
    /// `None` once the account is deleted.
    pub author: Option<Author>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Author {
    #[serde(rename = "__typename")]
    pub kind: String,
    pub login: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Review {
    pub id: String,
    pub body: String,
    pub state: String,
    pub submitted_at: Option<Timestamp>,
    pub author: Option<Author>,
    pub commit: Option<Commit>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Commit {
    pub oid: ObjectId,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "__typename", rename_all_fields = "camelCase")]
pub(super) enum Context {
    CheckRun {
        name: String,
        status: String,
        conclusion: Option<String>,
        started_at: Option<Timestamp>,
        completed_at: Option<Timestamp>,
        details_url: Option<String>,
        check_suite: Origin,
    },
    StatusContext {
        context: String,
        state: String,
        target_url: Option<String>,
    },
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Suite {
    pub status: String,
    pub conclusion: Option<String>,
    pub created_at: Timestamp,
    #[serde(flatten)]
    pub origin: Origin,
    pub check_runs: Option<Count>,
}

/// What started a check.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Origin {
    pub app: Option<Named>,
    pub workflow_run: Option<WorkflowRun>,
}

#[derive(Debug, Deserialize)]
pub(super) struct WorkflowRun {
    pub event: String,
    pub workflow: Named,
}

#[derive(Debug, Deserialize)]
pub(super) struct Named {
    pub name: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Count {
    pub total_count: u32,
}

impl PullRequest {
    pub fn is_mine(&self, author: Option<&Author>) -> bool {
        author.is_some_and(|it| {
            it.login
                .eq_ignore_ascii_case(self.viewer.trim_end_matches("[bot]"))
                || it.login == self.viewer
        })
    }

    /// Whether the head is newer than what was said `at` that time `about` that commit. The commit
    /// guards against a committer's clock that runs ahead.
    pub fn head_follows(&self, at: Option<Timestamp>, about: Option<&Commit>) -> bool {
        at.is_some_and(|it| it < self.committed_at)
            && about.is_none_or(|it| it.oid != self.summary.head_ref_oid)
    }

    pub fn unresolved_threads(&self) -> impl Iterator<Item = &Thread> {
        self.threads.iter().filter(|it| !it.is_resolved)
    }
}

pub(super) fn is_bot(author: Option<&Author>) -> bool {
    author.is_some_and(|it| it.kind == "Bot")
}
