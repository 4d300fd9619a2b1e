//! A scratch checkout of any commit: a real repository, provisioned as a new lane is.

use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use tempfile::TempDir;

use super::provision::{Hook, Included};
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::base::process::{Sink, cannot_run, user_launch};
use crate::git::{LOCATION_ENV, Repository, SCRATCH_BRANCH, Simulation, TreeEntry};
use crate::inspect::{self, Baseline};
use crate::lane::evidence::foreign::{self, ForeignCode};
use crate::lane::project::{Lane, Project};
use crate::lane::settings::WorktreeSettings;

/// It is deleted on drop, and reads the objects of a simulation that has to outlive it.
pub(super) struct Scratch<'a> {
    project: &'a Project,
    commit: ObjectId,
    repo: Repository,
    _folder: TempDir,
}

/// How a command ended in a scratch checkout, and what would make that say nothing of the commit.
pub(super) struct Ending {
    pub status: ExitStatus,
    /// The tracked files that it changed, whether or not it committed them.
    pub changed: Vec<GitPath>,
    pub foreign: Vec<ForeignCode>,
}

impl<'a> Scratch<'a> {
    /// The checkout has the submodules that any of the `lanes` has, and is sparse if they all are
    /// in the same way: the files outside may never have been fetched.
    pub fn of(
        project: &'a Project,
        simulation: &'a Simulation,
        commit: ObjectId,
        lanes: &[&Lane],
        output: Sink<'_>,
    ) -> Result<Self> {
        let repos = lanes.iter().map(|lane| project.open_lane(lane));
        let repos: Vec<_> = repos.collect::<Result<_>>()?;
        let none = || Error::new(Code::NoSuchLane, "there is no lane to take settings from");
        let like = repos.first().ok_or_else(none)?;
        let mut patterns: Vec<_> =
            (repos.iter().map(Repository::active_sparse_patterns)).collect::<Result<_>>()?;
        patterns.dedup();
        let patterns = patterns.pop().flatten().filter(|_| patterns.is_empty());

        let folder = fs::scratch_folder(project.store.common_dir())?;
        // Tools such as Compose name things after the folder, so it must not be a lane's name.
        let top = folder.path().join(SCRATCH_BRANCH);
        let repo = simulation.check_out(commit, like, patterns.as_deref(), &top)?;
        let tops =
            |lanes: &mut dyn Iterator<Item = &Lane>| lanes.map(|it| it.path().into()).collect();
        let (wanted, all): (Vec<_>, Vec<_>) = (
            tops(&mut lanes.iter().copied()),
            tops(&mut project.lanes.iter()),
        );
        check_out_submodules(&repo, commit, &wanted, &all)?;
        let scratch = Self {
            project,
            commit,
            repo,
            _folder: folder,
        };
        scratch.provision(output)?;
        Ok(scratch)
    }

    /// `folder` is relative to the top level.
    pub fn run(&self, command: &[String], folder: &Path, output: Sink<'_>) -> Result<Ending> {
        let (context, folder) = (self.project.context(), self.repo.top().join(folder));
        let folder = PathBuf::from_iter(folder.components());
        let mut launch = user_launch(context, command, &folder)?;
        // Inside a Git hook, these would lead the command back to the real repository.
        (launch.env).retain(|(name, _)| !LOCATION_ENV.iter().any(|it| name == it));
        let status = (launch.start(context.cancel().clone()))
            .and_then(|mut child| child.relay(output))
            .map_err(|error| cannot_run(command, error))?;
        context.cancel().check()?;
        let launch = foreign::Launch {
            repo: &self.repo,
            folder: &folder,
            command,
            new_files: Vec::new(),
        };
        Ok(Ending {
            status,
            changed: self.changed_files()?,
            foreign: foreign::find(self.project, &launch)?,
        })
    }

    fn provision(&self, output: Sink<'_>) -> Result<()> {
        let (context, repository) = (self.project.context(), self.project.repository());
        let top = self.repo.top();
        Included::find(self.project, top)?.copy_to(self.project, top)?;
        let settings = WorktreeSettings::load(&context.home()?, Some(repository))?;
        let Some(command) = settings.post_create_command.as_deref() else {
            return Ok(());
        };
        let hook = Hook {
            name: "postCreateCommand",
            command,
            folder: self.repo.top(),
            variables: [
                ("SHEP_REPO_PATH", repository.into()),
                ("SHEP_WORKTREE_PATH", self.repo.top().into()),
                ("SHEP_BRANCH", SCRATCH_BRANCH.into()),
                ("SHEP_START_POINT", self.commit.to_string().into()),
                (
                    "SHEP_PORT",
                    self.project.reserve_port(top)?.to_string().into(),
                ),
            ],
            timeout: Duration::from_millis(settings.command_timeout_ms.into()),
        };
        hook.run(context, output)?;
        // An installer may rewrite a lock file, and what is tested has to be the commit.
        self.repo.reset_scratch(self.commit)
    }

    fn changed_files(&self) -> Result<Vec<GitPath>> {
        let start = Baseline::take(&self.repo)?;
        let found = inspect::inspect(&self.repo, &start).into_findings();
        if let Some(doubt) = found.doubts.into_iter().next() {
            return Err(doubt);
        }
        let head = start
            .head
            .commit()
            .unwrap_or(self.repo.format().hash("tree", b""));
        let committed = self.repo.diff(self.commit, head)?.files.into_keys();
        let tracked = found
            .changes
            .into_iter()
            .filter(|it| !it.kind.is_untracked());
        let mut paths = Vec::from_iter(committed.chain(tracked.map(|it| it.exact_path)));
        paths.sort();
        paths.dedup();
        Ok(paths)
    }
}

/// A submodule that none of the `wanting` checkouts has initialized stays empty. Its commit may
/// come from any of the `sources`.
fn check_out_submodules(
    repo: &Repository,
    commit: ObjectId,
    wanting: &[PathBuf],
    sources: &[PathBuf],
) -> Result<()> {
    for TreeEntry { path, object } in repo.gitlinks_in(commit)? {
        let inside = |folders: &[PathBuf]| {
            let folders = folders.iter().map(|it| it.join(&path));
            Vec::from_iter(folders.filter(|it| it.join(".git").exists()))
        };
        let (wanting, sources, into) = (inside(wanting), inside(sources), repo.top().join(&path));
        if wanting.is_empty() || !into.is_dir() {
            continue;
        }
        let has_commit = |folder: &PathBuf| {
            let source = Repository::discover(repo.git(), folder).ok()?;
            (source.top() == folder && source.tree_of(object.id).is_ok()).then_some(source)
        };
        let source = (wanting.iter().chain(&sources).find_map(has_commit)).ok_or_else(|| {
            let message = format!("no worktree's submodule has the commit {}", object.id);
            Error::new(Code::SubmoduleUnavailable, message).at(&path)
        })?;
        let nested = source.check_out(object.id, &into)?;
        check_out_submodules(&nested, object.id, &wanting, &sources)?;
    }
    Ok(())
}
