//! A lane's pull request, beneath its row and in its details.

use crate::forge::pr::lanes::Proposal;
use crate::front::cells;
use crate::front::cli::render::{self, HEADING, NOTABLE, PLAIN, QUIET, paint};
use crate::lane::status::LanePull;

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

fn summary(found: &LanePull) -> String {
    let parts = cells::pull(found).map(|(style, text)| paint(style, text));
    format!("#{} {}", found.pull.number, parts.join(", "))
}
