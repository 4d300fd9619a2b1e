//! A lane's files as they are now, stored as a tree outside the repository.

use std::collections::BTreeMap;

use crate::base::error::{Code, Error, Result};
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::git::{Edits, Repository, Simulation, advice};
use crate::inspect::{Change, ChangeKind};
use crate::lane::evidence::hash_changes;
use crate::lane::project::Project;
use crate::lane::status::Facts;

pub(in crate::actions) struct Capture {
    pub repo: Repository,
    /// The empty tree, if the lane has no commit.
    pub head: ObjectId,
    /// What committing everything would give.
    pub tree: ObjectId,
    pub submodules: Vec<SubmoduleWork>,
    /// Why the tree may lack some of the lane's work.
    pub doubts: Vec<Error>,
    /// Work that is known, and that no patch can hold.
    pub omissions: Vec<Error>,
}

/// Two trees that have only a submodule's uncommitted files, at their paths in the lane.
pub(in crate::actions) struct SubmoduleWork {
    pub folder: GitPath,
    pub repo: Repository,
    pub simulation: Simulation,
    pub sides: [ObjectId; 2],
}

impl Capture {
    pub fn of(project: &Project, simulation: &Simulation, facts: &Facts) -> Result<Self> {
        let repo = project.open_lane(&facts.lane)?;
        let (mut by_repository, mut omissions) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for change in facts.verdict.changes() {
            match change.kind {
                ChangeKind::NestedRepository | ChangeKind::Autostash => {
                    let message = format!("a patch cannot hold this {}", change.kind.label());
                    omissions.push(Error::new(Code::OnlyCopy, message).at(&change.exact_path));
                }
                kind if kind.is_operation() => {}
                _ => (by_repository
                    .entry(change.exact_submodule.as_ref())
                    .or_default())
                .push(change),
            }
        }
        let own = by_repository.remove(&None).unwrap_or_default();
        let head = facts.head.unwrap_or(repo.format().hash("tree", b""));
        let tree = store(&repo, simulation, head, &own)?;
        if own.iter().any(|it| it.kind == ChangeKind::Staged) {
            let differing = simulation.diff(head, tree)?.files;
            let is_only_staged = |it: &&&Change| {
                it.kind == ChangeKind::Staged && !differing.contains_key(&it.exact_path)
            };
            omissions.extend(own.iter().filter(is_only_staged).map(|it| {
                Error::new(Code::OnlyCopy, "has a staged change that the file undoes")
                    .at(&it.exact_path)
                    .try_running(advice::show_unstaged(repo.top(), &it.exact_path))
            }));
        }
        let submodules = (by_repository.into_iter())
            .filter_map(|(folder, changes)| Some(SubmoduleWork::of(&repo, folder?, &changes)))
            .collect::<Result<_>>()?;
        Ok(Self {
            repo,
            head,
            tree,
            submodules,
            doubts: facts.verdict.doubts().to_vec(),
            omissions,
        })
    }

    /// False if either may hold more than was seen.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let inner = |it: &Self| Vec::from_iter(it.submodules.iter().map(|it| it.sides[1]));
        let is_whole = |it: &Self| it.doubts.is_empty() && it.omissions.is_empty();
        self.tree == other.tree && inner(self) == inner(other) && is_whole(self) && is_whole(other)
    }
}

impl SubmoduleWork {
    fn of(outer: &Repository, folder: &GitPath, changes: &[&Change]) -> Result<Self> {
        let repo = Repository::discover(outer.git(), &outer.top().join(folder))?;
        let (simulation, nothing) = (Simulation::new(&repo)?, repo.format().hash("tree", b""));
        let head = repo.head()?.commit().unwrap_or(nothing);
        let changed = simulation.diff(head, store(&repo, &simulation, head, changes)?)?;
        let files = changed
            .files
            .iter()
            .map(|(path, it)| (folder.join(path), it));
        let (before, after): (Edits, Edits) = files
            .map(|(path, it)| ((path.clone(), it.before), (path, it.after)))
            .unzip();
        let [before, after] = [before, after].map(|it| simulation.edited(&repo, nothing, &it));
        Ok(Self {
            folder: folder.clone(),
            sides: [before?, after?],
            repo,
            simulation,
        })
    }
}

/// The tree of `head` with `changes` made, which all lie in `repo` itself.
fn store(
    repo: &Repository,
    simulation: &Simulation,
    head: ObjectId,
    changes: &[&Change],
) -> Result<ObjectId> {
    match changes {
        [] => repo.tree_of(head),
        _ => simulation.with_work(repo, head, &hash_changes(repo, changes)?),
    }
}
