//! Applies events to stored assignments.

use super::agents::Presence;
use super::assignments::{Account, Assignment};
use super::ids::{AgentId, AssignmentId, MessageId};
use super::lifecycle::{Event, Lifecycle, Refusal};
use super::member::{Herd, herd_command};
use super::queue::{Draft, Kind};
use super::store::Named;
use crate::base::error::{Code, Error, Result};
use crate::base::text::name_of;

impl Herd {
    /// What `event` would make of the assignment.
    pub(super) fn foresee(&self, assignment: &Assignment, event: &Event) -> Result<Lifecycle> {
        let id = &assignment.id;
        assignment.lifecycle.after(event).map_err(|refusal| match refusal {
            Refusal::NotOwner => Error::new(
                Code::NotPermitted,
                format!("only {} can finish {id}; the parent can cancel it by closing that agent", assignment.agent),
            ),
            Refusal::Unanswered(request) if assignment.recipient.as_ref() == Some(&self.me) => Error::new(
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

    /// Must run inside a write. `account` is kept if this event settles the assignment.
    pub(super) fn advance(
        &self,
        id: &AssignmentId,
        event: &Event,
        account: &Account,
    ) -> Result<()> {
        let assignment = self.assignment(id.as_str())?;
        let Lifecycle::Open(before) = &assignment.lifecycle else {
            return self.foresee(&assignment, event).map(drop);
        };
        match self.foresee(&assignment, event)? {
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
                let settled = self.assignment(id.as_str())?;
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

    pub(super) fn announce(&self, assignment: &Assignment, watcher: &AgentId) -> Result<()> {
        let words = assignment
            .account
            .summary
            .as_ref()
            .or(assignment.account.error.as_ref());
        let text = format!(
            "{}: {}",
            name_of(&assignment.lifecycle.state()),
            words.map_or("", String::as_str)
        );
        self.enqueue(&Draft::new(
            Kind::Completion,
            &assignment.agent,
            watcher,
            Some(&assignment.id),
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
        for assignment in self.store.column(
            "SELECT id FROM tasks WHERE agent = ? AND outcome IS NULL",
            [agent],
        )? {
            self.advance(&assignment, event, &Account::of_error(why.clone()))?;
        }
        let unanswerable: Vec<(MessageId, AssignmentId, AgentId)> = self.store.all(
            "SELECT message, requests.task, sender FROM requests JOIN messages ON id = message WHERE recipient = ?",
            [agent],
            |row| row.try_into(),
        )?;
        for (request, assignment, asker) in unanswerable {
            self.advance(
                &assignment,
                &Event::Resolved(request.clone()),
                &Account::default(),
            )?;
            let text = format!("{why}, and will not reply");
            self.enqueue(&Draft {
                reply_to: Some(&request),
                ..Draft::new(Kind::Notice, agent, &asker, Some(&assignment), &text)
            })?;
        }
        Ok(())
    }
}
