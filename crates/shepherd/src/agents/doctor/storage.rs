//! Tries the folders that Shepherd writes to, and leaves nothing in them.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::capability::Probed;
use super::machine::NO_REPOSITORY;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::fs;
use crate::base::stamp::Stamper;
use crate::base::text::display_path;
use crate::lane::project::Project;

const MOVE_HOME: &str = "set SHEPHERD_HOME to a writable folder outside every worktree";

pub(super) fn home(context: &Context) -> Probed {
    let tried = writable_home(context).and_then(|_| context.home());
    Probed::of(tried.map(|it| display_path(it.path())), MOVE_HOME)
}

/// The home folder or, until that exists, the folder in which it would be made.
fn writable_home(context: &Context) -> Result<PathBuf> {
    let home = context.home()?;
    let existing = home.path().ancestors().find(|it| it.exists());
    let folder = existing.unwrap_or(home.path());
    // A sandbox can refuse a write that the permissions allow.
    match tempfile::tempfile_in(folder) {
        Ok(_) => Ok(folder.to_owned()),
        Err(error) => Err(Error::io(
            "write there",
            folder,
            io::Error::from(error.kind()),
        )),
    }
}

pub(super) fn scratch() -> Probed {
    let parent = |it: &Path| display_path(it.parent().unwrap_or(it));
    let tried = fs::scratch_folder(Path::new(".git")).map(|it| parent(it.path()));
    Probed::of(tried, "set TMPDIR to a writable folder")
}

pub(super) fn memory(context: &Context, project: Option<&Project>) -> Probed {
    let Some(project) = project else {
        return NO_REPOSITORY;
    };
    if writable_home(context).is_err() {
        return Probed::lacks("the home folder cannot be written", MOVE_HOME);
    }
    if project.memory(false).is_none() {
        return Probed::lacks("the home folder is inside this repository", MOVE_HOME);
    }
    let is_untrusted = |folder: &&Path| folder.is_dir() && Stamper::on(folder).is_none();
    if let Some(folder) = project.folders().into_iter().find(is_untrusted) {
        return Probed::lacks(
            format!(
                "the filesystem of {} is not known to keep true change times",
                display_path(folder)
            ),
            "keep worktrees on a local filesystem, such as ext4, XFS, Btrfs, ZFS or APFS",
        );
    }
    let here = project.current().and_then(|it| project.open_lane(it));
    if here.is_ok_and(|repo| repo.setup().is_none()) {
        return Probed::lacks(
            "Git takes attributes or ignore rules from a place that Shepherd cannot follow",
            "unset attr.tree, and give core.attributesFile and core.excludesFile as plain paths",
        );
    }
    Probed::Works("every worktree's filesystem keeps true change times".into())
}

/// New lanes are made under the home folder, from the files of the main worktree.
pub(super) fn reflinks(context: &Context, project: Option<&Project>) -> Probed {
    let Some(project) = project else {
        return NO_REPOSITORY;
    };
    let Ok(folder) = writable_home(context) else {
        return Probed::Untried("not tried without a home folder");
    };
    let original = File::open(project.store.common_dir().join("HEAD"));
    match original.and_then(|it| clone_into(&it, &folder)) {
        Ok(()) => Probed::Works("a copy in a new lane shares its original's blocks".into()),
        Err(_) => Probed::lacks(
            "a file of this repository cannot be cloned into the home folder",
            "keep the repository and SHEPHERD_HOME on one XFS, Btrfs or APFS filesystem",
        ),
    }
}

#[cfg(target_os = "linux")]
fn clone_into(original: &File, folder: &Path) -> io::Result<()> {
    let copy = tempfile::tempfile_in(folder)?;
    Ok(rustix::fs::ioctl_ficlone(copy, original)?)
}

#[cfg(not(target_os = "linux"))]
fn clone_into(original: &File, folder: &Path) -> io::Result<()> {
    let place = tempfile::tempdir_in(folder)?;
    let (folder, flags) = (File::open(&place)?, rustix::fs::CloneFlags::empty());
    Ok(rustix::fs::fclonefileat(original, folder, "copy", flags)?)
}
