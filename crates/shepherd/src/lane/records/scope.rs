//! The paths that a lane is allowed to change.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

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
            let build = |glob: &str| GlobBuilder::new(glob).literal_separator(true).build();
            // Web frameworks name folders `[id]`, and project templates `{{name}}`.
            let literal = |brackets: [char; 2]| {
                let escape = |c| match brackets.contains(&c) {
                    true => format!("\\{c}"),
                    false => c.to_string(),
                };
                let has_both = brackets.iter().all(|it| glob.contains(*it));
                build(&String::from_iter(glob.chars().map(escape)))
                    .ok()
                    .filter(|_| has_both)
            };
            let mut readings =
                Vec::from_iter([['[', ']'], ['{', '}']].into_iter().filter_map(literal));
            match build(&glob) {
                Ok(glob) => readings.push(glob),
                Err(_) if !readings.is_empty() => {}
                Err(error) => {
                    return Err(invalid(pattern, &format!("is no glob: {}", error.kind())));
                }
            }
            for reading in readings {
                set.add(reading);
            }
        }
        let set = set.build().map_err(|error| invalid("", &error))?;
        Ok(Self(set))
    }

    /// Refuses what can match no file of a lane, though a stored ledger may hold it.
    pub fn check_typed(patterns: &[String]) -> Result<()> {
        Self::new(patterns)?;
        for pattern in patterns {
            let mut after_backslashes = pattern.split('\\').skip(1);
            let problem = if pattern.starts_with('/') || pattern.starts_with("~/") {
                "is absolute; give it from the lane's top level, as in src/**"
            } else if after_backslashes.any(|it| it.starts_with(char::is_alphanumeric)) {
                "has a backslash; put / between folders"
            } else if pattern.split('/').any(|it| it == ".git") {
                "lies in .git, where a lane has no files"
            } else if pattern.trim() != pattern {
                "starts or ends with white space"
            } else if pattern.starts_with(":(")
                || pattern.starts_with(":!")
                || pattern.starts_with(":/")
            {
                "is a Git pathspec; give a plain glob"
            } else {
                continue;
            };
            let message = format!("the allowed path {pattern:?} {problem}");
            return Err(Error::new(Code::InvalidValue, message));
        }
        Ok(())
    }

    /// The same, except that `/src` passes for `src` unless the machine has such a folder and `top` has none.
    pub fn check_anchored(patterns: &[String], top: &Path) -> Result<()> {
        let is_inside = |rest: &&str| {
            let first = rest.split('/').next().unwrap_or_default();
            top.join(first).exists() || !Path::new("/").join(first).exists()
        };
        let relative = |it: &String| {
            it.strip_prefix('/')
                .filter(is_inside)
                .map_or(it.clone(), |it| format!("./{it}"))
        };
        Self::check_typed(&Vec::from_iter(patterns.iter().map(relative)))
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
    #[case("app/[id]/page.tsx", "app/[id]/page.tsx", true)]
    #[case("app/[user-id]/*.{ts,tsx}", "app/[user-id]/page.tsx", true)]
    #[case("app/[[...slug]]", "app/[[...slug]]/page.tsx", true)]
    #[case("app/[id]", "app/[other]/page.tsx", false)]
    #[case("src/[ab].c", "src/a.c", true)]
    #[case("{{name}}/**", "{{name}}/a.py", true)]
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

    #[rstest]
    fn a_typed_pattern_that_can_match_nothing_is_refused(
        #[values("/etc/passwd", "~/src", r"src\lib", ".git/hooks", "src ", ":!docs")] glob: &str,
    ) {
        assert!(AllowedPaths::check_typed(&[glob.into()]).is_err());
        assert!(AllowedPaths::check_anchored(&[glob.into()], Path::new("/proc")).is_err());
    }
}
