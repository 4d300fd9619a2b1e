//! Starts a child whose writes the kernel confines, and whose descendants end with the child.

mod fence;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod mounts;
mod seatbelt;
#[cfg(target_os = "linux")]
mod supervisor;
#[cfg(target_os = "linux")]
mod warden;

use std::io;
use std::path::PathBuf;

pub(crate) use fence::FenceRules;

use super::{Cancel, Child, Launch};

/// What a jailed child may do. All paths are canonical.
#[derive(Clone, Debug, Default)]
pub(crate) struct JailRules {
    /// Folders that the child writes directly.
    pub writable: Vec<PathBuf>,
    /// Folders that must be refused even where the system's own temporary folder holds them.
    pub protected: Vec<PathBuf>,
    /// Folders whose writes go elsewhere. Redirects need a mount namespace.
    pub redirects: Vec<Redirect>,
    /// Whether to make all other mounts read-only, which also refuses `chmod`.
    pub with_mounts: bool,
    pub no_network: bool,
    /// A file that could be created outside the jail, and so proves that the jail works.
    pub canary: PathBuf,
}

#[derive(Clone, Debug)]
#[cfg_attr(
    not(target_os = "linux"),
    expect(dead_code, reason = "only Linux has mounts")
)]
pub(crate) struct Redirect {
    pub at: PathBuf,
    pub to: Backing,
}

#[derive(Clone, Debug)]
#[cfg_attr(
    not(target_os = "linux"),
    expect(dead_code, reason = "only Linux has mounts")
)]
pub(crate) enum Backing {
    /// A folder that holds `lower` (a link to the real one), `files` and `work`.
    Overlay(PathBuf),
    Copy(PathBuf),
}

/// Why a jailed child did not start.
#[derive(Debug)]
pub(crate) enum NotStarted {
    /// This kind of jail cannot be built here, or failed its probe. The command has not run.
    NoJail(String),
    Command(io::Error),
}

impl Launch {
    /// With no `rules`, nothing is confined, but descendants still end with the child.
    pub fn start_jailed(
        self,
        rules: Option<&JailRules>,
        cancel: Cancel,
    ) -> Result<Child, NotStarted> {
        // The `if` keeps the rest compiled, and so checked, on Linux too.
        #[cfg(target_os = "linux")]
        if cfg!(target_os = "linux") {
            return linux::start(self, rules, cancel);
        }
        match rules {
            Some(rules) => seatbelt::start(self, rules, cancel),
            None => self.start(cancel).map_err(NotStarted::Command),
        }
    }
}

/// Tries to enter a namespace, in a child that does nothing else.
#[cfg_attr(
    not(target_os = "linux"),
    expect(unused_variables, reason = "only Linux has namespaces")
)]
pub(crate) fn has_mount_namespaces(cancel: &Cancel) -> bool {
    #[cfg(target_os = "linux")]
    return linux::has_mount_namespaces(cancel);
    #[cfg(not(target_os = "linux"))]
    false
}
