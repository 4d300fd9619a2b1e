//! A progress bar for inspections that take long enough to need one.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::base::context::Context;
use crate::base::scheduler;

const QUIET_PERIOD: Duration = Duration::from_millis(400);
const REDRAW: Duration = Duration::from_millis(80);

/// Runs `work`, and draws its progress on a terminal, unless only `json` was asked for.
pub(super) fn with_bar<T>(context: &Context, json: bool, work: impl FnOnce() -> T) -> T {
    with_preview(context, json, String::new, work)
}

/// The same, with the lines of `preview` above the bar until the work is done.
pub(super) fn with_preview<T>(
    context: &Context,
    json: bool,
    preview: impl Fn() -> String + Sync,
    work: impl FnOnce() -> T,
) -> T {
    if json || !std::io::stderr().is_terminal() {
        return work();
    }
    let draw = |still_running: &dyn Fn(Duration) -> bool| {
        if !still_running(QUIET_PERIOD) {
            return;
        }
        let bar = ProgressBar::no_length();
        if let Ok(style) =
            ProgressStyle::with_template("{msg}checking [{bar:30}] {pos}/{len} files")
        {
            bar.set_style(style.progress_chars("=> "));
        }
        while still_running(REDRAW) {
            let (done, total) = context.progress().files();
            bar.set_message(anstream::adapter::strip_str(&preview()).to_string());
            bar.set_length(total);
            bar.set_position(done);
        }
        bar.finish_and_clear();
    };
    scheduler::watched(draw, work).1
}
