//! The outside programs that a file can ask for.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gitfixture::{Fixture, Variant};
use serde::Deserialize;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Need {
    GitLfs,
    GitCrypt,
    CurrentGit,
    OldGit,
}

impl Need {
    /// A file that cannot be read needs nothing, so that its tests run and say what is wrong.
    pub fn stated_in(path: &Path) -> Vec<Self> {
        #[derive(Deserialize)]
        struct Header {
            needs: Vec<Need>,
        }
        let text = std::fs::read_to_string(path).unwrap_or_default();
        toml::from_str(&text).map_or(Vec::new(), |header: Header| header.needs)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::GitLfs => "git-lfs",
            Self::GitCrypt => "git-crypt",
            Self::CurrentGit => "current-git",
            Self::OldGit => "old-git",
        }
    }

    pub fn is_git(self) -> bool {
        matches!(self, Self::CurrentGit | Self::OldGit)
    }

    pub fn program(self) -> Option<&'static PathBuf> {
        static FOUND: [OnceLock<Option<PathBuf>>; 4] = [const { OnceLock::new() }; 4];
        let find = || match self {
            Self::GitLfs | Self::GitCrypt => which::which(self.name()).ok(),
            Self::CurrentGit => gitfixture::current_git(),
            Self::OldGit => gitfixture::old_git(),
        };
        FOUND[self as usize].get_or_init(find).as_ref()
    }
}

/// Fails if a program is missing, which is how `--include-ignored` lets nothing be skipped.
pub fn fixture(needs: &[Need], variant: Variant) -> Fixture {
    for need in needs {
        assert!(need.program().is_some(), "needs {}", need.name());
    }
    let git = needs.iter().find(|need| need.is_git());
    match git.and_then(|need| need.program()) {
        Some(git) => Fixture::with_git(git.clone(), variant),
        None => Fixture::new(variant),
    }
}
