//! Gives a process its own view of the filesystem: for a task, read-only but for its grants, and in
//! a fence, writable but for a few paths.

#![expect(
    unsafe_code,
    reason = "unshare and mount_setattr have no safe wrappers"
)]

use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{CWD, StatVfsMountFlags};
use rustix::io::Errno;
use rustix::mount::{self, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};
use rustix::process::{chdir, getegid, geteuid};
use rustix::thread::{self, CapabilitySet, UnshareFlags};

use super::fence::Access;
use super::{Backing, FenceRules, JailRules, Redirect};

/// The names are relative, because mount options cannot hold every path. Without `volatile`, the
/// end of each task would sync the whole filesystem.
const OVERLAY: &std::ffi::CStr =
    c"lowerdir=lower,upperdir=files,workdir=work,userxattr,index=off,volatile";

/// Root needs no user namespace, and without one root can still work on other users' files.
pub(super) fn enter_namespace() -> io::Result<()> {
    enter(MountPropagationFlags::PRIVATE)
}

fn enter(propagation: MountPropagationFlags) -> io::Result<()> {
    // SAFETY: neither flag affects file descriptors.
    let unshare = |flags| unsafe { thread::unshare_unsafe(flags) };
    if unshare(UnshareFlags::NEWNS).is_err() {
        let (user, group) = (geteuid().as_raw(), getegid().as_raw());
        let both = || unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS);
        // The kernel wants one thread, and counts a joined one for a moment longer.
        let mut outcome = both();
        for _ in 0..100 {
            if outcome == Err(Errno::INVAL) {
                std::thread::sleep(std::time::Duration::from_millis(1));
                outcome = both();
            }
        }
        outcome?;
        std::fs::write("/proc/self/setgroups", "deny")?;
        std::fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        std::fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    Ok(mount::mount_change(
        "/",
        propagation | MountPropagationFlags::REC,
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

/// What is mounted outside later, as by an automounter, still shows inside.
pub(super) fn enter_namespace_for_fence() -> io::Result<()> {
    enter(MountPropagationFlags::DOWNSTREAM)
}

pub(super) fn put_up_fence(rules: &FenceRules) -> io::Result<()> {
    let layers = rules.layers();
    // Copies made now keep each mount's own flags, and can be put back over a read-only folder.
    let copy = |(path, access): &(_, _)| {
        let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC;
        (*access == Access::Writable)
            .then(|| mount::open_tree(CWD, path, flags | OpenTreeFlags::AT_RECURSIVE))
            .transpose()
    };
    let copies = layers.iter().map(copy).collect::<Result<Vec<_>, _>>()?;
    for ((path, _), copy) in std::iter::zip(&layers, copies) {
        match copy {
            None => make_read_only(path)?,
            Some(copy) if is_read_only(path)? => {
                mount::move_mount(copy, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?;
            }
            // A needless mount would make a rename or a link out of the folder fail.
            Some(_) => {}
        }
    }
    Ok(())
}

/// A path that cannot be covered now is tried again the next time.
pub(super) fn mend_fence(rules: &FenceRules) {
    for path in (rules.read_only)() {
        if !rules.writable.iter().any(|it| it.starts_with(&path)) {
            let _ = make_read_only(&path);
        }
    }
}

/// It leaves alone a path that does not exist.
fn make_read_only(path: &Path) -> io::Result<()> {
    if crate::base::fs::if_present(is_read_only(path))? == Some(false) {
        mount::mount_bind_recursive(path, path)?;
        set_attributes(path, libc::AT_RECURSIVE, libc::MOUNT_ATTR_RDONLY, 0)?;
    }
    Ok(())
}

fn is_read_only(path: &Path) -> io::Result<bool> {
    Ok((rustix::fs::statvfs(path)?.f_flag).contains(StatVfsMountFlags::RDONLY))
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

/// Root keeps all else, so that it can still install packages, and start a sandbox of its own.
pub(super) fn give_up_mounting() -> io::Result<()> {
    thread::remove_capability_from_bounding_set(CapabilitySet::SYS_ADMIN)?;
    let mut sets = thread::capabilities(None)?;
    for set in [
        &mut sets.effective,
        &mut sets.permitted,
        &mut sets.inheritable,
    ] {
        set.remove(CapabilitySet::SYS_ADMIN);
    }
    Ok(thread::set_capabilities(None, sets)?)
}
