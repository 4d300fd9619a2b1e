//! The process at the root of an agent's pane. The keeper starts the agent, shows that the agent is
//! alive, wakes the agent, and records the ending. A keeper lives exactly as long as its agent.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::address::Address;
use super::lifecycle::Event;
use super::member::Herd;
use super::tmux::{Pane, Tmux};
use super::wake::Waker;
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::fs::{self, Lock};
use crate::base::process::{self, Foreground, describe_exit};
use crate::base::text::display_path;
use crate::git::LOCATION_ENV;

const ROUND: Duration = Duration::from_millis(250);

/// These describe the pane, so the parent's values would be wrong.
const OF_THE_PANE: [&str; 8] = [
    "COLORTERM",
    "COLUMNS",
    "LINES",
    "TERM",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "TMUX",
    "TMUX_PANE",
];
/// These tie a process to somebody else's session.
const OF_ANOTHER: [&str; 8] = [
    "CLAUDECODE",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_PROJECT_DIR",
    "PI_SESSION_FILE",
    "PI_SESSION_ID",
    "SHEPHERD_MODEL",
    "SHEPHERD_THINKING",
    "SHEPHERD_TOOLS",
];

/// What `spawn` leaves for the keeper.
#[derive(Serialize, Deserialize)]
pub(super) struct Orders {
    pub address: Address,
    pub program: OsString,
    pub args: Vec<String>,
    /// The parent's environment. A pane starts with the tmux server's.
    pub inherited: Vec<(OsString, OsString)>,
    pub own: Vec<(OsString, OsString)>,
}

/// Gives the agent's exit code, unless a signal ended the agent.
pub(crate) fn keep(context: &Context, file: &Path) -> Result<Option<i32>> {
    let missing = || {
        Error::new(
            Code::InvalidValue,
            "only `herd spawn` can start this command",
        )
        .at(file)
    };
    let orders: Orders = fs::read_json(file)?.ok_or_else(missing)?;
    let herd = Herd::open(context, &orders.address)?;
    let _alive = Lock::acquire(context.cancel(), &herd.agent_file(&herd.me, "alive"))?;
    std::fs::remove_file(file).map_err(|error| Error::io("delete it", file, error))?;
    let retire = |event, ending: &str| herd.store.write(|| herd.retire(&herd.me, &event, ending));

    let (agent, mut waker) = start(&herd, orders).inspect_err(|problem| {
        let _ = retire(Event::Closed, &format!("could not start: {problem}"));
    })?;
    while context.cancel().check().is_ok() {
        match agent.exit_within(ROUND) {
            Ok(Some(status)) => {
                return retire(Event::PaneDied, &describe_exit(status)).map(|()| status.code());
            }
            // A wake-up that fails is tried again in the next round.
            Ok(None) => drop(waker.as_mut().map(|waker| waker.tend(&herd))),
            Err(_) => break,
        }
    }
    process::defer_signal();
    let retired = retire(Event::PaneDied, "lost its pane");
    agent.end_group();
    retired.map(|()| None)
}

fn start(herd: &Herd, orders: Orders) -> Result<(Foreground, Option<Waker>)> {
    let record = herd.present_agent(herd.me.as_str())?;
    let pane = Pane::current(&herd.context)
        .ok_or_else(|| Error::new(Code::InvalidValue, "this is no tmux pane"))?;
    let tmux = Tmux::locate(&herd.context)?;
    tmux.tag(&pane, &herd.me)?;
    herd.store.execute(
        "UPDATE agents SET socket = ?, pane = ? WHERE id = ?",
        (display_path(&pane.socket), &pane.id, &herd.me),
    )?;
    std::env::set_current_dir(&record.cwd)
        .map_err(|error| Error::io("enter it", &record.cwd, error))?;

    let is_among = |name: &OsString, names: &[&str]| names.iter().any(|it| name == it);
    let inherited = orders
        .inherited
        .into_iter()
        .filter(|(name, _)| !is_among(name, &OF_THE_PANE));
    let env = herd
        .context
        .variables()
        .iter()
        .cloned()
        .chain(inherited)
        .filter(|(name, _)| !is_among(name, &OF_ANOTHER) && !is_among(name, &LOCATION_ENV));
    let agent = Foreground::start(
        orders.program.clone(),
        &orders.args,
        env.chain(orders.own).collect(),
    )
    .map_err(|error| Error::io("run it", &orders.program, error))?;
    let sql = "UPDATE agents SET presence = 'live' WHERE id = ? AND presence = 'starting'";
    herd.store.execute(sql, [&herd.me])?;
    Ok((agent, record.host.map(|_| Waker::new(tmux, pane))))
}
