//! Opens a herd, waits for its changes, and notices the events that nobody reports.

use std::time::{Duration, Instant};

use super::address::{self, Address};
use super::agents::{Agent, Presence};
use super::assignments::Account;
use super::ids::AgentId;
use super::lifecycle::Event;
use super::member::Herd;
use super::store::Store;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::fs::Lock;
use crate::base::home;
use crate::base::process::Cancel;

/// How often a waiter asks SQLite whether anybody has written.
const TICK: Duration = Duration::from_millis(25);
/// How often a waiter looks for dead panes and passed deadlines, which write nothing.
const PATROL: Duration = Duration::from_millis(250);
/// After this, an agent that never started is taken for dead: the spawning process was killed.
const START_LIMIT_MS: i64 = 60_000;

impl Herd {
    pub fn open(context: &Context, address: &Address) -> Result<Self> {
        home::create_private(&address.folder.join("agents"))?;
        let mut herd = Self::connect(context, address)?;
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

    /// As the parent, and without recording anything.
    pub(super) fn connect(context: &Context, address: &Address) -> Result<Self> {
        let (caller, context) = (context.cancel().clone(), context.stopped_only_by_signal());
        Ok(Self {
            store: Store::open(context.cancel(), &address.folder)?,
            address: address.clone(),
            me: AgentId::parent(),
            context,
            caller,
        })
    }

    /// Repeats `look` whenever the herd may have changed, until `look` finds something.
    pub(super) fn wait_for<T>(
        &self,
        limit: Option<Duration>,
        look: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        self.poll(&self.caller, limit, look)
    }

    /// For a wait inside a change, which goes on after the caller has left.
    pub(super) fn wait_regardless<T>(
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

    /// Records the deadlines that have passed and the panes that have died.
    fn catch_up(&self) -> Result<()> {
        let overdue =
            "SELECT id FROM tasks INDEXED BY one_open_task WHERE outcome IS NULL AND deadline <= ?";
        for assignment in self.store.column(overdue, [self.now()])? {
            let account = Account::of_error("the time limit passed".into());
            self.store
                .write(|| self.advance(&assignment, &Event::DeadlinePassed, &account))?;
        }
        for agent in self.agents()? {
            if self.has_died(&agent)? {
                self.store
                    .write(|| self.retire(&agent.id, &Event::PaneDied, "lost its pane"))?;
            }
        }
        Ok(())
    }

    /// The keeper in the agent's pane holds a lock, which the kernel releases however the keeper
    /// ends.
    pub(super) fn has_died(&self, agent: &Agent) -> Result<bool> {
        Ok(match agent.presence {
            Presence::Starting => self.now() - agent.created > START_LIMIT_MS,
            Presence::Live => !Lock::is_held(&self.agent_file(&agent.id, "alive"))?,
            Presence::Dead | Presence::Closed => false,
        })
    }
}
