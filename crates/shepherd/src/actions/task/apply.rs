//! Applies one binding's output to its real folder. Every step can be repeated after a crash.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::{Access, AtFlags, Mode, OFlags, mkdirat, openat, renameat, symlinkat, unlinkat};
use rustix::io::Errno;

use super::Ignored;
use super::record::{Binding, Change, Class, RunFolder, is_root};
use super::tree::{Node, Tree, is_folder};
use crate::base::error::{Code, Error, Result};

pub(super) struct Application<'a> {
    real: Tree,
    before: Tree,
    after: Tree,
    /// In path order.
    changes: Vec<&'a Change>,
    /// Fixed for a run, so that a repeat finds and removes one that a crash left.
    draft: String,
}

impl<'a> Application<'a> {
    pub fn new(run: &RunFolder, binding: &'a Binding, ignored: Ignored) -> Self {
        let is_wanted = |change: &&Change| {
            change.class == Class::Ordinary
                || (change.class, ignored) == (Class::Ignored, Ignored::Apply)
        };
        // A folder comes and goes with its wanted content.
        let needed: HashSet<_> = binding
            .leaves()
            .filter(is_wanted)
            .flat_map(|it| it.path.ancestors())
            .collect();
        Self {
            real: Tree::at(&binding.root),
            before: run.before(binding),
            after: run.after(binding),
            changes: binding
                .changes
                .iter()
                .filter(|it| needed.contains(&*it.path))
                .collect(),
            draft: format!(
                ".shepherd-{}.tmp",
                run.0.file_name().unwrap_or_default().display()
            ),
        }
    }

    /// The reasons not to begin.
    pub fn obstacles(&self) -> Result<Vec<Error>> {
        let root = self.real.root();
        if !self.changes.is_empty() && root.canonicalize().ok().as_deref() != Some(root) {
            return Ok(vec![moved(
                root,
                "has gone or become a symlink since the run began",
            )]);
        }
        let planned: HashSet<&Path> = self.changes.iter().map(|it| &*it.path).collect();
        let mut found = Vec::new();
        for change in &self.changes {
            let (path, full) = (&*change.path, root.join(&*change.path));
            let parent = path.parent().filter(|it| !planned.contains(it));
            // Two runs may both add the same folder.
            let is_made = change.before.is_none()
                && is_folder(&change.after)
                && is_folder(&self.real.node(path)?);
            if !is_made
                && (change.is_contested || !self.real.holds(path, &change.before, &self.before)?)
            {
                found.push(moved(&full, "has changed since the run began"));
            } else if let Some(parent) = parent {
                if !is_folder(&self.real.node(parent)?) {
                    found.push(moved(&root.join(parent), "is no longer a folder"));
                } else if let Err(error) = rustix::fs::access(root.join(parent), Access::WRITE_OK) {
                    found.push(self.real.failed("write to it", parent, error));
                }
            }
            let gives_way =
                is_folder(&change.before) && change.after.is_some() && !is_folder(&change.after);
            if gives_way
                && self
                    .real
                    .children(path)?
                    .iter()
                    .any(|it| !planned.contains(it.as_path()))
            {
                found.push(moved(
                    &full,
                    "holds ignored or new files, and the task replaced it",
                ));
            }
        }
        found.dedup();
        Ok(found)
    }

    /// Does what is left to do. A path that someone has changed meanwhile is left alone, and is
    /// among the problems returned.
    pub fn run(&self) -> Vec<Error> {
        let inward = || self.changes.iter().copied();
        let mut problems = Vec::new();
        problems.extend(inward().filter_map(|it| self.open_up(it).err()));
        problems.extend(inward().rev().filter_map(|it| self.clear(it).err()));
        problems.extend(inward().filter_map(|it| self.put(it).err()));
        problems.extend(inward().rev().filter_map(|it| self.seal(it).err()));
        problems.sort_by(|a, b| a.path.cmp(&b.path));
        problems.dedup_by(|a, b| a.path == b.path);
        problems
    }

    /// A read-only folder that the task changed must first let its entries change.
    fn open_up(&self, change: &Change) -> Result<()> {
        match (&change.before, self.real.node(&change.path)?) {
            (Some(Node::Folder { .. }), Some(Node::Folder { mode })) if mode & 0o700 != 0o700 => {
                self.set_mode(&change.path, mode | 0o700)
            }
            _ => Ok(()),
        }
    }

    /// Removes what a rename cannot replace.
    fn clear(&self, change: &Change) -> Result<()> {
        let (path, now) = (&*change.path, self.real.node(&change.path)?);
        let must_go =
            change.after.is_none() || is_folder(&change.before) != is_folder(&change.after);
        if !must_go
            || change.before.is_none()
            || now.is_none()
            || is_root(path)
            || self.is_done(change)?
        {
            return Ok(());
        }
        let flags = match is_folder(&change.before) {
            true => AtFlags::REMOVEDIR,
            false if self.real.holds(path, &change.before, &self.before)? => AtFlags::empty(),
            false => return Err(self.overtaken(path)),
        };
        self.in_parent(path, |folder, name| match unlinkat(folder, name, flags) {
            // What was not selected, or is new, keeps its folder.
            Err(Errno::NOTEMPTY) if change.after.is_none() => Ok(()),
            other => Ok(other?),
        })
    }

    fn put(&self, change: &Change) -> Result<()> {
        let (path, Some(after)) = (&*change.path, &change.after) else {
            return Ok(());
        };
        if let Ok((folder, _)) = self.real.parent_of(path) {
            let _ = unlinkat(folder, &self.draft, AtFlags::empty());
        }
        if self.is_done(change)? {
            return Ok(());
        }
        let was_cleared = is_folder(&change.before) != is_folder(&change.after);
        let expected = if was_cleared { &None } else { &change.before };
        if !self.real.holds(path, expected, &self.before)? {
            return Err(self.overtaken(path));
        }
        let content = matches!(after, Node::File { .. })
            .then(|| self.after.open(path))
            .transpose()?;
        self.in_parent(path, |folder, name| {
            match (after, content) {
                (Node::File { mode }, Some(content)) => {
                    self.write_draft(folder, name, content, *mode)?
                }
                (Node::Symlink { target }, _) => symlinkat(&**target, folder, &self.draft)?,
                _ => return Ok(mkdirat(folder, name, Mode::RWXU)?),
            }
            Ok(renameat(folder, &self.draft, folder, name)?)
        })
    }

    fn write_draft(
        &self,
        folder: &File,
        name: &std::ffi::OsStr,
        mut content: File,
        mode: u32,
    ) -> io::Result<()> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut draft = File::from(openat(folder, &self.draft, flags, Mode::RUSR | Mode::WUSR)?);
        let written = io::copy(&mut content, &mut draft).and_then(|_| {
            // An edit keeps the file's owner, where the user may set an owner.
            if let Ok(old) = rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
                let _ = std::os::unix::fs::fchown(&draft, Some(old.st_uid), Some(old.st_gid));
            }
            rustix::fs::fchmod(&draft, as_mode(mode))?;
            draft.sync_all()
        });
        written.inspect_err(|_| {
            let _ = unlinkat(folder, &self.draft, AtFlags::empty());
        })
    }

    /// Last, since the mode may take away the right to write.
    fn seal(&self, change: &Change) -> Result<()> {
        match (&change.after, self.real.node(&change.path)?) {
            (Some(Node::Folder { mode }), Some(Node::Folder { mode: now })) if now != *mode => {
                self.set_mode(&change.path, *mode)
            }
            _ => Ok(()),
        }
    }

    fn is_done(&self, change: &Change) -> Result<bool> {
        match is_folder(&change.after) {
            true => Ok(is_folder(&self.real.node(&change.path)?)),
            false => self.real.holds(&change.path, &change.after, &self.after),
        }
    }

    fn set_mode(&self, path: &Path, mode: u32) -> Result<()> {
        let folder = self.real.open(path)?;
        // A shared folder keeps its set-group-id and sticky bits.
        let changed = rustix::fs::fstat(&folder).and_then(|old| {
            let kept = Mode::from_raw_mode(old.st_mode) & (Mode::SGID | Mode::SVTX);
            rustix::fs::fchmod(&folder, as_mode(mode) | kept)
        });
        changed.map_err(|error| self.real.failed("change it", path, error))
    }

    fn in_parent(
        &self,
        path: &Path,
        change: impl FnOnce(&File, &std::ffi::OsStr) -> io::Result<()>,
    ) -> Result<()> {
        let changed = self
            .real
            .parent_of(path)
            .and_then(|(folder, name)| change(&File::from(folder), name));
        changed.map_err(|error| self.real.failed("change it", path, error))
    }

    fn overtaken(&self, path: &Path) -> Error {
        moved(
            &self.real.root().join(path),
            "changed while the output was being applied, and was left as it is",
        )
    }

    /// Makes the renames and deletions durable.
    pub fn sync(&self) {
        let folders: HashSet<_> = self
            .changes
            .iter()
            .filter_map(|it| it.path.parent())
            .collect();
        for folder in folders.into_iter().filter_map(|it| self.real.open(it).ok()) {
            let _ = folder.sync_all();
        }
    }
}

fn as_mode(mode: u32) -> Mode {
    Mode::from_bits_truncate(mode as _)
}

fn moved(path: &Path, message: &str) -> Error {
    Error::new(Code::Conflict, message).at(path)
}
