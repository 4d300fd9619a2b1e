//! Puts herd messages into a hook's answer.

use super::Answer;
use crate::agents::herd::{Herd, Selection};

/// In bytes. With the objections, the answer stays below the 10,000 characters that a host takes.
const MAIL_ROOM: usize = 6_500;
const TOO_LONG: &str = "You have a Shepherd message that is too long to show here. \
                        Read it with the shepherd_inbox tool, or `shepherd herd inbox`.\n";

impl Answer {
    /// `may_remind` allows a pointer to messages that stay unread, which could repeat without end.
    pub(super) fn deliver(&mut self, herd: Herd, urgent_only: bool, may_remind: bool) {
        let selection = Selection {
            urgent_only,
            bytes: MAIL_ROOM,
            takes_one: true,
        };
        let parcel = self.failures.note(herd.take(selection));
        let Some(mut parcel) = parcel.filter(|it| !it.inbox.messages.is_empty()) else {
            return;
        };
        // As JSON, a sender's text cannot pass for Shepherd's, or for another message.
        let lines = parcel
            .inbox
            .messages
            .iter()
            .map(|it| format!("{}\n", serde_json::json!(it)));
        let mut size = 0;
        let fitting: Vec<_> = lines
            .take_while(|line| {
                size += line.len();
                size <= MAIL_ROOM
            })
            .collect();
        if fitting.is_empty() {
            self.text.extend(may_remind.then_some(TOO_LONG));
            return;
        }
        let left =
            parcel.inbox.messages.drain(fitting.len()..).count() + parcel.inbox.remaining as usize;
        self.text += "Messages from your Shepherd herd, one per line:\n";
        self.text.extend(fitting);
        if left > 0 && !urgent_only {
            self.text += &format!("{left} more unread; take them with shepherd_inbox.\n");
        }
        self.parcel = Some(parcel);
    }
}
