//! What a scenario can ask of the machine.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::Deserialize;

use crate::{Fixture, Variant, tools};

/// An entry of a scenario's `needs`. Where one is not met, the scenario is to be skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Need {
    /// `git-lfs` on `PATH`.
    GitLfs,
    /// `git-crypt` on `PATH`.
    GitCrypt,
    /// [`current_git`](crate::current_git), which the fixture then uses.
    CurrentGit,
    /// [`old_git`](crate::old_git), which the fixture then uses.
    OldGit,
    /// `npm` on `PATH`.
    Npm,
    /// A Python that can make an editable install offline. Its path is `{python}`.
    Pip,
    /// A disk that takes names that are not UTF-8, as APFS does not.
    NonUtf8Names,
    /// A disk on which `a` and `A` are two files.
    CaseSensitive,
    /// Linux itself.
    Linux,
}

impl Need {
    /// As a file spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::GitLfs => "git-lfs",
            Self::GitCrypt => "git-crypt",
            Self::CurrentGit => "current-git",
            Self::OldGit => "old-git",
            Self::Npm => "npm",
            Self::Pip => "pip",
            Self::NonUtf8Names => "non-utf8-names",
            Self::CaseSensitive => "case-sensitive",
            Self::Linux => "linux",
        }
    }

    /// Whether it picks the fixture's Git.
    pub fn is_git(self) -> bool {
        matches!(self, Self::CurrentGit | Self::OldGit)
    }

    /// Whether this machine has it.
    pub fn is_met(self) -> bool {
        match self {
            Self::NonUtf8Names => tools::takes_non_utf8_names(),
            Self::CaseSensitive => tools::is_case_sensitive(),
            Self::Linux => cfg!(target_os = "linux"),
            _ => self.program().is_some(),
        }
    }

    fn program(self) -> Option<&'static PathBuf> {
        const NEEDS: usize = Need::Linux as usize + 1;
        static FOUND: [OnceLock<Option<PathBuf>>; NEEDS] = [const { OnceLock::new() }; NEEDS];
        let find = || match self {
            Self::Pip => which::which_all("python3").ok()?.find(|it| can_install(it)),
            Self::GitLfs | Self::GitCrypt | Self::Npm => which::which(self.name()).ok(),
            Self::CurrentGit => tools::current_git(),
            Self::OldGit => tools::old_git(),
            Self::NonUtf8Names | Self::CaseSensitive | Self::Linux => None,
        };
        FOUND[self as usize].get_or_init(find).as_ref()
    }
}

fn can_install(python: &Path) -> bool {
    let mut probe = std::process::Command::new(python);
    // A version manager's shim would not find its Python under a fixture's HOME.
    probe
        .env_clear()
        .args(["-c", "import setuptools, venv, wheel, pip"]);
    probe.output().is_ok_and(|it| it.status.success())
}

impl Fixture {
    /// Builds the repository with the programs that `needs` name, and panics if a need is not met.
    pub fn with_needs(needs: &[Need], variant: Variant) -> Self {
        for need in needs {
            assert!(need.is_met(), "needs {}", need.name());
        }
        let git = needs.iter().find(|need| need.is_git());
        let mut fixture = match git.and_then(|need| need.program()) {
            Some(git) => Self::with_git(git.clone(), variant),
            None => Self::new(variant),
        };
        let pip = needs.iter().find(|need| **need == Need::Pip);
        if let Some(python) = pip.and_then(|need| need.program()) {
            fixture.remember("python", python);
        }
        fixture
    }
}
