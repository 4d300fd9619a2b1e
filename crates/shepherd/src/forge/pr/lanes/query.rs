//! One GraphQL query for the pull requests of many branches.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::error::Result;
use crate::base::object_id::ObjectId;
use crate::forge::pr::github::{Answer, partial};
use crate::forge::pr::model::{Commit, Page};
use crate::forge::pr::{GitHub, Repo};
use crate::lane::status::{Pull, PullChecks, PullReview, PullState};

/// With up to four searches for each of 50 lanes, this stays within GitHub's 500,000 nodes.
const PAGE: usize = 10;
const MAX_PAGES: usize = 10;

/// The pull requests of one repository whose head branch has one name, in whatever fork.
pub(super) struct Search {
    repo: Repo,
    /// Looks in the repository that `repo` is a fork of, if there is one.
    in_parent: bool,
    /// See [`Pull::is_aside`].
    pub is_aside: bool,
    pub branch: String,
    /// Where a push of the lane updates a branch of this name.
    head: Option<Repo>,
    after: Option<String>,
    is_exhausted: bool,
    found: Vec<Pull>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    number: u32,
    url: String,
    state: String,
    is_draft: bool,
    review_decision: Option<String>,
    head_ref_oid: ObjectId,
    base_ref_name: String,
    is_cross_repository: bool,
    /// `None` once the account is deleted.
    head_repository_owner: Option<Owner>,
    merge_commit: Option<Commit>,
    commits: Nodes<CommitNode<Commit>>,
    latest: Nodes<CommitNode<Checked>>,
    latest_opinionated_reviews: Option<Nodes<State>>,
}

#[derive(Deserialize)]
struct Nodes<T> {
    nodes: Vec<T>,
}

#[derive(Deserialize)]
struct CommitNode<T> {
    commit: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Checked {
    status_check_rollup: Option<State>,
}

#[derive(Deserialize)]
struct State {
    state: String,
}

#[derive(Deserialize)]
struct Owner {
    login: String,
}

/// One request answers all, unless other forks have filled a page with a common name.
pub(super) fn run(github: &GitHub, base: &Repo, mut searches: Vec<&mut Search>) -> Result<()> {
    for _ in 0..MAX_PAGES {
        searches.retain(|it| !it.is_settled());
        if searches.is_empty() {
            break;
        }
        let (query, variables) = request(&searches);
        let Answer { data, denied } = github.graphql_without_checks(base, &query, &variables)?;
        for (position, search) in searches.iter_mut().enumerate() {
            search.add(&data[format!("s{position}")], denied.is_some())?;
        }
    }
    Ok(())
}

/// Names travel only in the variables.
fn request(searches: &[&mut Search]) -> (String, Value) {
    let (mut parameters, mut fields, mut variables) = (String::new(), String::new(), json!({}));
    for (n, search) in searches.iter().enumerate() {
        parameters += &format!(
            "$owner{n}: String! $name{n}: String! $branch{n}: String! $after{n}: String\n"
        );
        let mut list = format!(
            "pullRequests(headRefName: $branch{n}, first: {PAGE}, after: $after{n}, \
             orderBy: {{field: CREATED_AT, direction: DESC}}) {{ ...Namesakes }}"
        );
        if search.in_parent {
            list = format!("parent {{ {list} }}");
        }
        fields += &format!("s{n}: repository(owner: $owner{n}, name: $name{n}) {{ {list} }}\n");
        variables[format!("owner{n}")] = json!(search.repo.owner);
        variables[format!("name{n}")] = json!(search.repo.name);
        variables[format!("branch{n}")] = json!(search.branch);
        variables[format!("after{n}")] = json!(search.after);
    }
    let fragment = include_str!("../graphql/namesakes.graphql");
    let query = format!("query Lanes(\n{parameters}) {{\n{fields}}}\n{fragment}");
    (query, variables)
}

impl Search {
    pub fn new(repo: &Repo, in_parent: bool, branch: &str, head: Option<Repo>) -> Self {
        Self {
            repo: repo.clone(),
            in_parent,
            is_aside: false,
            branch: branch.to_owned(),
            head,
            after: None,
            is_exhausted: false,
            found: Vec::new(),
        }
    }

    /// Whether an older page could hardly matter.
    pub fn is_settled(&self) -> bool {
        let is_own = |it: &Pull| it.is_from_own_branch || self.head.is_none();
        self.is_exhausted || self.found.iter().any(is_own)
    }

    pub fn into_found(self) -> Vec<Pull> {
        self.found
    }

    fn add(&mut self, repository: &Value, may_lack_checks: bool) -> Result<()> {
        let holder = match repository.get("parent") {
            Some(Value::Null) => {
                self.is_exhausted = true;
                return Ok(());
            }
            parent => parent.unwrap_or(repository),
        };
        let page = Page::<Node>::deserialize(&holder["pullRequests"]);
        let Page { page_info, nodes } = page.map_err(|error| partial(&error.to_string()))?;
        (self.after, self.is_exhausted) = (page_info.end_cursor, !page_info.has_next_page);
        for node in nodes {
            self.found.push(self.describe(node, may_lack_checks)?);
        }
        Ok(())
    }

    fn describe(&self, node: Node, may_lack_checks: bool) -> Result<Pull> {
        // An owner has one fork at most. A renamed repository still answers to its old name.
        let is_from = |head: &Repo| match !self.in_parent && head.is_same_as(&self.repo) {
            true => !node.is_cross_repository,
            false => (node.head_repository_owner.as_ref())
                .is_some_and(|it| it.login.eq_ignore_ascii_case(&head.owner)),
        };
        let repo = node
            .url
            .rsplit_once("/pull/")
            .and_then(|it| it.0.parse().ok());
        let repo = repo.ok_or_else(|| partial("a pull request's address is not valid"))?;
        let rollup = node.latest.nodes.last();
        let rollup = rollup.and_then(|it| it.commit.status_check_rollup.as_ref());
        let reviews = node
            .latest_opinionated_reviews
            .iter()
            .flat_map(|it| &it.nodes);
        let has_review = |state| reviews.clone().any(|it| it.state == state);
        Ok(Pull {
            repo: self.repo.beside(repo).to_string(),
            number: node.number,
            state: match &*node.state {
                "OPEN" => PullState::Open,
                "MERGED" => PullState::Merged,
                _ => PullState::Closed,
            },
            draft: node.is_draft,
            checks: match rollup.map(|it| &*it.state) {
                None => (!may_lack_checks).then_some(PullChecks::None),
                Some("SUCCESS") => Some(PullChecks::Passed),
                Some("PENDING" | "EXPECTED") => Some(PullChecks::Pending),
                Some("FAILURE" | "ERROR") => Some(PullChecks::Failed),
                Some(_) => None,
            },
            // GitHub gives a decision only where a rule asks for reviews.
            review: match node.review_decision.as_deref() {
                Some("APPROVED") => PullReview::Approved,
                Some("CHANGES_REQUESTED") => PullReview::ChangesRequested,
                Some(_) => PullReview::Required,
                None if has_review("CHANGES_REQUESTED") => PullReview::ChangesRequested,
                None if has_review("APPROVED") => PullReview::Approved,
                None => PullReview::None,
            },
            head: node.head_ref_oid,
            is_from_own_branch: self.head.as_ref().is_some_and(is_from),
            is_aside: self.is_aside,
            commits: node.commits.nodes.iter().map(|it| it.commit.oid).collect(),
            merge_commit: node.merge_commit.map(|it| it.oid),
            base: node.base_ref_name,
            url: node.url,
        })
    }
}
