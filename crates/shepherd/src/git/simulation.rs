//! Merges in a scratch object store, which reads the real one as its alternate.

use std::path::Path;

use super::entry::{parse_path, parse_tree_entry};
use super::history::diff_through;
use super::invocation::{Invocation, unexpected};
use super::scratch_index::SCRATCH_CONFIG;
use super::scratch_objects::ScratchObjects;
use super::{Diff, FileMode, Repository, Store, TreeEntry};
use crate::diagnostic::Result;
use crate::object_id::ObjectId;

pub(crate) struct Simulation<'a> {
    store: &'a Store,
    objects: ScratchObjects,
}

pub(crate) enum Merge {
    Clean(ObjectId),
    /// The paths in conflict. Some kinds of conflict name none.
    Conflict(Vec<String>),
}

impl<'a> Simulation<'a> {
    pub fn new(store: &'a Store) -> Result<Self> {
        let objects = ScratchObjects::beside(store)?;
        Ok(Self { store, objects })
    }

    /// Merges `theirs` into `ours`, under the attributes of `ours` as a real merge would.
    pub fn merge(&self, ours: ObjectId, theirs: ObjectId) -> Result<Merge> {
        let merge = self
            .git("merge-tree")
            .env("GIT_ATTR_SOURCE", ours.to_string())
            .args(["--write-tree", "-z", "--name-only", "--no-messages"])
            .ids([ours, theirs]);
        let mut listing = merge.list(parse_path)?.tolerating_exit(1);
        let fields: Vec<String> = listing.collect()?;
        // Git also exits 1 when it cannot merge at all, and then prints no tree.
        let tree = fields.first().and_then(|id| id.parse().ok());
        let tree = tree.ok_or_else(|| unexpected("merge-tree", listing.warnings().as_bytes()))?;
        Ok(match listing.exited_with(0) {
            true => Merge::Clean(tree),
            false => Merge::Conflict(fields.into_iter().skip(1).collect()),
        })
    }

    /// A throwaway merge commit, so that the next merge finds the right common ancestors.
    pub fn commit(&self, tree: ObjectId, parents: [ObjectId; 2]) -> Result<ObjectId> {
        let commit = self
            .git("commit-tree")
            .args(["--no-gpg-sign", "-m", "simulated merge"])
            .args(
                parents
                    .map(|parent| ["-p".to_owned(), parent.to_string()])
                    .concat(),
            )
            .ids([tree]);
        let commit = ["AUTHOR", "COMMITTER"]
            .into_iter()
            .fold(commit, |commit, role| {
                commit
                    .env(format!("GIT_{role}_NAME"), "Shepherd")
                    .env(format!("GIT_{role}_EMAIL"), "shepherd@example.invalid")
            });
        commit.run()?.parse(|text| text.parse().ok())
    }

    pub fn diff(&self, before: ObjectId, after: ObjectId) -> Result<Diff> {
        diff_through(self.git("diff-tree"), before, after)
    }

    /// Writes the files of `tree` into the empty folder `into`, and gives its gitlinks.
    pub fn export(
        &self,
        tree: ObjectId,
        settings_of: &Repository,
        into: &Path,
    ) -> Result<Vec<TreeEntry>> {
        (self
            .objects
            .redirect(settings_of.git().strict(into, "read-tree")))
        .env("GIT_DIR", settings_of.git_dir())
        .env("GIT_WORK_TREE", into)
        .env("GIT_INDEX_FILE", self.objects.folder().join("index"))
        .configs(SCRATCH_CONFIG)
        .configs(settings_of.helpers()?.silenced_hooks.iter().cloned())
        .args(["--reset", "-u", "--no-recurse-submodules"])
        .ids([tree])
        .run()?;
        let list = self.git("ls-tree").args(["-r", "-z", "--full-tree"]);
        let (mut entries, mut gitlinks) = (list.ids([tree]).list(parse_tree_entry)?, Vec::new());
        while let Some(entry) = entries.pull()? {
            if entry.object.mode == FileMode::Gitlink {
                gitlinks.push(entry);
            }
        }
        Ok(gitlinks)
    }

    /// It runs in the scratch folder, since merge drivers put temporary files where they run.
    fn git(&self, verb: &'static str) -> Invocation {
        let folder = self.objects.folder();
        (self.objects.redirect(self.store.query_in(folder, verb)))
            .env("GIT_WORK_TREE", folder)
            .env("GIT_INDEX_FILE", folder.join("no-index"))
    }
}
