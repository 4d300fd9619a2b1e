//! Files that only save time. One that is missing, damaged or of another version reads as nothing,
//! and one that cannot be written is not written.

use std::io::{BufWriter, Write};
use std::path::Path;

use borsh::{BorshDeserialize, BorshSerialize};
use sha2::{Digest as _, Sha256};
use tempfile::NamedTempFile;

use super::{fs, home};

/// The format's version, and the release, since another release may judge differently.
const HEADER: &str = concat!("shepherd.memory.v2 ", env!("CARGO_PKG_VERSION"), "\n");
/// Room for about three million files.
const MAX_BYTES: usize = 256 << 20;

pub(crate) type Digest = [u8; 16];

pub(crate) fn digest(value: &impl BorshSerialize) -> Digest {
    let hash = Sha256::digest(borsh::to_vec(value).unwrap_or_default());
    std::array::from_fn(|position| hash[position])
}

pub(crate) fn load<T: BorshDeserialize>(path: &Path) -> Option<T> {
    let bytes = fs::read_start(path, MAX_BYTES).ok()??;
    let (body, checksum) = bytes.strip_prefix(HEADER.as_bytes())?.split_last_chunk()?;
    (crc32fast::hash(body).to_le_bytes() == *checksum).then(|| borsh::from_slice(body).ok())?
}

/// Replaces the file whole. Nothing is synced, because the checksum tells a torn file.
pub(crate) fn save(path: &Path, value: &impl BorshSerialize) {
    let write = || {
        let folder = path.parent()?;
        home::create_private(folder).ok()?;
        let mut draft = NamedTempFile::new_in(folder).ok()?;
        draft.write_all(HEADER.as_bytes()).ok()?;
        let mut body =
            BufWriter::with_capacity(1 << 16, Summed(&mut draft, crc32fast::Hasher::new()));
        value.serialize(&mut body).ok()?;
        let checksum = body.into_inner().ok()?.1.finalize();
        draft.write_all(&checksum.to_le_bytes()).ok()?;
        draft.persist(path).ok()
    };
    if write().is_none() {
        tracing::debug!("cannot write {path:?}");
    }
}

struct Summed<W>(W, crc32fast::Hasher);

impl<W: Write> Write for Summed<W> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0
            .write(bytes)
            .inspect(|length| self.1.update(&bytes[..*length]))
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_damage_reads_as_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/file");
        save(&path, &vec![7u32; 3]);
        assert_eq!(load(&path), Some(vec![7u32; 3]));
        let whole = std::fs::read(&path).unwrap();
        for position in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[position] ^= 1;
            for damaged in [&whole[..position], &flipped] {
                std::fs::write(&path, damaged).unwrap();
                assert_eq!(load::<Vec<u32>>(&path), None, "{position}");
            }
        }
    }
}
