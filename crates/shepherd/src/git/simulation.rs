//! Merges in a scratch object store, which reads the real one as its alternate.

use std::path::{Path, PathBuf};

use super::attributes::ATTRIBUTE_FILES;
use super::entry::{check_contained, parse_path};
use super::history::diff_through;
use super::invocation::{Invocation, unexpected};
use super::scratch_objects::ScratchObjects;
use super::{Dialect, Diff, Store};
use crate::base::error::{Error, Result};
use crate::base::git_path::GitPath;
use crate::base::home;
use crate::base::object_id::ObjectId;
use crate::base::scheduler::Memo;

pub(crate) struct Simulation {
    store: Store,
    pub(super) objects: ScratchObjects,
    /// For an old Git: a folder with the attribute files of each commit that was merged into.
    attributes: Memo<ObjectId, Result<PathBuf>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Merge {
    Clean(ObjectId),
    /// The tree with conflict markers, and the paths in conflict. Some conflicts name none.
    Conflict(ObjectId, Vec<GitPath>),
}

impl Simulation {
    pub fn new(store: &Store) -> Result<Self> {
        let objects = ScratchObjects::beside(store)?;
        Ok(Self {
            store: store.clone(),
            objects,
            attributes: Memo::default(),
        })
    }

    /// Merges `theirs` into `ours`, under the attributes of `ours` as a real merge would.
    pub fn merge(&self, ours: ObjectId, theirs: ObjectId) -> Result<Merge> {
        let merge = self
            .under_attributes_of(ours, "merge-tree")?
            .args(["--write-tree", "-z", "--name-only", "--no-messages"])
            .ids([ours, theirs]);
        let mut listing = merge.list(parse_path)?.tolerating_exit(1);
        let fields: Vec<GitPath> = listing.collect()?;
        // Git also exits 1 when no merge is possible at all, and then prints no tree.
        let tree = fields.first().and_then(|id| ObjectId::from_hex(id));
        let tree = tree.ok_or_else(|| unexpected("merge-tree", listing.warnings().as_bytes()))?;
        Ok(match listing.exited_with(0) {
            true => Merge::Clean(tree),
            false => Merge::Conflict(tree, fields.into_iter().skip(1).collect()),
        })
    }

    /// Those of `paths` that a merge into `commit` would merge line by line, with no driver.
    pub fn merged_by_lines(&self, commit: ObjectId, paths: &[&GitPath]) -> Result<Vec<GitPath>> {
        let check = self
            .under_attributes_of(commit, "check-attr")?
            .args(["--stdin", "-z", "merge"]);
        let fields: Vec<GitPath> = check.records(paths).list(parse_path)?.collect()?;
        let plain = fields
            .as_chunks()
            .0
            .iter()
            .filter(|[_, _, value]| value[..] == *b"unspecified");
        Ok(plain.map(|[path, _, _]| path.clone()).collect())
    }

    fn under_attributes_of(&self, commit: ObjectId, verb: &'static str) -> Result<Invocation> {
        Ok(match self.store.git().dialect() {
            Dialect::Current => self.git(verb).env("GIT_ATTR_SOURCE", commit.to_string()),
            // An old Git would ignore that variable, and reads the attribute files where it runs.
            Dialect::Old => self.git_in(
                &self
                    .attributes
                    .get(commit, || self.export_attributes(commit))?,
                verb,
            ),
        })
    }

    /// A throwaway commit, to check out or to give the next merge the right common ancestors.
    pub fn commit<const N: usize>(
        &self,
        tree: ObjectId,
        parents: [ObjectId; N],
    ) -> Result<ObjectId> {
        let commit = self
            .git("commit-tree")
            .args(["--no-gpg-sign", "-m", "Simulated by Shepherd"])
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
        diff_through(self.git("diff-tree"), before, after, None)
    }

    fn export_attributes(&self, commit: ObjectId) -> Result<PathBuf> {
        let folder = self.objects.folder().join(commit.to_string());
        home::create_private(&folder)?;
        let nothing = self.store.format().hash("tree", b"");
        let found = diff_through(
            self.git("diff-tree"),
            nothing,
            commit,
            Some(ATTRIBUTE_FILES),
        )?;
        for (path, delta) in found.files {
            let Some(file) = delta.after.filter(|it| it.mode.is_file()) else {
                continue;
            };
            let (parent, name) = check_contained(&path)?.split_name();
            let parent = folder.join(GitPath::from(parent));
            let rules = self
                .git("cat-file")
                .arg("blob")
                .ids([file.id])
                .run()?
                .stdout;
            home::create_private(&parent)?;
            std::fs::write(parent.join(GitPath::from(name)), rules)
                .map_err(|error| Error::io("write it", parent, error))?;
        }
        Ok(folder)
    }

    /// Git runs in the scratch folder, since merge drivers put temporary files in the current
    /// folder.
    fn git(&self, verb: &'static str) -> Invocation {
        self.git_in(self.objects.folder(), verb)
    }

    fn git_in(&self, folder: &Path, verb: &'static str) -> Invocation {
        self.objects.redirect(self.store.query_in(folder, verb))
    }
}
