//! Sending messages.

use rusqlite::params;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Herd;
use super::ids::{AgentId, Assignment, Keyed, MessageId, TaskId};
use super::lifecycle::{Event, State};
use super::requests::{self, Delivery};
use super::settlement::Account;
use super::store::Named;
use crate::base::error::{Code, Error, Result};

pub(super) const MAX_BYTES: usize = 64 * 1024;
const MAX_QUEUED: u32 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MessageKind")]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Task,
    Prompt,
    Message,
    /// A watched task has settled.
    Completion,
    /// Shepherd says that a reply will never come.
    Notice,
}

pub(super) struct Draft<'a> {
    pub kind: Kind,
    pub sender: &'a AgentId,
    pub recipient: &'a AgentId,
    pub task: Option<&'a TaskId>,
    pub body: &'a str,
    pub thread: Option<&'a str>,
    pub reply_to: Option<&'a MessageId>,
    pub expects_reply: bool,
    pub delivery: Delivery,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Sent {
    pub message_id: MessageId,
    target: AgentId,
    #[serde(flatten)]
    task: Keyed,
    /// The task's state, now that the message is sent.
    state: Option<State>,
    delivery: Delivery,
}

/// The message that a reply answers.
struct Original {
    id: MessageId,
    task: Option<TaskId>,
    thread: Option<String>,
}

impl<'a> Draft<'a> {
    pub fn new(
        kind: Kind,
        sender: &'a AgentId,
        recipient: &'a AgentId,
        task: Option<&'a TaskId>,
        body: &'a str,
    ) -> Self {
        Self {
            kind,
            sender,
            recipient,
            task,
            body,
            thread: None,
            reply_to: None,
            expects_reply: false,
            delivery: Delivery::FollowUp,
        }
    }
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
                .map(|id| self.task(id))
                .transpose()?
                .map(|it| it.id);
            let waiter = if request.expects_reply {
                self.task_to_suspend(named.as_ref())?
            } else {
                None
            };
            let inherited = original.as_ref().and_then(|it| it.task.as_ref());
            let task = named.as_ref().or(waiter.as_ref()).or(inherited);
            let delivery = request.delivery.unwrap_or_default();
            let message_id = self.accept(&Draft {
                thread: given(&request.thread_id)
                    .or(original.as_ref().and_then(|it| it.thread.as_deref())),
                reply_to: original.as_ref().map(|it| &it.id),
                expects_reply: request.expects_reply,
                delivery,
                ..Draft::new(Kind::Message, &self.me, &recipient, task, &request.message)
            })?;

            if let Some(Original { id, .. }) = &original {
                for task in self
                    .store
                    .column("SELECT task FROM requests WHERE message = ?", [id])?
                {
                    self.advance(&task, &Event::Resolved(id.clone()), &Account::default())?;
                }
            }
            if let Some(task) = &waiter {
                self.advance(task, &Event::Asked(message_id.clone()), &Account::default())?;
            }
            let state = task
                .map(|it| self.task(it.as_str()))
                .transpose()?
                .map(|it| it.lifecycle.state());
            Ok(Sent {
                message_id,
                task: TaskId::keyed(task),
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

    /// An agent's own task waits for its question. The parent has none, so the one that it names does.
    fn task_to_suspend(&self, named: Option<&TaskId>) -> Result<Option<TaskId>> {
        if let Some(named) = named
            && (self.me.is_parent() || self.task(named.as_str())?.agent == self.me)
        {
            return Ok(Some(named.clone()));
        }
        let own = self
            .open_task(&self.me, Assignment::Task)?
            .or(self.open_task(&self.me, Assignment::Prompt)?);
        Ok(own.map(|task| task.id))
    }

    fn original(&self, id: &str, target: &AgentId) -> Result<Original> {
        let sql = "SELECT id, task, thread, sender, recipient FROM messages WHERE id = ?";
        let found = self.store.first(sql, [id], |row| row.try_into())?;
        let (id, task, thread, sender, recipient): (_, _, _, AgentId, AgentId) =
            found.ok_or_else(|| self.unknown_id("a message", id))?;
        let message = if recipient != self.me {
            format!("{id} was sent to {recipient}, so only that can reply to it")
        } else if sender != *target {
            format!("{id} came from {sender}; send the reply there")
        } else {
            return Ok(Original { id, task, thread });
        };
        Err(Error::new(Code::NotPermitted, message))
    }

    /// Queues a member's message, if it is within the limits.
    pub(super) fn accept(&self, draft: &Draft<'_>) -> Result<MessageId> {
        check_size("the message", draft.body)?;
        check_size("the thread id", draft.thread.unwrap_or_default())?;
        if draft.body.trim().is_empty() {
            return Err(Error::new(Code::InvalidValue, "the text is empty"));
        }
        if self.unread_by(draft.recipient)? >= MAX_QUEUED {
            let message = format!(
                "{} has 1,000 unread messages; send again once it has read its inbox",
                draft.recipient
            );
            return Err(Error::new(Code::TooLarge, message));
        }
        self.enqueue(draft)
    }

    /// Shepherd's own messages pass the limits, or a full inbox could keep a task from settling.
    pub(super) fn enqueue(&self, draft: &Draft<'_>) -> Result<MessageId> {
        let id = MessageId::fresh();
        self.store.execute(
            "INSERT INTO messages (id, kind, sender, recipient, task, thread, reply_to, expects_reply, delivery, sent, body)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                id, Named(draft.kind), draft.sender, draft.recipient, draft.task, draft.thread,
                draft.reply_to, draft.expects_reply, Named(draft.delivery), self.now(), draft.body,
            ],
        )?;
        Ok(id)
    }
}

/// Models often send an empty string for an argument that they mean to leave out.
fn given(argument: &Option<String>) -> Option<&str> {
    argument
        .as_deref()
        .map(str::trim)
        .filter(|it| !it.is_empty())
}

pub(super) fn check_size(what: &str, text: &str) -> Result<()> {
    if text.len() <= MAX_BYTES {
        return Ok(());
    }
    let message = format!("{what} is longer than 64 KiB; put it in a file, and send the path");
    Err(Error::new(Code::TooLarge, message))
}
