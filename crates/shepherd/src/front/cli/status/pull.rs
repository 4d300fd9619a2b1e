//! A lane's pull request, beneath its row and in its details.

use crate::forge::pr::lanes::Proposal;
use crate::front::cli::render::{self, BAD, GOOD, HEADING, NOTABLE, PLAIN, QUIET, paint};
use crate::lane::status::{LanePull, PullChecks, PullReview, PullState, Relation};

pub(super) fn note(found: &LanePull) -> String {
    format!("  {} {}\n", paint(QUIET, "pr:"), summary(found))
}

pub(super) fn details(found: Option<&LanePull>, proposal: Option<Proposal>) -> String {
    let heading = paint(HEADING, "Pull request:");
    let mut text = match (found, &proposal) {
        (Some(found), _) => format!(
            "\n{heading} {}\n  {}\n",
            summary(found),
            paint(PLAIN, &found.pull.url)
        ),
        (None, Some(_)) => format!("\n{heading} to open one\n"),
        (None, None) => String::new(),
    };
    let commands = match proposal {
        Some(Proposal::Commands(commands)) => commands,
        Some(Proposal::Overtaken(copy, show)) => {
            let why = format!("first take in the commits that only {} has", copy.short());
            text += &format!("  {}\n", paint(NOTABLE, why));
            vec![show]
        }
        None => Vec::new(),
    };
    text.extend((commands.iter()).map(|it| format!("  {}\n", render::command(&it.to_string()))));
    text
}

fn summary(LanePull { pull, relation, .. }: &LanePull) -> String {
    let state = match pull.state {
        PullState::Open if pull.draft => (PLAIN, "draft"),
        PullState::Open => (PLAIN, "open"),
        PullState::Merged => (GOOD, "merged"),
        PullState::Closed => (NOTABLE, "closed"),
    };
    let checks = match pull.checks {
        None => (BAD, "checks unknown"),
        Some(PullChecks::None) => (QUIET, "no checks"),
        Some(PullChecks::Pending) => (NOTABLE, "checks pending"),
        Some(PullChecks::Passed) => (GOOD, "checks passed"),
        Some(PullChecks::Failed) => (BAD, "checks failed"),
    };
    let review = match pull.review {
        PullReview::None => (QUIET, "no review"),
        PullReview::Required => (NOTABLE, "needs review"),
        PullReview::Approved => (GOOD, "approved"),
        PullReview::ChangesRequested => (BAD, "changes requested"),
    };
    let place = match relation {
        Relation::Same => (PLAIN, "at the lane's head"),
        Relation::Ahead => (NOTABLE, "ahead of the lane"),
        Relation::Behind => (NOTABLE, "behind the lane"),
        Relation::Apart => (NOTABLE, "not at the lane's head"),
    };
    let parts = [state, checks, review, place].map(|(style, text)| paint(style, text));
    format!("#{} {}", pull.number, parts.join(", "))
}
