//! Builds a new repository in a folder of Shepherd's own. No other repository is written to.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::invocation::Invocation;
use super::listing::Malformed;
use super::scratch_index::{ANY_NAME, SCRATCH_CONFIG};
use super::{Git, IndexFlag, IndexRecord, ObjectKind, Store};
use crate::base::error::{Error, Result};
use crate::base::git_path::GitPath;
use crate::base::object_id::{ObjectFormat, ObjectId};

pub(crate) struct Replica {
    git: Git,
    top: PathBuf,
}

impl Replica {
    /// `top` must exist, and must have no `.git`.
    pub fn create(git: &Git, top: &Path, format: ObjectFormat) -> Result<Self> {
        let replica = Self {
            git: git.clone(),
            top: top.to_owned(),
        };
        let format = match format {
            ObjectFormat::Sha1 => "--object-format=sha1",
            ObjectFormat::Sha256 => "--object-format=sha256",
        };
        replica
            .git("init")
            .args(["--quiet", "--template=", format])
            .run()?;
        Ok(replica)
    }

    pub fn store(&self) -> Result<Store> {
        Store::discover(&self.git, &self.top)
    }

    /// Makes an object of each of the `files` in `folder`, and gives their ids.
    pub fn import(
        &self,
        kind: ObjectKind,
        folder: &Path,
        files: &[String],
    ) -> Result<Vec<ObjectId>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        // An old commit may have a form that Git no longer makes.
        let as_it_is = (kind != ObjectKind::Blob).then_some("--literally");
        self.git_in(folder, "hash-object")
            .args(["-w", "--no-filters", "--stdin-paths", "-t", kind.name()])
            .args(as_it_is)
            .lines(files)
            .list_lines(|id| ObjectId::from_hex(id).ok_or(Malformed))?
            .collect()
    }

    /// Reads the objects of the repository at `common_dir` from now on, as an alternate.
    pub fn borrow_from(&self, common_dir: &Path) -> Result<()> {
        // A link, because the list of alternates cannot hold every path without quoting.
        let link = self.inside("lender");
        std::os::unix::fs::symlink(common_dir.join("objects"), &link)
            .map_err(|error| Error::io("write it", &link, error))?;
        self.write("objects/info/alternates", b"../lender\n")
    }

    /// Copies all that `commits` reach, and stops borrowing.
    pub fn stand_alone(&self, commits: &BTreeSet<ObjectId>, is_partial: bool) -> Result<()> {
        let pack = self
            .git("pack-objects")
            .args(["--quiet", "--delta-base-offset"]);
        let pack = match is_partial {
            // On its own walk, `pack-objects` would stop at a missing tree.
            true => {
                let present = self.store()?.objects_beyond(commits, &BTreeSet::new())?;
                pack.lines(present.keys().map(ObjectId::to_string))
            }
            false => pack
                .arg("--revs")
                .lines(commits.iter().map(ObjectId::to_string)),
        };
        let packs = pack.arg(self.inside("objects/pack/pack")).run()?.ids()?;
        for pack in packs.iter().filter(|_| is_partial) {
            self.write(&format!("objects/pack/pack-{pack}.promisor"), b"")?;
        }
        ["objects/info/alternates", "lender"]
            .into_iter()
            .try_for_each(|name| {
                let path = self.inside(name);
                std::fs::remove_file(&path).map_err(|error| Error::io("delete it", path, error))
            })
    }

    /// Writes a file of the Git directory.
    pub fn write(&self, name: &str, content: &[u8]) -> Result<()> {
        let path = self.inside(name);
        std::fs::create_dir_all(path.parent().unwrap_or(&path))
            .and_then(|()| std::fs::write(&path, content))
            .map_err(|error| Error::io("write it", path, error))
    }

    pub fn set_ref(&self, name: &str, id: ObjectId) -> Result<()> {
        let update = self
            .git("update-ref")
            .args(["--no-deref", "--create-reflog", "--", name]);
        update.ids([id]).run().map(drop)
    }

    pub fn attach_head(&self, branch: &str) -> Result<()> {
        self.git("symbolic-ref")
            .args(["--", "HEAD", branch])
            .run()
            .map(drop)
    }

    pub fn add_setting(&self, key: &str, value: &str) -> Result<()> {
        let config = self.git("config").arg("--file").arg(self.inside("config"));
        config.args(["--add", "--", key, value]).run().map(drop)
    }

    /// The files at the `intended` paths must exist. Those paths are marked as by `git add -N`.
    pub fn write_index(&self, records: &[IndexRecord], intended: &[&GitPath]) -> Result<()> {
        let line = |it: &IndexRecord| {
            [format!("{} {}\t", it.object, it.stage).as_bytes(), &it.path].concat()
        };
        let entries = records.iter().filter(|it| !intended.contains(&&it.path));
        self.git("update-index")
            .args(["-z", "--index-info"])
            .records(entries.map(line))
            .run()?;
        if !intended.is_empty() {
            self.git("add")
                .env("GIT_LITERAL_PATHSPECS", "1")
                .args([
                    "--intent-to-add",
                    "--force",
                    "--pathspec-from-file=-",
                    "--pathspec-file-nul",
                ])
                .records(intended)
                .run()?;
        }
        for flag in [IndexFlag::AssumeUnchanged, IndexFlag::SkipWorktree] {
            let has_flag = |it: &&IndexRecord| match flag {
                IndexFlag::AssumeUnchanged => it.is_assumed && it.stage == 0,
                IndexFlag::SkipWorktree => it.is_skipped && it.stage == 0,
            };
            let paths = Vec::from_iter(records.iter().filter(has_flag).map(|it| &it.path));
            if !paths.is_empty() {
                let mark = self.git("update-index").arg(format!("--{}", flag.name()));
                mark.args(["-z", "--stdin"]).records(paths).run()?;
            }
        }
        Ok(())
    }

    fn inside(&self, name: &str) -> PathBuf {
        self.top.join(".git").join(name)
    }

    fn git(&self, verb: &'static str) -> Invocation {
        self.git_in(&self.top, verb)
    }

    fn git_in(&self, folder: &Path, verb: &'static str) -> Invocation {
        (self.git.literal(folder, verb))
            .env("GIT_DIR", self.top.join(".git"))
            .env("GIT_WORK_TREE", folder)
            .env("GIT_INDEX_FILE", self.inside("index"))
            .env("GIT_OBJECT_DIRECTORY", self.inside("objects"))
            .configs(SCRATCH_CONFIG)
            .configs(ANY_NAME)
    }
}
