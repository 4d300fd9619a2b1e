//! Reads what a GitHub event claims. Nothing in a payload is believed until the remote agrees.

use std::path::Path;

use serde::Deserialize;

use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;
use crate::base::text::{MIB, start_of};

/// GitHub's own limit is 25 MB.
const MAX_PAYLOAD: usize = 32 * MIB;
const MAX_FIELD: usize = 1024;

/// A ref, and the commit that the ref is said to name.
#[derive(Clone, Debug)]
pub(super) struct Pin {
    pub name: FullRef,
    pub commit: ObjectId,
}

#[derive(Debug)]
pub(super) struct Claim {
    pub head: Pin,
    pub proposal: Proposal,
}

/// What is to become of the head.
#[derive(Debug)]
pub(super) enum Proposal {
    /// The head was pushed, and has no target.
    Nothing,
    FastForward(Pin),
    Merge(Pull),
    /// A merge queue has built the head on this commit: the target's, or that of an earlier entry.
    Queue(Pin),
}

#[derive(Debug)]
pub(super) struct Pull {
    number: u64,
    /// GitHub does not refresh this commit each time the base moves, so only the name counts.
    pub base: Pin,
    pub merge: Option<ObjectId>,
    pub is_from_fork: bool,
    /// Only its title or description was edited.
    pub is_metadata_only: bool,
}

impl Pin {
    fn parse(name: Field, commit: Field) -> Result<Self> {
        Ok(Self {
            name: name.parse(FullRef::parse_branch)?,
            commit: commit.parse(exact_commit)?,
        })
    }

    pub fn confirm(&self, found: Option<ObjectId>) -> Result<()> {
        let Self { name, commit } = self;
        let message = match found {
            Some(found) if found == *commit => return Ok(()),
            Some(found) => format!(
                "{name} has moved: it names {found}, and not {commit}; a re-run repeats the old event, so push or dispatch anew"
            ),
            None => return Err(missing(name)),
        };
        Err(Error::new(Code::RefMoved, message))
    }
}

pub(super) fn missing(name: &FullRef) -> Error {
    Error::new(Code::RefMoved, format!("the remote has no {name}"))
}

impl Claim {
    pub fn read(event: &str, payload: &Path, merge: Option<&str>) -> Result<Self> {
        let bytes = || fs::read_input(payload, MAX_PAYLOAD);
        match event {
            "pull_request" => fs::parse_json::<PullEvent>(&bytes()?, payload)?.claim(merge),
            "merge_group" => fs::parse_json::<MergeGroupEvent>(&bytes()?, payload)?.claim(),
            "push" => fs::parse_json::<Push>(&bytes()?, payload)?.claim(),
            "repository_dispatch" => fs::parse_json::<RepositoryDispatch>(&bytes()?, payload)?
                .client_payload
                .claim(),
            "workflow_dispatch" => fs::parse_json::<WorkflowDispatch>(&bytes()?, payload)?
                .inputs
                .claim(),
            _ => Err(refused(format!(
                "the event {:?} is not supported; use pull_request, merge_group, push, \
                 repository_dispatch or workflow_dispatch",
                start_of(event, MAX_FIELD)
            ))),
        }
    }

    pub fn target(&self) -> Option<&Pin> {
        match &self.proposal {
            Proposal::Nothing => None,
            Proposal::FastForward(target)
            | Proposal::Queue(target)
            | Proposal::Merge(Pull { base: target, .. }) => Some(target),
        }
    }

    pub fn pull(&self) -> Option<&Pull> {
        match &self.proposal {
            Proposal::Merge(pull) => Some(pull),
            _ => None,
        }
    }

    /// The remote's refs that must still name their commits. A fork's branch is not on the remote,
    /// so GitHub's copy of the branch stands in.
    pub fn pins(&self) -> Vec<Pin> {
        let fork = self.pull().filter(|pull| pull.is_from_fork);
        let head = Pin {
            name: fork.map_or(self.head.name.clone(), |it| FullRef::pull_head(it.number)),
            commit: self.head.commit,
        };
        match &self.proposal {
            Proposal::FastForward(target) => vec![head, target.clone()],
            _ => vec![head],
        }
    }

    pub fn merge_ref(&self) -> Option<FullRef> {
        self.pull().map(|pull| FullRef::pull_merge(pull.number))
    }
}

/// A payload's text, with the name that errors give the text.
struct Field<'a>(&'static str, &'a str);

impl Field<'_> {
    fn parse<T>(&self, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        let Self(key, text) = self;
        if text.len() > MAX_FIELD {
            let message = format!("{key} is longer than {MAX_FIELD} bytes");
            return Err(Error::new(Code::TooLarge, message));
        }
        parse(text).map_err(|it| Error::new(it.code, format!("{key}: {}", it.message)))
    }
}

fn exact_commit(text: &str) -> Result<ObjectId> {
    let commit: ObjectId = text.parse()?;
    match commit.to_string() == text {
        true => Ok(commit),
        false => Err(refused(format!("write {text} in lower case"))),
    }
}

fn refused(message: impl Into<String>) -> Error {
    Error::new(Code::InvalidValue, message)
}

#[derive(Deserialize)]
struct RepositoryDispatch {
    client_payload: Dispatch,
}

#[derive(Deserialize)]
struct WorkflowDispatch {
    inputs: Dispatch,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with ref, sha, target and target_sha")]
struct Dispatch {
    /// Without this, a list of four strings would do.
    #[serde(flatten)]
    _others: serde::de::IgnoredAny,
    r#ref: String,
    sha: String,
    target: String,
    target_sha: String,
}

impl Dispatch {
    fn claim(self) -> Result<Claim> {
        let head = Pin::parse(Field("ref", &self.r#ref), Field("sha", &self.sha))?;
        let target = Pin::parse(
            Field("target", &self.target),
            Field("target_sha", &self.target_sha),
        )?;
        let proposal = Proposal::FastForward(target);
        Ok(Claim { head, proposal })
    }
}

#[derive(Deserialize)]
struct Push {
    r#ref: String,
    after: String,
    #[serde(default)]
    deleted: bool,
}

impl Push {
    fn claim(self) -> Result<Claim> {
        let head = Pin::parse(Field("ref", &self.r#ref), Field("after", &self.after))?;
        if self.deleted || head.commit.as_bytes().iter().all(|byte| *byte == 0) {
            return Err(refused(format!("the push deleted {}", head.name)));
        }
        let proposal = Proposal::Nothing;
        Ok(Claim { head, proposal })
    }
}

#[derive(Deserialize)]
struct MergeGroupEvent {
    action: Option<String>,
    merge_group: MergeGroup,
}

#[derive(Deserialize)]
struct MergeGroup {
    head_ref: String,
    head_sha: String,
    base_ref: String,
    base_sha: String,
}

impl MergeGroupEvent {
    fn claim(self) -> Result<Claim> {
        let group = &self.merge_group;
        if self.action.as_deref() == Some("destroyed") {
            return Err(refused("the merge group has left the queue"));
        }
        let head = Pin::parse(
            Field("head_ref", &group.head_ref),
            Field("head_sha", &group.head_sha),
        )?;
        let base = Pin::parse(
            Field("base_ref", &group.base_ref),
            Field("base_sha", &group.base_sha),
        )?;
        let queue = format!("refs/heads/gh-readonly-queue/{}/", base.name.short());
        if !head.name.as_str().starts_with(&queue) {
            return Err(refused(format!(
                "head_ref: {} is not under {queue}",
                head.name
            )));
        }
        let proposal = Proposal::Queue(base);
        Ok(Claim { head, proposal })
    }
}

#[derive(Deserialize)]
struct PullEvent {
    action: Option<String>,
    number: Option<u64>,
    changes: Option<Changes>,
    repository: Option<Repository>,
    pull_request: PullRequest,
}

#[derive(Deserialize)]
struct Changes {
    base: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct PullRequest {
    number: Option<u64>,
    state: Option<String>,
    head: Side,
    base: Side,
    merge_commit_sha: Option<String>,
}

#[derive(Deserialize)]
struct Side {
    r#ref: String,
    sha: String,
    repo: Option<Repository>,
}

#[derive(Deserialize, PartialEq)]
struct Repository {
    id: Option<u64>,
    full_name: Option<String>,
}

impl PullEvent {
    fn claim(self, merge: Option<&str>) -> Result<Claim> {
        let PullRequest { head, base, .. } = &self.pull_request;
        let is_closed = |word: &Option<String>| word.as_deref() == Some("closed");
        if is_closed(&self.action) || is_closed(&self.pull_request.state) {
            return Err(refused("the pull request is closed"));
        }
        let pin = |side: &Side, [name, commit]: [&'static str; 2]| {
            let branch = format!("refs/heads/{}", side.r#ref);
            Pin::parse(Field(name, &branch), Field(commit, &side.sha))
        };
        // After a push, the payload can still name the merge of the head before.
        let merge = merge.or(self.pull_request.merge_commit_sha.as_deref());
        let merge = merge.map(|text| Field("the merge commit", text).parse(exact_commit));
        let pull = Pull {
            number: (self.pull_request.number.or(self.number))
                .ok_or_else(|| refused("the pull request has no number"))?,
            base: pin(base, ["base.ref", "base.sha"])?,
            merge: merge.transpose()?,
            is_from_fork: head.repo.as_ref() != base.repo.as_ref().or(self.repository.as_ref()),
            is_metadata_only: self.action.as_deref() == Some("edited")
                && self.changes.is_none_or(|changes| changes.base.is_none()),
        };
        Ok(Claim {
            head: pin(head, ["head.ref", "head.sha"])?,
            proposal: Proposal::Merge(pull),
        })
    }
}
