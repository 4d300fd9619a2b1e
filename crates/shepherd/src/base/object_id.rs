//! Git object ids, and their computation in-process.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use borsh::{BorshDeserialize, BorshSerialize};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, Serializer};
use sha1::{Digest, Sha1};
use sha2::Sha256;

use crate::base::error::{Code, Error};

/// A repository's hash function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ObjectFormat {
    Sha1,
    Sha256,
}

/// A full object id. An abbreviation cannot be represented.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Deserialize,
    BorshSerialize,
    BorshDeserialize,
)]
#[serde(try_from = "String")]
pub(crate) enum ObjectId {
    Sha1([u8; 20]),
    Sha256([u8; 32]),
}

impl ObjectId {
    pub fn from_hex(digits: &[u8]) -> Option<Self> {
        match digits.len() {
            40 => const_hex::FromHex::from_hex(digits).ok().map(Self::Sha1),
            64 => const_hex::FromHex::from_hex(digits).ok().map(Self::Sha256),
            _ => None,
        }
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let sha256 = || bytes.try_into().ok().map(Self::Sha256);
        bytes.try_into().ok().map(Self::Sha1).or_else(sha256)
    }

    pub fn format(&self) -> ObjectFormat {
        match self {
            Self::Sha1(_) => ObjectFormat::Sha1,
            Self::Sha256(_) => ObjectFormat::Sha256,
        }
    }

    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Sha1(bytes) => bytes,
            Self::Sha256(bytes) => bytes,
        }
    }
}

impl FromStr for ObjectId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::from_hex(text.as_bytes()).ok_or_else(|| {
            let message = format!("{text:?} is not a full commit id of 40 or 64 hex digits");
            Error::new(Code::InvalidValue, message)
        })
    }
}

impl TryFrom<String> for ObjectId {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

/// A precision, as in `{id:.12}`, abbreviates the id.
impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&const_hex::encode(self.as_bytes()))
    }
}

impl Serialize for ObjectId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl JsonSchema for ObjectId {
    fn schema_name() -> Cow<'static, str> {
        "ObjectId".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "pattern": "^([0-9a-f]{40}|[0-9a-f]{64})$" })
    }
}

/// Computes an object's id from its content.
///
/// Git's SHA-1 also detects collision attacks, at several times the cost. The detection is not
/// needed to compare a file with a blob that Git has accepted: the known attacks craft both sides,
/// and Git refuses either.
pub(crate) enum ObjectHasher {
    Sha1(Sha1),
    Sha256(Sha256),
}

impl ObjectHasher {
    /// The caller feeds the [`header`] and then the content.
    pub fn new(format: ObjectFormat) -> Self {
        match format {
            ObjectFormat::Sha1 => Self::Sha1(Sha1::new()),
            ObjectFormat::Sha256 => Self::Sha256(Sha256::new()),
        }
    }

    pub fn update(&mut self, bytes: &[u8]) {
        match self {
            Self::Sha1(hasher) => hasher.update(bytes),
            Self::Sha256(hasher) => hasher.update(bytes),
        }
    }

    pub fn finish(self) -> ObjectId {
        match self {
            Self::Sha1(hasher) => ObjectId::Sha1(hasher.finalize().into()),
            Self::Sha256(hasher) => ObjectId::Sha256(hasher.finalize().into()),
        }
    }
}

/// What Git hashes ahead of an object of the given `kind` (`blob`, `tree`) and `size`.
pub(crate) fn header(kind: &str, size: u64) -> String {
    format!("{kind} {size}\0")
}

impl ObjectFormat {
    /// In bytes.
    pub fn id_length(self) -> usize {
        match self {
            Self::Sha1 => 20,
            Self::Sha256 => 32,
        }
    }

    pub fn hash(self, kind: &str, content: &[u8]) -> ObjectId {
        let mut hasher = ObjectHasher::new(self);
        hasher.update(header(kind, content.len() as u64).as_bytes());
        hasher.update(content);
        hasher.finish()
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(ObjectFormat::Sha1, "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391")]
    #[case(
        ObjectFormat::Sha256,
        "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813"
    )]
    fn the_empty_blob_has_its_known_id(#[case] format: ObjectFormat, #[case] id: &str) {
        assert_eq!(format.hash("blob", b"").to_string(), id);
        assert_eq!(id.to_uppercase().parse(), Ok(format.hash("blob", b"")));
    }

    #[rstest]
    #[case("")]
    #[case("e69de29")]
    #[case("e69de29bb2d1d6434b8b29ae775ad8c2e48c539g")]
    #[case("e69de29bb2d1d6434b8b29ae775ad8c2e48c5391\n")]
    fn anything_but_a_full_id_is_refused(#[case] text: &str) {
        assert!(text.parse::<ObjectId>().is_err());
    }
}
