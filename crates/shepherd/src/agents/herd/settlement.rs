//! Applies events to stored tasks, and notices the events that nobody reports.

use schemars::JsonSchema;
use serde::Serialize;

use super::agents::{Agent, Presence};
use super::ids::{AgentId, MessageId, TaskId};
use super::lifecycle::{Event, Lifecycle, Refusal};
use super::messages::{Draft, Kind};
use super::store::Named;
use super::tasks::Task;
use super::{Herd, herd_command};
use crate::base::error::{Code, Error, Result};
use crate::base::fs::Lock;
use crate::base::text::name_of;

/// After this, an agent that never started is taken for dead: whoever spawned it was killed.
const START_LIMIT_MS: i64 = 60_000;

/// What is said of a task when it settles.
#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Account {
    pub summary: Option<String>,
    pub return_code: Option<i64>,
    pub error: Option<String>,
}

impl Account {
    fn of_error(error: String) -> Self {
        Self {
            error: Some(error),
            ..Self::default()
        }
    }
}

impl Herd {
    /// What `event` would make of the task.
    pub(super) fn foresee(&self, task: &Task, event: &Event) -> Result<Lifecycle> {
        let id = &task.id;
        task.lifecycle.after(event).map_err(|refusal| match refusal {
            Refusal::NotOwner => Error::new(
                Code::NotPermitted,
                format!("only {} can finish {id}; the parent can cancel it by closing that agent", task.agent),
            ),
            Refusal::Unanswered(request) if task.recipient.as_ref() == Some(&self.me) => Error::new(
                Code::ReplyPending,
                format!("{id} cannot succeed before you answer {request}; send a message with that id as replyTo"),
            )
            .try_running(herd_command("inbox")),
            Refusal::Unanswered(request) => Error::new(
                Code::ReplyPending,
                format!("{id} cannot succeed before {request} has its reply; read your inbox, or finish it as blocked"),
            )
            .try_running(herd_command("inbox").arg("--wait")),
            Refusal::Settled(outcome) => Error::new(
                Code::AlreadySettled,
                format!("{id} is {}, so it cannot wait for a reply; leave out the task", name_of(&outcome)),
            ),
        })
    }

    /// Must run inside a write. `account` is kept if this event settles the task.
    pub(super) fn advance(&self, id: &TaskId, event: &Event, account: &Account) -> Result<()> {
        let task = self.task(id.as_str())?;
        let Lifecycle::Open(before) = &task.lifecycle else {
            return self.foresee(&task, event).map(drop);
        };
        match self.foresee(&task, event)? {
            Lifecycle::Open(after) => {
                for request in before.difference(&after) {
                    self.store
                        .execute("DELETE FROM requests WHERE message = ?", [request])?;
                }
                for request in after.difference(before) {
                    self.store.execute(
                        "INSERT INTO requests (message, task) VALUES (?, ?)",
                        (request, id),
                    )?;
                }
            }
            Lifecycle::Settled(outcome) => {
                self.store
                    .execute("DELETE FROM requests WHERE task = ?", [id])?;
                self.store.execute(
                    "UPDATE tasks SET outcome = ?, settled = ?, summary = ?, return_code = ?, error = ? WHERE id = ?",
                    (Named(outcome), self.now(), &account.summary, account.return_code, &account.error, id),
                )?;
                let settled = self.task(id.as_str())?;
                for watcher in self
                    .store
                    .column("SELECT watcher FROM watches WHERE task = ?", [id])?
                {
                    self.announce(&settled, &watcher)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn announce(&self, task: &Task, watcher: &AgentId) -> Result<()> {
        let words = task
            .account
            .summary
            .as_ref()
            .or(task.account.error.as_ref());
        let text = format!(
            "{}: {}",
            name_of(&task.lifecycle.state()),
            words.map_or("", String::as_str)
        );
        self.enqueue(&Draft::new(
            Kind::Completion,
            &task.agent,
            watcher,
            Some(&task.id),
            &text,
        ))
        .map(drop)
    }

    /// Must run inside a write. Ends the agent's work, and frees whoever waits for its reply.
    pub(super) fn retire(&self, agent: &AgentId, event: &Event, ending: &str) -> Result<()> {
        let presence = if *event == Event::Closed {
            Presence::Closed
        } else {
            Presence::Dead
        };
        self.store.execute(
            "UPDATE agents SET presence = ?, ending = coalesce(ending, ?) WHERE id = ? AND presence != 'closed'",
            (Named(presence), ending, agent),
        )?;
        let why = format!("{agent} {ending}");
        for task in self.store.column(
            "SELECT id FROM tasks WHERE agent = ? AND outcome IS NULL",
            [agent],
        )? {
            self.advance(&task, event, &Account::of_error(why.clone()))?;
        }
        let unanswerable: Vec<(MessageId, TaskId, AgentId)> = self.store.all(
            "SELECT message, requests.task, sender FROM requests JOIN messages ON id = message WHERE recipient = ?",
            [agent],
            |row| row.try_into(),
        )?;
        for (request, task, asker) in unanswerable {
            self.advance(
                &task,
                &Event::Resolved(request.clone()),
                &Account::default(),
            )?;
            let text = format!("{why}, and will not reply");
            self.enqueue(&Draft {
                reply_to: Some(&request),
                ..Draft::new(Kind::Notice, agent, &asker, Some(&task), &text)
            })?;
        }
        Ok(())
    }

    /// Records the deadlines that have passed and the panes that have died.
    pub(super) fn catch_up(&self) -> Result<()> {
        let overdue =
            "SELECT id FROM tasks INDEXED BY one_open_task WHERE outcome IS NULL AND deadline <= ?";
        for task in self.store.column(overdue, [self.now()])? {
            let account = Account::of_error("the time limit passed".into());
            self.store
                .write(|| self.advance(&task, &Event::DeadlinePassed, &account))?;
        }
        for agent in self.agents()? {
            if self.has_died(&agent)? {
                self.store
                    .write(|| self.retire(&agent.id, &Event::PaneDied, "lost its pane"))?;
            }
        }
        Ok(())
    }

    /// The keeper in the agent's pane holds a lock, which the kernel releases however it ends.
    fn has_died(&self, agent: &Agent) -> Result<bool> {
        Ok(match agent.presence {
            Presence::Starting => self.now() - agent.created > START_LIMIT_MS,
            Presence::Live => !Lock::is_held(&self.agent_file(&agent.id, "alive"))?,
            Presence::Dead | Presence::Closed => false,
        })
    }
}
