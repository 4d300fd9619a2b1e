//! Receiving messages. A message counts as read only after the handover, so a reader that is killed
//! loses nothing, and at worst gets a message again.

use std::time::Duration;

use rusqlite::Row;
use schemars::JsonSchema;
use serde::Serialize;

use super::assignments::AssignmentReport;
use super::ids::{AgentId, AssignmentId, Keyed, MessageId};
use super::lifecycle::State;
use super::member::Herd;
use super::queue::Kind;
use super::requests::{Delivery, ReadInbox};
use super::store::Named;
use crate::base::error::Result;
use crate::base::fs::Lock;
use crate::base::text::name_of;

const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Letter {
    pub message_id: MessageId,
    pub kind: Kind,
    pub from: AgentId,
    #[serde(flatten)]
    pub assignment: Keyed,
    /// The task may have settled while this was queued.
    #[serde(rename = "taskState")]
    pub assignment_state: Option<State>,
    pub thread_id: Option<String>,
    pub reply_to: Option<MessageId>,
    pub expects_reply: bool,
    pub delivery: Delivery,
    pub message: String,
    pub completion: Option<AssignmentReport>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub(crate) struct Inbox {
    pub messages: Vec<Letter>,
    /// How many more are queued.
    pub remaining: u32,
}

/// Which of the unread messages to take.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Selection {
    /// Only completions and steering messages, which do not wait for the end of a turn.
    pub urgent_only: bool,
    /// The first message is taken whatever its size.
    pub bytes: usize,
}

/// Messages on their way out. Dropping the parcel leaves the messages unread.
pub(crate) struct Parcel {
    pub inbox: Inbox,
    herd: Herd,
    /// Keeps a second reader of this inbox from taking the same messages.
    _turn: Option<Lock>,
}

impl Selection {
    pub const ALL: Self = Self {
        urgent_only: false,
        bytes: usize::MAX,
    };
}

impl Letter {
    /// One line that says all but the text.
    pub fn heading(&self) -> String {
        let mut heading = format!(
            "{}: {} from {}",
            self.message_id,
            name_of(&self.kind),
            self.from
        );
        heading.extend(
            self.assignment
                .either()
                .zip(self.assignment_state)
                .map(|(id, state)| format!(", {id} ({})", name_of(&state))),
        );
        heading.extend(
            self.reply_to
                .as_ref()
                .map(|id| format!(", in reply to {id}")),
        );
        heading.extend(self.expects_reply.then_some(", expects a reply"));
        heading
    }

    fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            message_id: row.get("id")?,
            kind: row.get::<_, Named<Kind>>("kind")?.0,
            from: row.get("sender")?,
            assignment: AssignmentId::keyed(row.get::<_, Option<AssignmentId>>("task")?.as_ref()),
            assignment_state: None,
            thread_id: row.get("thread")?,
            reply_to: row.get("reply_to")?,
            expects_reply: row.get("expects_reply")?,
            delivery: row.get::<_, Named<Delivery>>("delivery")?.0,
            message: row.get("body")?,
            completion: None,
        })
    }
}

impl Parcel {
    /// Marks the messages as read.
    pub fn confirm(self) -> Result<()> {
        let store = &self.herd.store;
        let mark = |it: &Letter| {
            store
                .execute(
                    "UPDATE messages SET is_read = 1 WHERE id = ?",
                    [&it.message_id],
                )
                .map(drop)
        };
        match &self.inbox.messages[..] {
            [] => Ok(()),
            messages => store.write(|| messages.iter().try_for_each(mark)),
        }
    }
}

impl Herd {
    pub fn inbox(self, request: &ReadInbox, selection: Selection) -> Result<Parcel> {
        if request.wait {
            // For a scripted agent, going back to wait is the end of a turn.
            self.end_turn(None)?;
        }
        let limit = if request.wait {
            request.timeout.map(|it| it.0)
        } else {
            Some(Duration::ZERO)
        };
        self.collect(selection, limit)
    }

    /// The selected messages that are queued now.
    pub fn take(self, selection: Selection) -> Result<Parcel> {
        self.collect(selection, Some(Duration::ZERO))
    }

    fn collect(self, selection: Selection, limit: Option<Duration>) -> Result<Parcel> {
        let found = self.wait_for(limit, || {
            if self.select(selection)?.is_empty() {
                return Ok(None);
            }
            // Behind a reader that is stuck, such as a pager, there is nothing to take for now.
            let Some(turn) = Lock::acquire_within(
                self.context.cancel(),
                &self.agent_file(&self.me, "inbox"),
                PATIENCE,
            )?
            else {
                return Ok(None);
            };
            Ok(Some((turn, self.select(selection)?)).filter(|(_, selected)| !selected.is_empty()))
        })?;
        let (turn, selected) = found.unzip();
        let messages = selected
            .into_iter()
            .flatten()
            .map(|sequence| self.letter(sequence));
        let messages: Vec<_> = messages.collect::<Result<_>>()?;
        let remaining = self
            .unread_by(&self.me)?
            .saturating_sub(messages.len() as u32);
        Ok(Parcel {
            inbox: Inbox {
                messages,
                remaining,
            },
            herd: self,
            _turn: turn,
        })
    }

    fn select(&self, selection: Selection) -> Result<Vec<i64>> {
        let unread: Vec<(i64, u32)> = self.store.all(
            "SELECT sequence, octet_length(body) FROM messages
             WHERE recipient = ? AND NOT is_read AND (NOT ? OR kind = 'completion' OR delivery = 'steer')
             ORDER BY sequence",
            (&self.me, selection.urgent_only),
            |row| row.try_into(),
        )?;
        // About what the other keys of a message take.
        const ENVELOPE: usize = 256;
        let mut total = 0;
        let fits = |(position, (_, bytes)): &(usize, (i64, u32))| {
            total += ENVELOPE + *bytes as usize;
            *position == 0 || total <= selection.bytes
        };
        Ok(unread
            .into_iter()
            .enumerate()
            .take_while(fits)
            .map(|(_, (sequence, _))| sequence)
            .collect())
    }

    fn letter(&self, sequence: i64) -> Result<Letter> {
        let mut letter = self.store.one(
            "SELECT * FROM messages WHERE sequence = ?",
            [sequence],
            Letter::read,
        )?;
        if let Some(id) = letter.assignment.either() {
            let assignment = self.assignment(id.as_str())?;
            letter.assignment_state = Some(assignment.lifecycle.state());
            letter.completion = (letter.kind == Kind::Completion)
                .then(|| self.report(assignment))
                .transpose()?;
        }
        Ok(letter)
    }

    /// Calls `notify` for each completion that is unread now or arrives later, until abandoned.
    pub fn follow_completions(
        &self,
        mut seen: i64,
        mut notify: impl FnMut(AssignmentReport),
    ) -> Result<()> {
        let look = || {
            let sql = "SELECT sequence FROM messages WHERE sequence > ? AND recipient = ? AND kind = 'completion'";
            let latest = self
                .store
                .value("SELECT coalesce(max(sequence), 0) FROM messages", ())?;
            for sequence in self.store.column::<i64>(sql, (seen, &self.me))? {
                self.letter(sequence)?
                    .completion
                    .into_iter()
                    .for_each(&mut notify);
                seen = sequence;
            }
            seen = seen.max(latest);
            Ok(None::<()>)
        };
        self.wait_for(None, look).map(drop)
    }

    /// Where the caller's unread messages begin, for [`Self::follow_completions`].
    pub fn bookmark(&self) -> Result<i64> {
        self.store.value(
            "SELECT coalesce((SELECT min(sequence) - 1 FROM messages WHERE recipient = ? AND NOT is_read),
                             (SELECT max(sequence) FROM messages), 0)",
            [&self.me],
        )
    }
}
