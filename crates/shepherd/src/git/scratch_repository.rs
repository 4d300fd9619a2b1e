//! A real repository in a scratch folder. It borrows the objects and the configuration of another,
//! and has copies of that one's refs, so nothing done in it reaches the original.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{FileMode, Repository, Simulation, TreeEntry};
use crate::base::error::{Error, Result};
use crate::base::fs;
use crate::base::object_id::{ObjectFormat, ObjectId};

/// Not the name of a lane's branch, after which a hook might name a database or a port.
pub(crate) const SCRATCH_BRANCH: &str = "shepherd-scratch";

const COPIED_FILES: [&str; 3] = ["shallow", "info/exclude", "info/attributes"];

impl Simulation {
    /// Checks `commit` out in the folder `into`, with the settings of `like`. The result is valid
    /// while the simulation lives.
    pub fn check_out(
        &self,
        commit: ObjectId,
        like: &Repository,
        sparse_patterns: Option<&[u8]>,
        into: &Path,
    ) -> Result<Repository> {
        let simulated = self.objects.folder().join("objects");
        like.check_out_borrowing(commit, Some(simulated), sparse_patterns, into)
    }
}

impl Repository {
    /// Checks one of this repository's commits out in the folder `into`.
    pub fn check_out(&self, commit: ObjectId, into: &Path) -> Result<Self> {
        self.check_out_borrowing(commit, None, None, into)
    }

    /// Makes the index and the tracked files of a scratch repository those of `commit`.
    pub fn reset_scratch(&self, commit: ObjectId) -> Result<()> {
        self.literal("read-tree")
            .env("GIT_INDEX_FILE", self.git_dir().join("index"))
            .configs(self.helpers()?.silenced_hooks.iter().cloned())
            .args(["--reset", "-u", "--no-recurse-submodules"])
            .ids([commit])
            .run()
            .map(drop)
    }

    pub fn gitlinks_in(&self, commit: ObjectId) -> Result<Vec<TreeEntry>> {
        let (mut entries, mut gitlinks) = (self.tree_entries(commit)?, Vec::new());
        while let Some(entry) = entries.pull()? {
            if entry.object.mode == FileMode::Gitlink {
                gitlinks.push(entry);
            }
        }
        Ok(gitlinks)
    }

    fn check_out_borrowing(
        &self,
        commit: ObjectId,
        more_objects: Option<PathBuf>,
        sparse_patterns: Option<&[u8]>,
        into: &Path,
    ) -> Result<Self> {
        let write = |name: &str, content: &[u8]| {
            let path = into.join(".git").join(name);
            std::fs::create_dir_all(path.parent().unwrap_or(into))
                .and_then(|()| std::fs::write(&path, content))
                .map_err(|error| Error::io("write it", &path, error))
        };
        let stores = [Some(self.common_dir().join("objects")), more_objects];
        let stores = Vec::from_iter(stores.iter().flatten().map(|it| quoted(it)));
        write("objects/info/alternates", &stores.join(&b'\n'))?;
        write("config", &self.borrowed_config(sparse_patterns.is_some()))?;

        let refs = self.list_refs(["refs/heads/", "refs/remotes/", "refs/tags/"], "")?;
        let packed = (refs.iter()).map(|(tip, _)| format!("{} {}\n", tip.commit, tip.name));
        write("packed-refs", String::from_iter(packed).as_bytes())?;
        let branch = format!("refs/heads/{SCRATCH_BRANCH}");
        write(&branch, format!("{commit}\n").as_bytes())?;
        write("HEAD", format!("ref: {branch}\n").as_bytes())?;

        for name in COPIED_FILES {
            if let Some(content) = fs::read_start(&self.common_dir().join(name), usize::MAX)? {
                write(name, &content)?;
            }
        }
        if let Some(patterns) = sparse_patterns {
            write("info/sparse-checkout", patterns)?;
        }
        if let Some(keys) = self.crypt_keys()? {
            keys.copy_to(into)?;
        }
        let scratch = Self::at(self.git(), into)?;
        scratch.reset_scratch(commit)?;
        Ok(scratch)
    }

    /// Git takes a repository's format and its worktree from the file itself, never from one that
    /// is included. For the other keys, the last value wins.
    fn borrowed_config(&self, is_sparse: bool) -> Vec<u8> {
        let format = match self.format() {
            ObjectFormat::Sha1 => "repositoryFormatVersion = 0",
            ObjectFormat::Sha256 => {
                "repositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256"
            }
        };
        let own = format!(
            "\n[core]\nbare = false\nfsmonitor = false\nsplitIndex = false\n\
             sparseCheckout = {is_sparse}\nsparseCheckoutCone = false\n{format}\n\
             [index]\nsparse = false\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
        );
        let included = quoted(&self.shared_config_file());
        [b"[include]\npath = ", &included[..], own.as_bytes()].concat()
    }

    /// The patterns of a checkout that is sparse now. The file outlives `sparse-checkout disable`.
    pub fn active_sparse_patterns(&self) -> Result<Option<Vec<u8>>> {
        if !self.may_be_sparse() {
            return Ok(None);
        }
        let question = self.as_configured("config");
        let question = question.args(["--type=bool", "--get-regexp", r"^core\.sparsecheckout$"]);
        match question.ask(1)? {
            Some(reply) if reply.stdout.ends_with(b" true\n") => self.sparse_patterns(),
            _ => Ok(None),
        }
    }
}

/// In the quotes that both a configuration file and a list of alternates understand.
fn quoted(path: &Path) -> Vec<u8> {
    let mut text = vec![b'"'];
    for byte in path.as_os_str().as_bytes() {
        match byte {
            b'\n' => text.extend(b"\\n"),
            b'"' | b'\\' => text.extend([b'\\', *byte]),
            _ => text.push(*byte),
        }
    }
    text.push(b'"');
    text
}
