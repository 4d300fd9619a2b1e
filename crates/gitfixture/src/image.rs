//! A folder tree held in memory, from which copies are made without starting a process.

use std::fs::{self, Metadata};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::Timespec;

use crate::apply::set_mtime;
use crate::fixture::succeed;

/// Each folder comes before what it holds.
pub(crate) struct Image(Vec<Entry>);

struct Entry {
    path: PathBuf,
    metadata: Metadata,
    content: Content,
}

enum Content {
    Folder,
    File(Vec<u8>),
    Symlink(PathBuf),
    Fifo,
}

impl Image {
    /// Sockets are left out.
    pub fn of(root: &Path) -> Self {
        let mut image = Self(Vec::new());
        image.add(root, PathBuf::new(), root.metadata().unwrap());
        image
    }

    fn add(&mut self, source: &Path, path: PathBuf, metadata: Metadata) {
        let (kind, permissions) = (metadata.file_type(), metadata.permissions());
        // An ordinary user cannot read what a step made unreadable.
        let needed = if kind.is_dir() { 0o500 } else { 0o400 };
        let is_closed = permissions.mode() & needed != needed;
        if is_closed {
            fs::set_permissions(source, PermissionsExt::from_mode(0o700)).unwrap();
        }
        let content = match kind {
            _ if kind.is_dir() => Content::Folder,
            _ if kind.is_file() => Content::File(fs::read(source).unwrap()),
            _ if kind.is_symlink() => Content::Symlink(source.read_link().unwrap()),
            _ if kind.is_fifo() => Content::Fifo,
            _ => return,
        };
        self.0.push(Entry {
            path: path.clone(),
            metadata,
            content,
        });
        if kind.is_dir() {
            for child in source.read_dir().unwrap().map(Result::unwrap) {
                let metadata = child.metadata().unwrap();
                self.add(&child.path(), path.join(child.file_name()), metadata);
            }
        }
        if is_closed {
            fs::set_permissions(source, permissions).unwrap();
        }
    }

    /// Keeps modes and modification times.
    pub fn write_to(&self, root: &Path) {
        for entry in &self.0 {
            let path = root.join(&entry.path);
            match &entry.content {
                Content::Folder => fs::create_dir_all(path).unwrap(),
                Content::File(bytes) => fs::write(path, bytes).unwrap(),
                Content::Symlink(target) => std::os::unix::fs::symlink(target, path).unwrap(),
                Content::Fifo => drop(succeed(Command::new("mkfifo").arg(path))),
            }
        }
        for Entry { path, metadata, .. } in self.0.iter().rev() {
            let path = root.join(path);
            let (tv_sec, tv_nsec) = (metadata.mtime(), metadata.mtime_nsec());
            set_mtime(&path, Timespec { tv_sec, tv_nsec });
            if !metadata.is_symlink() {
                fs::set_permissions(path, metadata.permissions()).unwrap();
            }
        }
    }
}
