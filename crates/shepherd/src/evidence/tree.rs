//! Computes the id of a tree from its files, in-process, and stores nothing.

use crate::git::{FileMode, Object};
use crate::object_id::{ObjectFormat, ObjectId};

/// Takes files in index order, which is also the order inside each tree object.
pub(super) struct TreeHasher {
    format: ObjectFormat,
    root: Vec<u8>,
    /// The folders that are being filled, outermost first: each one's name and entries.
    open: Vec<(String, Vec<u8>)>,
}

impl TreeHasher {
    pub fn new(format: ObjectFormat) -> Self {
        Self {
            format,
            root: Vec::new(),
            open: Vec::new(),
        }
    }

    pub fn add(&mut self, path: &str, object: Object) {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let folders = || folder.split_terminator('/');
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

    fn write_entry(&mut self, name: &str, object: Object) {
        let entries = self
            .open
            .last_mut()
            .map_or(&mut self.root, |(_, entries)| entries);
        let mode = object.mode.octal().trim_start_matches('0');
        for part in [
            mode.as_bytes(),
            b" ",
            name.as_bytes(),
            b"\0",
            object.id.as_bytes(),
        ] {
            entries.extend_from_slice(part);
        }
    }
}
