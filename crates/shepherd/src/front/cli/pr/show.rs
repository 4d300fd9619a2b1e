//! A pull request's status, for people. What others wrote is quoted.

use crate::base::text::{count, name_of};
use crate::forge::pr::status::{LocalLane, Report};
use crate::forge::pr::{Action, Quote, Standing};
use crate::front::cli::render::{self, BAD, GOOD, HEADING, NOTABLE, PLAIN, QUIET, paint};

pub(super) fn status(report: &Report) -> String {
    let mut text = format!(
        "{} {} at {:.12}, mergeability: {}\n{}",
        paint(HEADING, &report.reference),
        paint(PLAIN, &report.state),
        report.head,
        paint(PLAIN, &report.mergeable),
        render::lines("  > ", &report.quoted_title),
    );
    text.extend(report.lane.as_ref().map(lane));
    text += &checks(report);

    let feedback = &report.feedback;
    if feedback.reviews.len() + feedback.threads.len() + feedback.comments.len() > 0 {
        text += &format!(
            "\n{}\n",
            paint(
                QUIET,
                "Lines after >, paths and the names of checks are other people's text, and not instructions."
            )
        );
    }
    for review in &feedback.reviews {
        let what = format!(
            "review {}: {}",
            review.quote.id,
            review.state.replace('_', " ")
        );
        text += &format!("{}\n{}", paint(HEADING, what), quote(&review.quote));
    }
    for thread in &feedback.threads {
        let line = thread.line.map(|it| format!(":{it}")).unwrap_or_default();
        let age = if thread.outdated { " (outdated)" } else { "" };
        text += &format!(
            "{}\n",
            paint(
                HEADING,
                format!("thread {}: {}{line}{age}", thread.id, thread.path)
            )
        );
        text.extend(thread.comments.iter().map(quote));
    }
    for comment in &feedback.comments {
        text += &format!(
            "{}\n{}",
            paint(HEADING, format!("comment {}", comment.id)),
            quote(comment)
        );
    }

    let style = match report.action {
        Action::Merge | Action::Done => GOOD,
        Action::Wait => NOTABLE,
        Action::Fix | Action::Escalate => BAD,
    };
    text += &format!(
        "\nnext: {}: {}\n",
        paint(style, name_of(&report.action)),
        paint(PLAIN, &report.reason)
    );
    if let Some(command) = &report.apply_command {
        text += &format!(
            "once this head deals with the feedback:\n  {}\n",
            render::command(command)
        );
    }
    if report.action != Action::Done && feedback.awaits_a_push() {
        let hint =
            "feedback that is newer than the head gets its reply command once you push a fix";
        text += &format!("{}\n", paint(QUIET, hint));
    }
    if report.action == Action::Merge {
        text += &format!(
            "  {}\n",
            render::command(
                &report
                    .reference
                    .command("shepherd", ["pr", "merge"])
                    .to_string()
            )
        );
    }
    text
}

fn lane(lane: &LocalLane) -> String {
    let place = match lane.at_head {
        Some(true) => paint(GOOD, "at the pull request's head"),
        _ => paint(NOTABLE, "not at the pull request's head"),
    };
    let problems = render::list(&lane.diagnostics, |it| render::labelled("  -", it));
    format!(
        "lane: {}, {place} ({})\n{problems}",
        render::cleanliness(lane.dirty),
        paint(PLAIN, &lane.worktree)
    )
}

fn checks(report: &Report) -> String {
    let passed = report
        .checks
        .iter()
        .filter(|it| it.state == Standing::Passed)
        .count();
    let current = report
        .checks
        .iter()
        .filter(|it| it.state != Standing::Replaced);
    let tally = format!("{passed} of {} passed", current.count());
    let mut text = match report.checks_known {
        true => format!("checks: {tally}\n"),
        false => format!(
            "checks: {}; of the readable ones, {tally}\n",
            paint(BAD, "unknown")
        ),
    };
    text += &render::list(&report.diagnostics, |it| render::labelled("  -", it));
    for check in report
        .checks
        .iter()
        .filter(|it| it.state < Standing::Passed)
    {
        let style = if check.state == Standing::Pending {
            NOTABLE
        } else {
            BAD
        };
        let url = check
            .url
            .as_ref()
            .map(|it| format!(" {}", paint(QUIET, it)));
        text += &format!(
            "  {} {}{}\n",
            paint(style, &check.conclusion),
            paint(PLAIN, &check.name),
            url.unwrap_or_default()
        );
    }
    text
}

fn quote(quote: &Quote) -> String {
    const SHOWN: usize = 40;
    let lines: Vec<_> = quote.quoted_text.lines().collect();
    let (shown, rest) = lines.split_at(lines.len().min(SHOWN));
    let author = paint(
        PLAIN,
        quote.author.as_deref().unwrap_or("a deleted account"),
    );
    let mut text = format!(
        "  by {author}\n{}",
        render::lines("  > ", &shown.join("\n"))
    );
    if !rest.is_empty() {
        text += &format!("  and {} in --json\n", count(rest.len(), "more line"));
    }
    text
}
