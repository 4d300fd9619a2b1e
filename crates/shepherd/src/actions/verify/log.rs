//! A command's output, in a file of bounded size.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use crate::base::text::MIB;

const HEAD: usize = 8 * MIB;
const TAIL: usize = MIB;

/// Keeps the start and the end, where a run's set-up and its verdict are.
pub(super) struct Log {
    file: io::Result<File>,
    total: usize,
    tail: VecDeque<u8>,
}

impl Log {
    /// The file has no name, so an interrupted run leaves nothing behind.
    pub fn create_in(folder: &Path) -> io::Result<Self> {
        Ok(Self {
            file: Ok(tempfile::tempfile_in(folder)?),
            total: 0,
            tail: VecDeque::new(),
        })
    }

    /// A failure is kept for [`Self::finish`], so that it does not cut the command short.
    pub fn append(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(HEAD.saturating_sub(self.total)));
        self.total += bytes.len();
        if let Ok(file) = &mut self.file
            && let Err(error) = file.write_all(head)
        {
            self.file = Err(error);
        }
        self.tail.extend(rest);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL));
    }

    pub fn finish(mut self) -> io::Result<File> {
        let mut file = self.file?;
        if let omitted @ 1.. = self.total.saturating_sub(HEAD + TAIL) {
            write!(file, "\n[{omitted} bytes left out]\n")?;
        }
        file.write_all(self.tail.make_contiguous())?;
        Ok(file)
    }
}
