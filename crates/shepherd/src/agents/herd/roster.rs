//! Lists, describes, reads, closes and forgets agents.

use std::ffi::OsString;

use schemars::JsonSchema;
use serde::Serialize;

use super::address::AGENT;
use super::agents::{Agent, Presence};
use super::assignments::AssignmentReport;
use super::ids::{AgentId, AssignmentKind};
use super::lifecycle::{Event, State};
use super::member::Herd;
use super::requests;
use super::tmux::Tmux;
use crate::base::error::{Code, Error, Result};
use crate::base::fs::{self, Lock};
use crate::base::process::Session;
use crate::base::text::name_of;

/// How long `prune` keeps settled assignments and read messages.
const RETENTION_MS: i64 = 7 * 24 * 60 * 60 * 1000;

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AgentReport {
    #[serde(flatten)]
    pub agent: Agent,
    /// `idle`, the state of its open task, `starting`, `dead` or `closed`.
    pub state: String,
    pub unread: u32,
    /// Its open task, or else the last that it had.
    #[serde(rename = "task")]
    pub assignment: Option<AssignmentReport>,
    pub prompt: Option<AssignmentReport>,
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

impl Herd {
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
            let assignment = self.latest_assignment(&agent.id, kind)?;
            assignment
                .map(|assignment| self.report(assignment))
                .transpose()
        };
        let (assignment, prompt) = (
            latest(AssignmentKind::Delegation)?,
            latest(AssignmentKind::Prompt)?,
        );
        let mut states = assignment.iter().chain(&prompt).map(|it| it.state);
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
            assignment,
            prompt,
        })
    }

    pub fn read(&self, request: &requests::Read) -> Result<Screen> {
        self.address.require_parent("read a pane")?;
        let agent = self.agent_called(&request.name, true)?;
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

    /// Closing an agent again finishes what a crash may have left undone.
    pub fn close(&self, id: &str) -> Result<AgentReport> {
        self.address.require_parent("close an agent")?;
        let (agent, tmux) = (self.agent(id)?, Tmux::locate(&self.context)?);
        self.store
            .write(|| self.retire(&agent.id, &Event::Closed, "was closed"))?;
        self.close_pane(&tmux, &agent)?;
        self.status(agent.id.as_str())
    }

    fn close_pane(&self, tmux: &Tmux, agent: &Agent) -> Result<()> {
        let pane = agent
            .pane
            .as_ref()
            .filter(|pane| tmux.is_tagged(pane, &agent.id));
        let Some(pane) = pane else { return Ok(()) };
        let has_keeper = Lock::is_held(&self.agent_file(&agent.id, "alive"))?;
        let mark = OsString::from(format!("{AGENT}={}", agent.id));
        let mark = (!has_keeper).then_some(mark.as_os_str());
        // First, while each process still has its parent.
        let session = tmux
            .first_process(pane)
            .and_then(|it| Session::led_by(it, mark));
        tmux.kill(pane)?;
        session.into_iter().for_each(Session::end);
        Ok(())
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
        // The parent is never pruned, so its long messages go when their rows do.
        for file in fs::children(&self.address.folder.join("agents"))? {
            let message = file.extension().and_then(|it| it.to_str());
            if let Some(id) = message.filter(|it| it.starts_with("message-"))
                && !(self.store)
                    .value::<bool>("SELECT count(*) FROM messages WHERE id = ?", [id])?
            {
                let _ = std::fs::remove_file(&file);
            }
        }
        Ok(Pruned { pruned })
    }
}
