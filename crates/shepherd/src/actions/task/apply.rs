//! Puts a binding's drafts in place. Every step can be repeated after a crash.

use std::collections::HashSet;
use std::io;
use std::path::Path;

use rustix::fs::{AtFlags, renameat, unlinkat};
use rustix::io::Errno;

use super::plan::{Plan, Step, conflict};
use super::record::is_root;
use super::tree::{Cursor, Node, is_folder};
use crate::base::error::{Error, Result};
use crate::base::fs;

impl Plan<'_> {
    /// A path that someone has changed meanwhile is left alone, and is among the problems returned.
    pub fn apply(&self) -> Vec<Error> {
        let outward = || self.steps.iter().rev();
        let mut problems = self.for_each(|step, real, _| match is_folder(&step.change.before) {
            true => Ok(()),
            false => self.clear(step, real),
        });
        let old_folders = outward().filter(|it| is_folder(&it.change.before));
        problems.extend(old_folders.filter_map(|it| self.clear(it, &mut self.real.cursor()).err()));
        problems.extend(self.for_each(|step, real, _| self.put(step, real)));
        if !problems.is_empty() {
            self.delete_drafts();
        }
        problems.extend(outward().filter_map(|it| self.seal(it).err()));
        problems.extend(self.sync().err());
        problems
    }

    fn sync(&self) -> Result<()> {
        let is_leaf = |it: &&Step<'_>| it.change.after.is_some() && !is_folder(&it.change.after);
        let former_folders = self
            .steps
            .iter()
            .filter(is_leaf)
            .filter(|it| is_folder(&it.change.before));
        // A path below one of these would now lead through a symlink.
        let former_folders: HashSet<_> = former_folders.map(|it| &*it.change.path).collect();
        let changed = (self.steps.iter())
            .filter(|it| !(it.is_carried && is_leaf(it)))
            .map(|it| &*it.change.path)
            .filter(|it| !it.ancestors().skip(1).any(|it| former_folders.contains(it)));
        fs::sync_paths(&Vec::from_iter(changed.map(|it| self.real.root().join(it))))
    }

    /// Removes what a rename cannot replace.
    fn clear(&self, step: &Step<'_>, real: &mut Cursor<'_>) -> Result<()> {
        let (change, path) = (step.change, &*step.change.path);
        let must_go =
            change.after.is_none() || is_folder(&change.before) != is_folder(&change.after);
        if !must_go || change.before.is_none() || is_root(path) || step.failure.get().is_some() {
            return Ok(());
        }
        let flags = match real.node(path)? {
            None => return Ok(()),
            now if is_folder(&now) && is_folder(&change.after) => return Ok(()),
            _ if is_folder(&change.before) => AtFlags::REMOVEDIR,
            _ if self.is_untouched(step, real)? => AtFlags::empty(),
            _ => return Err(self.overtaken(path)),
        };
        let removed =
            real.parent_of(path)
                .and_then(|(folder, name)| match unlinkat(folder, name, flags) {
                    // What was not selected, or is new, keeps its folder.
                    Err(Errno::NOTEMPTY) if change.after.is_none() => Ok(()),
                    other => Ok(other?),
                });
        removed.map_err(|error| self.real.failed("change it", path, error))
    }

    fn put(&self, step: &Step<'_>, real: &mut Cursor<'_>) -> Result<()> {
        let (change, path) = (step.change, &*step.change.path);
        let draft = step
            .draft
            .as_ref()
            .filter(|_| !step.is_carried && step.failure.get().is_none());
        let Some(draft) = draft.and_then(|it| it.file_name()) else {
            return Ok(());
        };
        let is_free = match is_folder(&change.before) == is_folder(&change.after) {
            true => self.is_untouched(step, real)?,
            false => real.node(path)?.is_none(),
        };
        if !is_free {
            return Err(self.overtaken(path));
        }
        let rename =
            |(folder, name)| -> io::Result<()> { Ok(renameat(folder, draft, folder, name)?) };
        let renamed = real.parent_of(path).and_then(rename);
        renamed.map_err(|error| self.real.failed("change it", path, error))
    }

    /// Last, since the mode may take away the right to write.
    fn seal(&self, step: &Step<'_>) -> Result<()> {
        let (path, Some(Node::Folder { mode })) = (&*step.change.path, &step.change.after) else {
            return Ok(());
        };
        match self.real.node(path)? {
            Some(Node::Folder { mode: now }) if now != *mode => self.real.set_mode(path, *mode),
            _ => Ok(()),
        }
    }

    fn overtaken(&self, path: &Path) -> Error {
        let message = "changed while the output was being applied, and was left as it is";
        conflict(&self.real.root().join(path), message)
    }
}
