//! Compares one worktree with its recorded identity, and says whether the worktree holds
//! uncommitted work.
//!
//! ```no_run
//! use shepherd::lane_check::{self, Identity, Request};
//!
//! let mut request = Request::new(Identity {
//!     worktree: "/srv/lanes/parser".into(),
//!     common_dir: "/srv/project/.git".into(),
//!     branch: "refs/heads/lane/parser.1".into(),
//!     base_ref: "refs/heads/main".into(),
//!     base_sha: "4f0c3e1d9b7a65c2e8d1f0a3b6c9d2e5f8a1b4c7".into(),
//! });
//! request.require_clean = true;
//!
//! let report = lane_check::run(&request);
//! for change in report.changes() {
//!     println!("{:?} {}", change.kind, change.path);
//! }
//! assert!(report.ok());
//! ```

mod flags;
mod recorded;
mod report;
mod request;
mod work;

use std::path::Path;

pub(crate) use flags::Flags;
pub(crate) use report::Json;
pub use report::Report;
pub use request::{Identity, Request};

use crate::base::context::Context;
use crate::base::error::{Code, Diagnostic, Problems, Result};
use crate::base::scheduler;
use crate::git::{Git, Head, Registration, Repository};
use crate::inspect::{self, Baseline, Hashing, identity};
use request::Expected;

/// Runs the check. Whatever goes wrong becomes a diagnostic in the report.
pub fn run(request: &Request) -> Report {
    run_in(&Context::from_environment(), request)
}

fn run_in(context: &Context, request: &Request) -> Report {
    let (mut report, mut problems) = (Report::nothing_observed(), Problems::default());
    let expected = Expected::validate(request, &mut problems);
    let outcome = Git::locate_strict(&context.within(request.timeout)).and_then(|git| {
        let Some(worktree) = &expected.worktree else {
            return Ok(());
        };
        observe(
            &git,
            worktree,
            request,
            &expected,
            &mut report,
            &mut problems,
        )
    });
    problems.note(outcome);
    report
        .diagnostics
        .splice(..0, problems.0.iter().map(Diagnostic::from));
    Diagnostic::merge_cancellations(&mut report.diagnostics);
    report.diagnostics.iter_mut().for_each(point_to_status);
    report
}

/// Marks the refusals that only this command makes.
fn point_to_status(refusal: &mut Diagnostic) {
    use Code::*;
    if matches!(
        refusal.code,
        GitTooOld | IndexFlag | NotUtf8 | FileMissing | UnexpectedFileType | SubmoduleUnavailable
    ) {
        refusal.message += "; `shepherd status` is less strict";
    }
}

/// Fills in `report`, up to the first failure.
fn observe(
    git: &Git,
    worktree: &Path,
    request: &Request,
    expected: &Expected,
    report: &mut Report,
    problems: &mut Problems,
) -> Result<()> {
    let repo = &Repository::discover(git, worktree)?;
    report.worktree = Some(repo.top().to_owned());
    report.common_dir = Some(repo.common_dir().to_owned());
    if let Some(common_dir) = &expected.common_dir {
        let outcome = identity::check_common_dir(repo, common_dir);
        problems.note(outcome);
    }
    identity::check_top_level(repo, worktree)?;

    let start = Baseline::take(repo)?;
    report.head = Some(start.head.clone());
    let registrations = registrations(repo, expected, request.hashing)?;
    let is_registered = identity::check_registered(repo, &registrations);
    let is_registered = problems.note(is_registered).is_some();

    let compare_identity = || {
        if let Some(root) = &request.root {
            problems.note(identity::check_root(repo, root));
        }
        if let Some(branch) = &expected.branch {
            problems.note(identity::check_branch(repo, &start.head, branch));
            if is_registered {
                let check = |claims: Vec<_>| {
                    identity::check_branch_unshared(repo, &registrations, &claims, branch)
                };
                problems.note(repo.claims().and_then(check));
            }
        }
        problems.note(identity::check_head(repo, &start.head, expected.head));
        compare_base(repo, &start.head, expected, report, problems);
    };
    // Through another worktree's index, any answer about this one's files would be wrong.
    let inspect = || is_registered.then(|| inspect::inspect_with(repo, &start, request.hashing));
    if let ((), Some(verdict)) = scheduler::both(compare_identity, inspect) {
        work::describe(repo.top(), verdict, request.require_clean, report);
    }
    Ok(())
}

/// Git's list of worktrees, unless the files plainly show that the list holds no objection.
fn registrations(
    repo: &Repository,
    expected: &Expected,
    hashing: Hashing,
) -> Result<Vec<Registration>> {
    let has_no_objection = |all: &Vec<_>| {
        let is_unshared = |branch| identity::check_branch_unshared(repo, all, &[], branch).is_ok();
        identity::check_registered(repo, all).is_ok() && expected.branch.iter().all(is_unshared)
    };
    let plain = (hashing != Hashing::Git).then(|| repo.plain_registrations());
    (plain.flatten().filter(has_no_objection)).map_or_else(|| repo.registrations(), Ok)
}

fn compare_base(
    repo: &Repository,
    head: &Head,
    expected: &Expected,
    report: &mut Report,
    problems: &mut Problems,
) {
    let ancestry = (expected.base_sha.zip(head.commit()))
        .map(|(base, head)| identity::check_ancestry(repo, base, head));
    // A proven ancestor is a commit that exists, so a ref's file that names it needs no peeling.
    let resolve = |name| match expected.base_sha {
        Some(base) if ancestry == Some(Ok(())) && repo.is_loose_at(name, base) => Ok(base),
        _ => identity::resolve_base(repo, name),
    };
    if let Some(base_ref) = &expected.base_ref
        && let Some(actual) = problems.note(resolve(base_ref))
    {
        report.base = Some((base_ref.clone(), actual));
        if let Some(recorded) = expected.base_sha {
            problems.note(identity::check_base_unmoved(
                repo, base_ref, actual, recorded,
            ));
        }
    }
    problems.0.extend(ancestry.and_then(Result::err));
}
