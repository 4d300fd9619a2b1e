//! Computes the id of a tree from its files, in-process, and stores nothing.

use crate::base::git_path::GitPath;
use crate::base::object_id::{ObjectFormat, ObjectId};
use crate::git::{FileMode, Object};

/// Takes files in index order, which is also the order inside each tree object.
pub(super) struct TreeHasher {
    format: ObjectFormat,
    root: Vec<u8>,
    /// The folders that are being filled, outermost first: each one's name and entries.
    open: Vec<(Vec<u8>, Vec<u8>)>,
}

impl TreeHasher {
    pub fn new(format: ObjectFormat) -> Self {
        Self {
            format,
            root: Vec::new(),
            open: Vec::new(),
        }
    }

    pub fn add(&mut self, path: &GitPath, object: Object) {
        let (folder, name) = path.split_name();
        let folders = || {
            folder
                .split(|byte| *byte == b'/')
                .filter(|it| !it.is_empty())
        };
        let shared = folders()
            .zip(&self.open)
            .take_while(|(new, (open, _))| new == open)
            .count();
        self.close_down_to(shared);
        self.open.extend(
            folders()
                .skip(shared)
                .map(|name| (name.to_owned(), Vec::new())),
        );
        self.write_entry(name, object);
    }

    pub fn finish(mut self) -> ObjectId {
        self.close_down_to(0);
        self.format.hash("tree", &self.root)
    }

    fn close_down_to(&mut self, depth: usize) {
        while self.open.len() > depth
            && let Some((name, entries)) = self.open.pop()
        {
            let (mode, id) = (FileMode::Tree, self.format.hash("tree", &entries));
            self.write_entry(&name, Object { mode, id });
        }
    }

    fn write_entry(&mut self, name: &[u8], object: Object) {
        let entries = self
            .open
            .last_mut()
            .map_or(&mut self.root, |(_, entries)| entries);
        let mode = object.mode.octal().trim_start_matches('0');
        for part in [mode.as_bytes(), b" ", name, b"\0", object.id.as_bytes()] {
            entries.extend_from_slice(part);
        }
    }
}
