//! The stored agents of a herd.

use std::path::PathBuf;

use rusqlite::Row;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ids::AgentId;
use super::member::{Herd, herd_command};
use super::store::Named;
use super::tmux::Pane;
use crate::base::error::{Code, Error, Result};
use crate::base::host::Host;
use crate::base::text::first_few;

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
    /// By its id or its label.
    pub(super) fn agent(&self, id: &str) -> Result<Agent> {
        let found = self.store.first(
            "SELECT * FROM agents WHERE id = ?",
            [id.trim()],
            Agent::read,
        )?;
        found.map_or_else(|| self.agent_called(id, false), Ok)
    }

    /// With `is_loose`, its definition's name or its pane will do too. A live agent comes before a
    /// dead one, and that before a closed one.
    pub(super) fn agent_called(&self, name: &str, is_loose: bool) -> Result<Agent> {
        let (name, mut found) = (name.trim(), self.agents()?);
        found.retain(|agent| {
            let pane = agent.pane.as_ref().map(|pane| pane.id.as_str());
            let is_nickname = agent.presence != Presence::Closed
                && [pane, Some(&agent.name)].contains(&Some(name));
            agent.id.as_str() == name || agent.label == name || (is_loose && is_nickname)
        });
        let rank = |it: &Agent| {
            let is = |presence| it.presence == presence;
            // A `spawn` that was killed leaves an agent that never starts.
            (it.is_gone(), is(Presence::Closed), is(Presence::Starting))
        };
        let best = found.iter().map(rank).min();
        found.retain(|it| Some(rank(it)) == best);
        let message = match <[Agent; 1]>::try_from(found) {
            Ok([agent]) => return Ok(agent),
            Err(none) if none.is_empty() && !is_loose => {
                return Err(self.unknown_id("an agent", name));
            }
            Err(none) if none.is_empty() => {
                format!("no agent of this herd has the id, name, label or pane {name:?}")
            }
            Err(several) => format!(
                "{name:?} could be {}; give the id",
                first_few(several.iter().map(|it| &it.id))
            ),
        };
        Err(Error::new(Code::NoSuchId, message).try_running(herd_command("list")))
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
