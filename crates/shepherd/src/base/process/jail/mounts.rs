//! Gives a forked child its own view of the filesystem: read-only, but for its grants.

#![expect(
    unsafe_code,
    reason = "unshare and mount_setattr have no safe wrappers"
)]

use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::mount::{self, MountFlags, MountPropagationFlags};
use rustix::process::{chdir, getegid, geteuid};
use rustix::thread::{self, CapabilitySet, UnshareFlags};

use super::{Backing, JailRules, Redirect};

/// The names are relative, because mount options cannot hold every path. Without `volatile`, the
/// end of each task would sync the whole filesystem.
const OVERLAY: &std::ffi::CStr =
    c"lowerdir=lower,upperdir=files,workdir=work,userxattr,index=off,volatile";

/// Root needs no user namespace, and without one root can still work on other users' files.
pub(super) fn enter_namespace() -> io::Result<()> {
    // SAFETY: neither flag affects file descriptors.
    let unshare = |flags| unsafe { thread::unshare_unsafe(flags) };
    if unshare(UnshareFlags::NEWNS).is_err() {
        let (user, group) = (geteuid().as_raw(), getegid().as_raw());
        unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
        std::fs::write("/proc/self/setgroups", "deny")?;
        std::fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        std::fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    Ok(mount::mount_change(
        "/",
        MountPropagationFlags::PRIVATE | MountPropagationFlags::REC,
    )?)
}

pub(super) fn arrange(rules: &JailRules, folder: &Path) -> io::Result<()> {
    for Redirect { at, to } in &rules.redirects {
        match to {
            Backing::Overlay(layers) => {
                chdir(layers)?;
                mount::mount("shepherd", at, "overlay", MountFlags::empty(), OVERLAY)?;
            }
            Backing::Copy(copy) => mount::mount_bind(copy, at)?,
        }
    }
    for root in &rules.writable {
        mount::mount_bind_recursive(root, root)?;
    }
    set_attributes(
        Path::new("/"),
        libc::AT_RECURSIVE,
        libc::MOUNT_ATTR_RDONLY,
        0,
    )?;
    for root in rules.roots() {
        set_attributes(root, 0, 0, libc::MOUNT_ATTR_RDONLY)?;
    }
    // The folder that the child started in may now lie under a mount.
    Ok(chdir(folder)?)
}

fn set_attributes(mount: &Path, flags: i32, attr_set: u64, attr_clr: u64) -> io::Result<()> {
    let path = CString::new(mount.as_os_str().as_bytes())?;
    // The layout of the kernel's `struct mount_attr`.
    let attributes: [u64; 4] = [attr_set, attr_clr, 0, 0];
    let (path, pointer, size) = (path.as_ptr(), attributes.as_ptr(), size_of_val(&attributes));
    // SAFETY: the kernel only reads the path and the attributes, which outlive the call.
    match unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path,
            flags,
            pointer,
            size,
        )
    } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Leaves root only the capabilities for working on files. With more, a task could make a mount
/// writable.
pub(super) fn drop_capabilities() -> io::Result<()> {
    let kept = CapabilitySet::CHOWN | CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER;
    let mut sets = thread::capabilities(None)?;
    sets.effective &= kept;
    sets.permitted &= kept;
    sets.inheritable &= kept;
    thread::set_capabilities(None, sets)?;
    // With this, `exec` cannot give back what was dropped.
    Ok(thread::set_no_new_privs(true)?)
}
