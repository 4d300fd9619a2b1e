//! The system calls that write, and what one of them is about to do.

use std::ffi::{CStr, OsStr, c_long};
use std::fmt;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use Effect::{Alter, Create, Delete, Fill, Open, Rename, Sync};
use Target::{At, Descriptor, Named};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Effect {
    /// Depends on the flags in this argument.
    Open(usize),
    Create,
    Fill,
    Rename,
    Sync,
    Alter,
    Delete,
}

/// Which argument names the file.
#[derive(Clone, Copy)]
enum Target {
    Descriptor(usize),
    Named(usize),
    /// A folder's descriptor, with a path in the next argument.
    At(usize),
}

const WRITING: &[(c_long, &str, Effect, Target)] = &[
    (libc::SYS_openat, "open", Open(2), At(0)),
    (libc::SYS_mkdirat, "mkdir", Create, At(0)),
    (libc::SYS_symlinkat, "symlink", Create, At(1)),
    (libc::SYS_linkat, "link", Create, At(2)),
    (libc::SYS_renameat2, "rename", Rename, At(2)),
    (libc::SYS_write, "write", Fill, Descriptor(0)),
    (libc::SYS_writev, "write", Fill, Descriptor(0)),
    (libc::SYS_pwrite64, "write", Fill, Descriptor(0)),
    (libc::SYS_pwritev, "write", Fill, Descriptor(0)),
    (libc::SYS_copy_file_range, "copy", Fill, Descriptor(2)),
    (libc::SYS_splice, "copy", Fill, Descriptor(2)),
    (libc::SYS_fallocate, "allocate", Fill, Descriptor(0)),
    (libc::SYS_fsync, "sync", Sync, Descriptor(0)),
    (libc::SYS_fdatasync, "sync", Sync, Descriptor(0)),
    (libc::SYS_syncfs, "sync", Sync, Descriptor(0)),
    (libc::SYS_ftruncate, "truncate", Alter, Descriptor(0)),
    (libc::SYS_fchmod, "chmod", Alter, Descriptor(0)),
    (libc::SYS_fchmodat, "chmod", Alter, At(0)),
    (libc::SYS_utimensat, "touch", Alter, At(0)),
    (libc::SYS_unlinkat, "delete", Delete, At(0)),
];

/// Newer architectures name or make these calls otherwise.
#[cfg(target_arch = "x86_64")]
const OLDER: &[(c_long, &str, Effect, Target)] = &[
    (libc::SYS_open, "open", Open(1), Named(0)),
    (libc::SYS_mkdir, "mkdir", Create, Named(0)),
    (libc::SYS_symlink, "symlink", Create, Named(1)),
    (libc::SYS_link, "link", Create, Named(1)),
    (libc::SYS_rename, "rename", Rename, Named(1)),
    (libc::SYS_renameat, "rename", Rename, At(2)),
    (libc::SYS_sendfile, "copy", Fill, Descriptor(0)),
    (libc::SYS_chmod, "chmod", Alter, Named(0)),
    (libc::SYS_unlink, "delete", Delete, Named(0)),
    (libc::SYS_rmdir, "delete", Delete, Named(0)),
];
/// `renameat`, which `libc` does not name on arm64.
#[cfg(not(target_arch = "x86_64"))]
const OLDER: &[(c_long, &str, Effect, Target)] = &[(38, "rename", Rename, At(2))];

/// `O_TMPFILE` includes `O_DIRECTORY`, with which readers open folders.
const NAMELESS: i32 = libc::O_TMPFILE & !libc::O_DIRECTORY;
pub const WRITING_FLAGS: i32 = libc::O_CREAT | libc::O_TRUNC | NAMELESS;

/// Each call's number. For one that opens, also the argument that must have a [`WRITING_FLAGS`] flag.
pub fn numbers() -> impl Iterator<Item = (c_long, Option<usize>)> {
    (WRITING.iter().chain(OLDER)).map(|(number, _, effect, _)| match effect {
        Open(flags) => (*number, Some(*flags)),
        _ => (*number, None),
    })
}

/// A call of Shepherd's or Git's that would change a fixture's files, or sync them.
#[derive(Clone, Debug)]
pub struct Call {
    pub is_gits: bool,
    name: &'static str,
    effect: Effect,
    /// Relative to the fixture's folder.
    path: PathBuf,
}

impl Call {
    /// `None` for a call of another program, on a pipe or outside `root`, or with nothing to do.
    pub fn of(held: &libc::seccomp_notif, root: &Path) -> Option<Self> {
        let (process, args) = (PathBuf::from(format!("/proc/{}", held.pid)), held.data.args);
        let mut known = WRITING.iter().chain(OLDER);
        let &(_, name, effect, target) = known.find(|it| it.0 == c_long::from(held.data.nr))?;
        let descriptor = |at: usize| match args[at] as i32 {
            libc::AT_FDCWD => process.join("cwd").read_link().ok(),
            number => process.join(format!("fd/{number}")).read_link().ok(),
        };
        let text = |at: usize| text_at(&process, args[at]).unwrap_or_default();
        let resolve = |target| match target {
            Descriptor(at) => descriptor(at),
            Named(at) => Some(process.join("cwd").read_link().ok()?.join(text(at))),
            At(at) => Some(descriptor(at)?.join(text(at + 1))),
        };
        let path = resolve(target)?;
        let inside = path.strip_prefix(root).ok()?.to_owned();
        let exists = || path.symlink_metadata().is_ok();
        let is_idle = match effect {
            Open(flags) => args[flags] as i32 & (libc::O_TRUNC | NAMELESS) == 0 && exists(),
            Create => exists(),
            Delete => !exists(),
            Rename => {
                let source = if matches!(target, Named(_)) {
                    Named(0)
                } else {
                    At(0)
                };
                resolve(source)?.symlink_metadata().is_err()
            }
            Fill | Sync | Alter => false,
        };
        let program = process.join("exe").read_link().ok()?;
        let program = program.file_name()?.to_str()?;
        let is_gits = program.starts_with("git");
        (!is_idle && (is_gits || program.starts_with("shepherd"))).then_some(Self {
            is_gits,
            name,
            effect,
            path: inside,
        })
    }

    pub fn is_scratch(&self) -> bool {
        self.path.starts_with("tmp")
    }

    pub fn needs_room(&self) -> bool {
        !matches!(self.effect, Alter | Delete)
    }

    /// A kill at any other call leaves what a kill at the next of these leaves.
    pub fn leaves_a_trace(&self) -> bool {
        self.effect != Sync && !self.is_scratch()
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let program = if self.is_gits { "git" } else { "shepherd" };
        write!(f, "{program}: {} {}", self.name, self.path.display())
    }
}

fn text_at(process: &Path, address: u64) -> Option<PathBuf> {
    let mut bytes = [0; libc::PATH_MAX as usize];
    let memory = File::open(process.join("mem")).ok()?;
    memory.read_at(&mut bytes, address).ok()?;
    let text = CStr::from_bytes_until_nul(&bytes).ok()?;
    Some(OsStr::from_bytes(text.to_bytes()).into())
}
