//! Calls that have outlasted the host's patience. They go on, and the same call picks them up again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use tokio::task::JoinHandle;

use crate::agents::herd::Parcel;
use crate::base::error::Result;
use crate::base::process::Abandon;
use crate::base::scheduler::lock;

/// How long abandoned work has to end its children.
const GRACE: Duration = Duration::from_secs(2);

pub(super) type Answer = Result<(Value, Option<Parcel>)>;

pub(super) struct Work {
    pub thread: JoinHandle<Answer>,
    pub abandon: Abandon,
}

/// By the tool's name and arguments.
#[derive(Clone, Default)]
pub(super) struct Unfinished(Arc<Mutex<HashMap<String, Work>>>);

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StillRunning {
    schema: &'static str,
    still_running: bool,
    advice: &'static str,
}

pub(super) const CALL_AGAIN: &str =
    "Still running. Call this again with the same arguments to go on waiting.";

impl Unfinished {
    pub fn keep(&self, call: String, work: Work) -> StillRunning {
        lock(&self.0).insert(call, work);
        StillRunning {
            schema: "shepherd.still-running.v1",
            still_running: true,
            advice: CALL_AGAIN,
        }
    }

    pub fn take(&self, call: &str) -> Option<Work> {
        lock(&self.0).remove(call)
    }

    pub async fn abandon_all(&self) {
        let all = std::mem::take(&mut *lock(&self.0));
        let threads = Vec::from_iter(all.into_values().map(|it| it.thread));
        for thread in threads {
            let _ = tokio::time::timeout(GRACE, thread).await;
        }
    }
}
