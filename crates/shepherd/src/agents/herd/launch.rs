//! Waits until a new agent is up, and says why if it is not.

use std::process::ExitStatus;
use std::time::{Duration, Instant};

use super::agents::{Agent, Presence};
use super::ids::AgentId;
use super::member::Herd;
use super::requests::Source;
use super::tmux::Tmux;
use crate::base::error::{Code, Error, Result};
use crate::base::process::describe_exit;

const START_LIMIT: Duration = Duration::from_secs(30);
/// An agent that ends this soon after its start, or after its first output if it is a host, never ran.
const PROBATION: Duration = Duration::from_millis(500);
/// How long a host may take to load. It is never waited for beyond that.
const LOAD_LIMIT: Duration = Duration::from_secs(3);
const LAST_LINES: u32 = 20;

impl Herd {
    /// Gives a warning for a command that has already done its job.
    pub(super) fn await_start(&self, tmux: &Tmux, id: &AgentId) -> Result<Option<String>> {
        let once = |is_so: &dyn Fn(&Agent) -> bool, limit| {
            self.wait_regardless(limit, || Ok(Some(self.agent(id.as_str())?).filter(is_so)))
        };
        let screen = |agent: &Agent| {
            let pane = agent.pane.as_ref()?;
            let text = tmux.capture(pane, Source::RecentUnwrapped, LAST_LINES).ok();
            text.filter(|it| !it.trim().is_empty())
        };
        let Some(agent) = once(&|it| it.presence != Presence::Starting, START_LIMIT)? else {
            let message = "the agent's pane did not start within 30 s";
            return Err(Error::new(Code::CommandFailed, message));
        };
        let start = Instant::now();
        while agent.host.is_some() && screen(&agent).is_none() && start.elapsed() < LOAD_LIMIT {
            if once(&Agent::is_gone, PROBATION / 5)?.is_some() {
                break;
            }
        }
        let Some(ended) = once(&Agent::is_gone, PROBATION)? else {
            return Ok(None);
        };
        let ending = ended.ending.as_deref().unwrap_or_default();
        if ended.host.is_none() && ending == describe_exit(ExitStatus::default()) {
            return Ok(Some(format!(
                "the agent has already {ending}, so it can take no task"
            )));
        }
        // A keeper closes an agent that could not start, and says why.
        let is_explained = ended.presence == Presence::Closed;
        let when = if is_explained {
            ""
        } else {
            " as soon as it started"
        };
        Err(Error {
            output: screen(&ended).filter(|_| !is_explained),
            ..Error::new(Code::CommandFailed, format!("the agent {ending}{when}"))
        })
    }
}
