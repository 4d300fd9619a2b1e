//! The jail turned inside out: all is writable but a few paths, and the command keeps its terminal.

use std::path::PathBuf;
use std::sync::Arc;

use super::{NotStarted, seatbelt};
use crate::base::process::{Cancel, Input, Launch};

/// What a fenced command may not write. All paths are canonical, and the innermost rule wins.
#[derive(Clone)]
#[cfg_attr(
    not(target_os = "linux"),
    expect(dead_code, reason = "only mounts need renewing")
)]
pub(crate) struct FenceRules {
    pub writable: Vec<PathBuf>,
    /// Files and folders, which need not exist. It is asked again for as long as the command runs.
    pub read_only: Arc<dyn Fn() -> Vec<PathBuf> + Send + Sync>,
    /// Folders in which a new name often means that a read-only path has come or been replaced.
    pub watched: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    ReadOnly,
    Writable,
}

impl FenceRules {
    /// The rules as they are now, outermost first.
    pub(super) fn layers(&self) -> Vec<(PathBuf, Access)> {
        let read_only = ((self.read_only)().into_iter()).map(|it| (it, Access::ReadOnly));
        let writable = (self.writable.iter()).map(|it| (it.clone(), Access::Writable));
        let mut layers = Vec::from_iter(read_only.chain(writable));
        layers.sort_by(|(a, _), (b, _)| a.cmp(b));
        layers.dedup();
        layers
    }

    /// Puts the fence up and probes it, in a child that does nothing else.
    pub fn try_out(&self, cancel: &Cancel) -> Result<(), NotStarted> {
        #[cfg(target_os = "linux")]
        if cfg!(target_os = "linux") {
            return super::linux::try_fence(self, cancel);
        }
        seatbelt::fence_profile(self, cancel).map(drop)
    }
}

impl Launch {
    /// Makes this process the command, so that the terminal, the signals and the exit status need no
    /// relaying. It returns only if the command has not run.
    pub fn become_fenced(self, rules: &FenceRules, cancel: &Cancel) -> NotStarted {
        #[cfg(target_os = "linux")]
        if cfg!(target_os = "linux") {
            return match super::linux::fence_this_process(rules) {
                Ok(()) => NotStarted::Command(self.replace_this_process()),
                Err(refusal) => refusal,
            };
        }
        match seatbelt::fence_profile(rules, cancel) {
            Ok(profile) => {
                NotStarted::Command(seatbelt::under(&profile, self).replace_this_process())
            }
            Err(refusal) => refusal,
        }
    }

    /// A shell, for a probe.
    pub(super) fn of_script(script: &str) -> Self {
        Self {
            program: "/bin/sh".into(),
            args: vec!["-c".into(), script.into()],
            folder: "/".into(),
            env: Vec::new(),
            input: Input::Nothing,
        }
    }
}
