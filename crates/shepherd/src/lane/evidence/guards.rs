//! Which files are tests, and which decide what a check means.

use std::collections::BTreeSet;
use std::path::Path;

use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::lane::records::AllowedPaths;

const TEST_FOLDERS: [&str; 10] = [
    "test",
    "tests",
    "__tests__",
    "__snapshots__",
    "testdata",
    "testsuite",
    "e2e",
    "cypress",
    "androidtest",
    "integration_test",
];
const TEST_EXTENSIONS: [&str; 4] = ["bats", "feature", "snap", "t"];
/// Languages that name a test after its class.
const CLASS_EXTENSIONS: [&str; 7] = ["java", "kt", "scala", "groovy", "cs", "php", "swift"];
const PROSE_EXTENSIONS: [&str; 4] = ["md", "mdx", "rst", "adoc"];

/// The files that a lane may not edit or delete unseen.
#[derive(Debug)]
pub(crate) struct Guards {
    globs: AllowedPaths,
    /// Each word of the command that could be a file.
    named: BTreeSet<GitPath>,
}

impl Guards {
    pub fn new(globs: &[String], command: &[String]) -> Result<Self> {
        // A word may be a script for `sh -c`, or a flag with its value.
        let is_break = |c: char| c.is_whitespace() || "=;&|<>()'\"`".contains(c);
        let quoted = command.iter().filter_map(|it| shlex::split(it)).flatten();
        let parts = command.iter().flat_map(|it| it.split(is_break));
        let words = (command.iter().cloned().chain(quoted)).chain(parts.map(str::to_owned));
        let path = |word: &str| {
            // `tests/a.py::case` is one test of a file.
            let file = word.split("::").next().unwrap_or_default();
            GitPath::from(file.trim_start_matches("./"))
        };
        let words = Vec::from_iter(words.filter(|it| !it.is_empty()));
        // After `cd web`, the word `run.sh` names `web/run.sh`.
        let entered = words.windows(2).filter(|it| it[0] == "cd");
        let entered = entered.map(|it| path(it[1].trim_end_matches('/')));
        let below = entered.flat_map(|folder| words.iter().map(move |it| folder.join(path(it))));
        Ok(Self {
            globs: AllowedPaths::called("guard", globs)?,
            named: words.iter().map(|it| path(it)).chain(below).collect(),
        })
    }

    pub fn cover(&self, path: &GitPath) -> bool {
        self.named.contains(path) || self.globs.allows(path)
    }
}

/// The files that count as tests when one side's tests are run on another's code.
pub(crate) struct TestFiles<'a> {
    named: Guards,
    /// Where the command runs, relative to the lane.
    folder: &'a Path,
    guarded: Vec<&'a Guards>,
}

impl<'a> TestFiles<'a> {
    /// `guarded` are the guards of the required checks that `command` stands for.
    pub fn new(command: &[String], folder: &'a Path, guarded: Vec<&'a Guards>) -> Result<Self> {
        Ok(Self {
            named: Guards::new(&[], command)?,
            folder,
            guarded,
        })
    }

    pub fn include(&self, path: &GitPath) -> bool {
        let from_folder = path.as_path().strip_prefix(self.folder).ok();
        is_test(path)
            || (self.named).cover(&from_folder.map_or(path.clone(), GitPath::from))
            || self.guarded.iter().any(|it| it.cover(path))
    }
}

/// Whether the common test runners keep tests, or their data, at such a path.
pub(crate) fn is_test(path: &GitPath) -> bool {
    let path = String::from_utf8_lossy(path);
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_test_folder = |folder: &str| {
        TEST_FOLDERS.contains(&folder)
            || folder.ends_with(".tests")
            || folder.ends_with(".unittests")
            || (folder == "spec" && !is_prose(name.as_bytes()))
    };
    let mut words = stem.split(['_', '.', '-']);
    let (first, last) = (words.next().unwrap_or_default(), words.next_back());
    let is_test_name = matches!(first, "test" | "tests" | "conftest")
        || matches!(last, Some("test" | "tests" | "unittest"))
        || (matches!(last, Some("spec" | "cy")) && !["json", "yaml", "yml"].contains(&extension))
        || (CLASS_EXTENSIONS.contains(&extension)
            && ["Test", "Tests"].iter().any(|it| stem.ends_with(it)));
    let is_workflow = folders.starts_with(".github");
    folders.to_lowercase().split('/').any(is_test_folder)
        || TEST_EXTENSIONS.contains(&extension)
        || (is_test_name && !is_workflow && !is_prose(name.as_bytes()))
}

pub(super) fn is_prose(path: &[u8]) -> bool {
    let extension = path.rsplit(|byte| *byte == b'.').next();
    (PROSE_EXTENSIONS.iter()).any(|it| extension == Some(it.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_test_paths_are_known() {
        let tests = "tests/a.sh crates/x/tests/data/a.json src/test/java/A.java pkg/a_test.go \
                     app/test_views.py conftest.py src/a.test.tsx src/a.spec.js spec/a_spec.rb \
                     src/__tests__/a.js src/ledger/tests.rs Tests/AppTests/A.swift App.Tests/A.cs \
                     src/ParserTest.kt t/basic.t test.js pkg/testdata/in.txt";
        let others = "src/contest.py src/latest.rs docs/spec/wire.md docs/test-plan.md attest/a.go \
                      src/testing.py api-spec.yaml .github/workflows/test.yml src/Latest.java";
        for path in tests.split(' ') {
            assert!(is_test(&path.into()), "{path}");
        }
        for path in others.split(' ') {
            assert!(!is_test(&path.into()), "{path}");
        }
    }

    #[rstest::rstest]
    #[case(&["sh", "check.sh"], "check.sh", true)]
    #[case(&["./ci/run"], "ci/run", true)]
    #[case(&["sh", "-c", "make&&./lint.sh; true"], "lint.sh", true)]
    #[case(&["sh", "-c", "sh 'my check.sh'"], "my check.sh", true)]
    #[case(&["sh", "-c", "cd ./web/ && ./run.sh"], "web/run.sh", true)]
    #[case(&["sh", "-c", "cd web && ./run.sh"], "web/app.js", false)]
    #[case(&["jest", "--config=jest.js"], "jest.js", true)]
    #[case(&["pytest", "a.py::one"], "a.py", true)]
    #[case(&["true"], "golden/a/b.txt", true)]
    #[case(&["ruff", "check", "src"], "src/a.py", false)]
    #[case(&["ruff", "check", "."], "a.py", false)]
    #[case(&["sh", "check.sh"], "sub/check.sh", false)]
    fn globs_and_named_files_are_guarded(
        #[case] command: &[&str],
        #[case] path: &str,
        #[case] is_covered: bool,
    ) {
        let command = Vec::from_iter(command.iter().map(ToString::to_string));
        let guards = Guards::new(&["golden".into()], &command).unwrap();
        assert_eq!(guards.cover(&path.into()), is_covered);
    }
}
