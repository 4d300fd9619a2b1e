//! Drives the stream parsers without Git, for the property tests and the fuzzer.

use std::fmt::Debug;
use std::io::{self, BufReader, Read};
use std::path::Component;

use super::{Malformed, Parser, Records};
use crate::base::error::Error;
use crate::git::{entry, history, reflog, status, worktrees};

/// Panics if a result depends on how the stream is cut, or if an index path leads outside.
pub(crate) fn every_parser(bytes: &[u8], sizes: &[usize]) {
    ignores_chunking(bytes, sizes, entry::parse_index_entry);
    ignores_chunking(bytes, sizes, entry::parse_tree_entry);
    ignores_chunking(bytes, sizes, entry::parse_path);
    ignores_chunking(bytes, sizes, status::parse_line);
    ignores_chunking(bytes, sizes, worktrees::parse_attribute);
    ignores_chunking(bytes, sizes, reflog::parse_reflog_entry);
    ignores_chunking(bytes, sizes, |header| {
        let delta = history::parse_delta(&entry::parse_path(header)?);
        delta.map(|it| (it.before, it.after)).ok_or(Malformed)
    });
    for entry in read_all(bytes, sizes, entry::parse_index_entry).0 {
        let mut parts = entry.path.as_path().components();
        assert!(parts.all(|it| matches!(it, Component::Normal(_))));
    }
}

/// Delivers its bytes in pieces of the given sizes, as a pipe may.
struct Chunked<'a> {
    bytes: &'a [u8],
    sizes: std::iter::Cycle<std::slice::Iter<'a, usize>>,
}

impl Read for Chunked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = buffer.len().min(*self.sizes.next().unwrap_or(&1));
        self.bytes.read(&mut buffer[..size])
    }
}

pub(super) fn read_all<T>(
    bytes: &[u8],
    sizes: &[usize],
    parse: Parser<T>,
) -> (Vec<T>, Option<Error>) {
    let sizes = sizes.iter().cycle();
    let mut records = Records {
        terminator: 0,
        verb: "test",
        source: BufReader::new(Chunked { bytes, sizes }),
        parse,
        buffer: Vec::new(),
    };
    let mut parsed = Vec::new();
    loop {
        match records.read() {
            Ok(Some(record)) => parsed.push(record),
            end => return (parsed, end.err()),
        }
    }
}

fn ignores_chunking<T: Debug + PartialEq>(bytes: &[u8], sizes: &[usize], parse: Parser<T>) {
    assert_eq!(
        read_all(bytes, sizes, parse),
        read_all(bytes, &[usize::MAX], parse)
    );
}
