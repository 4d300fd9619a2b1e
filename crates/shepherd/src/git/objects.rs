//! Lists and reads the objects of any kind that some commits have and others lack.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, BufRead, BufReader, Read};

use serde::{Deserialize, Serialize};

use super::Store;
use super::invocation::{Invocation, broken};
use super::listing::Malformed;
use crate::base::error::{Error, Result};
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ObjectKind {
    Blob,
    Tree,
    Commit,
    Tag,
}

impl ObjectKind {
    pub const ALL: [Self; 4] = [Self::Blob, Self::Tree, Self::Commit, Self::Tag];

    pub fn name(self) -> &'static str {
        match self {
            Self::Blob => "blob",
            Self::Tree => "tree",
            Self::Commit => "commit",
            Self::Tag => "tag",
        }
    }
}

type Ids = BTreeSet<ObjectId>;

impl Store {
    /// The commits that `tips` reach and `holders` do not, each with its parents.
    pub fn parents_beyond(
        &self,
        tips: &Ids,
        holders: &Ids,
    ) -> Result<BTreeMap<ObjectId, Vec<ObjectId>>> {
        let parse = |line: &[u8]| {
            let mut ids = line.split(|byte| *byte == b' ').map(ObjectId::from_hex);
            ids.next().flatten().zip(ids.collect()).ok_or(Malformed)
        };
        self.walk(tips, holders)
            .arg("--parents")
            .list_lines(parse)?
            .collect()
    }

    /// The objects here that `tips` reach, with a path of each. All that is left out, `holders` reach.
    pub fn objects_beyond(&self, tips: &Ids, holders: &Ids) -> Result<BTreeMap<ObjectId, GitPath>> {
        named_objects(self.walk(tips, holders))
    }

    /// These commits and their files, without their history.
    pub fn objects_at(&self, commits: &Ids) -> Result<BTreeMap<ObjectId, GitPath>> {
        named_objects(self.walk(commits, &Ids::new()).arg("--no-walk"))
    }

    /// The kind and size of each of these objects that the store has.
    pub fn describe_objects(
        &self,
        ids: impl IntoIterator<Item = ObjectId>,
    ) -> Result<HashMap<ObjectId, (ObjectKind, u64)>> {
        let check = self.query("cat-file").args(["--batch-check", "--buffer"]);
        let check = check.lines(ids.into_iter().map(|it| it.to_string()));
        let found: Vec<_> = check.list_lines(parse_header)?.collect()?;
        Ok(found.into_iter().flatten().collect())
    }

    /// Hands `see` the content of each object in turn, with its place among `ids` and its size.
    pub fn stream_objects(
        &self,
        ids: &[ObjectId],
        mut see: impl FnMut(usize, u64, &mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let batch = self.query("cat-file").args(["--batch", "--buffer"]);
        let mut output = BufReader::new(batch.lines(ids.iter().map(ObjectId::to_string)).start()?);
        let failed = |error| -> Error { broken("cat-file", error) };
        for (position, id) in ids.iter().enumerate() {
            let mut header = Vec::new();
            output.read_until(b'\n', &mut header).map_err(failed)?;
            let Ok(Some((_, (_, size)))) = parse_header(header.trim_ascii_end()) else {
                return Err(failed(io::Error::other(format!(
                    "this clone lacks the object {id}"
                ))));
            };
            let mut content = (&mut output).take(size);
            see(position, size, &mut content)?;
            let rest = content.limit() + 1;
            io::copy(&mut (&mut output).take(rest), &mut io::sink()).map_err(failed)?;
        }
        output.get_mut().finish()?.success().map(drop)
    }

    /// `--missing` also keeps an old Git from trying to fetch a tip that a partial clone lacks.
    fn walk(&self, tips: &Ids, holders: &Ids) -> Invocation {
        let tips = tips.iter().map(ObjectId::to_string);
        self.query("rev-list")
            .args(["--missing=allow-any", "--ignore-missing", "--stdin"])
            .lines(tips.chain(holders.iter().map(|it| format!("^{it}"))))
    }
}

fn named_objects(walk: Invocation) -> Result<BTreeMap<ObjectId, GitPath>> {
    let parse = |line: &[u8]| {
        let mut parts = line.splitn(2, |byte| *byte == b' ');
        let id = parts.next().and_then(ObjectId::from_hex).ok_or(Malformed)?;
        Ok((id, parts.next().unwrap_or_default().into()))
    };
    walk.arg("--objects").list_lines(parse)?.collect()
}

type Description = (ObjectId, (ObjectKind, u64));

/// Parses `ID KIND SIZE`, or `ID missing`.
pub(super) fn parse_header(line: &[u8]) -> Result<Option<Description>, Malformed> {
    let line = str::from_utf8(line).map_err(|_| Malformed)?;
    match Vec::from_iter(line.split(' '))[..] {
        [_, "missing"] => Ok(None),
        [id, kind, size] => {
            let kind = ObjectKind::ALL.into_iter().find(|it| it.name() == kind);
            let found = id.parse().ok().zip(kind.zip(size.parse().ok()));
            found.map(Some).ok_or(Malformed)
        }
        _ => Err(Malformed),
    }
}
