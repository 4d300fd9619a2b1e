//! Tells the client of each watched task that settles, as a log message.

#![expect(
    deprecated,
    reason = "logging is the one notification that every host's SDK takes"
)]

use std::time::Duration;

use rmcp::model::{LoggingLevel, LoggingMessageNotificationParam};
use rmcp::{Peer, RoleServer};
use serde_json::json;

use crate::agents::herd::{Address, AssignmentReport, Herd};
use crate::base::context::Context;

pub(super) struct Follower {
    context: Context,
    address: Address,
    /// Taken before the first call, which may already read a completion.
    bookmark: i64,
}

impl Follower {
    pub fn new(context: &Context, address: &Address) -> Self {
        let herd = address.exists().then(|| Herd::open(context, address));
        let bookmark = herd.and_then(|herd| herd.and_then(|it| it.bookmark()).ok());
        Self {
            context: context.clone(),
            address: address.clone(),
            bookmark: bookmark.unwrap_or(0),
        }
    }

    /// Follows the herd for the rest of the process's life.
    pub fn start(self, client: Peer<RoleServer>) {
        let (
            Self {
                context,
                address,
                bookmark,
            },
            runtime,
        ) = (self, tokio::runtime::Handle::current());
        std::thread::spawn(move || {
            let notify = |completion: AssignmentReport| {
                let data = json!(address.report("completion", &completion));
                let message = LoggingMessageNotificationParam::new(LoggingLevel::Notice, data);
                // A completion that is not heard of here still comes with the next result.
                let _ = runtime
                    .block_on(client.notify_logging_message(message.with_logger("shepherd")));
            };
            // A session that never uses the herd leaves no files.
            while !address.exists() {
                std::thread::sleep(Duration::from_millis(200));
            }
            Herd::open(&context, &address)?.follow_completions(bookmark, notify)
        });
    }
}
