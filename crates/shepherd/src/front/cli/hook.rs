//! `shepherd hook`

use std::io::{IsTerminal, stdin};

use super::{Passed, output, render};
use crate::agents::hook_event::Event;
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::front::hook::{self, Input};

/// Answer an agent host's event, given as JSON on stdin
///
/// The plugin's hooks run this. It always exits 0, so that its own failure never blocks the host.
#[derive(clap::Args)]
#[command(after_help = "Example, as the command of a host's Stop hook:\n  shepherd hook stop")]
pub(super) struct Args {
    /// One of session-start, post-tool-use, stop and subagent-stop
    event: String,
}

pub(super) fn run(context: &Context, args: Args) -> Result<Passed> {
    if let Err(problem) = answer(context, &args.event) {
        output::note(&render::warning(&problem));
    }
    Ok(true)
}

fn answer(context: &Context, name: &str) -> Result<()> {
    // First, so that the host never writes to a closed pipe.
    let input = match stdin().is_terminal() {
        true => Input::default(),
        false => crate::base::process::killable(|| Input::read(stdin().lock()))?,
    };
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
