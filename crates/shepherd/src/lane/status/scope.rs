//! Whether a lane keeps to the paths that its ledger allows.

use std::collections::BTreeSet;

use crate::base::git_path::GitPath;
use crate::inspect::Verdict;
use crate::lane::history::History;
use crate::lane::project::Lane;
use crate::lane::records::AllowedPaths;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    /// No ledger lists allowed paths.
    Unset,
    Within,
    Outside(Vec<GitPath>),
    Unknown,
}

impl Scope {
    pub(super) fn of(lane: &Lane, verdict: &Verdict, history: Option<&History>) -> Self {
        let patterns = (lane.record.as_ref()).map_or(&[][..], |it| &it.ledger.allowed_paths);
        let allowed = match AllowedPaths::new(patterns) {
            Ok(_) if patterns.is_empty() && lane.record_fault.is_none() => return Self::Unset,
            Ok(allowed) if !patterns.is_empty() => allowed,
            _ => return Self::Unknown,
        };
        let committed = history.into_iter().flat_map(|it| it.changed.files.keys());
        let uncommitted = verdict
            .changes()
            .iter()
            .filter(|it| !it.kind.is_operation());
        let touched = committed.chain(uncommitted.map(|change| &change.exact_path));
        let outside: BTreeSet<_> = touched
            .filter(|path| !allowed.allows(path))
            .cloned()
            .collect();
        if !outside.is_empty() {
            Self::Outside(outside.into_iter().collect())
        } else if history.is_some() && verdict.dirty().is_some() && lane.record_fault.is_none() {
            Self::Within
        } else {
            Self::Unknown
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Unset => "unset",
            Self::Within => "within",
            Self::Outside(_) => "outside",
            Self::Unknown => "unknown",
        }
    }
}
