//! A herd: one parent, and the agents that it starts in tmux panes.
//!
//! There is no daemon. Whoever uses the herd first records what has fallen due.

mod address;
mod agents;
mod catalog;
mod command_line;
mod definition;
mod ids;
mod inbox;
pub(crate) mod keeper;
mod lifecycle;
mod messages;
pub(crate) mod requests;
mod settlement;
mod spawn;
mod store;
mod tasks;
mod tmux;
mod wake;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use address::Address;
pub(crate) use agents::{AgentReport, Pruned, Roster, Screen};
pub(crate) use catalog::{Catalog, Entry};
pub(crate) use definition::Runner;
pub(crate) use ids::{Keyed, TaskId};
pub(crate) use inbox::{Inbox, Letter, Parcel, Selection};
pub(crate) use lifecycle::{Outcome, State};
pub(crate) use messages::Sent;
pub(crate) use spawn::Spawned;
pub(crate) use tasks::{Assigned, TaskReport, Tasks};

use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::home;
use crate::base::process::Cancel;
use crate::base::text::ShellCommand;
use ids::AgentId;
use messages::Kind;
use store::Store;

/// How often a waiter asks SQLite whether anybody has written.
const TICK: Duration = Duration::from_millis(25);
/// How often it looks for dead panes and passed deadlines, which write nothing.
const PATROL: Duration = Duration::from_millis(250);

/// One member's connection to a herd.
pub(crate) struct Herd {
    address: Address,
    store: Store,
    me: AgentId,
    /// Only a signal stops this context's work, so a caller who leaves cuts no change in half.
    context: Context,
    /// Ends a wait once nobody wants the answer.
    caller: Cancel,
}

// An answer as both fronts give it.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Report<'a, T> {
    schema: String,
    herd: &'a str,
    #[serde(flatten)]
    answer: &'a T,
}

impl Herd {
    pub fn open(context: &Context, address: &Address) -> Result<Self> {
        home::create_private(&address.folder.join("agents"))?;
        let (caller, context) = (context.cancel().clone(), context.stopped_only_by_signal());
        let mut herd = Self {
            store: Store::open(context.cancel(), &address.folder)?,
            address: address.clone(),
            me: AgentId::parent(),
            context,
            caller,
        };
        if let Some(id) = &address.agent {
            let unknown = |problem: Error| Error {
                message: format!("{}: {}", address::AGENT, problem.message),
                ..problem
            };
            herd.me = herd.agent(id).map_err(unknown)?.id;
        }
        herd.catch_up()?;
        Ok(herd)
    }

    /// Repeats `look` whenever the herd may have changed, until it finds something.
    fn wait_for<T>(
        &self,
        limit: Option<Duration>,
        look: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        self.poll(&self.caller, limit, look)
    }

    /// For a wait inside a change, which goes on after the caller has left.
    fn wait_regardless<T>(
        &self,
        limit: Duration,
        look: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        self.poll(self.context.cancel(), Some(limit), look)
    }

    fn poll<T>(
        &self,
        waiter: &Cancel,
        limit: Option<Duration>,
        mut look: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let start = Instant::now();
        let is_over =
            || limit.is_some_and(|limit| start.elapsed() >= limit) || waiter.is_abandoned();
        loop {
            let (revision, looked) = (self.store.revision()?, Instant::now());
            let found = look()?;
            if found.is_some() || is_over() {
                return Ok(found);
            }
            while self.store.revision()? == revision && looked.elapsed() < PATROL {
                std::thread::sleep(TICK);
                self.context.cancel().check()?;
            }
            if waiter.is_abandoned() {
                return Ok(None);
            }
            self.catch_up()?;
        }
    }

    /// In milliseconds since 1970, as the database keeps times.
    fn now(&self) -> i64 {
        self.context.now().as_millisecond()
    }

    fn agent_file(&self, agent: &AgentId, extension: &str) -> PathBuf {
        self.address
            .folder
            .join(format!("agents/{agent}.{extension}"))
    }

    /// `kind` is such as "an agent".
    fn unknown_id(&self, kind: &str, id: &str) -> Error {
        let herd = &self.address.name;
        let message = match ids::is_pane_id(id) {
            true => format!("{id} is a pane id, which only `read` accepts; give the id of {kind}"),
            false if id.trim().starts_with("agent-") && kind != "an agent" => {
                format!(
                    "{:?} is an agent's id; give the id of {kind}",
                    crate::base::text::start_of(id, 80)
                )
            }
            false => format!(
                "{:?} is not the id of {kind} in the herd {herd}; ids hold only in the herd that made them",
                crate::base::text::start_of(id, 80)
            ),
        };
        Error::new(Code::NoSuchId, message).try_running(herd_command("list"))
    }
}

fn herd_command(verb: &str) -> ShellCommand {
    ShellCommand::new("shepherd").args(["herd", verb])
}
