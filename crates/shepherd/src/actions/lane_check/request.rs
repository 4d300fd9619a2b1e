//! What a caller asks for, and its validated form.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::base::error::{Code, Error, Problems, Result};
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;
use crate::base::text::display_path;
use crate::inspect::Hashing;

/// A lane as it was recorded. A value of the wrong form is a finding, not a panic.
#[derive(Clone, Debug)]
pub struct Identity {
    /// The absolute path of the worktree's top level.
    pub worktree: PathBuf,
    /// The absolute path of the repository's common Git directory.
    pub common_dir: PathBuf,
    /// The full name of the branch, under `refs/heads/`.
    pub branch: String,
    /// The full name of the ref that the lane started from.
    pub base_ref: String,
    /// The full id of the commit that `base_ref` must still name.
    pub base_sha: String,
}

/// One check. Start from [`Request::new`] and set the fields that you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// What the lane must be.
    pub identity: Identity,
    /// Any folder of the project, which must belong to the same repository.
    pub root: Option<PathBuf>,
    /// The full id that HEAD must have.
    pub head: Option<String>,
    /// Whether uncommitted work fails the check. Unknown cleanliness always does.
    pub require_clean: bool,
    /// Who hashes the files.
    pub hashing: Hashing,
    /// When to give up and report unknown.
    pub timeout: Option<Duration>,
}

impl Request {
    /// Checks the identity and reports any work, with no time limit.
    pub fn new(identity: Identity) -> Self {
        Self {
            identity,
            root: None,
            head: None,
            require_clean: false,
            hashing: Hashing::default(),
            timeout: None,
        }
    }
}

/// The values that have the right form. Each missing one has been noted as a problem.
pub(super) struct Expected {
    pub worktree: Option<PathBuf>,
    pub common_dir: Option<PathBuf>,
    pub branch: Option<FullRef>,
    pub base_ref: Option<FullRef>,
    pub base_sha: Option<ObjectId>,
    pub head: Option<ObjectId>,
}

impl Expected {
    pub fn validate(request: &Request, problems: &mut Problems) -> Self {
        let identity = &request.identity;
        let head = request.head.as_deref().map(str::parse).transpose();
        Self {
            worktree: problems.note(of("--worktree", canonical(&identity.worktree))),
            common_dir: problems.note(of("--common-dir", canonical(&identity.common_dir))),
            branch: problems.note(of("--branch", FullRef::parse_branch(&identity.branch))),
            base_ref: problems.note(of("--base-ref", identity.base_ref.parse())),
            base_sha: problems.note(of("--base-sha", identity.base_sha.parse())),
            head: problems.note(of("--head", head)).flatten(),
        }
    }
}

fn of<T>(flag: &str, value: Result<T>) -> Result<T> {
    value.map_err(|problem| Error {
        message: format!("{flag} {}", problem.message),
        ..problem
    })
}

/// A path that does not resolve is kept as it is, to fail its comparison with a better message.
fn canonical(path: &Path) -> Result<PathBuf> {
    if path.is_relative() {
        let message = format!("\"{}\" is not an absolute path", display_path(path));
        return Err(Error::new(Code::InvalidValue, message));
    }
    Ok(path.canonicalize().unwrap_or_else(|_| path.to_owned()))
}
