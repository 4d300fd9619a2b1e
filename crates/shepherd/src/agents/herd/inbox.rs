//! Receiving messages. A message counts as read only after the handover, so a reader that is killed
//! loses nothing, and at worst gets a message again.

use std::path::PathBuf;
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
use crate::base::error::{Error, Result};
use crate::base::fs::{self, Lock};
use crate::base::text::{display_path, name_of};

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
    /// For a message that a host might cut: a file with the whole text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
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
    /// The room for the messages, as JSON.
    pub bytes: usize,
    /// Whether the first message is taken even if there is no room for it.
    pub takes_one: bool,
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
        takes_one: true,
    };

    /// With the rest of the answer, this stays below the 16 KB or so that every host shows whole.
    pub const PAGE: Self = Self {
        bytes: 15_000,
        ..Self::ALL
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
        heading.extend(self.file.as_ref().map(|it| format!(", in full in {it}")));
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
            file: None,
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
        let messages = self.page(selected.unwrap_or_default(), selection)?;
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
        self.store.column(
            "SELECT sequence FROM messages
             WHERE recipient = ? AND NOT is_read AND (NOT ? OR kind = 'completion' OR delivery = 'steer')
             ORDER BY sequence",
            (&self.me, selection.urgent_only),
        )
    }

    /// The first of the `unread` messages, as far as there is room.
    fn page(&self, unread: Vec<i64>, selection: Selection) -> Result<Vec<Letter>> {
        let (mut page, mut total) = (Vec::new(), 0);
        for sequence in unread {
            let mut letter = self.letter(sequence)?;
            // As it is printed inside a report, which indents each line further.
            let json = serde_json::to_string_pretty(&letter).map_err(Error::not_json)?;
            total += json.len() + 4 * json.lines().count();
            if total <= selection.bytes {
                page.push(letter);
                continue;
            } else if page.is_empty() && selection.takes_one {
                let file = self.long_message_file(&letter.message_id);
                fs::replace(&file, letter.message.as_bytes())?;
                letter.file = Some(display_path(&file));
                page.push(letter);
            }
            break;
        }
        Ok(page)
    }

    /// Among the recipient's own files, so that `prune` deletes it with them.
    fn long_message_file(&self, message: &MessageId) -> PathBuf {
        self.agent_file(&self.me, &message.to_string())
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
