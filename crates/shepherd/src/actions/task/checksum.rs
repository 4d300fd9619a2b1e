//! Proves that a stored file still has the bytes that were collected.

use std::io::{self, ErrorKind, Read, Write};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// A SHA-256, in hex.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Checksum(String);

impl Checksum {
    pub fn of(content: impl Read) -> io::Result<Self> {
        Self::of_copy(content, io::sink())
    }

    /// Copies `content`, and gives the checksum of exactly the bytes that were written.
    pub fn of_copy(mut content: impl Read, mut copy: impl Write) -> io::Result<Self> {
        let (mut hasher, mut buffer) = (Sha256::new(), [0; 32 * 1024]);
        loop {
            match content.read(&mut buffer) {
                Ok(0) => return Ok(Self(const_hex::encode(hasher.finalize()))),
                Ok(length) => {
                    hasher.update(&buffer[..length]);
                    copy.write_all(&buffer[..length])?;
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// The record of an older run has no checksum, which leaves nothing to contradict.
    pub fn contradicts(&self, recorded: Option<&Self>) -> bool {
        recorded.is_some_and(|it| it != self)
    }
}
