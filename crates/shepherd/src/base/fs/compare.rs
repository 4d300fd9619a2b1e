//! Compares contents of any size, byte for byte.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use crate::base::error::{Error, Result};

/// Whether `other` is a regular file with the bytes of `file`. Only `file` has to be readable.
pub(crate) fn have_same_bytes(file: &Path, other: &Path) -> Result<bool> {
    let compare = || {
        let ours = File::open(file)?;
        let size = ours.metadata()?.len();
        let is_alike = other
            .metadata()
            .is_ok_and(|it| it.is_file() && it.len() == size);
        match is_alike.then(|| File::open(other)) {
            Some(Ok(theirs)) => streams_match(ours, theirs),
            _ => Ok(false),
        }
    };
    compare().map_err(|error| Error::io("read it", file, error))
}

pub(crate) fn streams_match(left: impl Read, right: impl Read) -> io::Result<bool> {
    let (mut left, mut right) = (BufReader::new(left), BufReader::new(right));
    loop {
        let (ours, theirs) = (left.fill_buf()?, right.fill_buf()?);
        let length = ours.len().min(theirs.len());
        if length == 0 || ours[..length] != theirs[..length] {
            return Ok(ours.is_empty() && theirs.is_empty());
        }
        left.consume(length);
        right.consume(length);
    }
}
