//! A table's tracked files, packed so that their stamps can be compared without unpacking them.

use borsh::{BorshDeserialize, BorshSerialize};

use super::kind::Kind;
use crate::base::error::{Code, Error, Result};
use crate::base::git_path::GitPath;
use crate::base::stamp::Stamp;
use crate::git::{IndexEntry, IndexFlag};
use crate::inspect::change::Change;
use crate::inspect::content::Job;

/// Files that one thread looks at in one go, and that are unpacked together.
pub(super) const SHARE: usize = 1024;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct File {
    pub job: Job,
    /// What the file was when it was compared. `None` if it has to be read again.
    pub stamp: Option<Stamp>,
    pub change: Option<Kind>,
}

impl File {
    pub fn path(&self) -> &GitPath {
        &self.job.entry.path
    }
}

/// Files that follow each other in the index.
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub(super) struct Share {
    length: usize,
    /// For each file: its folder and a slash if it is the first there, its name, a NUL and its stamp.
    sightings: Vec<u8>,
    /// The rest of each [`File`].
    details: Vec<u8>,
    changes: Vec<(GitPath, Kind, Option<IndexFlag>)>,
}

/// Where a file is, and what was there.
pub(super) struct Sighting<'a> {
    /// Empty at the top level.
    pub folder: &'a [u8],
    pub name: &'a [u8],
    pub stamp: Option<Stamp>,
}

impl Sighting<'_> {
    pub fn path(&self) -> GitPath {
        match self.folder {
            [] => self.name.into(),
            folder => GitPath::from(folder).join(self.name),
        }
    }
}

impl Share {
    pub fn pack(files: &[File]) -> Self {
        let (mut share, mut previous) = (Self::default(), None);
        for file in files {
            let (entry, (folder, name)) = (&file.job.entry, file.path().split_name());
            if previous.replace(folder) != Some(folder) {
                share.sightings.extend_from_slice(folder);
                share.sightings.push(b'/');
            }
            share.sightings.extend_from_slice(name);
            share.sightings.push(0);
            // A vector takes any write.
            let _ = file.stamp.serialize(&mut share.sightings);
            let details = (entry.object, entry.flag, file.job.is_converted, file.change);
            let _ = details.serialize(&mut share.details);
            (share.changes).extend(file.change.map(|it| (entry.path.clone(), it, entry.flag)));
        }
        share.length = files.len();
        share.sightings.shrink_to_fit();
        share.details.shrink_to_fit();
        share
    }

    pub fn len(&self) -> usize {
        self.length
    }

    /// One for each file, so that none can be passed over.
    pub fn sightings(&self) -> impl Iterator<Item = Result<Sighting<'_>>> {
        let (mut rest, mut folder) = (&self.sightings[..], &self.sightings[..0]);
        let mut next = move || {
            let end = memchr::memchr2(0, b'/', rest)?;
            let mut name = &rest[..end];
            if rest[end] == b'/' {
                let path = &rest[..memchr::memchr(0, rest)?];
                let slash = memchr::memrchr(b'/', path)?;
                (folder, name, rest) = (&path[..slash], &path[slash + 1..], &rest[slash + 1..]);
            }
            rest = &rest[name.len() + 1..];
            let stamp = BorshDeserialize::deserialize(&mut rest).ok()?;
            Some(Sighting {
                folder,
                name,
                stamp,
            })
        };
        (0..self.length).map(move |_| next().ok_or_else(garbled))
    }

    pub fn unpack(&self) -> Result<Vec<File>> {
        let mut details = &self.details[..];
        let unpack = |sighting: Result<Sighting<'_>>| {
            let sighting = sighting?;
            let (object, flag, is_converted, change) =
                BorshDeserialize::deserialize(&mut details).map_err(|_| garbled())?;
            let entry = IndexEntry {
                path: sighting.path(),
                object,
                flag,
                conflicted: false,
            };
            Ok(File {
                job: Job {
                    entry,
                    is_converted,
                },
                stamp: sighting.stamp,
                change,
            })
        };
        self.sightings().map(unpack).collect()
    }

    pub fn changes(&self) -> impl Iterator<Item = Change> {
        self.changes.iter().map(|(path, Kind(kind), flag)| Change {
            flag: *flag,
            ..Change::new(path, *kind)
        })
    }
}

/// Mere damage fails the checksum first.
fn garbled() -> Error {
    Error::new(
        Code::Io,
        "the board's memory is garbled; run `shepherd status --full`",
    )
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::base::object_id::ObjectFormat;
    use crate::git::{FileMode, Object};
    use crate::inspect::ChangeKind;

    fn file((path, number): (String, u8)) -> File {
        let bit = |position: u8| number >> position & 1 == 1;
        let entry = IndexEntry {
            path: path.as_str().into(),
            object: Object {
                mode: FileMode::Regular,
                id: ObjectFormat::Sha1.hash("blob", &[number]),
            },
            flag: bit(0).then_some(IndexFlag::SkipWorktree),
            conflicted: false,
        };
        // Its bytes are the separators.
        let present = Stamp::Present {
            inode: b'/'.into(),
            size: 0,
            mode: 0,
            changed: number.into(),
        };
        File {
            job: Job {
                entry,
                is_converted: bit(1),
            },
            stamp: bit(2).then_some(if bit(3) { present } else { Stamp::Absent }),
            change: bit(4).then_some(Kind(ChangeKind::Modified)),
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn files_come_back_as_they_were_packed(
            files in vec(("([ab]/){0,2}[ab\n]{1,3}", any::<u8>()).prop_map(file), 0..12),
        ) {
            let mut share = Share::pack(&files);
            prop_assert_eq!(share.changes().count(), files.iter().filter(|it| it.change.is_some()).count());
            prop_assert_eq!(share.unpack(), Ok(files));
            share.length += 1;
            prop_assert_eq!(share.unpack(), Err(garbled()));
        }
    }
}
