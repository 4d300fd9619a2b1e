//! Fully qualified ref names.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::error::{Code, Error};

const BRANCHES: &str = "refs/heads/";

/// A well-formed name under `refs/`. Git can take it for neither an option nor a revision range.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
pub(crate) struct FullRef(String);

impl FullRef {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name below `refs/heads/`, if this is a branch.
    pub fn branch_name(&self) -> Option<&str> {
        self.0.strip_prefix(BRANCHES)
    }

    pub fn is_remote(&self) -> bool {
        self.0.starts_with("refs/remotes/")
    }

    /// The name without its `refs/…/` prefix.
    pub fn short(&self) -> &str {
        let prefixes = [BRANCHES, "refs/tags/", "refs/remotes/"];
        let mut shortened = prefixes.iter().filter_map(|it| self.0.strip_prefix(it));
        shortened.next().unwrap_or(&self.0)
    }

    /// GitHub's copy of a pull request's head.
    pub fn pull_head(number: u64) -> Self {
        Self(format!("refs/pull/{number}/head"))
    }

    /// GitHub's test merge of a pull request.
    pub fn pull_merge(number: u64) -> Self {
        Self(format!("refs/pull/{number}/merge"))
    }

    /// Parses a full ref that must be a branch.
    pub fn parse_branch(text: &str) -> Result<Self, Error> {
        let name: Self = text.parse()?;
        match name.branch_name() {
            Some(_) => Ok(name),
            None => Err(invalid(text, "is not a branch under refs/heads/")),
        }
    }
}

impl FromStr for FullRef {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if !text.starts_with("refs/") {
            return Err(invalid(text, "is not a full ref such as refs/heads/main"));
        }
        if !is_well_formed(text) {
            return Err(invalid(text, "is not a valid ref name"));
        }
        Ok(Self(text.to_owned()))
    }
}

/// The rules of `git check-ref-format`.
fn is_well_formed(name: &str) -> bool {
    let bad_part = |part: &str| part.is_empty() || part.starts_with('.') || part.ends_with(".lock");
    let bad_char = |c: char| c.is_ascii_control() || " ~^:?*[\\".contains(c);
    !(name.split('/').any(bad_part)
        || name.contains(bad_char)
        || name.contains("..")
        || name.contains("@{")
        || name.ends_with('.'))
}

fn invalid(text: &str, problem: &str) -> Error {
    Error::new(Code::InvalidValue, format!("{text:?} {problem}"))
}

impl fmt::Display for FullRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    fn valid_names_parse(
        #[values("refs/heads/lane/a.1", "refs/tags/v1", "refs/heads/é$(x)", "refs/x/@")] name: &str,
    ) {
        assert_eq!(name.parse::<FullRef>().unwrap().as_str(), name);
    }

    #[rstest]
    fn anything_git_could_reinterpret_is_refused(
        #[values(
            "main",
            "HEAD",
            "--all",
            "refs/",
            "refs/heads//a",
            "refs/heads/a..b",
            "refs/heads/a^",
            "refs/heads/a@{1}",
            "refs/heads/a\n",
            "refs/heads/*",
            "refs/heads/.a",
            "refs/heads/a.",
            "refs/heads/a.lock"
        )]
        name: &str,
    ) {
        assert!(name.parse::<FullRef>().is_err());
    }
}
