//! Warns of what provisioning left in a new lane.

use walkdir::WalkDir;

use crate::base::error::{Code, Diagnostic, Error};
use crate::base::text::first_few;
use crate::git::{Repository, advice};
use crate::inspect::{self, Baseline};
use crate::lane::project::Project;

/// Whatever keeps the lane from starting clean.
pub(super) fn work(repo: &Repository) -> Vec<Diagnostic> {
    let inspect = |start| inspect::inspect(repo, &start);
    let found = Baseline::take(repo)
        .map_or_else(Into::into, inspect)
        .into_findings();
    let mut warnings = Diagnostic::abridge(&found.doubts);
    let (untracked, changed): (Vec<_>, Vec<_>) =
        found.changes.iter().partition(|it| it.kind.is_untracked());
    for (changes, how) in [
        (untracked, "untracked, and not ignored"),
        (changed, "changed"),
    ] {
        if !changes.is_empty() {
            let paths = first_few(changes.iter().map(|it| &it.path));
            let warning = Diagnostic::new(Code::Dirty, format!("left {how}: {paths}"));
            warnings.push(warning.try_running(advice::status(repo.top())));
        }
    }
    warnings
}

/// Through such a link, a build in this lane reads and writes the other checkout's files.
pub(super) fn links_into_other_checkouts(project: &Project, repo: &Repository) -> Vec<Diagnostic> {
    let walk = WalkDir::new(repo.top())
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let links = walk
        .take_while(|_| repo.cancel().check().is_ok())
        .filter(|it| it.path_is_symlink());
    let warn = |link: walkdir::DirEntry| {
        let written = link.path().parent()?.join(link.path().read_link().ok()?);
        let target = written.canonicalize().unwrap_or(written);
        let other = project
            .around(&target)
            .filter(|_| !target.starts_with(repo.top()))?;
        let message = format!(
            "links into another checkout, {}, so a build here may use that one's source",
            other.path().display()
        );
        let path = link.path().strip_prefix(repo.top()).ok()?;
        Some(Error::new(Code::LinkedElsewhere, message).at(path))
    };
    Diagnostic::abridge(links.filter_map(warn).collect::<Vec<_>>())
}
