//! The tools. Each parses its arguments, makes one library call, and gives the report.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use rmcp::handler::server::common::schema_for_input;
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::lane_tools;
use super::unfinished::{Answer, CALL_AGAIN};
use crate::actions::lane_check;
use crate::agents::herd::{
    Address, Catalog, Herd, Parcel, Selection, agents_in, has_shell, requests,
};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::lane::project::Project;
use crate::lane::settings::AgentScope;
use crate::lane::status::{self, Board, Detail};

/// Hosts tend to give up on a call after a minute.
const STATUS_TIME_LIMIT: Duration = Duration::from_secs(50);

type Handler = dyn Fn(&mut Call, JsonObject) -> Result<Value> + Send + Sync;

pub(super) struct Tool {
    pub listing: rmcp::model::Tool,
    pub is_ordered: bool,
    /// Whether its work goes on after the answer "still running".
    pub is_resumable: bool,
    /// Whether urgent messages ride along with its result.
    carries_news: bool,
    handler: Box<Handler>,
}

/// One call of a tool.
pub(super) struct Call {
    address: Address,
    pub here: PathBuf,
    pub context: Context,
    /// How long the host can be kept waiting.
    patience: Duration,
    /// The messages that the answer holds.
    parcel: Option<Parcel>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Discover {
    action: Action,
    /// Which definitions `agents` lists; by default, those that the settings allow
    agent_scope: Option<AgentScope>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum Action {
    Agents,
    Herd,
    Prune,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Status {
    /// Any folder of the project; by default, the current one
    root: Option<PathBuf>,
    /// One lane, by branch or path; by default, all
    lane: Option<String>,
    /// The ref to compare with; by default, the ledger's base, else the default branch
    base: Option<String>,
    /// Read every byte, and not only what has changed since the last look
    #[serde(default)]
    full: bool,
    /// Seconds after which the unfinished lanes are given as unknown; by default, 50
    timeout: Option<std::num::NonZero<u64>>,
}

pub(super) fn offered(context: &Context, is_parent: bool, required_checks_only: bool) -> Vec<Tool> {
    let own = if is_parent { for_parent() } else { for_child() };
    let on_lanes = lane_tools::offered(has_shell(context), required_checks_only);
    own.into_iter().chain(for_both()).chain(on_lanes).collect()
}

fn for_parent() -> Vec<Tool> {
    vec![
        Tool::new(
            "shepherd",
            "Lists the agent definitions (agents) or the spawned agents (herd), or forgets the dead and closed ones (prune).",
            |call, request: Discover| match request.action {
                Action::Agents => call.reply("agents", Catalog::discover(&call.context, &call.here, request.agent_scope)),
                Action::Herd => call.reply("list", call.herd()?.list()),
                Action::Prune => call.reply("prune", call.herd()?.prune()),
            },
        ),
        Tool::new(
            "shepherd_spawn",
            "Starts an idle agent in a tmux pane, and gives its agentId. Its definition sets its model and prompt. With lane, it adds that lane if need be.",
            |call, request| call.reply("spawn", call.herd()?.spawn(&request, &call.here)),
        )
        .resumable(),
        Tool::new(
            "shepherd_delegate",
            "Gives an agent a task, and returns its taskId at once. An agent has one task at a time.",
            |call, request| call.reply("delegate", call.herd()?.delegate(&request)),
        ),
        Tool::new(
            "shepherd_prompt",
            "Deprecated: use shepherd_delegate. Sends a message that completes when the agent's turn ends.",
            |call, request| call.reply("prompt", call.herd()?.prompt(&request)),
        ),
        Tool::new(
            "shepherd_watch",
            "Returns at once. Each task's completion then arrives as a notification, and in `completions` of your next result.",
            |call, request: requests::Watch| call.reply("watch", call.herd()?.watch(&request.id)),
        )
        .without_news(),
        Tool::new(
            "shepherd_wait",
            "Blocks until all the tasks have settled, or one has a question for you in your inbox. Within a minute it returns anyway, with stillRunning; then call it again.",
            |call, mut request: requests::Wait| {
                let (start, is_cut) = (Instant::now(), call.cut_short(&mut request.timeout));
                let waited = call.herd()?.wait(&request)?;
                let is_cut = is_cut && waited.is_any_open && start.elapsed() >= call.patience;
                let mut report = call.reply("wait", Ok(waited))?;
                if is_cut {
                    report["advice"] = CALL_AGAIN.into();
                }
                Ok(report)
            },
        )
        .read_only(),
        Tool::new(
            "shepherd_status",
            "Shows an agent and its task: the state, the reply that it waits for, and whether that is stale.",
            |call, request: requests::OneAgent| call.reply("status", call.herd()?.status(&request.id)),
        )
        .read_only(),
        Tool::new("shepherd_read", "Gives the last lines of an agent's terminal, for diagnosis.", |call, request| {
            call.reply("read", call.herd()?.read(&request))
        })
        .read_only(),
        Tool::new(
            "shepherd_close",
            "Ends an agent and its pane, cancels its task and prompt, and clears its requests.",
            |call, request: requests::OneAgent| call.reply("close", call.herd()?.close(&request.id)),
        ),
    ]
}

fn for_child() -> Vec<Tool> {
    vec![Tool::new(
        "shepherd_done",
        "Finishes your task; nothing else completes it. Shepherd adds what it sees in your lane. A repeat changes nothing.",
        |call, request| call.reply("done", call.herd()?.done(&request)),
    )]
}

fn for_both() -> Vec<Tool> {
    vec![
        Tool::new(
            "shepherd_message",
            "Sends a message, and gives its messageId. With expectsReply, the task waits until a message has that id as replyTo.",
            |call, request| call.reply("message", call.herd()?.message(&request)),
        ),
        Tool {
            is_ordered: false,
            carries_news: false,
            ..Tool::new("shepherd_inbox", "Takes your unread messages, oldest first. Call it again while `remaining` is above 0. A wait ends within a minute. If a message is cut, read its `file`.", |call, mut request: requests::ReadInbox| {
                call.cut_short(&mut request.timeout);
                let parcel = call.herd()?.inbox(&request, Selection::PAGE)?;
                let answer = call.reply("inbox", Ok(&parcel.inbox));
                call.parcel = Some(parcel);
                answer
            })
        },
        Tool::new(
            "lane-check",
            "Proves a lane's identity, and reads every tracked file to find work that git status misses. Give run and name, or the five values of the identity. Null means unknown.",
            |call, mut flags: lane_check::Flags| {
                flags.root = flags.root.map(|it| call.here.join(it));
                to_json(&flags.run(&call.context))
            },
        )
        .read_only(),
        Tool::new("status", "Shows every worktree's work, checks, scope and conflicts, and what to do next.", |call, request: Status| {
            let timeout = request.timeout.map(|it| Duration::from_secs(it.get()));
            let context = call.context.within(timeout.or(Some(STATUS_TIME_LIMIT)));
            let project = Project::open(&context, &call.here.join(request.root.unwrap_or_default()))?;
            let board = Board::for_display(&project, request.base.as_deref(), request.full)?.with_activity(agents_in);
            let lanes = board.statuses(&project.select(request.lane.as_deref())?, Detail::Everything);
            to_json(&status::Report::of(&board.overview(), project.repository(), &lanes))
        })
        .read_only(),
    ]
}

impl Tool {
    pub fn new<A: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        about: &'static str,
        handle: fn(&mut Call, A) -> Result<Value>,
    ) -> Self {
        let parse_and_handle = move |call: &mut Call, mut arguments: JsonObject| {
            // Models often send null for an omitted argument.
            arguments.retain(|_, value| !value.is_null());
            let request =
                serde_path_to_error::deserialize(Value::from(arguments)).map_err(|error| {
                    Error::new(
                        Code::InvalidValue,
                        format!("wrong arguments for {name}: {error}"),
                    )
                })?;
            handle(call, request)
        };
        Self {
            listing: rmcp::model::Tool::new(
                name,
                about,
                schema_for_input::<A>().unwrap_or_default(),
            ),
            is_ordered: true,
            is_resumable: false,
            carries_news: true,
            handler: Box::new(parse_and_handle),
        }
    }

    fn without_news(self) -> Self {
        Self {
            carries_news: false,
            ..self
        }
    }

    pub fn unordered(self) -> Self {
        Self {
            is_ordered: false,
            ..self
        }
    }

    pub fn resumable(self) -> Self {
        Self {
            is_resumable: true,
            ..self
        }
    }

    pub fn read_only(mut self) -> Self {
        self.listing.annotations = Some(ToolAnnotations::new().read_only(true));
        self.is_ordered = false;
        self
    }
}

impl Call {
    pub fn new(context: Context, address: Address, here: PathBuf, patience: Duration) -> Self {
        Self {
            context,
            patience,
            address,
            here,
            parcel: None,
        }
    }

    /// The tool's report, and the messages that it holds.
    pub fn answer(mut self, tool: &Tool, arguments: JsonObject) -> Answer {
        Ok(((tool.handler)(&mut self, arguments)?, self.parcel))
    }

    /// Adds the urgent messages for which there is room, and the number of the others.
    pub fn add_news(
        mut self,
        tool: &Tool,
        (mut answer, parcel): (Value, Option<Parcel>),
    ) -> Answer {
        self.parcel = parcel;
        let carries_news = tool.carries_news && self.address.exists();
        let urgent = Selection {
            urgent_only: true,
            bytes: (Selection::PAGE.bytes).saturating_sub(answer.to_string().len()),
            takes_one: false,
        };
        // The call has had its effect, so the call must not fail now.
        if let Some(report) = answer.as_object_mut().filter(|_| carries_news)
            && let Ok(parcel) = self.herd().and_then(|herd| herd.take(urgent))
        {
            let letters = || parcel.inbox.messages.iter();
            let settled = Vec::from_iter(letters().filter_map(|it| it.completion.as_ref()));
            let steering = Vec::from_iter(letters().filter(|it| it.completion.is_none()));
            report.insert("completions".into(), json!(settled));
            report.insert("messages".into(), json!(steering));
            report.insert("inbox".into(), parcel.inbox.remaining.into());
            self.parcel = Some(parcel);
        }
        Ok((answer, self.parcel))
    }

    /// Keeps a wait within the host's patience. Says whether that made it shorter.
    fn cut_short(&self, timeout: &mut Option<requests::Minutes>) -> bool {
        let is_longer = timeout.is_none_or(|it| it.0 > self.patience);
        if is_longer {
            *timeout = Some(requests::Minutes(self.patience));
        }
        is_longer
    }

    fn herd(&self) -> Result<Herd> {
        Herd::open(&self.context, &self.address)
    }

    fn reply(&self, operation: &str, answer: Result<impl Serialize>) -> Result<Value> {
        to_json(&self.address.report(operation, &answer?))
    }
}

pub(super) fn to_json(report: &impl Serialize) -> Result<Value> {
    serde_json::to_value(report).map_err(Error::not_json)
}
