//! `shepherd hook`

use std::io::{IsTerminal, stdin};

use super::{Passed, output, render};
use crate::agents::hook_event::Event;
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::text::display_path;
use crate::front::hook::{self, Input};

/// Answer an agent host's event, given as JSON on stdin
///
/// The plugin's hooks run this. It exits 0, so that its own failure never blocks the host, except
/// that the two worktree events exit 1 if they could not do their work.
#[derive(clap::Args)]
#[command(after_help = "Example, as the command of a host's Stop hook:\n  shepherd hook stop")]
pub(super) struct Args {
    /// One of session-start, pre-tool-use, post-tool-use, stop, subagent-stop, worktree-create and
    /// worktree-remove
    event: String,
}

pub(super) fn run(context: &Context, args: Args) -> Result<Passed> {
    match Event::named(&args.event) {
        Some(Event::WorktreeCreate) => return create_worktree(context),
        Some(Event::WorktreeRemove) => return remove_worktree(context),
        _ => {}
    }
    if let Err(problem) = answer(context, &args.event) {
        output::note(&render::warning(&problem));
    }
    Ok(true)
}

/// The host takes the last line of stdout for the worktree's path.
fn create_worktree(context: &Context) -> Result<Passed> {
    let added = hook::worktrees::create(context, &read_input()?)?;
    output::note(&render::list(&added.warnings, render::warning));
    output::verbatim(&format!("{}\n", display_path(&added.worktree))).map(|()| true)
}

fn remove_worktree(context: &Context) -> Result<Passed> {
    let Some(removal) = hook::worktrees::remove(context, &read_input()?)? else {
        return Ok(true);
    };
    output::note(&super::worktree::summary(&removal));
    if let Some(id) = removal.snapshot.as_ref().filter(|_| !removal.removed) {
        output::note(&format!("It is kept, and saved as the snapshot {id}.\n"));
    }
    Ok(removal.ok)
}

fn read_input() -> Result<Input> {
    match stdin().is_terminal() {
        true => Ok(Input::default()),
        false => crate::base::process::killable(|| Input::read(stdin().lock())),
    }
}

fn answer(context: &Context, name: &str) -> Result<()> {
    // First, so that the host never writes to a closed pipe.
    let input = read_input()?;
    let event = Event::named(name).ok_or_else(|| {
        let known = Event::ALL.map(Event::argument).join(", ");
        Error::new(
            Code::InvalidValue,
            format!("{name:?} is none of the events {known}"),
        )
    })?;
    let answer = hook::answer(context, event, &input);
    output::note(&render::list(&answer.failures.0, render::warning));
    if let Some(reply) = answer.output(event) {
        output::hand_over(&output::json_text(&reply)?)?;
    }
    answer.parcel.map_or(Ok(()), |parcel| parcel.confirm())
}
