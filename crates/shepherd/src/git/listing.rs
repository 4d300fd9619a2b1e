//! Streams a NUL-separated Git listing of any length, one bounded record at a time.

use std::io::{BufRead, BufReader, Read};

use super::invocation::{Invocation, Reply, Running, broken, too_large, unexpected};
use crate::base::error::Result;
use crate::base::text::MIB;

/// A record that does not have the expected form.
#[derive(Debug, PartialEq)]
pub(super) struct Malformed;

pub(super) type Parser<T> = fn(&[u8]) -> Result<T, Malformed>;

/// Splits a stream at `terminator` and parses each piece.
struct Records<R, T> {
    terminator: u8,
    verb: &'static str,
    source: R,
    parse: Parser<T>,
    buffer: Vec<u8>,
}

impl<R: BufRead, T> Records<R, T> {
    fn read(&mut self) -> Result<Option<T>> {
        self.buffer.clear();
        (&mut self.source)
            .take(MIB as u64 + 1)
            .read_until(self.terminator, &mut self.buffer)
            .map_err(|error| broken(self.verb, error))?;
        match self.buffer.split_last() {
            None => Ok(None),
            Some((last, record)) if *last == self.terminator => (self.parse)(record)
                .map(Some)
                .map_err(|Malformed| unexpected(self.verb, record)),
            Some(_) if self.buffer.len() > MIB => Err(too_large(self.verb)),
            Some(_) => Err(unexpected(self.verb, &self.buffer)),
        }
    }
}

/// The records of a running Git command. A listing ends without an error only if Git succeeded, so
/// a cut listing cannot pass for a complete one.
pub(crate) struct Listing<T> {
    records: Records<BufReader<Running>, T>,
    /// An exit code that is an answer, such as "nothing matched".
    tolerated_code: Option<i32>,
    peeked: Option<T>,
    ended: Option<Result<Reply>>,
}

impl Invocation {
    pub fn list<T>(self, parse: Parser<T>) -> Result<Listing<T>> {
        self.list_split_at(0, parse)
    }

    /// For a command that has no `-z`, and prints no path.
    pub fn list_lines<T>(self, parse: Parser<T>) -> Result<Listing<T>> {
        self.list_split_at(b'\n', parse)
    }

    fn list_split_at<T>(self, terminator: u8, parse: Parser<T>) -> Result<Listing<T>> {
        let running = self.start()?;
        Ok(Listing {
            records: Records {
                terminator,
                verb: running.verb,
                source: BufReader::with_capacity(64 * 1024, running),
                parse,
                buffer: Vec::new(),
            },
            tolerated_code: None,
            peeked: None,
            ended: None,
        })
    }
}

impl<T> Listing<T> {
    pub(super) fn tolerating_exit(mut self, code: i32) -> Self {
        self.tolerated_code = Some(code);
        self
    }

    /// The next record. After an error, every later call repeats that error.
    pub fn pull(&mut self) -> Result<Option<T>> {
        if let Some(record) = self.peeked.take() {
            return Ok(Some(record));
        }
        if self.ended.is_none() {
            match self.records.read() {
                Ok(Some(record)) => return Ok(Some(record)),
                Ok(None) => self.ended = Some(self.finish()),
                Err(problem) => self.ended = Some(Err(problem)),
            }
        }
        match &self.ended {
            Some(Err(problem)) => Err(problem.clone()),
            _ => Ok(None),
        }
    }

    /// The next record, if `wanted` accepts the record. This is how sorted listings are joined.
    pub fn pull_if(&mut self, wanted: impl FnOnce(&T) -> bool) -> Result<Option<T>> {
        self.peeked = self.pull()?;
        Ok(self.peeked.take_if(|record| wanted(record)))
    }

    /// All remaining records.
    pub fn collect<C: FromIterator<T>>(&mut self) -> Result<C> {
        std::iter::from_fn(|| self.pull().transpose()).collect()
    }

    /// What Git wrote to stderr, once the listing has ended.
    pub(super) fn warnings(&self) -> &str {
        match &self.ended {
            Some(Ok(reply)) => &reply.stderr,
            _ => "",
        }
    }

    pub(super) fn exited_with(&self, code: i32) -> bool {
        matches!(&self.ended, Some(Ok(reply)) if reply.code == Some(code))
    }

    fn finish(&mut self) -> Result<Reply> {
        match self.records.source.get_mut().finish()? {
            reply if reply.code.is_some() && reply.code == self.tolerated_code => Ok(reply),
            reply => reply.success(),
        }
    }
}

#[cfg(any(test, feature = "internals"))]
pub(crate) mod probe;
#[cfg(test)]
mod tests;
