//! A path inside a repository, in Git's form: any bytes, with `/` between the names.

use std::borrow::{Borrow, Cow};
use std::ffi::OsStr;
use std::fmt;
use std::ops::Deref;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, Serializer};

use crate::base::text::display_path;

/// Sorts as Git sorts an index. People and JSON see a byte that is not UTF-8 as `\xNN`.
#[derive(
    Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize,
)]
pub(crate) struct GitPath(Vec<u8>);

impl GitPath {
    pub fn as_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.0))
    }

    pub fn is_utf8(&self) -> bool {
        str::from_utf8(&self.0).is_ok()
    }

    pub fn join(&self, below: impl AsRef<[u8]>) -> Self {
        Self([&self.0, &b"/"[..], below.as_ref()].concat())
    }

    /// The rest of this path, if it lies inside `folder`.
    pub fn below(&self, folder: &Self) -> Option<Self> {
        let rest = self.0.strip_prefix(&folder.0[..])?;
        rest.strip_prefix(b"/").map(Self::from)
    }

    /// Git's listings mark a folder with a final slash.
    pub fn as_listed_folder(&self) -> Option<Self> {
        self.0.strip_suffix(b"/").map(Self::from)
    }

    /// The folder, which is empty at the top level, and the last name.
    pub fn split_name(&self) -> (&[u8], &[u8]) {
        match memchr::memrchr(b'/', &self.0) {
            Some(slash) => (&self.0[..slash], &self.0[slash + 1..]),
            None => (&[], &self.0),
        }
    }

    /// `a`, `a/b` and `a/b/c`, for `a/b/c`.
    pub fn with_folders(&self) -> impl Iterator<Item = &[u8]> {
        let folders = memchr::memchr_iter(b'/', &self.0).map(|end| &self.0[..end]);
        folders.chain([&self.0[..]])
    }

    /// Text from which [`Self::from_stored`] gets the same bytes back. No path holds a NUL, so a
    /// NUL can mark the hex form.
    pub fn to_stored(&self) -> Cow<'_, str> {
        str::from_utf8(&self.0).map_or_else(
            |_| format!("\0{}", const_hex::encode(&self.0)).into(),
            Cow::from,
        )
    }

    pub fn from_stored(text: &str) -> Self {
        let bytes = text
            .strip_prefix('\0')
            .and_then(|hex| const_hex::decode(hex).ok());
        bytes.map_or_else(|| text.into(), Self)
    }
}

impl Deref for GitPath {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Borrow<[u8]> for GitPath {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<[u8]> for GitPath {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<Path> for GitPath {
    fn as_ref(&self) -> &Path {
        self.as_path()
    }
}

impl AsRef<OsStr> for GitPath {
    fn as_ref(&self) -> &OsStr {
        self.as_path().as_os_str()
    }
}

impl From<&[u8]> for GitPath {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }
}

impl From<&str> for GitPath {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<&Path> for GitPath {
    fn from(path: &Path) -> Self {
        path.as_os_str().as_bytes().into()
    }
}

impl From<&Self> for GitPath {
    fn from(path: &Self) -> Self {
        path.clone()
    }
}

impl fmt::Display for GitPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&display_path(self.as_path()))
    }
}

impl fmt::Debug for GitPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_path().fmt(f)
    }
}

impl Serialize for GitPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl JsonSchema for GitPath {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        String::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_and_its_escaped_spelling_are_stored_apart() {
        let paths = [GitPath::from(&b"caf\xe9"[..]), GitPath::from(r"caf\xe9")];
        assert_eq!(paths[0].to_string(), paths[1].to_string());
        for path in paths {
            assert_eq!(GitPath::from_stored(&path.to_stored()), path);
        }
    }
}
