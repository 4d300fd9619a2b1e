//! The Linux jail: Landlock, with read-only mounts where there are namespaces.
//!
//! The jail is built in the child, between fork and `exec`, and probed there too. So what was
//! probed is exactly what the command gets.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    Scope, path_beneath_rules,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::fence::Access;
use super::{FenceRules, JailRules, NotStarted, mounts, supervisor, warden};
use crate::base::process::{Cancel, Child, Launch};

const DEVICES: [&str; 8] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
];

/// Where building the jail failed. A forked child can report only one number, so the stage is
/// added to its errno.
#[derive(Clone, Copy)]
enum Stage {
    Supervisor = 1,
    Namespace,
    Mounts,
    Capabilities,
    Landlock,
    Network,
    ProbeOutside,
    ProbeInside,
    Warden,
}

const FAILURES: [(Stage, &str); 9] = [
    (
        Stage::Warden,
        "cannot start the process that keeps the fence whole",
    ),
    (Stage::Supervisor, "cannot supervise the task"),
    (Stage::Namespace, "cannot create a mount namespace"),
    (Stage::Mounts, "cannot arrange the mounts"),
    (Stage::Capabilities, "cannot drop capabilities"),
    (Stage::Landlock, "Landlock is missing or too old"),
    (Stage::Network, "cannot switch off the network"),
    (
        Stage::ProbeOutside,
        "the probe could write outside the jail",
    ),
    (
        Stage::ProbeInside,
        "the probe could not write to a granted folder",
    ),
];
const ERRNO_LIMIT: i32 = 4096;

impl JailRules {
    pub(super) fn roots(&self) -> impl Iterator<Item = &PathBuf> {
        self.writable
            .iter()
            .chain(self.redirects.iter().map(|it| &it.at))
    }
}

pub(super) fn start(
    launch: Launch,
    rules: Option<&JailRules>,
    cancel: Cancel,
) -> Result<Child, NotStarted> {
    let (rules, folder) = (rules.cloned(), launch.folder.clone());
    let prepare = move || {
        at_stage(Stage::Supervisor, supervisor::split())?;
        rules
            .as_ref()
            .map_or(Ok(()), |rules| confine(rules, &folder))
    };
    launch
        .start_prepared(cancel, Some(prepare))
        .map_err(explain)
}

fn explain(error: io::Error) -> NotStarted {
    let code = error.raw_os_error().unwrap_or(0);
    let stage = FAILURES
        .iter()
        .find(|(stage, _)| *stage as i32 == code / ERRNO_LIMIT)
        .map(|(_, failure)| failure);
    match (stage, code % ERRNO_LIMIT) {
        (None, _) => NotStarted::Command(error),
        (Some(stage), 0) => NotStarted::NoJail((*stage).to_owned()),
        (Some(stage), errno) => {
            NotStarted::NoJail(format!("{stage}: {}", io::Error::from_raw_os_error(errno)))
        }
    }
}

pub(super) fn fence_this_process(rules: &FenceRules) -> Result<(), NotStarted> {
    fence(rules, warden::post).map_err(explain)
}

pub(super) fn try_fence(rules: &FenceRules, cancel: &Cancel) -> Result<(), NotStarted> {
    let rules = rules.clone();
    let prepare = move || fence(&rules, |_| Ok(()));
    let started = Launch::of_script(":").start_prepared(cancel.clone(), Some(prepare));
    started.map(drop).map_err(explain)
}

/// Landlock is of no use here: it can only allow, and Git creates its lock files beside the very
/// files that have to be refused.
fn fence(rules: &FenceRules, post_warden: fn(&FenceRules) -> io::Result<()>) -> io::Result<()> {
    at_stage(Stage::Namespace, mounts::enter_namespace_for_fence())?;
    at_stage(Stage::Mounts, mounts::put_up_fence(rules))?;
    probe_fence(rules)?;
    at_stage(Stage::Warden, post_warden(rules))?;
    at_stage(Stage::Capabilities, mounts::give_up_mounting())
}

/// Asks the kernel whether each path could be written, which writes nothing.
fn probe_fence(rules: &FenceRules) -> io::Result<()> {
    use rustix::io::Errno;
    let ask = |path: &Path| rustix::fs::access(path, rustix::fs::Access::WRITE_OK);
    for (path, access) in rules.layers() {
        if access == Access::Writable {
            at_stage(Stage::ProbeInside, ask(&path).map_err(Into::into))?;
            continue;
        }
        // Git may have replaced the file just now.
        let asked = ask(&path).and_then(|()| {
            mounts::mend_fence(rules);
            ask(&path)
        });
        let refused = match asked {
            Err(Errno::ROFS | Errno::ACCESS | Errno::NOENT | Errno::NOTDIR) => Ok(()),
            Err(error) => Err(error.into()),
            Ok(()) => Err(ErrorKind::Other.into()),
        };
        at_stage(Stage::ProbeOutside, refused)?;
    }
    Ok(())
}

pub(super) fn has_mount_namespaces(cancel: &Cancel) -> bool {
    Launch::of_script(":")
        .start_prepared(cancel.clone(), Some(mounts::enter_namespace))
        .is_ok()
}

fn at_stage(stage: Stage, outcome: io::Result<()>) -> io::Result<()> {
    outcome.map_err(|error| {
        io::Error::from_raw_os_error(stage as i32 * ERRNO_LIMIT + error.raw_os_error().unwrap_or(0))
    })
}

fn confine(rules: &JailRules, folder: &Path) -> io::Result<()> {
    if rules.with_mounts {
        at_stage(Stage::Namespace, mounts::enter_namespace())?;
        at_stage(Stage::Mounts, mounts::arrange(rules, folder))?;
    }
    at_stage(Stage::Capabilities, mounts::drop_capabilities())?;
    at_stage(
        Stage::Landlock,
        restrict_writes(rules).map_err(io::Error::other),
    )?;
    if rules.no_network {
        at_stage(Stage::Network, forbid_sockets().map_err(io::Error::other))?;
    }
    at_stage(Stage::ProbeOutside, probe_outside(&rules.canary))?;
    at_stage(
        Stage::ProbeInside,
        rules
            .roots()
            .try_for_each(|root| tempfile::tempfile_in(root).map(drop)),
    )
}

fn restrict_writes(rules: &JailRules) -> Result<(), RulesetError> {
    // Truncation needs ABI 3, unless read-only mounts already refuse truncation.
    let (needed, wanted) = (
        if rules.with_mounts { ABI::V2 } else { ABI::V3 },
        AccessFs::from_write(ABI::V3),
    );
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(needed))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(wanted)?
        // Keeps the task from killing its supervisor.
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(rules.roots(), wanted))?
        .add_rules(path_beneath_rules(DEVICES, AccessFs::WriteFile))?
        .restrict_self()
        .map(drop)
}

/// Landlock's own network rules cover only TCP.
fn forbid_sockets() -> seccompiler::Result<()> {
    let is_not_local = SeccompCondition::new(
        0,
        SeccompCmpArgLen::Dword,
        SeccompCmpOp::Ne,
        libc::AF_UNIX as u64,
    )?;
    let calls = [
        (
            libc::SYS_socket,
            vec![SeccompRule::new(vec![is_not_local])?],
        ),
        // A ring can open sockets without that call.
        (libc::SYS_io_uring_setup, Vec::new()),
    ];
    // The x32 calls pass the filter's test of the architecture, under numbers of their own.
    let x32 = calls
        .clone()
        .map(|(call, rules)| (call | 0x4000_0000, rules));
    let filter = SeccompFilter::new(
        calls.into_iter().chain(x32).collect(),
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EPERM as u32),
        std::env::consts::ARCH.try_into()?,
    )?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
}

/// Only a refusal counts. Any other error would make a broken jail look sound.
fn probe_outside(canary: &Path) -> io::Result<()> {
    match File::create(canary) {
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem
            ) =>
        {
            Ok(())
        }
        Err(error) => Err(error),
        Ok(_) => Err(ErrorKind::Other.into()),
    }
}
