//! A private folder, and an environment that takes nothing but `PATH` from the user.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::{Variant, tools};

const GITCONFIG: &str = "\
[user]
name = Fixture
email = fixture@example.invalid
[init]
defaultBranch = main
[core]
fsync = none
[protocol \"file\"]
allow = always
[maintenance]
auto = false
";

pub(crate) struct Sandbox {
    _folder: TempDir,
    root: PathBuf,
    pub git: PathBuf,
    variant: Variant,
}

impl Sandbox {
    pub fn new(git: PathBuf, variant: Variant) -> Self {
        let keep = std::env::var_os("GITFIXTURE_KEEP").is_some();
        let mut builder = tempfile::Builder::new();
        let folder = builder
            .prefix("gitfixture-")
            .disable_cleanup(keep)
            .tempdir_in(tools::temporary_folder());
        let folder = folder.expect("a temporary folder");
        let root = folder.path().canonicalize().unwrap();
        if keep {
            eprintln!("keeping {}", root.display());
        }
        for name in ["repos", "home", "tmp", "calls"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        fs::write(root.join("home/.gitconfig"), GITCONFIG).unwrap();
        Self {
            _folder: folder,
            root,
            git,
            variant,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// A command whose `git` is the recording wrapper.
    pub fn command(&self, program: impl AsRef<OsStr>, folder: &Path) -> Command {
        let recorder = Path::new(env!("CARGO_MANIFEST_DIR")).join("recorder");
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::iter::once(recorder).chain(std::env::split_paths(&inherited));
        let mut command = Command::new(program);
        command
            .current_dir(folder)
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", std::env::join_paths(path).unwrap())
            .env("HOME", self.path("home"))
            .env("TMPDIR", self.path("tmp"))
            .env("LC_ALL", "C")
            .env("FIXTURE_GIT", &self.git)
            .env("FIXTURE_GIT_CALLS", self.path("calls"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_ATTR_NOSYSTEM", "1")
            .env("GIT_EDITOR", ":")
            .env("GIT_AUTHOR_DATE", "2020-01-01T00:00:00Z")
            .env("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
            .env("GIT_DEFAULT_HASH", self.variant.hash.name())
            .env("GIT_DEFAULT_REF_FORMAT", self.variant.refs.name());
        command
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if std::env::var_os("GITFIXTURE_KEEP").is_none() {
            delete(&self.root);
        }
    }
}

pub(crate) fn delete(folder: &Path) {
    // An ordinary user cannot delete what a step made unreadable.
    if fs::remove_dir_all(folder).is_err() {
        let _ = Command::new("chmod")
            .args(["-R", "u+rwX"])
            .arg(folder)
            .status();
        let _ = fs::remove_dir_all(folder);
    }
}
