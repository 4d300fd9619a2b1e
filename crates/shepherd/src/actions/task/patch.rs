//! One binding's changes as a patch that `git apply` takes.

use std::fs::{File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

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
        place(&change.before, &run.before(binding), &change.path, &old)?;
        place(&change.after, &run.after(binding), &change.path, &new)?;
    }
    Git::locate(context)?.patch_between_a_and_b(scratch.path())
}

fn place(node: &Option<Node>, source: &Tree, path: &Path, side: &Path) -> Result<()> {
    let target = side.join(path);
    let with_folder = || std::fs::create_dir_all(target.parent().unwrap_or(side));
    let placed = match node {
        Some(Node::Symlink { target: to }) => with_folder().and_then(|()| symlink(&**to, &target)),
        Some(Node::File { mode }) => {
            let mut content = source.open(path)?;
            with_folder()
                .and_then(|()| File::create(&target))
                .and_then(|mut file| {
                    std::io::copy(&mut content, &mut file)?;
                    file.set_permissions(Permissions::from_mode(mode | 0o400))
                })
        }
        _ => Ok(()),
    };
    placed.map_err(|error| Error::io("write it", &target, error))
}
