//! Where snapshots are kept: each content once, under its SHA-256, and a small record for each snapshot.
//!
//! A record is written last, once all that it needs is on disk, and no file is ever changed in
//! place. So a kill or a full disk leaves at most contents that nothing names.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use tempfile::NamedTempFile;

use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::process::Cancel;
use crate::base::text::MIB;
use crate::base::{fs, home};

/// Past this many files, flushing the whole filesystem is quicker than flushing each.
#[cfg(target_os = "linux")]
const MANY: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct Digest(#[serde(with = "hex")] [u8; 32]);

mod hex {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(bytes: &[u8; 32], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&const_hex::encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<[u8; 32], D::Error> {
        const_hex::decode_to_array(String::deserialize(from)?).map_err(D::Error::custom)
    }
}

/// A precision, as in `{digest:.16}`, abbreviates it.
impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&const_hex::encode(self.0))
    }
}

/// Copies `from` to `to`, and gives the digest and the size of what passed.
pub(super) fn pour(
    cancel: &Cancel,
    mut from: impl Read,
    mut to: impl Write,
) -> io::Result<(Digest, u64)> {
    let (mut hasher, mut size, mut buffer) = (Sha256::new(), 0, [0; 32 * 1024]);
    loop {
        cancel.check().map_err(io::Error::other)?;
        let length = match from.read(&mut buffer) {
            Ok(0) => return Ok((Digest(hasher.finalize().into()), size)),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            other => other?,
        };
        hasher.update(&buffer[..length]);
        to.write_all(&buffer[..length])?;
        size += length as u64;
    }
}

pub(super) struct Vault {
    cancel: Cancel,
    root: PathBuf,
    /// The folder itself, locked: shared by those who save or read, and exclusive for pruning.
    lock: File,
}

impl Vault {
    pub fn root(context: &Context) -> Result<PathBuf> {
        Ok(context.home()?.path().join("snapshots"))
    }

    pub fn open(context: &Context) -> Result<Self> {
        Self::open_with(context, File::try_lock_shared)
    }

    pub fn open_alone(context: &Context) -> Result<Self> {
        Self::open_with(context, File::try_lock)
    }

    fn open_with(
        context: &Context,
        try_lock: fn(&File) -> Result<(), TryLockError>,
    ) -> Result<Self> {
        let (root, cancel) = (Self::root(context)?, context.cancel().clone());
        home::create_private(&root.join("contents"))?;
        let lock = fs::open(&root)?;
        loop {
            match try_lock(&lock) {
                Ok(()) => return Ok(Self { cancel, root, lock }),
                Err(TryLockError::WouldBlock) => cancel.sleep(Duration::from_millis(10))?,
                Err(TryLockError::Error(error)) => return Err(Error::io("lock it", root, error)),
            }
        }
    }

    pub fn contents(&self) -> PathBuf {
        self.root.join("contents")
    }

    fn path_of(&self, digest: Digest) -> PathBuf {
        self.contents().join(digest.to_string())
    }

    /// A content that is here already is checked, and mended if it is damaged.
    pub fn put_seekable(&self, mut source: impl Read + Seek) -> io::Result<(Digest, u64)> {
        let (digest, size) = pour(&self.cancel, &mut source, io::sink())?;
        if self.copy_out(digest, io::sink()).is_ok() {
            return Ok((digest, size));
        }
        source.rewind()?;
        self.write(source)
    }

    pub fn put_stream(&self, source: &mut dyn Read, size: u64) -> Result<(Digest, u64)> {
        let mut small = Vec::new();
        let stored = match size <= 8 * MIB as u64 {
            true => (source.read_to_end(&mut small))
                .and_then(|_| self.put_seekable(io::Cursor::new(small))),
            false => self.write(source),
        };
        stored.map_err(|error| Error::io("write to it", self.contents(), error))
    }

    pub fn put_json(&self, value: &impl Serialize) -> Result<(Digest, u64)> {
        let text = serde_json::to_vec(value).map_err(Error::not_json)?;
        (self.put_seekable(io::Cursor::new(text)))
            .map_err(|error| Error::io("write to it", self.contents(), error))
    }

    fn write(&self, source: impl Read) -> io::Result<(Digest, u64)> {
        let mut draft = NamedTempFile::new_in(self.contents())?;
        let (digest, size) = pour(&self.cancel, source, draft.as_file_mut())?;
        // A whole copy may be an earlier snapshot's, and is on disk for certain.
        if self.copy_out(digest, io::sink()).is_err() {
            draft.persist(self.path_of(digest))?;
        }
        Ok((digest, size))
    }

    /// Fails unless all that it copied is what was stored.
    pub fn copy_out(&self, digest: Digest, to: impl Write) -> Result<()> {
        let path = self.path_of(digest);
        let file = fs::if_present(File::open(&path))
            .map_err(|error| Error::io("read it", &path, error))?;
        let found = file.map(|file| pour(&self.cancel, file, to)).transpose();
        match found.map_err(|error| Error::io("copy it", &path, error))? {
            Some((found, _)) if found == digest => Ok(()),
            Some(_) => Err(damaged("this part no longer has its checksum").at(path)),
            None => Err(damaged("this part is missing").at(path)),
        }
    }

    pub fn read_json<T: DeserializeOwned>(&self, digest: Digest) -> Result<T> {
        let mut text = Vec::new();
        self.copy_out(digest, &mut text)?;
        let unknown = |error| {
            Error::new(Code::InvalidFile, "the snapshot is in another format").because(error)
        };
        serde_json::from_slice(&text).map_err(|error| unknown(error).at(self.path_of(digest)))
    }

    /// Makes these contents outlast a power cut.
    pub fn flush(&self, digests: &BTreeMap<Digest, u64>) -> Result<()> {
        let failed = |error: io::Error| Error::io("flush it", self.contents(), error);
        #[cfg(target_os = "linux")]
        if digests.len() > MANY {
            return rustix::fs::syncfs(&self.lock).map_err(|error| failed(error.into()));
        }
        let mut paths = digests
            .keys()
            .map(|it| self.path_of(*it))
            .chain([self.contents()]);
        paths
            .try_for_each(|path| File::open(path)?.sync_all())
            .and_then(|()| self.lock.sync_all())
            .map_err(failed)
    }

    /// Deletes all other contents, and the drafts of killed saves. Gives the bytes that this frees.
    pub fn keep_only(&self, needed: &HashSet<Digest>) -> Result<u64> {
        let needed: HashSet<_> = needed.iter().map(|it| self.path_of(*it)).collect();
        let unneeded = fs::children(&self.contents())?
            .into_iter()
            .filter(|it| !needed.contains(it));
        unneeded.map(|path| delete(&path)).sum()
    }
}

/// Gives the file's size.
pub(super) fn delete(file: &Path) -> Result<u64> {
    let size = fs::look(file)?.map_or(0, |it| it.len());
    std::fs::remove_file(file).map_err(|error| Error::io("delete it", file, error))?;
    Ok(size)
}

pub(super) fn damaged(how: &str) -> Error {
    Error::new(Code::InvalidFile, format!("the snapshot is damaged: {how}"))
}
