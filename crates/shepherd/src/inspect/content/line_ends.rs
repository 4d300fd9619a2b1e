//! Turns CRLF into LF as Git would, for the files about which there can be no doubt.

use std::os::unix::fs::FileExt;

use super::reader::OpenFile;
use crate::base::object_id::{ObjectFormat, ObjectId};

/// Git converts larger files.
const MAX_SIZE: u64 = 4 << 20;

/// The id of the file with LF line ends. `None` unless it is plainly text.
pub(super) fn normalised_id(file: &OpenFile, format: ObjectFormat) -> Option<ObjectId> {
    let mut bytes = vec![0; Some(file.size).filter(|it| *it <= MAX_SIZE)? as usize];
    file.handle.read_exact_at(&mut bytes, 0).ok()?;
    Some(format.hash("blob", &normalise(&bytes)?))
}

/// Git may take a file with a lone CR, or with control characters, for binary.
pub(super) fn normalise(bytes: &[u8]) -> Option<Vec<u8>> {
    let (mut text, mut start) = (Vec::with_capacity(bytes.len()), 0);
    for position in memchr::memchr_iter(b'\r', bytes) {
        bytes.get(position + 1).filter(|it| **it == b'\n')?;
        text.extend_from_slice(&bytes[start..position]);
        start = position + 1;
    }
    text.extend_from_slice(&bytes[start..]);
    // Without short cuts, so that the compiler can test many bytes at once.
    let is_control =
        |byte: u8| ((byte < b' ') & (byte != b'\n') & (byte != b'\t')) | (byte == 0x7f);
    (!text
        .iter()
        .fold(false, |found, byte| found | is_control(*byte)))
    .then_some(text)
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("a\r\n\tb\nc\r\n", Some("a\n\tb\nc\n"))]
    #[case("é\r\nend", Some("é\nend"))]
    #[case("a\r\r\n", None)]
    #[case("a\r\nb\r", None)]
    #[case("a\r\n\x01", None)]
    fn only_plain_text_is_normalised(#[case] raw: &str, #[case] text: Option<&str>) {
        assert_eq!(
            super::normalise(raw.as_bytes()).as_deref(),
            text.map(str::as_bytes)
        );
    }
}
