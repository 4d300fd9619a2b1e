//! One binding's changes as a patch that `git apply` takes.

use std::fs::{File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use super::checksum::Checksum;
use super::record::{Binding, Class, RunFolder};
use super::tree::{Node, Tree};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::fs;
use crate::git::Git;

/// Lays out the two sides of every ordinary change, and lets Git compare the sides.
pub(super) fn render(context: &Context, run: &RunFolder, binding: &Binding) -> Result<Vec<u8>> {
    let scratch = fs::scratch_folder(&binding.root)?;
    let (old, new) = (scratch.path().join("a"), scratch.path().join("b"));
    for side in [&old, &new] {
        std::fs::create_dir(side).map_err(|error| Error::io("create the folder", side, error))?;
    }
    for change in binding
        .changes
        .iter()
        .filter(|it| it.class == Class::Ordinary)
    {
        place(
            &change.before,
            change.before_checksum.as_ref(),
            &run.before(binding),
            &change.path,
            &old,
        )?;
        place(
            &change.after,
            change.after_checksum.as_ref(),
            &run.after(binding),
            &change.path,
            &new,
        )?;
    }
    Git::locate(context)?.patch_between_a_and_b(scratch.path())
}

fn place(
    node: &Option<Node>,
    checksum: Option<&Checksum>,
    source: &Tree,
    path: &Path,
    side: &Path,
) -> Result<()> {
    let target = side.join(path);
    let with_folder = || std::fs::create_dir_all(target.parent().unwrap_or(side));
    let failed = |error| Error::io("write it", &target, error);
    match node {
        Some(Node::Symlink { target: to }) => with_folder()
            .and_then(|()| symlink(&**to, &target))
            .map_err(failed),
        Some(Node::File { mode }) => {
            let content = source.open(path)?;
            let copied = with_folder()
                .and_then(|()| File::create(&target))
                .and_then(|file| {
                    file.set_permissions(Permissions::from_mode(mode | 0o400))?;
                    Checksum::of_copy(content, file)
                });
            match copied.map_err(failed)?.contradicts(checksum) {
                true => Err(source.damaged(path)),
                false => Ok(()),
            }
        }
        _ => Ok(()),
    }
}
