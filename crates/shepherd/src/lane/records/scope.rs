//! The paths that a lane is allowed to change.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::base::error::{Code, Error, Result};
use crate::base::git_path::GitPath;

/// Globs relative to the top level. A glob that matches a folder allows all the folder's contents.
#[derive(Debug)]
pub(crate) struct AllowedPaths(GlobSet);

impl AllowedPaths {
    pub fn new(patterns: &[String]) -> Result<Self> {
        Self::called("allowed path", patterns)
    }

    /// `noun` is what an error calls one of the patterns.
    pub fn called(noun: &str, patterns: &[String]) -> Result<Self> {
        let invalid = |pattern: &str, problem: &dyn std::fmt::Display| {
            Error::new(
                Code::InvalidValue,
                format!("the {noun} {pattern:?} {problem}"),
            )
        };
        let mut set = GlobSetBuilder::new();
        for pattern in patterns {
            let parts: Vec<_> = pattern
                .split('/')
                .filter(|it| !matches!(*it, "" | "."))
                .collect();
            if pattern.trim().is_empty() {
                return Err(invalid(pattern, &"is empty"));
            }
            if pattern.starts_with('!') || parts.contains(&"..") {
                return Err(invalid(pattern, &"cannot be negated or lead upwards"));
            }
            let glob = if parts.is_empty() {
                "**".to_owned()
            } else {
                parts.join("/")
            };
            let glob = GlobBuilder::new(&glob).literal_separator(true).build();
            set.add(
                glob.map_err(|error| invalid(pattern, &format!("is no glob: {}", error.kind())))?,
            );
        }
        let set = set.build().map_err(|error| invalid("", &error))?;
        Ok(Self(set))
    }

    pub fn allows(&self, path: &GitPath) -> bool {
        path.with_folders()
            .any(|it| self.0.is_match(OsStr::from_bytes(it)))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("src/**", "src/a/b.rs", true)]
    #[case("src", "src/a/b.rs", true)]
    #[case("./src/", "src/b.rs", true)]
    #[case("src", "src.rs", false)]
    #[case("src/**", "srcs/a.rs", false)]
    #[case("src/**", "SRC/a.rs", false)]
    #[case("*.md", "README.md", true)]
    #[case("*.md", "docs/a.md", false)]
    #[case("**/*.md", "docs/a.md", true)]
    #[case("src/*.{c,h}", "src/a.h", true)]
    #[case(".", "anything/at/all", true)]
    fn globs_are_anchored_at_the_top(
        #[case] glob: &str,
        #[case] path: &str,
        #[case] allowed: bool,
    ) {
        assert_eq!(
            AllowedPaths::new(&[glob.into()])
                .unwrap()
                .allows(&path.into()),
            allowed
        );
    }

    #[rstest]
    fn a_pattern_that_cannot_be_honoured_is_refused(
        #[values("", "!docs", "../x", "[a")] glob: &str,
    ) {
        assert!(AllowedPaths::new(&[glob.into()]).is_err());
    }
}
