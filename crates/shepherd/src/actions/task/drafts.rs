//! Writes a binding's output beside the real paths. All that needs space happens here, while the
//! selection can still be taken back.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustix::fs::{AtFlags, Mode, OFlags, fchmod, mkdirat, openat, statat, symlinkat, unlinkat};

use super::checksum::Checksum;
use super::plan::{Plan, Step};
use super::tree::{self, Cursor, Node, as_mode, is_folder};
use crate::base::error::{Error, Result};
use crate::base::fs;

impl Plan<'_> {
    /// Gives the problems. With `is_all_or_nothing`, the first problem or a signal ends the work.
    pub fn write_drafts(&self, is_all_or_nothing: bool) -> Vec<Error> {
        let is_over = AtomicBool::new(false);
        let write = |step: &Step<'_>, real: &mut Cursor<'_>, after: &mut Cursor<'_>| {
            let Some(draft) = step.draft.as_ref().filter(|_| !is_over.load(Relaxed)) else {
                return Ok(());
            };
            let may_go_on = match is_all_or_nothing {
                true => self.context.cancel().check(),
                false => Ok(()),
            };
            let written = may_go_on.and_then(|()| self.write_draft(step, draft, real, after));
            written.inspect_err(|problem| {
                is_over.fetch_or(is_all_or_nothing || problem.is_disk_full(), Relaxed);
                let _ = step.failure.set(problem.clone());
                let _ = real
                    .parent_of(draft)
                    .map(|(folder, name)| unlinkat(folder, name, AtFlags::empty()));
            })
        };
        let mut problems = self.open_up();
        let (mut real, mut after) = (self.real.cursor(), self.after.cursor());
        let folders = self.steps.iter().filter(|it| is_folder(&it.change.after));
        problems.extend(folders.filter_map(|it| write(it, &mut real, &mut after).err()));
        problems.extend(
            self.for_each(|step, real, after| match is_folder(&step.change.after) {
                true => Ok(()),
                false => write(step, real, after),
            }),
        );
        if !is_over.load(Relaxed) {
            let drafts = self.steps.iter().filter_map(|it| it.draft.as_ref());
            problems.extend(
                fs::sync_paths(&Vec::from_iter(drafts.map(|it| self.real.root().join(it)))).err(),
            );
        }
        problems
    }

    fn write_draft(
        &self,
        step: &Step<'_>,
        draft: &Path,
        real: &mut Cursor<'_>,
        after: &mut Cursor<'_>,
    ) -> Result<()> {
        let (change, path) = (step.change, &*step.change.path);
        let failed = |error: io::Error| self.real.failed("write it", path, error);
        let (folder, name) = real.parent_of(draft).map_err(failed)?;
        match &change.after {
            Some(Node::File { mode }) => {
                let content = after.open(path)?;
                let write = || -> io::Result<_> {
                    let file = create(folder, name)?;
                    let checksum = Checksum::of_copy(content, &file)?;
                    // An edit keeps the file's owner, where the user may set an owner.
                    if let Some(old) = path.file_name().filter(|_| change.before.is_some())
                        && let Ok(old) = statat(folder, old, AtFlags::SYMLINK_NOFOLLOW)
                    {
                        let _ =
                            std::os::unix::fs::fchown(&file, Some(old.st_uid), Some(old.st_gid));
                    }
                    fchmod(&file, as_mode(*mode))?;
                    Ok(checksum)
                };
                match write()
                    .map_err(failed)?
                    .contradicts(change.after_checksum.as_ref())
                {
                    true => Err(self.after.damaged(path)),
                    false => Ok(()),
                }
            }
            Some(Node::Symlink { target }) => {
                symlinkat(&**target, folder, name).map_err(|it| failed(it.into()))
            }
            _ => mkdirat(folder, name, Mode::RWXU).map_err(|it| failed(it.into())),
        }
    }

    /// A rename to a new name may have to grow its folder. Proves that the disk has room to do so.
    pub fn check_room_for_names(&self) -> Result<()> {
        const PER_FOLDER: usize = 8192;
        const PER_NAME: usize = 32;
        let is_added =
            |it: &&Step<'_>| it.draft.is_some() && !it.is_carried && it.change.before.is_none();
        let added = Vec::from_iter(
            self.steps
                .iter()
                .filter(is_added)
                .map(|it| &*it.change.path),
        );
        let Some(first) = added.first() else {
            return Ok(());
        };
        let folders: HashSet<_> = added.iter().map(|it| it.parent()).collect();
        let names = added
            .iter()
            .map(|it| PER_NAME + 2 * it.file_name().unwrap_or_default().len());
        let bytes = PER_FOLDER * folders.len() + names.sum::<usize>();
        let (probe, mut real) = (
            first.with_file_name(format!("{}room", self.draft_prefix)),
            self.real.cursor(),
        );
        let filled = real.parent_of(&probe).and_then(|(folder, name)| {
            let mut file = create(folder, name)?;
            unlinkat(folder, name, AtFlags::empty())?;
            io::copy(&mut io::repeat(0).take(bytes as u64), &mut file)
        });
        filled
            .map(drop)
            .map_err(|error| self.real.failed("write it", first, error))
    }

    /// Also deletes the drafts of a process that was killed.
    pub fn delete_drafts(&self) {
        let is_draft = |path: &&std::path::PathBuf| {
            path.file_name()
                .is_some_and(|it| it.as_bytes().starts_with(self.draft_prefix.as_bytes()))
        };
        for parent in self.parents() {
            if !self.real.node(parent).is_ok_and(|it| is_folder(&it)) {
                continue;
            }
            // A draft that stays is an untracked file, which loses nothing.
            for draft in self
                .real
                .children(parent)
                .unwrap_or_default()
                .iter()
                .filter(is_draft)
            {
                let draft = self.real.root().join(draft);
                let _ = std::fs::remove_file(&draft).or_else(|_| tree::remove_all(&draft));
            }
        }
    }

    /// A read-only folder that the task changed must first let its entries change.
    fn open_up(&self) -> Vec<Error> {
        let open_up = |step: &Step<'_>| match self.real.node(&step.change.path)? {
            Some(Node::Folder { mode }) if mode & OWNER != OWNER => {
                self.real.set_mode(&step.change.path, mode | OWNER)
            }
            _ => Ok(()),
        };
        let folders = self.steps.iter().filter(|it| is_folder(&it.change.before));
        folders.filter_map(|it| open_up(it).err()).collect()
    }

    /// Undoes [`Self::write_drafts`].
    pub fn take_back(&self) {
        self.delete_drafts();
        for change in self.steps.iter().rev().map(|it| it.change) {
            if let Some(Node::Folder { mode }) = change.before
                && mode & OWNER != OWNER
                && self.real.node(&change.path) == Ok(Some(Node::Folder { mode: mode | OWNER }))
            {
                let _ = self.real.set_mode(&change.path, mode);
            }
        }
    }
}

const OWNER: u32 = 0o700;

fn create(folder: std::os::fd::BorrowedFd<'_>, name: &std::ffi::OsStr) -> io::Result<File> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    Ok(openat(folder, name, flags, Mode::RUSR | Mode::WUSR)?.into())
}
