//! Puts messages into a member's inbox, within the limits.

use rusqlite::params;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ids::{AgentId, AssignmentId, MessageId};
use super::member::Herd;
use super::requests::Delivery;
use super::store::Named;
use crate::base::error::{Code, Error, Result};

pub(super) const MAX_BYTES: usize = 64 * 1024;
const MAX_QUEUED: u32 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MessageKind")]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    #[serde(rename = "task")]
    Delegation,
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
    pub assignment: Option<&'a AssignmentId>,
    pub body: &'a str,
    pub thread: Option<&'a str>,
    pub reply_to: Option<&'a MessageId>,
    pub expects_reply: bool,
    pub delivery: Delivery,
}

impl<'a> Draft<'a> {
    pub fn new(
        kind: Kind,
        sender: &'a AgentId,
        recipient: &'a AgentId,
        assignment: Option<&'a AssignmentId>,
        body: &'a str,
    ) -> Self {
        Self {
            kind,
            sender,
            recipient,
            assignment,
            body,
            thread: None,
            reply_to: None,
            expects_reply: false,
            delivery: Delivery::FollowUp,
        }
    }
}

impl Herd {
    /// Queues a member's message, or refuses one that is over the limits.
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

    /// Shepherd's own messages pass the limits, or a full inbox could keep an assignment from
    /// settling.
    pub(super) fn enqueue(&self, draft: &Draft<'_>) -> Result<MessageId> {
        let id = MessageId::fresh();
        self.store.execute(
            "INSERT INTO messages (id, kind, sender, recipient, task, thread, reply_to, expects_reply, delivery, sent, body)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                id, Named(draft.kind), draft.sender, draft.recipient, draft.assignment, draft.thread,
                draft.reply_to, draft.expects_reply, Named(draft.delivery), self.now(), draft.body,
            ],
        )?;
        Ok(id)
    }

    pub(super) fn unread_by(&self, recipient: &AgentId) -> Result<u32> {
        self.store.value(
            "SELECT count(*) FROM messages WHERE recipient = ? AND NOT is_read",
            [recipient],
        )
    }
}

pub(super) fn check_size(what: &str, text: &str) -> Result<()> {
    if text.len() <= MAX_BYTES {
        return Ok(());
    }
    let message = format!("{what} is longer than 64 KiB; put it in a file, and send the path");
    Err(Error::new(Code::TooLarge, message))
}
