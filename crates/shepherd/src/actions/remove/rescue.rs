//! Copies out what a removal would lose, and proves that the copies are right.

use std::fs::File;
use std::io::Seek;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::files;
use crate::base::error::{Code, Error, Result};
use crate::base::fs::{self, Folder};
use crate::base::home;
use crate::base::object_id::ObjectId;
use crate::git::{FileMode, Repository};
use crate::inspect::ChangeKind;
use crate::lane::holdings::Holdings;

/// Holds the index's version of each file that was changed again after it was staged.
const STAGED: &str = ".staged";

pub(super) struct Rescue<'a> {
    holdings: &'a Holdings,
    repo: &'a Repository,
    into: PathBuf,
}

impl<'a> Rescue<'a> {
    pub fn new(holdings: &'a Holdings, into: &Path) -> Result<Self> {
        let repo = &holdings.repo;
        let into = fs::canonical_once_created(into)?;
        if into.starts_with(repo.top()) || into.starts_with(repo.git_dir()) {
            let message = "would be deleted with the lane; rescue to a folder outside it";
            return Err(Error::new(Code::InvalidValue, message).at(into));
        }
        Ok(Self {
            holdings,
            repo,
            into,
        })
    }

    /// Copies what is not there yet, and compares all of it. It can be repeated, and it never
    /// overwrites. Gives the paths of the copies.
    pub fn save(&self, main: Option<&Path>) -> Result<Vec<PathBuf>> {
        let mut saved = Vec::new();
        for lost in files::losses(self.holdings, main)?.keys() {
            for entry in WalkDir::new(self.repo.top().join(lost)).follow_root_links(false) {
                self.repo.cancel().check()?;
                let source = entry.map_err(fs::unreadable)?.into_path();
                self.save_entry(
                    &source,
                    source.strip_prefix(self.repo.top()).unwrap_or(lost),
                )?;
            }
            saved.push(self.into.join(lost));
        }
        for (path, repo, blob) in self.staged_versions() {
            let path = Path::new(STAGED).join(path);
            self.save_blob(repo, blob, &path)?;
            saved.push(self.into.join(path));
        }
        Ok(saved)
    }

    /// The staged blobs that the files on disk no longer match.
    fn staged_versions(&self) -> impl Iterator<Item = (&Path, &Repository, ObjectId)> {
        let Holdings {
            changes, tracked, ..
        } = self.holdings;
        let twice = changes
            .chunk_by(|a, b| a.path == b.path)
            .filter(|alike| alike.len() > 1);
        let twice = twice.filter_map(|alike| alike.iter().find(|it| it.kind == ChangeKind::Staged));
        twice.filter_map(move |change| {
            let path = change.exact_path.as_path();
            let object = tracked
                .entries
                .get(path)
                .filter(|it| it.mode != FileMode::Gitlink)?;
            let submodule = change.exact_submodule.as_ref();
            let repo =
                submodule.map_or(Some(self.repo), |it| tracked.submodules.get(it.as_path()))?;
            Some((path, repo, object.id))
        })
    }

    fn save_entry(&self, source: &Path, path: &Path) -> Result<()> {
        let failed = |error| Error::io("rescue it", source, error);
        let kind = source.symlink_metadata().map_err(failed)?.file_type();
        if kind.is_dir() {
            self.folder(path).map(drop)
        } else if kind.is_file() {
            self.save_file(&File::open(source).map_err(failed)?, path)
        } else if kind.is_symlink() {
            let (target, copy) = (source.read_link().map_err(failed)?, self.into.join(path));
            self.folder(path.parent().unwrap_or(path))?;
            match copy.read_link().is_ok_and(|it| it == target) {
                true => Ok(()),
                false => std::os::unix::fs::symlink(target, &copy)
                    .map_err(|error| Error::io("write it", copy, error)),
            }
        } else {
            Ok(())
        }
    }

    fn save_blob(&self, repo: &Repository, blob: ObjectId, path: &Path) -> Result<()> {
        let folder = self.folder(Path::new(""))?;
        let file = repo.read_blob(blob, |content| {
            let mut file = tempfile::tempfile_in(folder.path())?;
            std::io::copy(content, &mut file).map(|_| file)
        })?;
        self.save_file(&file, path)
    }

    fn save_file(&self, mut source: &File, path: &Path) -> Result<()> {
        let (folder, copy) = (
            self.folder(path.parent().unwrap_or(path))?,
            self.into.join(path),
        );
        match fs::look(&copy)? {
            None => folder.publish_copy(path.file_name().unwrap_or_default(), source)?,
            Some(existing) if existing.is_file() => {}
            Some(_) => return Err(differs(&copy)),
        }
        let compare = source
            .rewind()
            .and_then(|()| fs::streams_match(source, File::open(&copy)?));
        match compare.map_err(|error| Error::io("verify it", &copy, error))? {
            true => Ok(()),
            false => Err(differs(&copy)),
        }
    }

    fn folder(&self, path: &Path) -> Result<Folder> {
        home::create_private(&self.into)?;
        path.iter()
            .try_fold(Folder::open(&self.into)?, |folder, name| folder.child(name))
    }
}

fn differs(copy: &Path) -> Error {
    let message = "differs from the lane's file, and was left as it is; rescue to an empty folder";
    Error::new(Code::WouldOverwrite, message).at(copy)
}
