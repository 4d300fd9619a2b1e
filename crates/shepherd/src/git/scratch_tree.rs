//! Builds trees that no commit has, in a simulation's object store.

use std::collections::BTreeMap;

use super::invocation::Invocation;
use super::scratch_index::SCRATCH_CONFIG;
use super::{FileMode, Object, Repository, Simulation};
use crate::base::error::Result;
use crate::base::fs;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;

/// What each path holds. `None` is a deletion.
pub(crate) type Edits = BTreeMap<GitPath, Option<Object>>;

impl Simulation {
    /// The tree of `start` with `edits`, whose objects must be stored already.
    pub fn edited(&self, repo: &Repository, start: ObjectId, edits: &Edits) -> Result<ObjectId> {
        self.build(repo, start, edits.iter().collect(), Vec::new())
    }

    /// The same for uncommitted `edits`, whose files are read from `repo`.
    pub fn with_work(&self, repo: &Repository, start: ObjectId, edits: &Edits) -> Result<ObjectId> {
        let (on_disk, stored): (Vec<_>, _) = edits.iter().partition(|(path, object)| {
            object.is_some_and(|it| it.mode != FileMode::Gitlink)
                && fs::exists(&repo.top().join(path)) != Ok(false)
        });
        let on_disk = on_disk.into_iter().map(|(path, _)| path).collect();
        self.build(repo, start, stored, on_disk)
    }

    fn build(
        &self,
        repo: &Repository,
        start: ObjectId,
        stored: Vec<(&GitPath, &Option<Object>)>,
        on_disk: Vec<&GitPath>,
    ) -> Result<ObjectId> {
        let helpers = repo.helpers()?;
        let folder = fs::scratch_folder(repo.common_dir())?;
        let git = |verb| -> Invocation {
            (self.objects.redirect(repo.literal(verb)))
                .env("GIT_INDEX_FILE", folder.path().join("index"))
                .configs(SCRATCH_CONFIG)
                .configs(helpers.strict_filters.iter().cloned())
                .configs(helpers.silenced_hooks.iter().cloned())
        };
        let read = git("read-tree").arg("--no-recurse-submodules");
        read.ids([start]).run()?;

        let deletion = format!("0 {}", "0".repeat(start.to_string().len()));
        let entry = |(path, object): (&GitPath, &Option<Object>)| {
            let object = object.map_or(deletion.clone(), |it| it.to_string());
            [object.as_bytes(), b"\t", path].concat()
        };
        let update = git("update-index").args(["-z", "--index-info"]);
        update.records(stored.into_iter().map(entry)).run()?;
        if !on_disk.is_empty() {
            let add = git("update-index").args(["--add", "--replace", "-z", "--stdin"]);
            add.records(on_disk).run()?;
        }
        // A partial clone lacks the files that its sparse checkouts leave out.
        let tree = git("write-tree").arg("--missing-ok").run()?;
        tree.parse(|text| text.parse().ok())
    }
}
