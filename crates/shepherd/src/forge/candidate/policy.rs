//! The kinds of branch that a project has, and which kind may be proposed to which.

use std::collections::BTreeMap;
use std::path::Path;

use regex_lite::{Captures, Regex};
use serde::Deserialize;

use super::event::{Claim, Proposal};
use crate::base::error::{Code, Error, Result};
use crate::base::fs::{self, Version1};
use crate::base::refname::FullRef;
use crate::base::template::embedded;
use crate::base::text::MIB;

const DEFAULT: &str = embedded!("ci-policy.toml");
const TRUNK: &str = embedded!("ci-policy-trunk.toml");

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Policy {
    #[serde(default, rename = "version")]
    _version: Version1,
    forks: Option<bool>,
    #[serde(default)]
    kinds: BTreeMap<String, Pattern>,
    #[serde(default, rename = "relation")]
    relations: Vec<Relation>,
    #[serde(skip)]
    is_default: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Relation {
    from: String,
    to: String,
    /// The named groups that must have matched the same text on both sides.
    #[serde(default)]
    same: Vec<String>,
}

/// Matches a whole branch name. `\d` and `\w` are ASCII.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex, String);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.trim_start_matches('^').starts_with("refs/") {
            return Err("a pattern matches the name below refs/heads/; leave that out".into());
        }
        let text = text.trim_end_matches(['\r', '\n']).to_owned();
        if text.trim() != text {
            return Err("the pattern starts or ends with a space, as no branch does".into());
        }
        // Alone first: `a)|(b` is only valid inside the anchors, and would escape the anchors. The
        // newline ends any comment of a verbose pattern, and is otherwise ignored.
        let whole = Regex::new(&text).and_then(|_| Regex::new(&format!("\\A(?:{text}(?x)\n)\\z")));
        whole
            .map(|it| Self(it, text.clone()))
            .map_err(|error| format!("{text:?} is not a regular expression: {error}"))
    }
}

impl Policy {
    pub fn load(path: Option<&Path>) -> Result<Self> {
        match path {
            // The name wins over a file, since some projects keep a launcher called `trunk`.
            Some(name) if name.as_os_str() == "trunk" => {
                Self::parse(TRUNK.as_bytes(), Path::new("the trunk policy"))
            }
            Some(path) => Self::parse(&fs::read_input(path, MIB)?, path),
            None => Ok(Self {
                is_default: true,
                ..Self::parse(DEFAULT.as_bytes(), Path::new("the default policy"))?
            }),
        }
    }

    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let policy: Self = fs::parse_toml(bytes, path)?;
        let is_empty = policy.kinds.is_empty();
        let fault =
            is_empty.then(|| "has no [kinds], and replaces the whole default policy".into());
        match fault.or_else(|| policy.relations.iter().find_map(|it| policy.fault_in(it))) {
            Some(fault) => Err(Error::new(Code::InvalidFile, fault).at(path)),
            None => Ok(policy),
        }
    }

    fn fault_in(&self, Relation { from, to, same }: &Relation) -> Option<String> {
        let fault = [from, to].into_iter().find_map(|kind| {
            let Some(Pattern(pattern, _)) = self.kinds.get(kind) else {
                return Some(format!("[kinds] has no {kind:?}"));
            };
            let lacks = |group: &&String| !pattern.capture_names().any(|it| it == Some(group));
            let group = same.iter().find(lacks)?;
            Some(format!("the pattern of {kind} has no group (?<{group}>…)"))
        })?;
        Some(format!("in the relation from {from} to {to}: {fault}"))
    }

    pub(super) fn admit(&self, claim: &Claim) -> Result<()> {
        if let Proposal::Queue(target) = &claim.proposal {
            return self.admit_queue(&target.name);
        }
        let is_from_fork = claim.pull().is_some_and(|pull| pull.is_from_fork);
        if is_from_fork && self.forks == Some(false) {
            return Err(refused("the policy admits no pull request from a fork"));
        }
        let target = claim.target().map(|target| &target.name);
        if !is_from_fork && target == Some(&claim.head.name) {
            return Err(refused(format!("{} is its own target", claim.head.name)));
        }
        self.relate(&claim.head.name, target)
    }

    /// A group's name does not say where its pull requests came from. Each was judged by itself.
    fn admit_queue(&self, target: &FullRef) -> Result<()> {
        let kinds = self.kinds_of(target)?;
        match self.relations.iter().any(|it| kinds.contains_key(&it.to)) {
            true => Ok(()),
            false => Err(refused(format!(
                "nothing may target {target}: the policy has no relation to {}",
                names(&kinds)
            ))),
        }
    }

    pub fn relate(&self, head: &FullRef, target: Option<&FullRef>) -> Result<()> {
        let sources = self.kinds_of(head)?;
        let Some(target) = target else { return Ok(()) };
        let targets = self.kinds_of(target)?;
        let mut fault = format!(
            "the policy has no relation from {} to {}",
            names(&sources),
            names(&targets)
        );
        for Relation { from, to, same } in &self.relations {
            let Some((left, right)) = sources.get(from).zip(targets.get(to)) else {
                continue;
            };
            let differs = |group: &&String| {
                let [left, right] = [left, right].map(|it| Some(it.name(group)?.as_str()));
                left.is_none() || left != right
            };
            match same.iter().find(differs) {
                Some(group) => fault = format!("from {from} to {to}, the {group} must be the same"),
                None => return Ok(()),
            }
        }
        Err(refused(format!("{head} may not target {target}: {fault}")))
    }

    fn kinds_of<'a>(&self, branch: &'a FullRef) -> Result<BTreeMap<&String, Captures<'a>>> {
        let found: BTreeMap<_, _> = (self.kinds.iter())
            .filter_map(|(kind, it)| Some((kind, it.0.captures(branch.branch_name()?)?)))
            .collect();
        if found.is_empty() {
            let kinds = self
                .kinds
                .iter()
                .map(|(kind, it)| format!("{kind} is /{}/", it.1));
            let kinds = Vec::from_iter(kinds).join(", ");
            let cure = match self.is_default {
                true => "; for plain feature branches, use --policy trunk",
                false => "",
            };
            return Err(refused(format!(
                "{branch} is no kind of branch that the policy knows: {kinds}{cure}"
            )));
        }
        Ok(found)
    }
}

fn names<T>(kinds: &BTreeMap<impl AsRef<str>, T>) -> String {
    Vec::from_iter(kinds.keys().map(AsRef::as_ref)).join(" or ")
}

fn refused(message: impl Into<String>) -> Error {
    Error::new(Code::AgainstPolicy, message)
}
