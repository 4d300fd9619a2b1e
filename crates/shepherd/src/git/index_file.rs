//! Reads an ordinary index without a child. Git lists any other: version 4, a split or sparse one,
//! one with a conflict, and whatever else is not understood here. See gitformat-index(5).

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};

use rustix::fs::{Mode, OFlags};

use super::entry::is_contained;
use super::{FileMode, IndexEntry, IndexFlag, Listing, Object, Repository};
use crate::base::error::{Code, Error, Result};
use crate::base::git_path::GitPath;
use crate::base::object_id::{ObjectFormat, ObjectId};

const HEADER: usize = 12;
// Where an entry's fields start. Its flags follow its id.
const MODE: usize = 24;
const SIZE: usize = 36;
const ID: usize = 40;
// An entry's flags. A name that is longer than its field can say fills the field.
const ASSUME_UNCHANGED: u16 = 0x8000;
const HAS_MORE_FLAGS: u16 = 0x4000;
const STAGE: u16 = 0x3000;
const NAME_LENGTH: u16 = 0x0fff;
// Its further flags.
const SKIP_WORKTREE: u16 = 0x4000;
const INTENT_TO_ADD: u16 = 0x2000;

/// The index's entries, in order.
pub(crate) struct IndexEntries(Source);

enum Source {
    File(IndexFile<File>),
    Git(Box<Listing<IndexEntry>>),
}

impl IndexEntries {
    pub fn pull(&mut self) -> Result<Option<IndexEntry>> {
        match &mut self.0 {
            Source::Git(listing) => listing.pull(),
            Source::File(file) if file.entries_left == 0 => Ok(None),
            Source::File(file) => file.next().map(|it| Some(it.into())).ok_or_else(|| {
                let message = "the index changed during the check; run it again";
                Error::new(Code::ChangedDuringCheck, message)
            }),
        }
    }
}

impl Repository {
    /// What [`Self::index_entries`] gives. Unless it is to be `by_git`, no child starts for an
    /// ordinary index, so some other query must find out whether Git accepts that index.
    pub fn quick_index_entries(&self, by_git: bool) -> Result<IndexEntries> {
        let read = || IndexFile::checked(self.plain_index()?, self.format(), |_| ());
        Ok(IndexEntries(match (!by_git).then(read).flatten() {
            Some(file) => Source::File(file),
            None => Source::Git(Box::new(self.index_entries()?)),
        }))
    }

    /// The paths of an ordinary index, without a child.
    pub fn plainly_indexed_paths(&self) -> Option<HashSet<GitPath>> {
        let mut paths = HashSet::new();
        IndexFile::checked(self.plain_index()?, self.format(), |it| {
            _ = paths.insert(it.path.into())
        })?;
        Some(paths)
    }

    /// The size that Git last saw on disk, for those of the sorted `paths` that are unflagged files.
    pub fn indexed_sizes(&self, paths: &[&GitPath]) -> Option<HashMap<GitPath, u32>> {
        let mut sizes = HashMap::new();
        IndexFile::checked(self.plain_index()?, self.format(), |entry| {
            let is_wanted = paths.binary_search_by(|it| it[..].cmp(entry.path)).is_ok();
            // Git writes a zero where the size is not to be believed.
            if is_wanted && entry.size != 0 && entry.flag.is_none() && entry.object.mode.is_file() {
                sizes.insert(entry.path.into(), entry.size);
            }
        })?;
        Some(sizes)
    }

    fn plain_index(&self) -> Option<File> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let open = || rustix::fs::open(self.git_dir().join("index"), flags, Mode::empty()).ok();
        (!self.may_be_sparse()).then(open)?.map(File::from)
    }
}

struct IndexFile<R> {
    source: BufReader<R>,
    format: ObjectFormat,
    entries_left: u32,
    record: Vec<u8>,
}

struct Entry<'a> {
    path: &'a [u8],
    object: Object,
    flag: Option<IndexFlag>,
    size: u32,
}

impl From<Entry<'_>> for IndexEntry {
    fn from(entry: Entry<'_>) -> Self {
        Self {
            path: entry.path.into(),
            object: entry.object,
            flag: entry.flag,
            conflicted: false,
        }
    }
}

impl<R: Read + Seek> IndexFile<R> {
    /// Reads the whole file once, since only its end tells whether its entries are all there are.
    /// What `see` got counts only if the result is `Some`.
    fn checked(source: R, format: ObjectFormat, mut see: impl FnMut(Entry<'_>)) -> Option<Self> {
        let mut file = Self {
            source: BufReader::with_capacity(32 * 1024, source),
            format,
            entries_left: 0,
            record: Vec::new(),
        };
        file.rewind()?;
        while file.entries_left > 0 {
            see(file.next().filter(|it| is_contained(it.path))?);
        }
        file.skip_extensions()?;
        file.rewind()?;
        Some(file)
    }

    fn rewind(&mut self) -> Option<()> {
        self.source.rewind().ok()?;
        self.record.clear();
        let header = self.read_up_to(HEADER)?;
        let [b'D', b'I', b'R', b'C', 0, 0, 0, 2 | 3, ..] = header else {
            return None;
        };
        self.entries_left = u32::from_be_bytes(*header.last_chunk()?);
        Some(())
    }

    fn next(&mut self) -> Option<Entry<'_>> {
        self.entries_left = self.entries_left.checked_sub(1)?;
        self.record.clear();
        let id_end = ID + self.format.id_length();
        let mut start = id_end + 2;
        let flags = u16::from_be_bytes(*self.read_up_to(start)?.last_chunk()?);
        let mut more_flags = 0;
        if flags & HAS_MORE_FLAGS != 0 {
            start += 2;
            more_flags = u16::from_be_bytes(*self.read_up_to(start)?.last_chunk()?);
        }
        let end = start + usize::from(flags & NAME_LENGTH);
        let record = self.read_up_to((end + 1).next_multiple_of(8))?;
        let is_understood = flags & STAGE == 0
            && flags & NAME_LENGTH != NAME_LENGTH
            && more_flags & !(SKIP_WORKTREE | INTENT_TO_ADD) == 0
            && memchr::memchr(0, &record[start..]) == Some(end - start);
        let number = |at: usize| record[at..].first_chunk().copied().map(u32::from_be_bytes);
        let mode = match number(MODE).filter(|_| is_understood)? {
            0o100644 => FileMode::Regular,
            0o100755 => FileMode::Executable,
            0o120000 => FileMode::Symlink,
            0o160000 => FileMode::Gitlink,
            _ => return None,
        };
        let id = ObjectId::from_bytes(&record[ID..id_end])?;
        Some(Entry {
            path: &record[start..end],
            object: Object { mode, id },
            flag: if more_flags & SKIP_WORKTREE != 0 {
                Some(IndexFlag::SkipWorktree)
            } else {
                (flags & ASSUME_UNCHANGED != 0).then_some(IndexFlag::AssumeUnchanged)
            },
            size: number(SIZE)?,
        })
    }

    /// An extension whose name starts with a capital may be ignored. The checksum comes last, and
    /// Git does not verify that either.
    fn skip_extensions(&mut self) -> Option<()> {
        let mut position = self.source.stream_position().ok()?;
        let length = self.source.seek(std::io::SeekFrom::End(0)).ok()?;
        let end = length.checked_sub(self.format.id_length() as u64)?;
        while position < end {
            self.source.seek(std::io::SeekFrom::Start(position)).ok()?;
            self.record.clear();
            let header = self.read_up_to(8).filter(|it| it[0].is_ascii_uppercase())?;
            position += 8 + u64::from(u32::from_be_bytes(*header.last_chunk()?));
        }
        (position == end).then_some(())
    }

    /// Lengthens the record to `length` bytes.
    fn read_up_to(&mut self, length: usize) -> Option<&[u8]> {
        while self.record.len() < length {
            let ready = self.source.fill_buf().ok().filter(|it| !it.is_empty())?;
            let taken = ready.len().min(length - self.record.len());
            self.record.extend_from_slice(&ready[..taken]);
            self.source.consume(taken);
        }
        Some(&self.record)
    }
}

#[cfg(any(test, feature = "internals"))]
pub(super) fn read(bytes: &[u8], format: ObjectFormat) -> Option<Vec<IndexEntry>> {
    let mut file = IndexFile::checked(std::io::Cursor::new(bytes), format, |_| ())?;
    Some(std::iter::from_fn(|| file.next().map(IndexEntry::from)).collect())
}

#[cfg(test)]
mod tests {
    use gitfixture::{Fixture, Hash, Variant};
    use rstest::rstest;

    use super::*;
    use crate::git::entry::parse_index_entry;

    /// The index after `script`, and Git's listing of that index.
    fn index_after(hash: Hash, script: &str) -> (Vec<u8>, Vec<IndexEntry>) {
        let fixture = Fixture::new(Variant {
            hash,
            ..Variant::default()
        });
        let script = format!("({script}) >&2; git ls-files -z -v --stage");
        let ran = fixture
            .command("sh")
            .args(["-ec", &script])
            .output()
            .unwrap();
        assert!(ran.status.success(), "{ran:?}");
        let records = ran.stdout.split(|it| *it == 0).filter(|it| !it.is_empty());
        (
            std::fs::read(fixture.path("{git_dir}/index")).unwrap(),
            records.map(|it| parse_index_entry(it).unwrap()).collect(),
        )
    }

    const VARIED: &str =
        "for name in b bb bbb bbbb bbbbb bbbbbb bbbbbbb 'é\n'; do : >\"$name\"; done
        git add .; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub
        git update-index --assume-unchanged b bb; git update-index --skip-worktree bb bbb
        : >new; git add -N new";

    #[rstest]
    #[case::ordinary("true", true)]
    #[case::empty("git read-tree --empty", true)]
    #[case::every_mode_flag_and_padding(VARIED, true)]
    #[case::optional_extensions(
        "git -c index.threads=2 -c index.recordEndOfIndexEntries update-index --force-untracked-cache",
        true
    )]
    #[case::version_4("git update-index --index-version 4", false)]
    #[case::split("git update-index --split-index", false)]
    #[case::conflict(
        "printf \"100644 $(git rev-parse HEAD:a.txt) 2\\tc\\n\" | git update-index --index-info",
        false
    )]
    #[case::long_name(
        "git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:a.txt),$(printf %05000d 0)",
        false
    )]
    fn an_index_is_read_as_git_lists_it_or_left_to_git(
        #[case] script: &str,
        #[case] is_read: bool,
        #[values((Hash::Sha1, ObjectFormat::Sha1), (Hash::Sha256, ObjectFormat::Sha256))] hash: (
            Hash,
            ObjectFormat,
        ),
    ) {
        let (bytes, listed) = index_after(hash.0, script);
        assert_eq!(read(&bytes, hash.1), is_read.then_some(listed));
    }

    #[test]
    fn damage_never_panics_and_never_loses_an_entry() {
        let (whole, listed) = index_after(Hash::Sha1, VARIED);
        for position in 0..whole.len() {
            let flipped = [1, 0x10, 0x40, 0xff].map(|bits| {
                let mut bytes = whole.clone();
                bytes[position] ^= bits;
                bytes
            });
            for bytes in flipped.iter().map(|it| &it[..]).chain([&whole[..position]]) {
                let count = read(bytes, ObjectFormat::Sha1).map(|it| it.len());
                assert!(count.is_none_or(|it| it == listed.len()), "{position}");
            }
        }
    }
}
