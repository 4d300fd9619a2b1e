//! Gets a snapshot's objects and files back, and checks each against its checksum.

use std::collections::BTreeMap;
use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::catalog::Record;
use super::files::{lfs_file, with_crlf};
use super::format::{Backing, Checkout, Entry, History, Source, State};
use super::history::tree_at;
use super::index::Tree;
use super::vault::{Vault, damaged, pour};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::git_path::GitPath;
use crate::base::object_id::{ObjectHasher, ObjectId, header};
use crate::base::text::ShellCommand;
use crate::git::{FileMode, Git, GitDir, IndexRecord, Object, ObjectKind, Replica, Store};

/// A snapshot, open for reading.
pub(super) struct Opened {
    pub git: Git,
    pub vault: Vault,
    pub record: Record,
    pub state: State,
    pub backing: Backing,
    /// Where the base may be: the repository that it was saved from, or the one at hand.
    common_dirs: Vec<PathBuf>,
}

/// One checkout's repository, which still borrows the base's objects.
pub(super) struct Rebuilt<'a> {
    pub checkout: &'a Checkout,
    pub history: &'a History,
    pub replica: Replica,
    pub store: Store,
    pub head: Tree,
    pub index: Vec<IndexRecord>,
}

/// A file or symlink to write from a blob.
pub(super) struct FromBlob {
    pub path: PathBuf,
    pub object: Object,
    pub mode: u32,
    pub has_crlf: bool,
}

impl Opened {
    pub fn new(context: &Context, folder: &Path, id: &str) -> Result<Self> {
        let record = Record::find(context, id)?;
        let (git, vault) = (Git::locate(context)?, Vault::open(context)?);
        let (state, backing) = record.read(&vault)?;
        let at_hand = Store::discover(&git, folder).map(|it| it.common_dir().to_owned());
        let common_dirs = [record.common_dir.path().to_owned()]
            .into_iter()
            .chain(at_hand)
            .collect();
        Ok(Self {
            git,
            vault,
            record,
            state,
            backing,
            common_dirs,
        })
    }

    /// Makes a repository for each checkout, at its place below `top`.
    pub fn rebuild(&self, top: &Path) -> Result<Vec<Rebuilt<'_>>> {
        let parts = std::iter::zip(&self.state.checkouts, &self.backing.histories);
        parts
            .map(|(checkout, history)| self.rebuild_one(top, checkout, history))
            .collect()
    }

    fn rebuild_one<'a>(
        &self,
        top: &Path,
        checkout: &'a Checkout,
        history: &'a History,
    ) -> Result<Rebuilt<'a>> {
        let lender = (!history.anchors.is_empty())
            .then(|| self.lender(history))
            .transpose()?;
        let folder = top.join(checkout.folder.path());
        create_folder(&folder)?;
        let replica = Replica::create(&self.git, &folder, checkout.format())?;
        for kind in ObjectKind::ALL {
            let (ids, files): (Vec<_>, Vec<_>) = (history.objects.iter())
                .filter(|(it, ..)| *it == kind)
                .map(|(_, id, digest)| (*id, digest.to_string()))
                .unzip();
            if replica.import(kind, &self.vault.contents(), &files)? != ids {
                return Err(damaged("a Git object no longer has its id"));
            }
        }
        let mut shallow = history.shallow.clone();
        if let Some(lender) = lender {
            replica.borrow_from(&lender)?;
            shallow.extend(crate::git::shallow_commits_in(&lender)?);
        }
        if !shallow.is_empty() {
            let lines: String = shallow.iter().map(|it| format!("{it}\n")).collect();
            replica.write("shallow", lines.as_bytes())?;
        }
        let store = replica.store()?;
        let head = tree_at(&store, checkout.head)?;
        let index = checkout.index.applied_to(&head);
        Ok(Rebuilt {
            checkout,
            history,
            replica,
            store,
            head,
            index,
        })
    }

    fn lender(&self, history: &History) -> Result<PathBuf> {
        let has_anchors = |path: &PathBuf| {
            GitDir {
                git: &self.git,
                path,
            }
            .has_all(&history.anchors)
            .unwrap_or(false)
        };
        let mut candidates = self
            .common_dirs
            .iter()
            .map(|it| it.join(history.lender.path()));
        candidates.find(has_anchors).ok_or_else(|| {
            let message = format!(
                "the snapshot rests on {}, which the repository no longer has; run this in a clone that does, or take only the saved files",
                crate::base::text::first_few(history.anchors.iter().map(|it| format!("{it:.12}")))
            );
            let id = self.record.id();
            let salvage = ["snapshot", "restore", &id, "--files-only", "--to", &format!("snapshot-{id}")];
            Error::new(Code::BaseMissing, message).try_running(ShellCommand::new("shepherd").args(salvage))
        })
    }

    /// Writes an entry that needs no blob. Says whether it could.
    pub fn write_entry(&self, path: &Path, entry: &Entry) -> Result<bool> {
        match entry {
            Entry::Absent => {}
            Entry::Folder { .. } => create_folder(path)?,
            Entry::Symlink { target } => create_symlink(path, target.path())?,
            Entry::File {
                mode,
                source: Source::Stored(digest),
            } => {
                self.vault.copy_out(*digest, create_file(path, *mode)?)?;
            }
            Entry::File {
                mode,
                source: Source::Lfs(digest),
            } => {
                let mut copies = self
                    .common_dirs
                    .iter()
                    .map(|it| File::open(lfs_file(it, *digest)));
                let Some(copy) = copies.find_map(Result::ok) else {
                    return Ok(false);
                };
                let poured = pour(self.git.context().cancel(), copy, create_file(path, *mode)?);
                if poured.map_err(unwritable(path))?.0 != *digest {
                    return Err(damaged(
                        "the repository's LFS store has other content for this file",
                    )
                    .at(path));
                }
            }
            Entry::File { .. } => return Ok(false),
        }
        Ok(true)
    }
}

impl Rebuilt<'_> {
    /// What the index has at each path, relative to the lane. A conflict has no one answer.
    pub fn blobs(&self) -> BTreeMap<GitPath, &IndexRecord> {
        let plain = self.index.iter().filter(|it| it.stage == 0);
        plain.map(|it| (self.in_lane(&it.path), it)).collect()
    }

    pub fn in_lane(&self, path: &GitPath) -> GitPath {
        self.checkout.folder.path().join(path).as_path().into()
    }

    pub fn write_blobs(&self, wanted: &[FromBlob]) -> Result<()> {
        let (folders, blobs): (Vec<_>, Vec<_>) = wanted
            .iter()
            .partition(|it| it.object.mode == FileMode::Gitlink);
        folders.iter().try_for_each(|it| create_folder(&it.path))?;
        let ids = Vec::from_iter(blobs.iter().map(|it| it.object.id));
        self.store.context().progress().expect(ids.len());
        self.store.stream_objects(&ids, |position, size, content| {
            let FromBlob {
                path,
                object,
                mode,
                has_crlf,
            } = blobs[position];
            let (mut checked, mut text) = (Checked::new(content, object.id, size), Vec::new());
            if object.mode == FileMode::Symlink {
                checked.read_to_end(&mut text).map_err(unwritable(path))?;
                create_symlink(path, GitPath::from(&text[..]).as_path())?;
            } else {
                let mut file = create_file(path, *mode)?;
                let written = match has_crlf {
                    true => (checked.read_to_end(&mut text))
                        .and_then(|_| file.write_all(&with_crlf(&text))),
                    false => io::copy(&mut checked, &mut file).map(drop),
                };
                written.map_err(unwritable(path))?;
            }
            self.store.context().progress().advance(1);
            match checked.hasher.finish() == object.id {
                true => Ok(()),
                false => Err(damaged(&format!(
                    "the blob {} has other content",
                    object.id
                ))),
            }
        })
    }
}

/// Hashes a blob as it is read.
struct Checked<'a> {
    content: &'a mut dyn Read,
    hasher: ObjectHasher,
}

impl<'a> Checked<'a> {
    fn new(content: &'a mut dyn Read, id: ObjectId, size: u64) -> Self {
        let mut hasher = ObjectHasher::new(id.format());
        hasher.update(header("blob", size).as_bytes());
        Self { content, hasher }
    }
}

impl Read for Checked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.content.read(buffer)?;
        self.hasher.update(&buffer[..length]);
        Ok(length)
    }
}

pub(super) fn unwritable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::io("write it", path, error)
}

pub(super) fn create_folder(path: &Path) -> Result<()> {
    std::fs::create_dir_all(path).map_err(unwritable(path))
}

fn create_file(path: &Path, mode: u32) -> Result<File> {
    create_folder(path.parent().unwrap_or(path))?;
    let file = File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path);
    let file = file.map_err(unwritable(path))?;
    file.set_permissions(Permissions::from_mode(mode))
        .map_err(unwritable(path))?;
    Ok(file)
}

fn create_symlink(path: &Path, target: &Path) -> Result<()> {
    create_folder(path.parent().unwrap_or(path))?;
    std::os::unix::fs::symlink(target, path).map_err(unwritable(path))
}
