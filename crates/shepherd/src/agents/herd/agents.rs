//! The agents of a herd: finding, describing, reading, closing and forgetting them.

use std::path::PathBuf;

use rusqlite::Row;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ids::{AgentId, Assignment};
use super::lifecycle::{Event, State};
use super::store::Named;
use super::tmux::{Pane, Tmux};
use super::{Herd, TaskReport, herd_command, requests};
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::host::Host;
use crate::base::text::{first_few, name_of};

/// How long `prune` keeps settled tasks and read messages.
const RETENTION_MS: i64 = 7 * 24 * 60 * 60 * 1000;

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

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AgentReport {
    #[serde(flatten)]
    pub agent: Agent,
    /// `idle`, the state of its open task, `starting`, `dead` or `closed`.
    pub state: String,
    pub unread: u32,
    /// Its open task, or else the last that it had.
    pub task: Option<TaskReport>,
    pub prompt: Option<TaskReport>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Roster {
    pub agents: Vec<AgentReport>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Screen {
    agent_id: AgentId,
    pane_id: String,
    pub output: String,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Pruned {
    pub pruned: Vec<AgentId>,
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

    pub fn list(&self) -> Result<Roster> {
        let listed = self
            .agents()?
            .into_iter()
            .filter(|it| it.presence != Presence::Closed);
        let agents = listed
            .map(|agent| self.describe(agent))
            .collect::<Result<_>>()?;
        Ok(Roster { agents })
    }

    pub fn status(&self, id: &str) -> Result<AgentReport> {
        self.describe(self.agent(id)?)
    }

    fn describe(&self, agent: Agent) -> Result<AgentReport> {
        let latest = |kind| {
            let task = self.latest_task(&agent.id, kind)?;
            task.map(|task| self.report(task)).transpose()
        };
        let (task, prompt) = (latest(Assignment::Task)?, latest(Assignment::Prompt)?);
        let mut states = task.iter().chain(&prompt).map(|it| it.state);
        let state = match (
            agent.presence,
            states.find(|it| !matches!(it, State::Settled(_))),
        ) {
            (Presence::Live, None) => "idle".to_owned(),
            (Presence::Live, Some(open)) => name_of(&open),
            (other, _) => name_of(&other),
        };
        Ok(AgentReport {
            unread: self.unread_by(&agent.id)?,
            agent,
            state,
            task,
            prompt,
        })
    }

    pub fn read(&self, request: &requests::Read) -> Result<Screen> {
        self.address.require_parent("read a pane")?;
        let agent = self.agent_called(request.name.trim())?;
        let tmux = Tmux::locate(&self.context)?;
        let pane = agent.pane.filter(|pane| tmux.is_tagged(pane, &agent.id));
        let pane = pane.ok_or_else(|| {
            Error::new(Code::AgentGone, format!("the pane of {} is gone", agent.id))
        })?;
        let lines = request.lines.unwrap_or(40);
        Ok(Screen {
            output: tmux.capture(&pane, request.source.unwrap_or_default(), lines)?,
            agent_id: agent.id,
            pane_id: pane.id,
        })
    }

    fn agent_called(&self, name: &str) -> Result<Agent> {
        let mut found = self.agents()?;
        found.retain(|agent| {
            let pane = agent.pane.as_ref().map(|pane| pane.id.as_str());
            let nicknames = [pane, Some(&agent.label), Some(&agent.name)];
            agent.id.as_str() == name
                || (agent.presence != Presence::Closed && nicknames.contains(&Some(name)))
        });
        if found.iter().any(|it| !it.is_gone()) {
            found.retain(|it| !it.is_gone());
        }
        let message = match <[Agent; 1]>::try_from(found) {
            Ok([agent]) => return Ok(agent),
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

    /// Closing an agent again finishes what a crash may have left undone.
    pub fn close(&self, id: &str) -> Result<AgentReport> {
        self.address.require_parent("close an agent")?;
        let (agent, tmux) = (self.agent(id)?, Tmux::locate(&self.context)?);
        self.store
            .write(|| self.retire(&agent.id, &Event::Closed, "was closed"))?;
        self.close_pane(&tmux, &agent)?;
        self.status(id)
    }

    fn close_pane(&self, tmux: &Tmux, agent: &Agent) -> Result<()> {
        let pane = agent
            .pane
            .as_ref()
            .filter(|pane| tmux.is_tagged(pane, &agent.id));
        pane.map_or(Ok(()), |pane| tmux.kill(pane))
    }

    /// Forgets the dead and closed agents, and history older than a week.
    pub fn prune(&self) -> Result<Pruned> {
        self.address.require_parent("prune")?;
        let mut pruned = Vec::new();
        for agent in self.agents()?.into_iter().filter(Agent::is_gone) {
            // Without tmux there is no pane to close.
            Tmux::locate(&self.context).map_or(Ok(()), |tmux| self.close_pane(&tmux, &agent))?;
            for file in fs::children(&self.address.folder.join("agents"))? {
                if file.file_stem().is_some_and(|it| it == agent.id.as_str()) {
                    fs::if_present(std::fs::remove_file(&file))
                        .map_err(|error| Error::io("delete it", &file, error))?;
                }
            }
            self.store
                .execute("DELETE FROM agents WHERE id = ?", [&agent.id])?;
            pruned.push(agent.id);
        }
        self.store.write(|| {
            let statements = [
                "DELETE FROM messages WHERE sent < ? AND id NOT IN (SELECT message FROM requests)
                 AND (is_read OR recipient NOT IN (SELECT id FROM agents UNION SELECT 'parent'))",
                "DELETE FROM tasks WHERE settled < ? AND id NOT IN (SELECT task FROM messages WHERE task NOT NULL)",
            ];
            for sql in statements {
                self.store.execute(sql, [self.now() - RETENTION_MS])?;
            }
            self.store.execute("DELETE FROM watches WHERE task NOT IN (SELECT id FROM tasks)", ())
        })?;
        Ok(Pruned { pruned })
    }
}
