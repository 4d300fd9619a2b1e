//! What hosts send to a hook, and what hosts accept in reply.

use std::io::{BufReader, Read};
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::Answer;
use crate::agents::hook_event::Event;
use crate::base::error::{Code, Error, Result};
use crate::base::text::{MIB, escape_controls, start_of};

/// A payload can hold a tool's whole result.
const MAX_INPUT: usize = 256 * MIB;

#[derive(Debug, Deserialize)]
#[serde(default, expecting = "a JSON object")]
pub(crate) struct Input {
    pub(super) cwd: PathBuf,
    /// The agent has already been sent back in this turn.
    pub(super) stop_hook_active: Option<bool>,
    pub(super) last_assistant_message: Option<String>,
    /// Only inside a subagent.
    pub(super) agent_id: Option<String>,
    pub(super) agent_transcript_path: Option<PathBuf>,
    pub(super) tool_name: Option<String>,
    /// Each tool has its own shape.
    pub(super) tool_input: Option<Box<RawValue>>,
    /// Of the worktree to create.
    pub(super) name: Option<String>,
    /// Of the worktree to remove.
    pub(super) worktree_path: Option<PathBuf>,
}

impl Default for Input {
    fn default() -> Self {
        let cwd = std::env::current_dir().unwrap_or_default();
        Self {
            cwd,
            stop_hook_active: None,
            last_assistant_message: None,
            agent_id: None,
            agent_transcript_path: None,
            tool_name: None,
            tool_input: None,
            name: None,
            worktree_path: None,
        }
    }
}

impl Input {
    /// Stops at the end of the object, so a host need not close the pipe.
    pub fn read(stdin: impl Read) -> Result<Self> {
        let limited = BufReader::new(stdin.take(MAX_INPUT as u64));
        Self::deserialize(&mut serde_json::Deserializer::from_reader(limited)).map_err(|error| {
            Error::new(
                Code::InvalidValue,
                format!("cannot read the host's payload: {error}"),
            )
        })
    }
}

impl Answer {
    /// `None` if there is nothing to say. Codex refuses any unknown key.
    pub fn output(&self, event: Event) -> Option<Value> {
        let mut output = Map::new();
        match event {
            _ if self.text.is_empty() => {}
            Event::Stop | Event::SubagentStop => {
                output.insert("decision".into(), "block".into());
                output.insert("reason".into(), json!(self.text));
            }
            Event::WorktreeCreate | Event::WorktreeRemove => {}
            // It never says "allow", which would override the host's own rules.
            Event::PreToolUse => {
                let refusal = json!({
                    "hookEventName": event.name(),
                    "permissionDecision": "deny",
                    "permissionDecisionReason": self.text,
                });
                output.insert("hookSpecificOutput".into(), refusal);
            }
            Event::SessionStart | Event::PostToolUse => {
                let context =
                    json!({ "hookEventName": event.name(), "additionalContext": self.text });
                output.insert("hookSpecificOutput".into(), context);
            }
        }
        if let Some(failure) = self
            .failures
            .0
            .first()
            .filter(|_| event != Event::PostToolUse)
        {
            let cause = escape_controls(&failure.to_string());
            let warning = format!(
                "Shepherd could not check everything: {}",
                start_of(&cause, 500)
            );
            output.insert("systemMessage".into(), warning.into());
        }
        (!output.is_empty()).then(|| output.into())
    }
}
