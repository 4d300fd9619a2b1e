//! Finds the changes whose real path someone else changed while the task ran.
//!
//! An overlay keeps no list of the tree at the start, so the evidence is change times, which no
//! program can set.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::record::{Change, Record};
use super::tracking;
use super::tree::{Tree, is_folder};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::fs;

/// `existed` says for each change whether its path is known to have been there at the start.
pub(super) fn mark(
    context: &Context,
    record: &Record,
    real: &Tree,
    changes: &mut [Change],
    existed: &[Option<bool>],
) -> Result<()> {
    let mut maybe_deleted = Vec::new();
    for (change, existed) in std::iter::zip(changes.iter_mut(), existed) {
        let path = &*change.path;
        change.is_contested |= match real.look(path)? {
            // A folder's time also moves with its entries, which are judged on their own.
            Some(_) if is_folder(&change.before) && !is_folder(&change.after) => {
                was_moved(record, real, path)?
            }
            Some((_, stamp)) => record.is_since_start(stamp) || was_moved(record, real, path)?,
            // A deletion moves the time of the parent folder.
            None if !has_folder_changed(record, real, path)? => false,
            None => {
                maybe_deleted.extend(existed.is_none().then(|| path.to_owned()));
                *existed == Some(true)
            }
        };
    }
    // These look like additions. One that Git tracked was there, and has been deleted meanwhile.
    let deleted = tracking::tracked_since(context, real, &maybe_deleted, record.started)?;
    for change in changes.iter_mut().filter(|it| deleted.contains(&*it.path)) {
        change.is_contested = true;
    }
    Ok(())
}

/// Moving a folder leaves the times of its contents alone. A move sets only the folder's own change
/// time, where a change of entries sets the mtime too.
fn was_moved(record: &Record, real: &Tree, path: &Path) -> Result<bool> {
    for place in path.ancestors() {
        if let Some(folder) = fs::look(&real.root().join(place))?.filter(|it| it.is_dir()) {
            let changed = (folder.ctime(), folder.ctime_nsec());
            if record.is_since_start(changed) && changed != (folder.mtime(), folder.mtime_nsec()) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Looks at the nearest folder above `path` that exists.
fn has_folder_changed(record: &Record, real: &Tree, path: &Path) -> Result<bool> {
    for folder in path.ancestors().skip(1) {
        if let Some((_, stamp)) = real.look(folder)? {
            return Ok(record.is_since_start(stamp));
        }
    }
    Ok(true)
}
