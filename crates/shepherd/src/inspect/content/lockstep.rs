//! Hashes two files at once on one thread.
//!
//! Each round of a SHA instruction waits for the one before it, so a single stream leaves the
//! unit half idle. Feeding two hashers in small alternating steps lets the CPU overlap them.

use std::io::Read;
use std::ops::Range;

use super::reader::OpenFile;
use crate::base::error::{Code, Error, Result};
use crate::base::object_id::{self, ObjectFormat, ObjectHasher, ObjectId};
use crate::base::process::Cancel;

/// Small enough to stay in the CPU's cache between the read and the hash.
const BUFFER: usize = 64 * 1024;
/// Small enough that the CPU sees both hashers' steps at once. Steps must be whole hash blocks:
/// otherwise the hashers copy each one, and the gain is lost.
const STEP: usize = 128;

/// The id of a file's raw bytes, and what they mean for line-end conversion.
pub(super) struct RawHash {
    pub id: ObjectId,
    pub has_cr: bool,
    pub has_nul: bool,
    pub file: OpenFile,
}

/// A file that is finished, with the tag that it was given. Errors do not name its path.
pub(super) type Hashed<Tag> = (Tag, Result<RawHash>);

pub(super) struct Lockstep<Tag> {
    format: ObjectFormat,
    cancel: Cancel,
    waiting: Option<Stream<Tag>>,
    spare_buffers: Vec<Vec<u8>>,
}

impl<Tag> Lockstep<Tag> {
    pub fn new(format: ObjectFormat, cancel: Cancel) -> Self {
        Self {
            format,
            cancel,
            waiting: None,
            spare_buffers: Vec::new(),
        }
    }

    /// Hashes `file` beside the waiting one until either ends. The other then waits.
    pub fn push(&mut self, tag: Tag, file: OpenFile) -> Option<Hashed<Tag>> {
        // The header goes in the buffer, so that offsets in it are offsets in hash blocks.
        let header = object_id::header("blob", file.size);
        let mut buffer = self.spare_buffers.pop().unwrap_or_else(|| vec![0; BUFFER]);
        buffer[..header.len()].copy_from_slice(header.as_bytes());
        let mut new = Stream {
            tag,
            hasher: ObjectHasher::new(self.format),
            file,
            buffer,
            unhashed: 0..header.len(),
            read: 0,
            at_end: false,
            has_cr: false,
            has_nul: false,
        };
        let Some(mut old) = self.waiting.take() else {
            self.waiting = Some(new);
            return None;
        };
        loop {
            if let Some(end) = old.refill(&self.cancel) {
                self.waiting = Some(new);
                return Some(self.close(old, end));
            }
            if let Some(end) = new.refill(&self.cancel) {
                self.waiting = Some(old);
                return Some(self.close(new, end));
            }
            let length = old.unhashed.len().min(new.unhashed.len()) / STEP * STEP;
            let (left, right) = (old.take(length), new.take(length));
            let steps = std::iter::zip(
                old.buffer[left].chunks(STEP),
                new.buffer[right].chunks(STEP),
            );
            for (left, right) in steps {
                old.hasher.update(left);
                new.hasher.update(right);
            }
        }
    }

    /// Hashes the rest of the waiting file alone.
    pub fn drain(&mut self) -> Option<Hashed<Tag>> {
        let mut last = self.waiting.take()?;
        loop {
            if let Some(end) = last.refill(&self.cancel) {
                return Some(self.close(last, end));
            }
            let all = last.take(last.unhashed.len() / STEP * STEP);
            last.hasher.update(&last.buffer[all]);
        }
    }

    fn close(&mut self, stream: Stream<Tag>, end: Result<()>) -> Hashed<Tag> {
        self.spare_buffers.push(stream.buffer);
        let hash = end.map(|()| RawHash {
            id: stream.hasher.finish(),
            has_cr: stream.has_cr,
            has_nul: stream.has_nul,
            file: stream.file,
        });
        (stream.tag, hash)
    }
}

struct Stream<Tag> {
    tag: Tag,
    file: OpenFile,
    hasher: ObjectHasher,
    buffer: Vec<u8>,
    unhashed: Range<usize>,
    read: u64,
    at_end: bool,
    has_cr: bool,
    has_nul: bool,
}

impl<Tag> Stream<Tag> {
    /// Makes sure that there is a whole step to hash, or says how the file ended.
    fn refill(&mut self, cancel: &Cancel) -> Option<Result<()>> {
        while self.unhashed.len() < STEP {
            if self.at_end {
                self.hasher.update(&self.buffer[self.unhashed.clone()]);
                return Some(Ok(()));
            }
            if let Err(problem) = cancel.check().and_then(|()| self.read_more()) {
                return Some(Err(problem));
            }
        }
        None
    }

    fn read_more(&mut self) -> Result<()> {
        let kept = self.unhashed.len();
        self.buffer.copy_within(self.unhashed.clone(), 0);
        let length = (self.file.handle.read(&mut self.buffer[kept..]))
            .map_err(|error| Error::new(Code::Io, format!("cannot read it: {error}")))?;
        self.read += length as u64;
        // A short read that reaches the expected size is the end, which saves a system call.
        self.at_end = self.read == self.file.size && kept + length < BUFFER;
        if !self.at_end && (length == 0 || self.read > self.file.size) {
            let message = "changed while it was being read; run the check again";
            return Err(Error::new(Code::ChangedDuringCheck, message));
        }
        self.unhashed = 0..kept + length;
        let bytes = &self.buffer[kept..kept + length];
        if !(self.has_cr && self.has_nul) && memchr::memchr2(b'\r', 0, bytes).is_some() {
            self.has_cr = self.has_cr || memchr::memchr(b'\r', bytes).is_some();
            self.has_nul = self.has_nul || memchr::memchr(0, bytes).is_some();
        }
        Ok(())
    }

    fn take(&mut self, length: usize) -> Range<usize> {
        let start = self.unhashed.start;
        self.unhashed.start += length;
        start..start + length
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Seek, Write};

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn open(bytes: &[u8], size: usize) -> OpenFile {
        let mut handle = tempfile::tempfile().unwrap();
        handle.write_all(bytes).unwrap();
        handle.rewind().unwrap();
        let (size, is_executable) = (size as u64, false);
        OpenFile {
            handle,
            size,
            is_executable,
        }
    }

    /// Sizes around the edges of a step and of the buffer, with one odd byte anywhere.
    fn contents() -> impl Strategy<Value = Vec<u8>> {
        let size = prop_oneof![
            0..3usize,
            0..4 * STEP,
            BUFFER - 12..BUFFER + 2,
            0..3 * BUFFER
        ];
        let odd = prop::sample::select(&b"\r\0x"[..]);
        (size, odd, any::<prop::sample::Index>()).prop_map(|(size, odd, at)| {
            let mut bytes: Vec<_> = (b'a'..=b'w').cycle().take(size).collect();
            if size > 0 {
                bytes[at.index(size)] = odd;
            }
            bytes
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn each_file_hashes_as_it_would_alone(files in prop::collection::vec(contents(), 0..6)) {
            let format = ObjectFormat::Sha1;
            let mut lockstep = Lockstep::new(format, crate::base::context::Context::from_environment().cancel().clone());
            let mut done = Vec::new();
            for bytes in &files {
                done.extend(lockstep.push(bytes, open(bytes, bytes.len())));
            }
            done.extend(lockstep.drain());
            prop_assert_eq!(done.len(), files.len());
            for (bytes, hash) in done {
                let hash = hash.unwrap();
                prop_assert_eq!(hash.id, format.hash("blob", bytes));
                prop_assert_eq!((hash.has_cr, hash.has_nul), (bytes.contains(&b'\r'), bytes.contains(&0)));
            }
        }
    }

    #[test]
    fn a_file_that_grew_or_shrank_gets_no_hash() {
        // With its header, each of the large ones ends exactly where a buffer does.
        let grown = [2, BUFFER - 11, 2 * BUFFER - 12].map(|size| (size, size + 1));
        for (size_when_opened, size) in grown.into_iter().chain([(4, 3)]) {
            let mut lockstep = Lockstep::new(
                ObjectFormat::Sha1,
                crate::base::context::Context::from_environment()
                    .cancel()
                    .clone(),
            );
            let file = open(&vec![b'a'; size], size_when_opened);
            assert!(lockstep.push((), file).is_none());
            let ((), hash) = lockstep.drain().unwrap();
            assert_eq!(hash.err().unwrap().code, Code::ChangedDuringCheck);
        }
    }
}
