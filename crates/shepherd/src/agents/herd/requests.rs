//! What the herd's operations take. The command line and the MCP tools both parse into these, so
//! the two have the same arguments and the same help.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use clap::{Args, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Spawn {
    /// The name of an agent definition
    pub agent: String,
    /// What this agent is for, in a few words
    #[arg(long, default_value = "", hide_default_value = true)]
    pub label: String,
    /// Where its pane goes; by default, in a background tab
    #[arg(long, value_enum)]
    pub placement: Option<Placement>,
    /// The folder to start in, usually a lane; by default, the current one
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// The branch of the lane to start in; the lane is added if there is none
    #[arg(long, value_name = "BRANCH", conflicts_with = "cwd")]
    pub lane: Option<String>,
    /// Have the kernel refuse the agent's writes to every other checkout
    #[arg(long)]
    #[serde(default)]
    pub fence: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
#[schemars(inline)]
pub(crate) enum Placement {
    #[value(alias = "pane-right")]
    PaneRight,
    #[value(alias = "pane-down")]
    PaneDown,
    #[default]
    Tab,
    Workspace,
}

#[derive(Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Delegate {
    /// The agent's id or label
    pub target: String,
    /// What to do
    #[arg(allow_hyphen_values = true)]
    pub task: String,
    /// Minutes until the task times out; 20 by default
    #[arg(long, value_name = "MINUTES")]
    pub timeout: Option<Minutes>,
}

#[derive(Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Prompt {
    /// The agent's id or label
    pub id: String,
    /// What to answer in one turn
    #[arg(allow_hyphen_values = true)]
    pub message: String,
}

#[derive(Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Message {
    /// An agent's id or label, or `parent`
    pub target: String,
    /// The text, of at most 64 KiB
    #[arg(allow_hyphen_values = true)]
    pub message: String,
    /// The task that it is about
    #[arg(long, value_name = "ID", alias = "task")]
    pub task_id: Option<String>,
    /// Any name that groups messages
    #[arg(long, value_name = "NAME", alias = "thread")]
    pub thread_id: Option<String>,
    /// The id of the message that this one answers
    #[arg(long, value_name = "ID")]
    pub reply_to: Option<String>,
    /// Make the task wait until this message has a reply
    #[arg(long)]
    #[serde(default)]
    pub expects_reply: bool,
    /// When a busy agent gets it: after its turn (followUp, the default) or its next tool call
    #[arg(long, value_enum, ignore_case = true)]
    pub delivery: Option<Delivery>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ValueEnum,
)]
#[serde(rename_all = "camelCase")]
#[value(rename_all = "camelCase")]
#[schemars(inline)]
pub(crate) enum Delivery {
    #[default]
    #[value(alias = "follow-up")]
    FollowUp,
    Steer,
}

#[derive(Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Done {
    /// The task's id
    #[arg(value_name = "TASK")]
    pub task_id: String,
    /// What was done, and what was not
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub summary: String,
    /// Whether it succeeded; by default, true unless there is an error or a return code other than 0
    #[arg(long, value_name = "BOOL")]
    pub ok: Option<bool>,
    /// The exit code of the work, if it has one
    #[arg(long, value_name = "CODE", allow_negative_numbers = true)]
    pub return_code: Option<i64>,
    /// What went wrong
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub error: Option<String>,
    /// The task cannot go on without somebody else
    #[arg(long)]
    #[serde(default)]
    pub blocked: bool,
}

#[derive(Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct OneAgent {
    /// The agent's id or label
    pub id: String,
}

#[derive(Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Read {
    /// An agent's id, name or label, or the id of its pane
    pub name: String,
    /// How many of the last lines; 40 by default
    #[arg(long)]
    pub lines: Option<u32>,
    /// The screen alone, or with what has scrolled off it; by default, recent-unwrapped
    #[arg(long, value_enum)]
    pub source: Option<Source>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub(crate) enum Source {
    Visible,
    Recent,
    #[default]
    RecentUnwrapped,
}

#[derive(Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Watch {
    /// The ids of tasks or prompts
    #[arg(required = true, value_name = "TASK")]
    #[serde(deserialize_with = "OneOrMany::list")]
    #[schemars(with = "OneOrMany")]
    pub id: Vec<String>,
}

#[derive(Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Wait {
    /// The ids of tasks or prompts
    #[arg(required = true, value_name = "TASK")]
    #[serde(deserialize_with = "OneOrMany::list")]
    #[schemars(with = "OneOrMany")]
    pub id: Vec<String>,
    /// Minutes after which to stop waiting; the tasks go on
    #[arg(long, value_name = "MINUTES")]
    pub timeout: Option<Minutes>,
}

#[derive(Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReadInbox {
    /// Block until there is a message
    #[arg(long)]
    #[serde(default)]
    pub wait: bool,
    /// Minutes after which to stop waiting
    #[arg(long, value_name = "MINUTES", requires = "wait")]
    pub timeout: Option<Minutes>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`id` must be an id or a list of ids")]
#[schemars(inline)]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl OneOrMany {
    fn list<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
        match Self::deserialize(input)? {
            Self::One(id) => Ok(vec![id]),
            Self::Many(ids) if ids.is_empty() => {
                Err(serde::de::Error::custom("`id` is an empty list"))
            }
            Self::Many(ids) => Ok(ids),
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(inline)]
pub(crate) struct Minutes(pub Duration);

const NOT_MINUTES: &str = "a timeout is a number of minutes above zero, and at most a year";

impl TryFrom<f64> for Minutes {
    type Error = &'static str;

    fn try_from(minutes: f64) -> Result<Self, Self::Error> {
        match minutes > 0.0 && minutes <= 365.0 * 24.0 * 60.0 {
            true => Ok(Self(Duration::from_secs_f64(minutes * 60.0))),
            false => Err(NOT_MINUTES),
        }
    }
}

impl FromStr for Minutes {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let time = crate::base::text::duration(text, Duration::from_mins(1))
            .ok_or("expected a number of minutes above zero, or a time such as 90s or 5m")?;
        (time.as_secs_f64() / 60.0).try_into()
    }
}
