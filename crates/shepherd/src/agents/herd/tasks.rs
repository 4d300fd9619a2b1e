//! Tasks and legacy prompts: handing them out, finishing them, and waiting for them.

use std::path::Path;
use std::time::Duration;

use rusqlite::Row;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::ids::{AgentId, Assignment, Keyed, MessageId, TaskId};
use super::lifecycle::{Claim, Event, Lifecycle, Outcome, State};
use super::messages::{Draft, Kind, check_size};
use super::settlement::Account;
use super::store::Named;
use super::{Herd, herd_command, requests};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::lane::status::Observation;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20 * 60);
const STALE_AFTER_MS: i64 = 5 * 60 * 1000;

/// With its oldest open request, in one statement, so that the two agree.
macro_rules! select_tasks {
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
pub(super) struct Task {
    pub id: TaskId,
    pub agent: AgentId,
    pub lifecycle: Lifecycle,
    pub account: Account,
    cwd: String,
    observation: Option<String>,
    request: Option<MessageId>,
    pub recipient: Option<AgentId>,
    asked: Option<i64>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TaskReport {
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

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Tasks {
    pub tasks: Vec<TaskReport>,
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

impl Task {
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
            cwd: row.get("cwd")?,
            observation: row.get("observation")?,
            request: row.get("request")?,
            recipient: row.get("recipient")?,
            asked: row.get("sent")?,
        })
    }

    /// As JSON. It reads the whole lane, so it never runs inside a write.
    fn observe(&self, context: &Context) -> Result<String> {
        let observation = Observation::of(context, Path::new(&self.cwd));
        context.cancel().check()?;
        Ok(serde_json::json!(observation).to_string())
    }
}

impl Tasks {
    pub fn all_completed(&self) -> bool {
        self.tasks
            .iter()
            .all(|it| it.state == State::Settled(Outcome::Completed))
    }
}

impl Herd {
    pub(super) fn task(&self, id: &str) -> Result<Task> {
        let found =
            self.store
                .first(select_tasks!("WHERE tasks.id = ?"), [id.trim()], Task::read)?;
        found.ok_or_else(|| self.unknown_id("a task", id))
    }

    pub(super) fn latest_task(&self, agent: &AgentId, kind: Assignment) -> Result<Option<Task>> {
        let sql =
            select_tasks!("WHERE agent = ? AND is_prompt = ? ORDER BY tasks.rowid DESC LIMIT 1");
        self.store
            .first(sql, (agent, kind == Assignment::Prompt), Task::read)
    }

    pub(super) fn open_task(&self, agent: &AgentId, kind: Assignment) -> Result<Option<Task>> {
        Ok(self
            .latest_task(agent, kind)?
            .filter(|it| it.lifecycle.is_open()))
    }

    /// The caller's own task, unless it has settled or waits for a reply.
    pub fn unfinished_task(&self) -> Result<Option<TaskId>> {
        let task = self.open_task(&self.me, Assignment::Task)?;
        Ok(task
            .filter(|it| it.lifecycle.state() == State::Running)
            .map(|it| it.id))
    }

    /// A task that settled without `done` has its lane observed by whoever reports it first.
    pub(super) fn report(&self, mut task: Task) -> Result<TaskReport> {
        if !task.lifecycle.is_open() && task.observation.is_none() {
            self.keep_observation(&task.id, &task.observe(&self.context)?)?;
            task = self.task(task.id.as_str())?;
        }
        let waiting_ms = task.asked.map(|asked| (self.now() - asked).max(0));
        Ok(TaskReport {
            id: TaskId::keyed(Some(&task.id)),
            agent_id: task.agent,
            state: task.lifecycle.state(),
            account: task.account,
            observation: task
                .observation
                .and_then(|it| serde_json::from_str(&it).ok())
                .unwrap_or_default(),
            pending_request: task.request,
            recipient: task.recipient,
            waiting_ms,
            stale: waiting_ms.is_some_and(|it| it >= STALE_AFTER_MS),
        })
    }

    fn keep_observation(&self, task: &TaskId, observation: &str) -> Result<()> {
        let sql = "UPDATE tasks SET observation = ? WHERE id = ? AND observation IS NULL";
        self.store.execute(sql, (observation, task)).map(drop)
    }

    pub fn delegate(&self, request: &requests::Delegate) -> Result<Assigned> {
        let timeout = request.timeout.map_or(DEFAULT_TIMEOUT, |it| it.0);
        self.assign(Assignment::Task, &request.target, &request.task, timeout)
    }

    pub fn prompt(&self, request: &requests::Prompt) -> Result<Assigned> {
        self.assign(
            Assignment::Prompt,
            &request.id,
            &request.message,
            DEFAULT_TIMEOUT,
        )
    }

    fn assign(
        &self,
        kind: Assignment,
        agent: &str,
        text: &str,
        timeout: Duration,
    ) -> Result<Assigned> {
        self.address.require_parent("hand out work")?;
        let id = TaskId::fresh(kind);
        self.store.write(|| {
            let agent = self.present_agent(agent)?;
            if let Some(open) = self.open_task(&agent.id, kind)? {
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
                Kind::Task
            };
            Ok(Assigned {
                message_id: self.accept(&Draft::new(kind, &self.me, &agent.id, Some(&id), text))?,
                id: TaskId::keyed(Some(&id)),
                agent_id: agent.id,
                state: State::Running,
            })
        })
    }

    pub fn done(&self, request: &requests::Done) -> Result<TaskReport> {
        check_size("the summary", &request.summary)?;
        let error = request.error.clone().filter(|it| !it.trim().is_empty());
        check_size("the error", error.as_deref().unwrap_or_default())?;
        let has_no_fault = error.is_none() && request.return_code.unwrap_or(0) == 0;
        let claim = match request.ok.unwrap_or(has_no_fault) {
            _ if request.blocked => Claim::Blocked,
            true => Claim::Success,
            false => Claim::Failure,
        };
        let task = self.task(&request.task_id)?;
        let event = Event::Done {
            by_owner: task.agent == self.me,
            claim,
        };
        if self.foresee(&task, &event)? != task.lifecycle {
            // Before the task settles, while the agent still has to leave its lane alone.
            let observation = task.observe(&self.context)?;
            let account = Account {
                summary: Some(request.summary.clone()),
                return_code: request.return_code,
                error,
            };
            self.store.write(|| {
                self.advance(&task.id, &event, &account)?;
                self.keep_observation(&task.id, &observation)
            })?;
        }
        self.report(self.task(task.id.as_str())?)
    }

    /// Each completion will arrive in the caller's inbox, also that of a task that has settled.
    pub fn watch(&self, ids: &[String]) -> Result<Tasks> {
        self.store.write(|| {
            for id in ids {
                let task = self.task(id)?;
                let sql = "INSERT OR IGNORE INTO watches (task, watcher) VALUES (?, ?)";
                let is_new = self.store.execute(sql, (&task.id, &self.me))? > 0;
                if is_new && !task.lifecycle.is_open() {
                    self.announce(&task, &self.me)?;
                }
            }
            Ok(())
        })?;
        self.reports(ids)
    }

    /// It ends early if the time runs out, or if a task is stuck on a question that the caller has
    /// not read, since then nothing would ever happen.
    pub fn wait(&self, request: &requests::Wait) -> Result<Tasks> {
        self.wait_for(request.timeout.map(|it| it.0), || {
            let tasks = request
                .id
                .iter()
                .map(|id| self.task(id))
                .collect::<Result<Vec<_>>>()?;
            let sql = "SELECT count(*) FROM requests JOIN messages ON id = message
                       WHERE requests.task = ? AND recipient = ? AND NOT is_read";
            let mut needs_me = false;
            for task in tasks
                .iter()
                .filter(|it| it.lifecycle.state() == State::Waiting)
            {
                needs_me |= self.store.value::<bool>(sql, (&task.id, &self.me))?;
            }
            Ok((needs_me || tasks.iter().all(|it| !it.lifecycle.is_open())).then_some(()))
        })?;
        self.reports(&request.id)
    }

    fn reports(&self, ids: &[String]) -> Result<Tasks> {
        let tasks = ids.iter().map(|id| self.report(self.task(id)?));
        Ok(Tasks {
            tasks: tasks.collect::<Result<_>>()?,
        })
    }

    /// Settles the legacy prompt that the caller has read, since its turn is over.
    pub fn end_turn(&self, last_words: Option<&str>) -> Result<()> {
        let Some(prompt) = self.open_task(&self.me, Assignment::Prompt)? else {
            return Ok(());
        };
        let sql = "SELECT count(*) FROM messages WHERE recipient = ? AND task = ? AND NOT is_read";
        let is_unread = self.store.value::<bool>(sql, (&self.me, &prompt.id))?;
        if is_unread || prompt.lifecycle.state() == State::Waiting {
            return Ok(());
        }
        let done = requests::Done {
            task_id: prompt.id.to_string(),
            summary: crate::base::text::start_of(
                last_words.unwrap_or_default(),
                super::messages::MAX_BYTES,
            )
            .to_owned(),
            ok: None,
            return_code: None,
            error: None,
            blocked: false,
        };
        self.done(&done).map(drop)
    }
}
