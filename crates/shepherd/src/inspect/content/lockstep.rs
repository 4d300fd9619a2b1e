//! Reads several files at once on one thread, so that [`sha`] can hash them side by side.

use std::ops::Range;
use std::os::unix::fs::FileExt;

use rustix::process::{Resource, getrlimit};

use super::line_ends::normalise;
use super::reader::OpenFile;
use super::sha::{self, BLOCK, Block, State};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::object_id::{self, ObjectFormat, ObjectId};
use crate::base::process::Cancel;

/// Small enough that all of a thread's buffers stay in the CPU's cache between the read and the hash.
const BUFFER: usize = 32 * 1024;
/// Room after a file's last bytes, for the hash's padding.
const SLACK: usize = 2 * BLOCK;

/// Which bytes of a file are hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Raw,
    /// With each CRLF as LF. Only a short file of plain text that holds a CRLF has this form.
    WithLf,
}

/// The id of a file, and what its raw bytes mean for line-end conversion.
pub(super) struct Hash {
    pub id: ObjectId,
    pub form: Form,
    pub has_cr: bool,
    pub has_nul: bool,
    pub file: OpenFile,
}

pub(super) struct Lockstep<Tag> {
    format: ObjectFormat,
    cancel: Cancel,
    /// How many files to have open.
    width: usize,
    streams: Vec<(Tag, Stream)>,
    spare_buffers: Vec<Vec<u8>>,
}

impl<Tag> Lockstep<Tag> {
    pub fn new(format: ObjectFormat, context: &Context) -> Self {
        // Three quarters of the descriptors are left for the folders and Git's pipes.
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let allowed = descriptors / 4 / context.scheduler().cores() as u64;
        Self {
            format,
            cancel: context.cancel().clone(),
            width: allowed.clamp(2, sha::width(format) as u64) as usize,
            streams: Vec::new(),
            spare_buffers: Vec::new(),
        }
    }

    pub fn is_full(&self) -> bool {
        self.streams.len() >= self.width
    }

    /// A file that does not have the `wanted` form is hashed raw.
    pub fn push(&mut self, tag: Tag, file: OpenFile, wanted: Form) {
        let mut stream = Stream {
            state: State::new(self.format),
            buffer: self.spare_buffers.pop().unwrap_or_default(),
            unhashed: 0..0,
            length: 0,
            read: 0,
            at_end: false,
            wanted,
            form: Form::Raw,
            has_cr: false,
            has_nul: false,
            file,
        };
        stream.start(stream.file.size);
        self.streams.push((tag, stream));
    }

    /// Hashes all the files until one ends, and gives that one. An error does not name its path.
    pub fn pull(&mut self) -> Option<(Tag, Result<Hash>)> {
        while !self.streams.is_empty() {
            for (position, (_, stream)) in self.streams.iter_mut().enumerate() {
                if let Some(end) = stream.refill(&self.cancel) {
                    return Some(self.close(position, end));
                }
            }
            let streams = self.streams.iter_mut().map(|(_, it)| it);
            let lengths = streams.map(|it| it.unhashed.len() / BLOCK);
            let blocks = lengths.min()?;
            let streams = self.streams.iter_mut().map(|(_, it)| it.take(blocks));
            sha::compress(&mut Vec::from_iter(streams));
        }
        None
    }

    fn close(&mut self, position: usize, end: Result<()>) -> (Tag, Result<Hash>) {
        let (tag, stream) = self.streams.swap_remove(position);
        self.spare_buffers.push(stream.buffer);
        let hash = end.map(|()| Hash {
            id: stream.state.id(),
            form: stream.form,
            has_cr: stream.has_cr,
            has_nul: stream.has_nul,
            file: stream.file,
        });
        (tag, hash)
    }
}

struct Stream {
    file: OpenFile,
    state: State,
    buffer: Vec<u8>,
    unhashed: Range<usize>,
    /// Of the object's header and content together.
    length: u64,
    /// How much of the file has been read.
    read: u64,
    at_end: bool,
    wanted: Form,
    form: Form,
    has_cr: bool,
    has_nul: bool,
}

impl Stream {
    /// Puts the header in the buffer, which a small file need not fill.
    fn start(&mut self, size: u64) {
        let header = object_id::header("blob", size);
        self.length = size.saturating_add(header.len() as u64);
        let room = self.length.min(BUFFER as u64) as usize + SLACK;
        self.buffer.resize(room.max(self.buffer.len()), 0);
        self.unhashed = 0..0;
        self.append(header.as_bytes());
    }

    fn append(&mut self, bytes: &[u8]) {
        self.buffer[self.unhashed.end..][..bytes.len()].copy_from_slice(bytes);
        self.unhashed.end += bytes.len();
    }

    /// Makes sure that there is a whole block to hash, or says how the file ended.
    fn refill(&mut self, cancel: &Cancel) -> Option<Result<()>> {
        while self.unhashed.len() < BLOCK {
            if self.at_end {
                return Some(Ok(()));
            }
            if let Err(problem) = cancel.check().and_then(|()| self.read_more()) {
                return Some(Err(problem));
            }
        }
        None
    }

    fn read_more(&mut self) -> Result<()> {
        let (kept, room) = (self.unhashed.len(), BUFFER.min(self.buffer.len()));
        self.buffer.copy_within(self.unhashed.clone(), 0);
        let length = (self
            .file
            .handle
            .read_at(&mut self.buffer[kept..room], self.read))
        .map_err(|error| Error::new(Code::Io, format!("cannot read it: {error}")))?;
        self.read += length as u64;
        // A short read that reaches the expected size is the end, which saves a system call.
        self.at_end = self.read == self.file.size && kept + length < room;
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
        if !self.at_end {
            return Ok(());
        }
        let is_whole = length > 0 && length as u64 == self.file.size;
        if self.wanted == Form::WithLf
            && is_whole
            && self.has_cr
            && let Some(text) = normalise(bytes)
        {
            self.form = Form::WithLf;
            self.start(text.len() as u64);
            self.append(&text);
        }
        self.unhashed.end += sha::pad(self.length, &mut self.buffer[self.unhashed.end..]);
        Ok(())
    }

    fn take(&mut self, blocks: usize) -> (&mut State, &[Block]) {
        let start = self.unhashed.start;
        self.unhashed.start += blocks * BLOCK;
        let (blocks, _) = self.buffer[start..self.unhashed.start].as_chunks();
        (&mut self.state, blocks)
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

    /// Sizes around the edges of a block and of the buffer, with one oddity anywhere.
    fn contents() -> impl Strategy<Value = Vec<u8>> {
        let size = prop_oneof![
            1 => 0..3usize,
            6 => 0..8 * BLOCK,
            1 => BUFFER - 80..BUFFER + 2,
            1 => 0..3 * BUFFER
        ];
        let odd = prop::sample::select(&["\r", "\r\n", "\0", ""][..]);
        (size, odd, any::<prop::sample::Index>()).prop_map(|(size, odd, at)| {
            let letters = (b'a'..=b'w').cycle().skip(size % 7);
            let (mut bytes, at) = (Vec::from_iter(letters.take(size)), at.index(size + 1));
            bytes.splice(at..at, odd.bytes());
            bytes
        })
    }

    fn lockstep<Tag>(format: ObjectFormat) -> Lockstep<Tag> {
        Lockstep::new(format, &Context::from_environment())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn each_file_hashes_as_it_would_alone(
            files in prop::collection::vec(contents(), 0..40),
            format in prop::sample::select(&[ObjectFormat::Sha1, ObjectFormat::Sha256][..]),
            wanted in prop::sample::select(&[Form::Raw, Form::WithLf][..]),
        ) {
            let (mut lockstep, mut done) = (lockstep(format), Vec::new());
            for bytes in &files {
                lockstep.push(bytes, open(bytes, bytes.len()), wanted);
                if lockstep.is_full() {
                    done.extend(lockstep.pull());
                }
            }
            done.extend(std::iter::from_fn(|| lockstep.pull()));
            prop_assert_eq!(done.len(), files.len());
            for (bytes, hash) in done {
                let hash = hash.unwrap();
                let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
                let is_converted = wanted == Form::WithLf && text.len() < bytes.len();
                let expected = match hash.form {
                    Form::Raw => (!is_converted || bytes.len() > BUFFER - BLOCK).then_some(&bytes[..]),
                    Form::WithLf => is_converted.then_some(text.as_bytes()),
                };
                prop_assert_eq!(Some(hash.id), expected.map(|it| format.hash("blob", it)));
                prop_assert_eq!((hash.has_cr, hash.has_nul), (bytes.contains(&b'\r'), bytes.contains(&0)));
            }
        }
    }

    #[test]
    fn a_file_that_grew_or_shrank_gets_no_hash() {
        // With its header, each of the large ones ends exactly where a buffer does.
        let grown = [0, 2, BUFFER - 11, 2 * BUFFER - 11].map(|size| (size, size + 1));
        for (size_when_opened, size) in grown.into_iter().chain([(4, 3), (4, 4000)]) {
            let mut lockstep = lockstep(ObjectFormat::Sha1);
            lockstep.push((), open(&vec![b'a'; size], size_when_opened), Form::Raw);
            let ((), hash) = lockstep.pull().unwrap();
            assert_eq!(hash.err().unwrap().code, Code::ChangedDuringCheck);
        }
    }
}
