//! Hands out, finishes and awaits assignments.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::assignments::{Account, AssignmentReport};
use super::ids::{AgentId, AssignmentId, AssignmentKind, Keyed, MessageId};
use super::lifecycle::{Claim, Event, Outcome, State};
use super::member::{Herd, herd_command};
use super::queue::{Draft, Kind, MAX_BYTES, check_size};
use super::requests;
use crate::base::error::{Code, Error, Result};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20 * 60);

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Assignments {
    #[serde(rename = "tasks")]
    pub assignments: Vec<AssignmentReport>,
    /// Whether any of them has yet to settle.
    #[serde(rename = "stillRunning")]
    pub is_any_open: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Assigned {
    #[serde(flatten)]
    pub id: Keyed,
    agent_id: AgentId,
    message_id: MessageId,
    state: State,
}

impl Assignments {
    pub fn all_completed(&self) -> bool {
        self.assignments
            .iter()
            .all(|it| it.state == State::Settled(Outcome::Completed))
    }
}

impl Herd {
    pub fn delegate(&self, request: &requests::Delegate) -> Result<Assigned> {
        let timeout = request.timeout.map_or(DEFAULT_TIMEOUT, |it| it.0);
        self.assign(
            AssignmentKind::Delegation,
            &request.target,
            &request.task,
            timeout,
        )
    }

    pub fn prompt(&self, request: &requests::Prompt) -> Result<Assigned> {
        self.assign(
            AssignmentKind::Prompt,
            &request.id,
            &request.message,
            DEFAULT_TIMEOUT,
        )
    }

    fn assign(
        &self,
        kind: AssignmentKind,
        agent: &str,
        text: &str,
        timeout: Duration,
    ) -> Result<Assigned> {
        self.address.require_parent("hand out work")?;
        let id = AssignmentId::fresh(kind);
        self.store.write(|| {
            let agent = self.present_agent(agent)?;
            if let Some(open) = self.open_assignment(&agent.id, kind)? {
                let message = format!(
                    "{} is busy with {}; wait for it, or use another agent",
                    agent.id, open.id
                );
                return Err(Error::new(Code::AgentBusy, message)
                    .try_running(herd_command("wait").arg(open.id.as_str())));
            }
            let deadline = self
                .now()
                .saturating_add_unsigned(timeout.as_millis() as u64);
            self.store.execute(
                "INSERT INTO tasks (id, agent, is_prompt, cwd, deadline) VALUES (?, ?, ?, ?, ?)",
                (&id, &agent.id, id.is_prompt(), &agent.cwd, deadline),
            )?;
            let kind = if id.is_prompt() {
                Kind::Prompt
            } else {
                Kind::Delegation
            };
            Ok(Assigned {
                message_id: self.accept(&Draft::new(kind, &self.me, &agent.id, Some(&id), text))?,
                id: AssignmentId::keyed(Some(&id)),
                agent_id: agent.id,
                state: State::Running,
            })
        })
    }

    pub fn done(&self, request: &requests::Done) -> Result<AssignmentReport> {
        check_size("the summary", &request.summary)?;
        let error = request.error.clone().filter(|it| !it.trim().is_empty());
        check_size("the error", error.as_deref().unwrap_or_default())?;
        let has_no_fault = error.is_none() && request.return_code.unwrap_or(0) == 0;
        let claim = match request.ok.unwrap_or(has_no_fault) {
            _ if request.blocked => Claim::Blocked,
            true => Claim::Success,
            false => Claim::Failure,
        };
        let assignment = self.assignment(&request.task_id)?;
        let event = Event::Done {
            by_owner: assignment.agent == self.me,
            claim,
        };
        if self.foresee(&assignment, &event)? != assignment.lifecycle {
            // Before the assignment settles, while the agent still has to leave its lane alone.
            let observation = assignment.observe(&self.context)?;
            let account = Account {
                summary: Some(request.summary.clone()),
                return_code: request.return_code,
                error,
            };
            self.store.write(|| {
                self.advance(&assignment.id, &event, &account)?;
                self.keep_observation(&assignment.id, &observation)
            })?;
        }
        self.report(self.assignment(assignment.id.as_str())?)
    }

    /// Each completion will arrive in the caller's inbox, even if the assignment has already
    /// settled.
    pub fn watch(&self, ids: &[String]) -> Result<Assignments> {
        self.store.write(|| {
            for id in ids {
                let assignment = self.assignment(id)?;
                let sql = "INSERT OR IGNORE INTO watches (task, watcher) VALUES (?, ?)";
                let is_new = self.store.execute(sql, (&assignment.id, &self.me))? > 0;
                if is_new && !assignment.lifecycle.is_open() {
                    self.announce(&assignment, &self.me)?;
                }
            }
            Ok(())
        })?;
        self.reports(ids)
    }

    /// The wait ends early if the time runs out, or if an assignment is stuck on a question that
    /// the caller has not read, since then nothing would ever happen.
    pub fn wait(&self, request: &requests::Wait) -> Result<Assignments> {
        self.wait_for(request.timeout.map(|it| it.0), || {
            let assignments = request
                .id
                .iter()
                .map(|id| self.assignment(id))
                .collect::<Result<Vec<_>>>()?;
            let sql = "SELECT count(*) FROM requests JOIN messages ON id = message
                       WHERE requests.task = ? AND recipient = ? AND NOT is_read";
            let mut needs_me = false;
            for assignment in assignments
                .iter()
                .filter(|it| it.lifecycle.state() == State::Waiting)
            {
                needs_me |= self.store.value::<bool>(sql, (&assignment.id, &self.me))?;
            }
            Ok((needs_me || assignments.iter().all(|it| !it.lifecycle.is_open())).then_some(()))
        })?;
        self.reports(&request.id)
    }

    fn reports(&self, ids: &[String]) -> Result<Assignments> {
        let assignments = ids.iter().map(|id| self.report(self.assignment(id)?));
        let assignments: Vec<_> = assignments.collect::<Result<_>>()?;
        Ok(Assignments {
            is_any_open: (assignments.iter()).any(|it| !matches!(it.state, State::Settled(_))),
            assignments,
        })
    }

    /// Settles the legacy prompt that the caller has read, since its turn is over.
    pub fn end_turn(&self, last_words: Option<&str>) -> Result<()> {
        let Some(prompt) = self.open_assignment(&self.me, AssignmentKind::Prompt)? else {
            return Ok(());
        };
        let sql = "SELECT count(*) FROM messages WHERE recipient = ? AND task = ? AND NOT is_read";
        let is_unread = self.store.value::<bool>(sql, (&self.me, &prompt.id))?;
        if is_unread || prompt.lifecycle.state() == State::Waiting {
            return Ok(());
        }
        let done = requests::Done {
            task_id: prompt.id.to_string(),
            summary: crate::base::text::start_of(last_words.unwrap_or_default(), MAX_BYTES)
                .to_owned(),
            ok: None,
            return_code: None,
            error: None,
            blocked: false,
        };
        self.done(&done).map(drop)
    }
}
