//! Finds the changes whose real path someone else changed while the task ran.
//!
//! An overlay keeps no copy of the tree at the start, so the evidence is change times, which no
//! program can set, and the census.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::census::{Census, identity};
use super::record::{Change, Record, is_root};
use super::tracking;
use super::tree::{Tree, is_folder};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::fs;

pub(super) struct Contest<'a> {
    record: &'a Record,
    real: &'a Tree,
    /// `None` if the Shepherd that ran the task did not get to collect the output.
    census: Option<&'a Census>,
    /// Whether the folder at each path, or one above, was moved there or changed its mode.
    moved: HashMap<PathBuf, bool>,
}

impl<'a> Contest<'a> {
    pub fn new(record: &'a Record, real: &'a Tree, census: Option<&'a Census>) -> Self {
        Self {
            record,
            real,
            census,
            moved: HashMap::new(),
        }
    }

    /// `existed` has for each change what the output says of its path being there at the start.
    pub fn mark(
        mut self,
        context: &Context,
        changes: &mut [Change],
        existed: &[Option<bool>],
    ) -> Result<()> {
        let (record, real) = (self.record, self.real);
        let mut maybe_deleted = Vec::new();
        for (change, existed) in std::iter::zip(changes.iter_mut(), existed) {
            let path = &*change.path;
            let listed = || self.census?.had(&real.root().join(path));
            change.is_contested |= match real.look(path)? {
                // A folder's time also moves with its entries, which are judged on their own.
                Some(_) if is_folder(&change.before) && !is_folder(&change.after) => {
                    self.was_moved(path)?
                }
                Some((_, stamp)) => record.is_since_start(stamp) || self.was_moved(path)?,
                None if let Some(had) = listed() => had,
                // A deletion moves the time of the parent folder.
                None if !self.has_folder_changed(path)? => {
                    self.census.is_some() && self.was_moved(path)?
                }
                None if let Some(existed) = existed => *existed,
                // The folder changed before the census got there.
                None if self.census.is_some() => true,
                None => {
                    maybe_deleted.push(path.to_owned());
                    false
                }
            };
        }
        // These look like additions. A path that Git tracked was there, and has been deleted.
        let deleted = tracking::tracked_since(context, real, &maybe_deleted, record.started)?;
        for change in changes.iter_mut().filter(|it| deleted.contains(&*it.path)) {
            change.is_contested = true;
        }
        Ok(())
    }

    /// Moving a folder leaves the times of its contents alone, so each folder above counts too.
    fn was_moved(&mut self, path: &Path) -> Result<bool> {
        if let Some(known) = self.moved.get(path) {
            return Ok(*known);
        }
        let above = path.parent().map_or(Ok(false), |it| self.was_moved(it))?;
        let Some(folder) = self.folder(path)? else {
            return Ok(above);
        };
        let was_moved = above || self.was_itself_moved(path, &folder)?;
        self.moved.insert(path.to_owned(), was_moved);
        Ok(was_moved)
    }

    fn was_itself_moved(&self, path: &Path, folder: &Metadata) -> Result<bool> {
        if !self.record.has_changed(folder) {
            return Ok(false);
        }
        // A move or a `chmod` sets only the change time, where a change of entries sets the mtime too.
        if (folder.ctime(), folder.ctime_nsec()) != (folder.mtime(), folder.mtime_nsec()) {
            return Ok(true);
        }
        let Some(census) = self.census else {
            return Ok(false);
        };
        Ok(match census.folder_at(&self.real.root().join(path)) {
            Some(original) => original != identity(folder),
            // A move also changes the folder above.
            None if is_root(path) => {
                (self.folder(Path::new(".."))?).is_none_or(|it| self.record.has_changed(&it))
            }
            None => self.has_folder_changed(path)?,
        })
    }

    fn folder(&self, path: &Path) -> Result<Option<Metadata>> {
        Ok(fs::look(&self.real.root().join(path))?.filter(Metadata::is_dir))
    }

    /// Looks at the nearest folder above `path` that exists.
    fn has_folder_changed(&self, path: &Path) -> Result<bool> {
        for folder in path.ancestors().skip(1) {
            if let Some((_, stamp)) = self.real.look(folder)? {
                return Ok(self.record.is_since_start(stamp));
            }
        }
        Ok(true)
    }
}
