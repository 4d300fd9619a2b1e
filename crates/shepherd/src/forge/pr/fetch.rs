//! Reads every page of a pull request, all at one head.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::github::{self, partial};
use super::model::{
    Comment, Context, Page, PageInfo, PullRequest, Review, Rules, Suite, Summary, Thread,
};
use super::{GitHub, Reference};
use crate::base::error::{Code, Error, Result};
use crate::base::object_id::ObjectId;

/// Of 100 items each, for any one list.
const MAX_PAGES: usize = 200;
const ATTEMPTS: usize = 3;

#[derive(Deserialize)]
struct Answer {
    viewer: Viewer,
    repository: Repository,
}

#[derive(Deserialize)]
struct Viewer {
    login: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Repository {
    #[serde(flatten)]
    rules: Rules,
    pull_request: Pages,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pages {
    #[serde(flatten)]
    summary: Summary,
    review_threads: Option<Page<Thread>>,
    comments: Option<Page<Comment>>,
    reviews: Option<Page<Review>>,
    commits: LastCommit,
}

#[derive(Deserialize)]
struct LastCommit {
    nodes: [CommitNode; 1],
}

#[derive(Deserialize)]
struct CommitNode {
    commit: Checked,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Checked {
    oid: ObjectId,
    committed_date: Timestamp,
    status_check_rollup: Option<Rollup>,
    check_suites: Option<Page<Suite>>,
}

#[derive(Deserialize)]
struct Rollup {
    contexts: Page<Context>,
}

#[derive(Deserialize)]
struct ThreadAnswer {
    node: ThreadComments,
}

#[derive(Deserialize)]
struct ThreadComments {
    comments: Page<Comment>,
}

/// A list that is being read.
struct Paged<T> {
    name: &'static str,
    items: Vec<T>,
    pages: usize,
    after: Option<String>,
    has_more: bool,
}

impl<T> Paged<T> {
    fn new(name: &'static str) -> Self {
        Self {
            name,
            items: Vec::new(),
            pages: 0,
            after: None,
            has_more: true,
        }
    }

    fn ask(&self, variables: &mut Value) -> bool {
        variables[self.name] = self.has_more.into();
        variables[format!("{}After", self.name)] = json!(self.after);
        self.has_more
    }

    fn add(&mut self, page: Option<Page<T>>) -> Result<()> {
        if !self.has_more {
            return Ok(());
        }
        let Page { page_info, nodes } =
            page.ok_or_else(|| partial(&format!("the {} are missing", self.name)))?;
        self.items.extend(nodes);
        self.pages += 1;
        self.has_more = page_info.has_next_page;
        if self.has_more && (page_info.end_cursor.is_none() || page_info.end_cursor == self.after) {
            return Err(partial(&format!(
                "the {} have a next page, and no way to it",
                self.name
            )));
        }
        if self.has_more && self.pages >= MAX_PAGES {
            return Err(Error::new(
                Code::TooLarge,
                format!("the pull request has more than 20,000 {}", self.name),
            ));
        }
        self.after = page_info.end_cursor;
        Ok(())
    }

    /// For a list that GitHub leaves out when empty.
    fn add_optional(&mut self, page: Option<Page<T>>) -> Result<()> {
        self.has_more &= page.is_some() || self.pages > 0;
        self.add(page)
    }
}

impl PullRequest {
    pub fn fetch(github: &GitHub, reference: &Reference) -> Result<Self> {
        for _ in 0..ATTEMPTS {
            if let Some(whole) = read_at_one_head(github, reference)? {
                return Ok(whole);
            }
        }
        let message =
            format!("the head of {reference} kept moving while it was being read; try again");
        Err(Error::new(Code::ChangedDuringCheck, message))
    }
}

/// `None` if the head moved meanwhile. The last request is always one that shows the head.
fn read_at_one_head(github: &GitHub, reference: &Reference) -> Result<Option<PullRequest>> {
    let (mut threads, mut comments, mut reviews) = (
        Paged::new("threads"),
        Paged::new("comments"),
        Paged::new("reviews"),
    );
    let (mut contexts, mut suites) = (Paged::new("checks"), Paged::new("suites"));
    let repo = &reference.repo;
    let mut variables =
        json!({ "owner": repo.owner, "name": repo.name, "number": reference.number });
    let (mut head, mut finished, mut checks_denied) = (None, None, None);
    loop {
        let v = &mut variables;
        let has_more =
            threads.ask(v) | comments.ask(v) | reviews.ask(v) | contexts.ask(v) | suites.ask(v);
        if let Some((viewer, rules, summary, committed_at)) = finished.take().filter(|_| !has_more)
        {
            return Ok(Some(PullRequest {
                viewer,
                rules,
                summary,
                committed_at,
                threads: threads.items,
                comments: comments.items,
                reviews: reviews.items,
                contexts: contexts.items,
                suites: suites.items,
                checks_denied,
            }));
        }
        let query = include_str!("graphql/pull_request.graphql");
        let mut answer = github.graphql_without_checks(repo, query, &variables)?;
        if answer.denied.is_some() {
            drop_denied_checks(&mut answer.data);
            checks_denied = answer.denied;
        }
        let Answer { viewer, repository } = github::parse(answer.data)?;
        let mut pages = repository.pull_request;
        let [CommitNode { commit }] = pages.commits.nodes;
        if *head.get_or_insert(commit.oid) != commit.oid || commit.oid != pages.summary.head_ref_oid
        {
            return Ok(None);
        }
        let mut is_last_request = true;
        let new_threads = pages.review_threads.iter_mut().flat_map(|it| &mut it.nodes);
        for thread in new_threads.filter(|it| it.comments.page_info.has_next_page) {
            complete(github, reference, thread)?;
            is_last_request = false;
        }
        threads.add(pages.review_threads)?;
        comments.add(pages.comments)?;
        reviews.add(pages.reviews)?;
        contexts.add_optional(commit.status_check_rollup.map(|it| it.contexts))?;
        suites.add_optional(commit.check_suites)?;
        finished = is_last_request.then_some((
            viewer.login,
            repository.rules,
            pages.summary,
            commit.committed_date,
        ));
    }
}

fn drop_denied_checks(data: &mut Value) {
    for list in ["statusCheckRollup/contexts", "checkSuites"] {
        let path = format!("/repository/pullRequest/commits/nodes/0/commit/{list}/nodes");
        if let Some(Value::Array(nodes)) = data.pointer_mut(&path) {
            nodes.retain(|it| !it.is_null());
        }
    }
}

fn complete(github: &GitHub, reference: &Reference, thread: &mut Thread) -> Result<()> {
    let last = PageInfo {
        has_next_page: false,
        end_cursor: None,
    };
    let first = std::mem::replace(
        &mut thread.comments,
        Page {
            page_info: last,
            nodes: Vec::new(),
        },
    );
    let mut comments = Paged::new("comments in a thread");
    comments.add(Some(first))?;
    while comments.has_more {
        let variables = json!({ "id": thread.id, "after": comments.after });
        let answer: ThreadAnswer = github.graphql(
            &reference.repo,
            include_str!("graphql/thread_comments.graphql"),
            &variables,
        )?;
        comments.add(Some(answer.node.comments))?;
    }
    thread.comments.nodes = comments.items;
    Ok(())
}
