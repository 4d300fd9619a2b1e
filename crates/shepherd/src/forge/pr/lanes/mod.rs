//! The lanes' pull requests: those that they have, and the commands that open one.

mod hosts;
#[cfg(feature = "internals")]
pub(crate) mod probe;
mod proposal;
mod query;
mod remotes;

use std::time::Duration;

pub(crate) use proposal::Proposal;
use query::Search;
use remotes::Remotes;

use super::GitHub;
use crate::base::error::{Code, Error, Result};
use crate::lane::project::{Lane, Project};
use crate::lane::status::{Board, Pulls};

const LANES_PER_QUERY: usize = 50;
/// The local board waits for GitHub, so a dead network must not hold it up for long.
const PATIENCE: Duration = Duration::from_secs(30);

/// A minute for each query, so that a watch leaves most of the user's hourly allowance.
pub(crate) fn pause_between_looks(lanes: usize) -> Duration {
    Duration::from_mins(lanes.div_ceil(LANES_PER_QUERY).max(1) as u64)
}

/// Asks GitHub about the lanes, for [`Board::with_pulls`]. This cannot fail: what could not be found
/// out within `limit` is left out, and the answer has one warning that says why.
pub(crate) fn look_up(project: &Project, lanes: &[&Lane], limit: Option<Duration>) -> Pulls {
    let mut pulls = Pulls::default();
    let limit = limit.map_or(PATIENCE, |it| it.min(PATIENCE));
    if let Err(mut problem) = fill(&mut pulls, project, lanes, limit) {
        let some = if pulls.namesakes.values().all(Vec::is_empty) {
            ""
        } else {
            "some "
        };
        let cause = match problem.code {
            Code::TimedOut => format!("GitHub did not answer in {:.0} s", limit.as_secs_f64()),
            _ => problem.message,
        };
        problem.message = format!("{some}pull requests are unknown: {cause}");
        pulls.warning = Some(problem);
    }
    pulls
}

fn fill(pulls: &mut Pulls, project: &Project, lanes: &[&Lane], limit: Duration) -> Result<()> {
    let remotes = Remotes::of(project)?.ok_or_else(|| {
        let message = "no remote is on github.com, on GH_HOST or on a host that gh is logged in to";
        Error::new(Code::GitHubFailed, message)
    })?;
    let context = project.context().within(Some(limit));
    let github = GitHub::locate(&context)?;
    let board = Board::new(project, None);
    let mut wanted = Vec::new();
    for lane in lanes {
        // Every fork has a `main`.
        let branch = lane.own_branch().filter(|_| !board.is_shared_branch(lane));
        match branch.and_then(|it| it.branch_name()) {
            Some(branch) => wanted.push((lane.path(), remotes.searches_for(branch))),
            None => drop(pulls.namesakes.insert(lane.path().to_owned(), Vec::new())),
        }
    }
    let mut crowded = None;
    for batch in wanted.chunks_mut(LANES_PER_QUERY) {
        let searches = batch.iter_mut().flat_map(|(_, searches)| searches);
        let asked = query::run(&github, remotes.base(), searches.collect());
        context.cancel().check().and(asked)?;
        for (folder, searches) in batch {
            match searches.iter().find(|it| !it.is_settled()) {
                Some(search) => crowded = Some(search.branch.clone()),
                None => {
                    let found = searches.drain(..).flat_map(Search::into_found);
                    pulls.namesakes.insert(folder.to_owned(), found.collect());
                }
            }
        }
    }
    crowded.map_or(Ok(()), |branch| {
        let message = format!("too many forks have proposed a branch called {branch}");
        Err(Error::new(Code::TooLarge, message))
    })
}
