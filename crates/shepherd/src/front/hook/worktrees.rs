//! Makes and removes Claude Code's own worktrees, in the host's place.

use std::path::Path;

use super::Input;
use crate::actions::provision::{self, Added};
use crate::actions::remove::{self, Removal, Safeguard};
use crate::actions::snapshot;
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::lane::project::Project;

/// The host's name for the worktree becomes its branch.
pub(crate) fn create(context: &Context, input: &Input) -> Result<Added> {
    let request = provision::Request::plain(
        context,
        &input.cwd,
        input.name.as_deref().ok_or_else(|| lacks("name"))?,
    );
    provision::add(&request, &mut |_, _| Ok(()))
}

/// Saves a snapshot even if the worktree has to stay, since the host takes it for gone.
pub(crate) fn remove(context: &Context, input: &Input) -> Result<Option<Removal>> {
    let path = input
        .worktree_path
        .as_ref()
        .ok_or_else(|| lacks("worktree_path"))?;
    let path = fs::canonical_once_created(&input.cwd.join(path))?;
    if !fs::exists(&path)? {
        return Ok(None);
    }
    let outside = Project::open(context, &path)?.repository().to_owned();
    // The host starts its hooks in the very folder that is about to go.
    let _ = std::env::set_current_dir(Path::new("/"));
    let project = Project::open(context, &outside)?;
    let lane = project.lane_at(&path)?;
    let request = remove::Request {
        is_check: false,
        safeguard: Some(Safeguard::Snapshot),
    };
    let mut removal = remove::remove(&project, lane, request);
    if !removal.removed && removal.snapshot.is_none() {
        let saved = snapshot::save(&project, &[lane])?;
        removal.snapshot = saved.snapshots.into_iter().next().map(|it| it.id);
        removal.diagnostics.extend(saved.diagnostics);
    }
    Ok(Some(removal))
}

fn lacks(key: &str) -> Error {
    Error::new(
        Code::InvalidValue,
        format!("the host's payload has no `{key}`"),
    )
}
