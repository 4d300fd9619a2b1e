//! The stored agents of a herd.

use std::path::PathBuf;

use rusqlite::Row;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ids::AgentId;
use super::member::Herd;
use super::store::Named;
use super::tmux::Pane;
use crate::base::error::{Code, Error, Result};
use crate::base::host::Host;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Presence {
    Starting,
    Live,
    Dead,
    Closed,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Agent {
    #[serde(rename = "agentId")]
    pub id: AgentId,
    pub name: String,
    pub label: String,
    pub cwd: String,
    pub host: Option<Host>,
    pub model: Option<String>,
    pub thinking: Option<String>,
    #[serde(skip)]
    pub(super) presence: Presence,
    /// How it ended, as in "exited with 1".
    pub ending: Option<String>,
    #[serde(flatten)]
    pub pane: Option<Pane>,
    #[serde(skip)]
    pub(super) created: i64,
}

impl Agent {
    fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
        let (socket, pane): (Option<String>, _) = (row.get("socket")?, row.get("pane")?);
        Ok(Self {
            id: row.get("id")?,
            name: row.get("name")?,
            label: row.get("label")?,
            cwd: row.get("cwd")?,
            host: row.get::<_, Option<Named<Host>>>("host")?.map(|it| it.0),
            model: row.get("model")?,
            thinking: row.get("thinking")?,
            presence: row.get::<_, Named<Presence>>("presence")?.0,
            ending: row.get("ending")?,
            pane: socket.zip(pane).map(|(socket, id)| Pane {
                socket: PathBuf::from(socket),
                id,
            }),
            created: row.get("created")?,
        })
    }

    pub(super) fn is_gone(&self) -> bool {
        matches!(self.presence, Presence::Dead | Presence::Closed)
    }
}

impl Herd {
    pub(super) fn agent(&self, id: &str) -> Result<Agent> {
        let found = self.store.first(
            "SELECT * FROM agents WHERE id = ?",
            [id.trim()],
            Agent::read,
        )?;
        found.ok_or_else(|| self.unknown_id("an agent", id))
    }

    pub(super) fn present_agent(&self, id: &str) -> Result<Agent> {
        let agent = self.agent(id)?;
        if !agent.is_gone() {
            return Ok(agent);
        }
        let ending = agent.ending.as_deref().unwrap_or("is gone");
        let message = format!("{} {ending}; spawn another agent", agent.id);
        Err(Error::new(Code::AgentGone, message))
    }

    pub(super) fn agents(&self) -> Result<Vec<Agent>> {
        self.store
            .all("SELECT * FROM agents ORDER BY rowid", (), Agent::read)
    }
}
