//! A lane to write, a folder to read and one that is not bound, on several kinds of machine.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use gitfixture::{Fixture, Variant};
use serde_json::Value;

use crate::support::{self, Ran, SHEPHERD};

/// What the kernel offers. A system call is taken away as a container would, by seccomp.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Host {
    Full,
    NoNamespaces,
    NoLandlock,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum User {
    /// Whoever runs the tests.
    Same,
    /// `nobody`, if that is root.
    Ordinary,
}

const NOBODY: u32 = 65534;
pub const GRANTS: [&str; 4] = ["--ro", "docs={repos}/docs", "--rw", "code={lane}"];

pub struct World {
    pub fixture: Fixture,
    host: Host,
    binary: PathBuf,
    user: Option<u32>,
}

impl World {
    pub fn new(host: Host) -> Self {
        let mut fixture = Fixture::new(Variant::default());
        fixture
            .write("{repos}/docs/file", "docs\n")
            .write("{repos}/outside/file", "outside\n");
        Self {
            fixture,
            host,
            binary: SHEPHERD.into(),
            user: None,
        }
    }

    /// Hands every file over, so this comes after the other steps.
    pub fn run_by(mut self, user: User) -> Self {
        if user == User::Ordinary && rustix::process::geteuid().is_root() {
            // The build folder may be closed to that user.
            let script = format!(
                r#"chown -R {NOBODY}:{NOBODY} ~/..; ln "$0" ~/shepherd || cp "$0" ~/shepherd"#
            );
            assert_eq!(
                support::run(self.fixture.command("sh").args(["-c", &script, SHEPHERD])).code,
                0
            );
            (self.binary, self.user) = (self.fixture.path("{home}/shepherd"), Some(NOBODY));
        }
        self
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.shepherd(&[&["task"], args].concat())
    }

    /// Its scripts find the program in `$SHEPHERD`.
    pub fn shepherd(&self, args: &[&str]) -> Command {
        let mut command = self.fixture.command(&self.binary);
        command
            .env("SHEPHERD", &self.binary)
            .args(args.iter().map(|arg| self.fixture.expand(arg)));
        if let Some(id) = self.user {
            command.uid(id).gid(id);
        }
        command
    }

    pub fn task(&self, args: &[&str]) -> Ran {
        self.run(self.command(args))
    }

    pub fn run(&self, mut command: Command) -> Ran {
        let restricted = || {
            restrict_this_thread(self.host);
            support::run(&mut command)
        };
        std::thread::scope(|scope| scope.spawn(restricted).join().unwrap())
    }

    /// Runs a script in the lane, under [`GRANTS`] and these flags.
    pub fn try_script(&self, flags: &[&str], script: &str) -> Ran {
        self.task(
            &[
                &["run", "--json"],
                &GRANTS[..],
                flags,
                &["--", "sh", "-euc", script],
            ]
            .concat(),
        )
    }

    /// The id of a run that must succeed.
    pub fn script(&self, script: &str) -> String {
        let ran = self.try_script(&[], script);
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.json()["run"].as_str().unwrap().to_owned()
    }

    pub fn changeset(&self, run: &str) -> Value {
        self.task(&["changeset", run, "--name", "code", "--json"])
            .json()
    }

    pub fn select(&self, run: &str) {
        let ran = self.task(&["select", run]);
        assert_eq!(ran.code, 0, "{ran:?}");
    }

    /// Every path of the folder with its mode and content, but not `.git`.
    pub fn listing(&self, folder: &str) -> Vec<String> {
        use std::os::unix::fs::MetadataExt;
        let root = self.fixture.path(folder);
        let walk = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter();
        let describe = |entry: walkdir::DirEntry| {
            let (path, metadata) = (entry.path(), entry.metadata().unwrap());
            let content = metadata.is_file().then(|| std::fs::read(path).ok());
            format!(
                "{:?} {:o} {:?} {content:?}",
                path.strip_prefix(&root).unwrap(),
                metadata.mode(),
                path.read_link().ok()
            )
        };
        walk.filter_entry(|it| it.file_name() != ".git")
            .flatten()
            .map(describe)
            .collect()
    }
}

#[cfg(target_os = "linux")]
fn restrict_this_thread(host: Host) {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
    let (call, errno) = match host {
        Host::Full => return,
        Host::NoNamespaces => (libc::SYS_unshare, libc::EPERM),
        Host::NoLandlock => (libc::SYS_landlock_create_ruleset, libc::ENOSYS),
    };
    let (rules, arch) = (
        [(call, Vec::new())].into(),
        std::env::consts::ARCH.try_into().unwrap(),
    );
    let filter = SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        SeccompAction::Errno(errno as u32),
        arch,
    );
    seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
}

/// Other systems have no namespaces to begin with.
#[cfg(not(target_os = "linux"))]
fn restrict_this_thread(_: Host) {}
