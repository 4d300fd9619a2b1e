//! Which pull request is meant.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::GitHub;
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::text::ShellCommand;
use crate::git::{Git, Repository};

/// The parts hold nothing that is special to a shell, a URL or an option parser.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Repo {
    /// `None` leaves the choice to gh.
    pub host: Option<String>,
    pub owner: String,
    pub name: String,
    /// Whether gh finds the host from the bare name.
    is_host_implied: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Reference {
    #[schemars(with = "String")]
    pub repo: Repo,
    pub number: u32,
}

impl FromStr for Repo {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bare = text
            .trim()
            .trim_start_matches("https://")
            .trim_end_matches('/');
        let parts: Vec<_> = bare
            .strip_suffix(".git")
            .unwrap_or(bare)
            .split('/')
            .collect();
        let is_plain = |part: &&str| {
            !part.is_empty()
                && part
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let (host, owner, name) = match parts[..] {
            _ if !parts.iter().all(is_plain) || bare.starts_with('-') => None,
            [owner, name] => Some((None, owner, name)),
            [host, owner, name] => Some((Some(host.to_lowercase()), owner, name)),
            _ => None,
        }
        .ok_or("expected OWNER/NAME or HOST/OWNER/NAME")?;
        Ok(Self {
            host,
            owner: owner.to_owned(),
            name: name.to_owned(),
            is_host_implied: false,
        })
    }
}

impl Repo {
    /// gh takes a bare name for one on GH_HOST, if that variable is set.
    pub(super) fn spelled_for(self, context: &Context) -> Self {
        let is_host_implied = self.host.as_deref() == Some("github.com")
            && context.variable_text("GH_HOST").is_none();
        Self {
            is_host_implied,
            ..self
        }
    }

    /// Another repository of this host.
    pub(super) fn beside(&self, other: Self) -> Self {
        Self {
            owner: other.owner,
            name: other.name,
            ..self.clone()
        }
    }

    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        self.host == other.host
            && self.owner.eq_ignore_ascii_case(&other.owner)
            && self.name.eq_ignore_ascii_case(&other.name)
    }
}

impl fmt::Display for Repo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.host
            .iter()
            .filter(|_| !self.is_host_implied)
            .try_for_each(|host| write!(f, "{host}/"))?;
        write!(f, "{}/{}", self.owner, self.name)
    }
}

impl Serialize for Repo {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Reference {
    /// What is not given, gh finds by the rules of its own commands: forks and all.
    pub fn resolve(
        github: &GitHub,
        number: Option<u32>,
        repo: Option<Repo>,
        here: &Path,
    ) -> Result<Self> {
        #[derive(Deserialize)]
        struct Found {
            url: String,
        }
        let mut args = Vec::from(["pr", "view", "--json", "url"].map(str::to_owned));
        match (number, repo.map(|it| it.spelled_for(github.context()))) {
            (Some(number), Some(repo)) => return Ok(Self { repo, number }),
            (Some(number), None) => args.push(number.to_string()),
            (None, Some(repo)) => args.extend([
                format!("--repo={repo}"),
                "--".into(),
                current_branch(github.context(), here)?,
            ]),
            (None, None) => {}
        }
        let Found { url } = github.command(&args, here)?;
        let parse = |(repo, number): (&str, &str)| {
            Some(Self {
                repo: repo.parse::<Repo>().ok()?.spelled_for(github.context()),
                number: number.parse().ok()?,
            })
        };
        let found = url.rsplit_once("/pull/").and_then(parse);
        found.ok_or_else(|| {
            Error::new(
                Code::GitHubFailed,
                format!("{url:?} is not the address of a pull request"),
            )
        })
    }

    /// `program WORDS NUMBER --repo REPO`
    pub fn command(&self, program: &'static str, words: [&str; 2]) -> ShellCommand {
        ShellCommand::new(program).args(words).args([
            &self.number.to_string(),
            "--repo",
            &self.repo.to_string(),
        ])
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}", self.repo, self.number)
    }
}

fn current_branch(context: &Context, here: &Path) -> Result<String> {
    let head = Repository::discover(&Git::locate(context)?, here)?.head()?;
    // gh would take a branch called `12` for a number.
    let name = head
        .branch()
        .map(|it| it.short())
        .filter(|it| it.trim_start_matches('#').parse::<u64>().is_err());
    let message = "this checkout has no branch by which to find a pull request; give its number";
    name.map(str::to_owned)
        .ok_or_else(|| Error::new(Code::InvalidValue, message))
}
