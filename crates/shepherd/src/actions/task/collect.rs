//! Works out what a task changed. With an overlay, only the touched paths are read.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::census::Census;
use super::checksum::Checksum;
use super::contest::Contest;
use super::record::{Binding, Change, Class, Record, RunFolder};
use super::tree::{Node, Tree, as_mode, is_folder};
use super::view::{self, Manifest};
use super::{Enforcement, tracking};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::fs;

/// A path that the task may have changed.
#[derive(Default)]
struct Touched {
    after: Option<Node>,
    /// Whether the path was there when the run began. `None` is unknown.
    existed: Option<bool>,
}

/// The files that the changes refer to are on disk when this returns.
pub(super) fn changes(
    context: &Context,
    census: Option<&Census>,
    run: &RunFolder,
    record: &Record,
    binding: &Binding,
) -> Result<Vec<Change>> {
    let (real, output, saved) = (
        Tree::at(&binding.root),
        run.after(binding),
        run.before(binding),
    );
    let is_overlay = record.enforcement == Enforcement::LandlockOverlay;
    let touched = match is_overlay {
        true => touched_in_overlay(context, &real, &output)?,
        false => touched_in_copy(
            context,
            &output,
            fs::read_json(&view::manifest_path(run, binding))?.unwrap_or_default(),
        )?,
    };

    let (mut changes, mut existed) = (Vec::new(), Vec::new());
    for (path, touched) in touched {
        context.cancel().check()?;
        let after = touched
            .after
            .map(|node| pointing_at_real(node, &output, &real));
        if real.holds(&path, &after, &output)? {
            continue;
        }
        let (before, after) = (real.node(&path)?, after.filter(|it| *it != Node::Special));
        if before.is_none() && after.is_none() {
            continue;
        }
        let class = if real.is_in_git_dir(&path) {
            Class::Git
        } else {
            Class::Ordinary
        };
        let is_kept_file =
            |node| class == Class::Ordinary && matches!(node, &Some(Node::File { .. }));
        let original = is_kept_file(&before).then(|| keep_original(&real, &saved, &path));
        let (before_checksum, is_contested) = match original.transpose() {
            Ok(checksum) => (checksum, false),
            Err(problem) if problem.is_disk_full() => return Err(problem),
            // A file that cannot be read cannot be shown to be unchanged later.
            Err(_) => (None, true),
        };
        let checksum =
            |file| Checksum::of(file).map_err(|error| output.failed("read it", &path, error));
        let after_checksum = is_kept_file(&after)
            .then(|| output.open(&path).and_then(checksum))
            .transpose()?;
        changes.push(Change {
            path: path.into(),
            before,
            after,
            before_checksum,
            after_checksum,
            class,
            is_contested,
        });
        existed.push(touched.existed);
    }
    Contest::new(record, &real, census).mark(context, &mut changes, &existed)?;
    tracking::mark_ignored(context, &real, &mut changes)?;
    let mut stored = BTreeSet::new();
    for change in &changes {
        for (checksum, tree) in [
            (&change.before_checksum, &saved),
            (&change.after_checksum, &output),
        ] {
            let file = checksum.as_ref().map(|_| tree.root().join(&*change.path));
            let with_folders = file.iter().flat_map(|it| it.ancestors());
            stored.extend(
                with_folders
                    .take_while(|it| *it != run.0)
                    .map(Path::to_owned),
            );
        }
    }
    fs::sync_paths(&Vec::from_iter(stored))?;
    Ok(changes)
}

/// An absolute link into a private copy means the same place in the real folder.
fn pointing_at_real(node: Node, output: &Tree, real: &Tree) -> Node {
    match &node {
        Node::Symlink { target } if let Ok(inside) = target.strip_prefix(output.root()) => {
            Node::Symlink {
                target: real.root().iter().chain(inside).collect::<PathBuf>().into(),
            }
        }
        _ => node,
    }
}

fn touched_in_overlay(
    context: &Context,
    real: &Tree,
    upper: &Tree,
) -> Result<BTreeMap<PathBuf, Touched>> {
    let mut touched = BTreeMap::new();
    // The folders whose real content no longer shows through.
    let mut replaced = Vec::new();
    for (path, node, metadata) in read_output(context, upper)? {
        let has =
            |name| rustix::fs::lgetxattr(upper.root().join(&path), name, &mut [0_u8; 256]).is_ok();
        let is_whiteout = metadata.file_type().is_char_device() && metadata.rdev() == 0;
        if !metadata.is_dir() || has("user.overlay.opaque") {
            replaced.push(path.clone());
        }
        let existed = (is_whiteout || has("user.overlay.origin")).then_some(true);
        let after = Some(node).filter(|_| !is_whiteout);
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

fn touched_in_copy(
    context: &Context,
    copy: &Tree,
    manifest: Manifest,
) -> Result<BTreeMap<PathBuf, Touched>> {
    let mut fresh: HashMap<_, _> = manifest
        .into_iter()
        .map(|(path, inode, stamp)| (path.to_path_buf(), (inode, stamp)))
        .collect();
    let mut touched = BTreeMap::new();
    for (path, node, metadata) in read_output(context, copy)? {
        let original = fresh.remove(&path);
        // A change within the same second may not show where times are whole seconds.
        let is_untouched = metadata.ctime_nsec() != 0
            && original == Some((metadata.ino(), (metadata.ctime(), metadata.ctime_nsec())));
        if !is_untouched {
            let after = Some(node);
            touched.insert(
                path,
                Touched {
                    after,
                    existed: Some(original.is_some()),
                },
            );
        }
    }
    touched.extend(fresh.into_keys().map(|path| {
        (
            path,
            Touched {
                after: None,
                existed: Some(true),
            },
        )
    }));
    Ok(touched)
}

/// Everything in a task's output. What the task made unreadable is opened up, after its mode has
/// been noted.
fn read_output(
    context: &Context,
    output: &Tree,
) -> Result<Vec<(PathBuf, Node, std::fs::Metadata)>> {
    let (mut found, mut pending) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(path) = pending.pop() {
        context.cancel().check()?;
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
            let mode = as_mode(mode | needed);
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

/// A patch needs the original. The checksum later proves that the real file has not changed.
fn keep_original(real: &Tree, saved: &Tree, path: &Path) -> Result<Checksum> {
    let (original, copy) = (real.open(path)?, saved.root().join(path));
    std::fs::create_dir_all(copy.parent().unwrap_or(&copy))
        .and_then(|()| Checksum::of_copy(original, std::fs::File::create(&copy)?))
        .map_err(|error| saved.failed("write it", path, error))
}
