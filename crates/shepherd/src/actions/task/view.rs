//! Prepares what a task sees of a read-write folder: an overlay's layers, or a private copy.

use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::record::{Binding, RunFolder};
use super::tree::{AnyPath, Stamp};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::fs;
use crate::base::process::Backing;
use crate::git::{Git, Repository};

const FILES: &str = "files";

/// Each path of a fresh copy, with its inode and change time.
pub(super) type Manifest = Vec<(AnyPath, u64, Stamp)>;

pub(super) fn manifest_path(run: &RunFolder, binding: &Binding) -> PathBuf {
    run.of(binding).join("manifest.json")
}

pub(super) fn overlay(run: &RunFolder, binding: &mut Binding) -> Result<Backing> {
    let layers = run.of(binding);
    binding.output = FILES.into();
    let prepare = || {
        std::fs::create_dir_all(layers.join(FILES))?;
        std::fs::create_dir(layers.join("work"))?;
        // The upper folder stands in for the root itself.
        take_on(&layers.join(FILES), &binding.root.metadata()?)?;
        symlink(&binding.root, layers.join("lower"))
    };
    prepare().map_err(|error| Error::io("prepare an overlay", &layers, error))?;
    Ok(Backing::Overlay(layers))
}

/// Every `.git` becomes a link to the real Git directory, where Git can read but not write.
pub(super) fn copy(context: &Context, run: &RunFolder, binding: &mut Binding) -> Result<PathBuf> {
    let git = Git::locate(context).ok();
    let discover = |folder: &Path| Repository::discover(git.as_ref()?, folder).ok();
    let link_to = |repo: &Repository, at: &Path| {
        std::fs::write(at, format!("gitdir: {}\n", repo.git_dir().display()))
    };
    let top = run.of(binding).join(FILES);
    let failed = |path: &Path, error| Error::io("copy it", path, error);

    // A subfolder keeps its place below the top level, so that Git finds the right paths.
    let around = discover(&binding.root).filter(|repo| repo.top() != binding.root);
    let inside = around
        .as_ref()
        .and_then(|repo| binding.root.strip_prefix(repo.top()).ok());
    binding.output = inside.map_or(FILES.into(), |inside| Path::new(FILES).join(inside));
    let copy = run.of(binding).join(&binding.output);
    std::fs::create_dir_all(&copy)
        .and_then(|()| {
            around
                .iter()
                .try_for_each(|repo| link_to(repo, &top.join(".git")))
        })
        .map_err(|error| failed(&binding.root, error))?;

    let (mut paths, mut folders) = (Vec::new(), Vec::new());
    let mut walk = WalkDir::new(&binding.root).into_iter();
    while let Some(entry) = walk.next() {
        context.cancel().check()?;
        let entry = entry.map_err(fs::unreadable)?;
        let (source, kind) = (entry.path(), entry.file_type());
        let path = source.strip_prefix(&binding.root).unwrap_or(source);
        let target = copy.join(path);
        let repo = source
            .parent()
            .filter(|_| entry.file_name() == ".git")
            .and_then(discover);
        let copied = match repo.filter(|repo| Some(repo.top()) == source.parent()) {
            Some(repo) => {
                if kind.is_dir() {
                    walk.skip_current_dir();
                }
                link_to(&repo, &target)
            }
            None if kind.is_dir() => {
                folders.push((target.clone(), entry.metadata().map_err(fs::unreadable)?));
                std::fs::create_dir_all(&target)
            }
            None if kind.is_file() => copy_file(source, &target),
            None if kind.is_symlink() => source.read_link().and_then(|to| symlink(to, &target)),
            None => continue,
        };
        copied.map_err(|error| failed(source, error))?;
        paths.push(path.to_owned());
    }
    // Last and from the inside out, since a folder may be read-only.
    for (folder, original) in folders.iter().rev() {
        take_on(folder, original).map_err(|error| failed(folder, error))?;
    }

    let stamp = |path: PathBuf| {
        let it = copy
            .join(&path)
            .symlink_metadata()
            .map_err(|error| failed(&path, error))?;
        Ok((path.into(), it.ino(), (it.ctime(), it.ctime_nsec())))
    };
    let manifest = paths.into_iter().map(stamp).collect::<Result<Manifest>>()?;
    fs::replace_json(&manifest_path(run, binding), &manifest)?;
    Ok(copy)
}

/// Keeps the mtime, or every build tool would start from scratch.
fn copy_file(source: &Path, target: &Path) -> io::Result<()> {
    std::fs::copy(source, target)?;
    std::fs::File::open(target)?.set_modified(source.metadata()?.modified()?)
}

fn take_on(folder: &Path, original: &std::fs::Metadata) -> io::Result<()> {
    // Only root can give a folder away. Git checks who owns a worktree.
    let _ = std::os::unix::fs::chown(folder, Some(original.uid()), Some(original.gid()));
    std::fs::set_permissions(folder, original.permissions())
}
