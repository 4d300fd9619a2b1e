//! Who is at work in each lane: the agents of herds, and other processes.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Board, Facts};
use crate::base::error::Result;
use crate::base::logging::Timer;
use crate::base::process::{self, Process};
use crate::lane::project::Project;

/// An agent of a herd, as the board shows it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct LaneAgent {
    pub id: String,
    pub label: String,
    pub herd: String,
    /// `starting`, `idle`, `running`, `waiting` or `dead`.
    pub state: String,
    /// Its open task, or else the last that it had.
    pub task: Option<LaneTask>,
    #[serde(skip)]
    pub folder: PathBuf,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct LaneTask {
    pub id: String,
    pub state: String,
    /// The first line of what was asked, unless that message has been pruned.
    pub title: Option<String>,
}

/// The herds lie above this layer, so a front says how to ask them.
type FindAgents = fn(&Project) -> Result<Vec<LaneAgent>>;

pub(super) struct Activity {
    find_agents: FindAgents,
    agents: OnceLock<Option<Vec<LaneAgent>>>,
    processes: OnceLock<Option<Vec<Process>>>,
}

impl Board<'_> {
    /// Makes each full status also say who is at work in the lane.
    pub fn with_activity(mut self, find_agents: FindAgents) -> Self {
        self.activity = Some(Activity {
            find_agents,
            agents: OnceLock::new(),
            processes: OnceLock::new(),
        });
        self
    }

    /// In all lanes. It is looked up once.
    pub(super) fn everyone(&self) -> (Option<&[LaneAgent]>, Option<&[Process]>) {
        let Some(activity) = &self.activity else {
            return (None, None);
        };
        let agents = activity.agents.get_or_init(|| {
            let _timer = Timer::of_phase("agents", self.project.repository());
            (activity.find_agents)(self.project).ok()
        });
        let processes = activity.processes.get_or_init(|| {
            let _timer = Timer::of_phase("processes", self.project.repository());
            process::working_in(&self.project.folders())
        });
        (agents.as_deref(), processes.as_deref())
    }

    pub(super) fn add_activity(&self, facts: &mut Facts) {
        let (agents, processes) = self.everyone();
        let top = facts.lane.path();
        let is_here = |folder: &Path| {
            folder.starts_with(top)
                && (self.project.around(folder)).is_some_and(|it| it.path() == top)
        };
        let agents = agents.map(|all| all.iter().filter(|it| is_here(&it.folder)));
        let processes = processes.map(|all| all.iter().filter(|it| is_here(&it.folder)));
        facts.agents = agents.map(|it| it.cloned().collect());
        facts.processes = processes.map(|it| it.cloned().collect());
    }
}
