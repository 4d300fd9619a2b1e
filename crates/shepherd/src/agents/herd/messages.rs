//! Sending messages.

use schemars::JsonSchema;
use serde::Serialize;

use super::assignments::Account;
use super::ids::{AgentId, AssignmentId, AssignmentKind, Keyed, MessageId};
use super::lifecycle::{Event, State};
use super::member::Herd;
use super::queue::{Draft, Kind};
use super::requests::{self, Delivery};
use crate::base::error::{Code, Error, Result};

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Sent {
    pub message_id: MessageId,
    target: AgentId,
    #[serde(flatten)]
    assignment: Keyed,
    /// The task's state, now that the message is sent.
    state: Option<State>,
    delivery: Delivery,
}

/// The message that a reply answers.
struct Original {
    id: MessageId,
    assignment: Option<AssignmentId>,
    thread: Option<String>,
}

impl Herd {
    pub fn message(&self, request: &requests::Message) -> Result<Sent> {
        self.store.write(|| {
            if !self.me.is_parent() {
                self.present_agent(self.me.as_str())?;
            }
            let recipient = self.recipient(&request.target)?;
            let original = given(&request.reply_to)
                .map(|id| self.original(id, &recipient))
                .transpose()?;
            let named = given(&request.task_id)
                .map(|id| self.assignment(id))
                .transpose()?
                .map(|it| it.id);
            let waiter = if request.expects_reply {
                self.assignment_to_suspend(named.as_ref())?
            } else {
                None
            };
            let inherited = original.as_ref().and_then(|it| it.assignment.as_ref());
            let assignment = named.as_ref().or(waiter.as_ref()).or(inherited);
            let delivery = request.delivery.unwrap_or_default();
            let message_id = self.accept(&Draft {
                thread: given(&request.thread_id)
                    .or(original.as_ref().and_then(|it| it.thread.as_deref())),
                reply_to: original.as_ref().map(|it| &it.id),
                expects_reply: request.expects_reply,
                delivery,
                ..Draft::new(
                    Kind::Message,
                    &self.me,
                    &recipient,
                    assignment,
                    &request.message,
                )
            })?;

            if let Some(Original { id, .. }) = &original {
                for assignment in self
                    .store
                    .column("SELECT task FROM requests WHERE message = ?", [id])?
                {
                    self.advance(
                        &assignment,
                        &Event::Resolved(id.clone()),
                        &Account::default(),
                    )?;
                }
            }
            if let Some(assignment) = &waiter {
                self.advance(
                    assignment,
                    &Event::Asked(message_id.clone()),
                    &Account::default(),
                )?;
            }
            let state = assignment
                .map(|it| self.assignment(it.as_str()))
                .transpose()?
                .map(|it| it.lifecycle.state());
            Ok(Sent {
                message_id,
                assignment: AssignmentId::keyed(assignment),
                target: recipient,
                state,
                delivery,
            })
        })
    }

    fn recipient(&self, target: &str) -> Result<AgentId> {
        let recipient = match target
            .trim()
            .eq_ignore_ascii_case(AgentId::parent().as_str())
        {
            true => AgentId::parent(),
            false => self.present_agent(target)?.id,
        };
        match recipient == self.me {
            true => Err(Error::new(
                Code::InvalidValue,
                format!("you are {recipient}; name another agent's id"),
            )),
            false => Ok(recipient),
        }
    }

    /// An agent's own assignment waits for the reply. The parent has no assignment, so the named
    /// one waits.
    fn assignment_to_suspend(&self, named: Option<&AssignmentId>) -> Result<Option<AssignmentId>> {
        if let Some(named) = named
            && (self.me.is_parent() || self.assignment(named.as_str())?.agent == self.me)
        {
            return Ok(Some(named.clone()));
        }
        let own = self
            .open_assignment(&self.me, AssignmentKind::Delegation)?
            .or(self.open_assignment(&self.me, AssignmentKind::Prompt)?);
        Ok(own.map(|assignment| assignment.id))
    }

    fn original(&self, id: &str, target: &AgentId) -> Result<Original> {
        let sql = "SELECT id, task, thread, sender, recipient FROM messages WHERE id = ?";
        let found = self.store.first(sql, [id], |row| row.try_into())?;
        let (id, assignment, thread, sender, recipient): (_, _, _, AgentId, AgentId) =
            found.ok_or_else(|| self.unknown_id("a message", id))?;
        let message = if recipient != self.me {
            format!("{id} was sent to {recipient}, so only that can reply to it")
        } else if sender != *target {
            format!("{id} came from {sender}; send the reply there")
        } else {
            return Ok(Original {
                id,
                assignment,
                thread,
            });
        };
        Err(Error::new(Code::NotPermitted, message))
    }
}

/// Models often send an empty string for an omitted argument.
fn given(argument: &Option<String>) -> Option<&str> {
    argument
        .as_deref()
        .map(str::trim)
        .filter(|it| !it.is_empty())
}
