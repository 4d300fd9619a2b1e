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
    Npm,
    /// A Python that can make an editable install offline. Its path is `{python}`.
    Pip,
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
            Self::Npm => "npm",
            Self::Pip => "pip",
        }
    }

    pub fn is_git(self) -> bool {
        matches!(self, Self::CurrentGit | Self::OldGit)
    }

    pub fn program(self) -> Option<&'static PathBuf> {
        static FOUND: [OnceLock<Option<PathBuf>>; 6] = [const { OnceLock::new() }; 6];
        let find = || match self {
            Self::Pip => which::which_all("python3").ok()?.find(|it| can_install(it)),
            Self::GitLfs | Self::GitCrypt | Self::Npm => which::which(self.name()).ok(),
            Self::CurrentGit => gitfixture::current_git(),
            Self::OldGit => gitfixture::old_git(),
        };
        FOUND[self as usize].get_or_init(find).as_ref()
    }
}

fn can_install(python: &Path) -> bool {
    #[expect(clippy::disallowed_methods, reason = "there is no fixture yet")]
    let mut probe = std::process::Command::new(python);
    // A version manager's shim would not find its Python under a fixture's HOME.
    probe
        .env_clear()
        .args(["-c", "import setuptools, venv, wheel, pip"]);
    probe.output().is_ok_and(|it| it.status.success())
}

/// Fails if a program is missing, which is how `--include-ignored` lets nothing be skipped.
pub fn fixture(needs: &[Need], variant: Variant) -> Fixture {
    for need in needs {
        assert!(need.program().is_some(), "needs {}", need.name());
    }
    let git = needs.iter().find(|need| need.is_git());
    let mut fixture = match git.and_then(|need| need.program()) {
        Some(git) => Fixture::with_git(git.clone(), variant),
        None => Fixture::new(variant),
    };
    let pip = needs.iter().find(|need| matches!(need, Need::Pip));
    if let Some(python) = pip.and_then(|need| need.program()) {
        fixture.remember("python", python.to_str().unwrap());
    }
    fixture
}
