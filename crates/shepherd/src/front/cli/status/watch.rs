//! `shepherd status --watch`

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use unicode_width::UnicodeWidthStr;

use super::{Args, Shown, gather};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::text::count;
use crate::forge::pr::lanes::pause_between_looks;
use crate::front::cli::render::{self, QUIET, paint};
use crate::front::cli::{output, terminal};
use crate::front::cutting::shorten;
use crate::lane::project::Project;
use crate::lane::watch::Watch;

/// How soon a resized window or an older age is drawn.
const REDRAW: Duration = Duration::from_secs(1);
/// Some facts change with no file changing, so the board is also made anew now and then.
const SHORTEST_REFRESH: Duration = Duration::from_mins(1);
const SHORTEST_REFRESH_WITH_AGENTS: Duration = Duration::from_secs(5);
/// How much longer than a board the wait for the next is, at least.
const REFRESH_PER_BOARD: u32 = 500;

/// Ends only by a signal, or when nobody reads any more.
pub(super) fn run(context: &Context, args: &Args) -> Result<()> {
    let project = args.common.project(context)?;
    // The current folder may be a lane that is removed meanwhile.
    let (here, repository) = (project.here.clone(), project.repository().to_owned());
    project.select(args.lane.as_deref())?;
    let mut watch = Watch::start(&project);
    let screen =
        (std::io::stdout().is_terminal() && !args.common.json).then(terminal::Screen::enter);
    let (mut drawn, mut pulls, mut asked) = (None, None, Instant::now());
    let mut pause = Duration::ZERO;
    loop {
        // An edit is no reason to ask GitHub again.
        if asked.elapsed() >= pause {
            (pulls, asked) = (None, Instant::now());
        }
        let start = Instant::now();
        let folder = if here.exists() { &here } else { &repository };
        let shown = Project::open(&context.within(args.timeout), folder)
            .and_then(|project| gather(project, args, &mut pulls));
        pause = pause_between_looks(shown.as_ref().map_or(0, |it| it.statuses.len()));
        let asks_in = args.pr.then(|| pause.saturating_sub(start - asked));
        let refresh = refresh_after(start.elapsed(), asks_in);
        let mut statuses = shown.iter().flat_map(|it| &it.statuses);
        let refresh = match statuses.any(|it| it.facts.agents.iter().flatten().next().is_some()) {
            true => {
                refresh.min(SHORTEST_REFRESH_WITH_AGENTS.max(start.elapsed() * REFRESH_PER_BOARD))
            }
            false => refresh,
        };
        let mut view = None;
        loop {
            context.cancel().check()?;
            // In a pipe, only a change is worth another board.
            let wanted =
                (screen.as_ref()).map(|_| (terminal::size(), context.now().as_second() / 20));
            if view.replace(wanted) != Some(wanted) {
                let mut text = frame(context, args, &shown)?;
                if screen.is_some() {
                    text = fit(&text, terminal::size(), watch.polled_folders());
                }
                let frame = Some((text, wanted.map(|(size, _)| size)));
                match (&screen, &frame) {
                    _ if frame == drawn => {}
                    (Some(screen), Some((text, _))) => screen.draw(text)?,
                    (None, Some((text, _))) if output::hand_over(text).is_ok() => {}
                    _ => return Ok(()),
                }
                drawn = frame;
            }
            if watch.wait(REDRAW)? || start.elapsed() > refresh {
                break;
            }
        }
    }
}

/// How long a board that `took` so long stands if no file changes. Checks finish with no file
/// changing, so a slow answer from GitHub must not put off the next question.
fn refresh_after(took: Duration, asks_in: Option<Duration>) -> Duration {
    asks_in.unwrap_or(SHORTEST_REFRESH.max(took * REFRESH_PER_BOARD))
}

fn frame(context: &Context, args: &Args, shown: &Result<Shown>) -> Result<String> {
    match (shown, args.common.json) {
        (Ok(shown), true) => output::json_line(&shown.report()),
        (Ok(shown), false) => Ok(shown.warning() + &shown.text(context) + "\n"),
        (Err(problem), true) => output::json_line(&crate::front::failure::Failure::of(problem)),
        (Err(problem), false) => Ok(render::error(problem)),
    }
}

/// The lines that fit the window, and one that says what is missing.
fn fit(text: &str, (columns, rows): (usize, usize), polled_folders: usize) -> String {
    let height = |line: &str| {
        let width = anstream::adapter::strip_str(line).to_string().width();
        width.div_ceil(columns.max(1)).max(1)
    };
    let (lines, mut room) = (
        Vec::from_iter(text.trim_end().lines()),
        rows.saturating_sub(1),
    );
    let fits = |line: &&&str| {
        room.checked_sub(height(line))
            .map(|rest| room = rest)
            .is_some()
    };
    let kept = lines.iter().take_while(fits).count();
    let hidden =
        (kept < lines.len()).then(|| format!("{} below", count(lines.len() - kept, "line")));
    let late = (polled_folders > 0).then(|| format!("{} polled", count(polled_folders, "folder")));
    let notes = hidden
        .into_iter()
        .chain(late)
        .chain(["Ctrl-C ends the watch".into()]);
    let last = shorten(&Vec::from_iter(notes).join("; "), columns.saturating_sub(1));
    format!("{}\n{}", lines[..kept].join("\n"), paint(QUIET, last))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_slow_github_is_asked_as_often_as_a_fast_one() {
        let took = super::Duration::from_secs(3);
        let asks_in = |lanes| Some(super::pause_between_looks(lanes));
        let refreshes = [None, asks_in(0), asks_in(50), asks_in(120)];
        assert_eq!(
            refreshes.map(|it| super::refresh_after(took, it).as_secs()),
            [1500, 60, 60, 180]
        );
    }

    #[test]
    fn a_wrapped_line_takes_its_rows() {
        let text = format!("a\n{}\nb\nc\n", "x".repeat(41));
        let shown = anstream::adapter::strip_str(&super::fit(&text, (40, 4), 0)).to_string();
        let expected = format!(
            "a\n{}\n2 lines below; Ctrl-C ends the watch",
            "x".repeat(41)
        );
        assert_eq!(shown, expected);
    }
}
