//! The stored assignments of a herd, and their reports.

use std::path::Path;

use rusqlite::Row;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::ids::{AgentId, AssignmentId, AssignmentKind, Keyed, MessageId};
use super::lifecycle::{Lifecycle, Outcome, State};
use super::member::Herd;
use super::store::Named;
use crate::actions::snapshot;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::lane::project::Project;
use crate::lane::status::Observation;

const SNAPSHOT_TIME_LIMIT: std::time::Duration = std::time::Duration::from_secs(60);

const STALE_AFTER_MS: i64 = 5 * 60 * 1000;

/// With its oldest open request, in one statement, so that the two agree.
macro_rules! select_assignments {
    ($rest:literal) => {
        concat!(
            "SELECT tasks.*, (SELECT json_group_array(message) FROM requests WHERE task = tasks.id) AS requests,
                    asked.id AS request, asked.recipient, asked.sent
             FROM tasks LEFT JOIN messages AS asked
               ON asked.id = (SELECT message FROM requests WHERE task = tasks.id ORDER BY rowid) ",
            $rest
        )
    };
}

#[derive(Debug)]
pub(super) struct Assignment {
    pub id: AssignmentId,
    pub agent: AgentId,
    pub lifecycle: Lifecycle,
    pub account: Account,
    pub deadline: i64,
    cwd: String,
    observation: Option<String>,
    request: Option<MessageId>,
    pub recipient: Option<AgentId>,
    asked: Option<i64>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "TaskReport")]
pub(crate) struct AssignmentReport {
    #[serde(flatten)]
    pub id: Keyed,
    pub agent_id: AgentId,
    pub state: State,
    /// The agent's own words.
    #[serde(flatten)]
    pub account: Account,
    /// What Shepherd saw in the agent's lane when the task settled.
    #[schemars(with = "Option<Observation>")]
    pub observation: Value,
    pub pending_request: Option<MessageId>,
    pub recipient: Option<AgentId>,
    pub waiting_ms: Option<i64>,
    pub stale: bool,
}

/// What is said of a task when it settles.
#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Account {
    pub summary: Option<String>,
    pub return_code: Option<i64>,
    pub error: Option<String>,
}

impl Account {
    pub(super) fn of_error(error: String) -> Self {
        Self {
            error: Some(error),
            ..Self::default()
        }
    }
}

impl Assignment {
    fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
        let requests: String = row.get("requests")?;
        let requests =
            serde_json::from_str(&requests).map_err(rusqlite::types::FromSqlError::other)?;
        Ok(Self {
            id: row.get("id")?,
            agent: row.get("agent")?,
            lifecycle: match row.get::<_, Option<Named<Outcome>>>("outcome")? {
                Some(Named(outcome)) => Lifecycle::Settled(outcome),
                None => Lifecycle::Open(requests),
            },
            account: Account {
                summary: row.get("summary")?,
                return_code: row.get("return_code")?,
                error: row.get("error")?,
            },
            deadline: row.get("deadline")?,
            cwd: row.get("cwd")?,
            observation: row.get("observation")?,
            request: row.get("request")?,
            recipient: row.get("recipient")?,
            asked: row.get("sent")?,
        })
    }

    /// The observation, as JSON. Observing reads the whole lane, so this never runs inside a write.
    pub fn observe(&self, context: &Context) -> Result<String> {
        let mut observation = Observation::of(context, Path::new(&self.cwd));
        if let Some(observation) = &mut observation {
            let project = Project::open(
                &context.within(Some(SNAPSHOT_TIME_LIMIT)),
                Path::new(&self.cwd),
            );
            match project.and_then(|it| snapshot::save_automatically(&it)) {
                Ok(saved) => observation.snapshot = saved.map(|it| it.id),
                Err(problem) => observation.snapshot_error = Some(problem.into()),
            }
        }
        context.cancel().check()?;
        Ok(serde_json::json!(observation).to_string())
    }
}

impl Herd {
    pub(super) fn assignment(&self, id: &str) -> Result<Assignment> {
        let found = self.store.first(
            select_assignments!("WHERE tasks.id = ?"),
            [id.trim()],
            Assignment::read,
        )?;
        found.ok_or_else(|| self.unknown_id("a task", id))
    }

    pub(super) fn latest_assignment(
        &self,
        agent: &AgentId,
        kind: AssignmentKind,
    ) -> Result<Option<Assignment>> {
        let sql = select_assignments!(
            "WHERE agent = ? AND is_prompt = ? ORDER BY tasks.rowid DESC LIMIT 1"
        );
        self.store.first(
            sql,
            (agent, kind == AssignmentKind::Prompt),
            Assignment::read,
        )
    }

    pub(super) fn open_assignment(
        &self,
        agent: &AgentId,
        kind: AssignmentKind,
    ) -> Result<Option<Assignment>> {
        Ok(self
            .latest_assignment(agent, kind)?
            .filter(|it| it.lifecycle.is_open()))
    }

    /// The caller's own assignment, if that assignment is open and waits for no reply.
    pub fn unfinished_assignment(&self) -> Result<Option<AssignmentId>> {
        let assignment = self.open_assignment(&self.me, AssignmentKind::Delegation)?;
        Ok(assignment
            .filter(|it| it.lifecycle.state() == State::Running)
            .map(|it| it.id))
    }

    /// For an assignment that settled without `done`, the first report observes the lane.
    pub(super) fn report(&self, mut assignment: Assignment) -> Result<AssignmentReport> {
        if !assignment.lifecycle.is_open() && assignment.observation.is_none() {
            self.keep_observation(&assignment.id, &assignment.observe(&self.context)?)?;
            assignment = self.assignment(assignment.id.as_str())?;
        }
        let waiting_ms = assignment.asked.map(|asked| (self.now() - asked).max(0));
        Ok(AssignmentReport {
            id: AssignmentId::keyed(Some(&assignment.id)),
            agent_id: assignment.agent,
            state: assignment.lifecycle.state(),
            account: assignment.account,
            observation: assignment
                .observation
                .and_then(|it| serde_json::from_str(&it).ok())
                .unwrap_or_default(),
            pending_request: assignment.request,
            recipient: assignment.recipient,
            waiting_ms,
            stale: waiting_ms.is_some_and(|it| it >= STALE_AFTER_MS),
        })
    }

    pub(super) fn keep_observation(
        &self,
        assignment: &AssignmentId,
        observation: &str,
    ) -> Result<()> {
        let sql = "UPDATE tasks SET observation = ? WHERE id = ? AND observation IS NULL";
        self.store.execute(sql, (observation, assignment)).map(drop)
    }
}
