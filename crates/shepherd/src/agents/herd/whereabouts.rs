//! Tells the board which agents are in a project's lanes. Nothing is recorded or observed.

use std::path::Path;

use super::address::{self, Address};
use super::agents::{Agent, Presence};
use super::ids::AssignmentKind;
use super::lifecycle::{Outcome, State};
use super::member::Herd;
use crate::base::error::Result;
use crate::base::fs::{self, Lock};
use crate::base::text::{name_of, start_of};
use crate::lane::project::Project;
use crate::lane::status::{LaneAgent, LaneTask};

const MAX_TITLE: usize = 200;

/// From the repository's own herd, the one that the environment names, and any with a live agent.
pub(crate) fn agents_in(project: &Project) -> Result<Vec<LaneAgent>> {
    let context = project.context();
    let ours = [
        Some(address::name_for(project.store.common_dir())),
        context.variable_text(address::HERD),
    ];
    let mut found = Vec::new();
    for address in Address::all(context)? {
        if ours.contains(&Some(address.name.to_string())) || has_keeper(&address) {
            let herd = Herd::connect(context, &address)?;
            let mut agents = herd.agents()?;
            agents.retain(|it| {
                it.presence != Presence::Closed && project.around(Path::new(&it.cwd)).is_some()
            });
            for agent in agents {
                found.push(herd.for_board(agent)?);
            }
        }
    }
    Ok(found)
}

/// Quicker than opening the database.
fn has_keeper(address: &Address) -> bool {
    let files = fs::children(&address.folder.join("agents")).unwrap_or_default();
    let mut locks = (files.iter()).filter(|it| it.extension().is_some_and(|it| it == "alive"));
    locks.any(|it| Lock::is_held(it) == Ok(true))
}

impl Herd {
    /// As it will be once somebody has recorded what has fallen due.
    fn for_board(&self, agent: Agent) -> Result<LaneAgent> {
        let is_dead = agent.is_gone() || self.has_died(&agent)?;
        let open_prompt = self.open_assignment(&agent.id, AssignmentKind::Prompt)?;
        let assignment = match self.latest_assignment(&agent.id, AssignmentKind::Delegation)? {
            Some(open) if open.lifecycle.is_open() => Some(open),
            settled => open_prompt.or(settled),
        };
        let (mut state, mut task) = ("idle".to_owned(), None);
        if let Some(assignment) = assignment {
            let progress = match assignment.lifecycle.state() {
                State::Settled(outcome) => State::Settled(outcome),
                _ if assignment.deadline <= self.now() => State::Settled(Outcome::TimedOut),
                _ if is_dead => State::Settled(Outcome::Failed),
                open => {
                    state = name_of(&open);
                    open
                }
            };
            let sql = "SELECT body FROM messages WHERE task = ? AND kind IN ('task', 'prompt')";
            let text: Option<String> = self.store.first(sql, [&assignment.id], |it| it.get(0))?;
            let title = text.as_deref().and_then(|it| it.trim().lines().next());
            task = Some(LaneTask {
                id: assignment.id.to_string(),
                state: name_of(&progress),
                title: title.map(|it| start_of(it, MAX_TITLE).to_owned()),
            });
        }
        Ok(LaneAgent {
            id: agent.id.to_string(),
            label: agent.label,
            herd: self.address.name.to_string(),
            state: match agent.presence {
                _ if is_dead => name_of(&Presence::Dead),
                Presence::Live => state,
                other => name_of(&other),
            },
            task,
            folder: agent.cwd.into(),
        })
    }
}
