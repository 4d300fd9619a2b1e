//! Works out what a task changed. With an overlay, it reads only what the task touched.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::Mode;

use super::record::{Binding, Change, Class, Record, RunFolder};
use super::tree::{Node, Stamp, Tree, is_folder, is_in_dot_git};
use super::view::{self, Manifest};
use super::{Enforcement, ignored};
use crate::diagnostic::Result;
use crate::fs;
use crate::process::Cancel;

/// A path that the task may have changed.
#[derive(Default)]
struct Touched {
    after: Option<Node>,
    /// Whether it is known to have existed when the run began.
    existed: bool,
}

pub(super) fn changes(run: &RunFolder, record: &Record, binding: &Binding) -> Result<Vec<Change>> {
    let (real, output, saved) = (
        Tree::at(&binding.root),
        run.after(binding),
        run.before(binding),
    );
    let is_overlay = record.enforcement == Enforcement::LandlockOverlay;
    let touched = match is_overlay {
        true => touched_in_overlay(&real, &output)?,
        false => touched_in_copy(
            &output,
            fs::read_json(&view::manifest_path(run, binding))?.unwrap_or_default(),
        )?,
    };

    let (mut changes, mut maybe_deleted) = (Vec::new(), Vec::new());
    for (path, Touched { after, existed }) in touched {
        Cancel::default().check()?;
        if real.holds(&path, &after, &output)? {
            continue;
        }
        let (before, stamp) = real.look(&path)?.unzip();
        let class = if is_in_dot_git(&path) {
            Class::Git
        } else {
            Class::Ordinary
        };
        if let (Some(Node::File { .. }), Class::Ordinary) = (&before, class) {
            keep_original(&real, &saved, &path)?;
        }
        let is_contested = match stamp {
            // A folder's time moves with its entries, which are judged on their own.
            Some(stamp) => !is_folder(&before) && record.is_since_start(stamp),
            // An overlay keeps no list of what there was, but a deletion moves the folder's time.
            None if is_overlay && !record.is_since_start(nearest_stamp(&real, &path)?) => false,
            None => {
                maybe_deleted.extend(is_overlay.then_some(changes.len()));
                existed
            }
        };
        changes.push(Change {
            path: path.into(),
            before,
            after,
            class,
            is_contested,
        });
    }
    ignored::classify(&real, &mut changes, &maybe_deleted)?;
    Ok(changes)
}

fn touched_in_overlay(real: &Tree, upper: &Tree) -> Result<BTreeMap<PathBuf, Touched>> {
    let mut touched = BTreeMap::new();
    // The folders whose real content no longer shows through.
    let mut replaced = Vec::new();
    for (path, node, metadata) in read_output(upper)? {
        let has =
            |name| rustix::fs::lgetxattr(upper.root().join(&path), name, &mut [0_u8; 256]).is_ok();
        let is_whiteout = metadata.file_type().is_char_device() && metadata.rdev() == 0;
        if !metadata.is_dir() || has("user.overlay.opaque") {
            replaced.push(path.clone());
        }
        let existed = is_whiteout || has("user.overlay.origin");
        let after = Some(node).filter(|it| *it != Node::Special);
        touched.insert(path, Touched { after, existed });
    }
    while let Some(path) = replaced.pop() {
        if is_folder(&real.node(&path)?) {
            for child in real.children(&path)? {
                touched.entry(child.clone()).or_default();
                replaced.push(child);
            }
        }
    }
    Ok(touched)
}

fn touched_in_copy(copy: &Tree, manifest: Manifest) -> Result<BTreeMap<PathBuf, Touched>> {
    let mut fresh: HashMap<_, _> = manifest
        .into_iter()
        .map(|(path, inode, stamp)| (path.to_path_buf(), (inode, stamp)))
        .collect();
    let mut touched = BTreeMap::new();
    for (path, node, metadata) in read_output(copy)? {
        let original = fresh.remove(&path);
        // A change within the same second may not show where times are whole seconds.
        let is_untouched = metadata.ctime_nsec() != 0
            && original == Some((metadata.ino(), (metadata.ctime(), metadata.ctime_nsec())));
        if !is_untouched {
            let after = Some(node).filter(|it| *it != Node::Special);
            touched.insert(
                path,
                Touched {
                    after,
                    existed: original.is_some(),
                },
            );
        }
    }
    touched.extend(fresh.into_keys().map(|path| {
        (
            path,
            Touched {
                after: None,
                existed: true,
            },
        )
    }));
    Ok(touched)
}

/// Everything in a task's output. What the task made unreadable is opened up, after its mode has
/// been noted.
fn read_output(output: &Tree) -> Result<Vec<(PathBuf, Node, std::fs::Metadata)>> {
    let (mut found, mut pending) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(path) = pending.pop() {
        Cancel::default().check()?;
        let full = output.root().join(&path);
        let Some(metadata) = fs::look(&full)? else {
            continue;
        };
        let mode = metadata.mode() & 0o777;
        let (node, needed) = match metadata.file_type() {
            kind if kind.is_dir() => (Node::Folder { mode }, 0o500),
            kind if kind.is_file() => (Node::File { mode }, 0o400),
            _ => (output.node(&path)?.unwrap_or(Node::Special), 0),
        };
        if mode & needed != needed {
            let mode = Mode::from_bits_truncate((mode | needed) as _);
            rustix::fs::chmod(&full, mode)
                .map_err(|error| output.failed("read it", &path, error))?;
        }
        if metadata.is_dir() {
            pending.extend(output.children(&path)?);
        }
        found.push((path, node, metadata));
    }
    Ok(found)
}

/// The change time of the nearest folder above `path` that exists.
fn nearest_stamp(real: &Tree, path: &Path) -> Result<Stamp> {
    for folder in path.ancestors().skip(1) {
        if let Some((_, stamp)) = real.look(folder)? {
            return Ok(stamp);
        }
    }
    Ok((i64::MAX, 0))
}

/// A patch needs it, and so does the proof that the real file has not changed since.
fn keep_original(real: &Tree, saved: &Tree, path: &Path) -> Result<()> {
    let (mut original, copy) = (real.open(path)?, saved.root().join(path));
    std::fs::create_dir_all(copy.parent().unwrap_or(&copy))
        .and_then(|()| std::io::copy(&mut original, &mut std::fs::File::create(&copy)?))
        .map(drop)
        .map_err(|error| saved.failed("write it", path, error))
}
