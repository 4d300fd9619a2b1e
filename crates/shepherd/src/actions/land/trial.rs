//! Runs a command on the combined tree, which catches lanes that pass alone and fail together.

use std::path::{Path, PathBuf};

use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::object_id::ObjectId;
use crate::base::process::{Sink, describe_exit, run_user_command};
use crate::git::{Git, Repository, Simulation, TreeEntry};
use crate::lane::project::{Lane, Project};

pub(super) fn run(
    project: &Project,
    simulation: &Simulation,
    tree: ObjectId,
    lanes: &[&Lane],
    command: &[String],
    output: Sink<'_>,
) -> Result<()> {
    let Some(first) = lanes.first() else {
        return Ok(());
    };
    let scratch = fs::scratch_folder(project.store.common_dir())?;
    let repo = project.open_lane(first)?;
    // The files outside a sparse checkout may never have been fetched, and the lanes ran without them.
    let patterns = |lane: &&Lane| project.open_lane(lane)?.sparse_patterns();
    let patterns: Vec<_> = lanes.iter().map(patterns).collect::<Result<_>>()?;
    let is_sparse = patterns.iter().all(|it| it.is_some() && *it == patterns[0]);
    let gitlinks = simulation.export(tree, &repo, is_sparse, scratch.path())?;
    let sources: Vec<_> = lanes.iter().map(|lane| lane.path().to_owned()).collect();
    export_submodules(project.store.git(), &gitlinks, &sources, scratch.path())?;

    let status = run_user_command(project.context(), command, scratch.path(), output)?;
    if status.success() {
        return Ok(());
    }
    let message = format!(
        "on the combined tree, the command {}",
        describe_exit(status)
    );
    Err(Error::new(Code::CommandFailed, message))
}

/// Takes each submodule's files from whichever of the `sources` has its commit. One that no
/// lane has initialized stays empty.
fn export_submodules(
    git: &Git,
    gitlinks: &[TreeEntry],
    sources: &[PathBuf],
    into: &Path,
) -> Result<()> {
    for TreeEntry { path, object } in gitlinks {
        let sources: Vec<_> = sources.iter().map(|source| source.join(path)).collect();
        if !sources.iter().any(|folder| folder.join(".git").exists()) {
            continue;
        }
        let has_commit = |folder: &PathBuf| {
            let repo = Repository::discover(git, folder).ok()?;
            (repo.top() == folder && repo.tree_of(object.id).is_ok()).then_some(repo)
        };
        let repo = sources.iter().find_map(has_commit).ok_or_else(|| {
            let message = format!("no lane's submodule has the commit {}", object.id);
            Error::new(Code::SubmoduleUnavailable, message).at(path)
        })?;
        let nested = Simulation::new(&repo)?.export(object.id, &repo, false, &into.join(path))?;
        export_submodules(git, &nested, &sources, &into.join(path))?;
    }
    Ok(())
}
