//! The kinds of change that are stored.

use std::io::{self, Read, Write};

use borsh::{BorshDeserialize, BorshSerialize};

use crate::inspect::change::ChangeKind;

/// Keeps the stored form of a kind out of the public API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Kind(pub ChangeKind);

impl BorshSerialize for Kind {
    fn serialize<W: Write>(&self, to: &mut W) -> io::Result<()> {
        (self.0 as u8).serialize(to)
    }
}

impl BorshDeserialize for Kind {
    fn deserialize_reader<R: Read>(from: &mut R) -> io::Result<Self> {
        use ChangeKind::*;
        let number = u8::deserialize_reader(from)?;
        let kinds = [
            Staged,
            Conflicted,
            Modified,
            Mode,
            Deleted,
            TypeChanged,
            Untracked,
        ];
        let kind = kinds.into_iter().find(|it| *it as u8 == number);
        kind.map(Self).ok_or(io::ErrorKind::InvalidData.into())
    }
}

impl Kind {
    /// The other kinds are looked for every time.
    pub fn is_stored(self) -> bool {
        self.0 <= ChangeKind::Untracked
    }
}
