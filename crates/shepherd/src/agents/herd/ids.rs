//! The opaque handles of one herd.

use std::fmt;

use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! handle {
    ($(#[$attribute:meta])* $name:ident) => {
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
        $(#[$attribute])*
        pub(crate) struct $name(String);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }

        impl ToSql for $name {
            fn to_sql(&self, parameter: Assign<'_>) -> rusqlite::Result<()> {
                self.0.to_sql(parameter)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                String::column_result(value).map(Self)
            }
        }
    };
}

handle!(
    /// A spawned agent, or the parent.
    AgentId
);
handle!(
    /// A task, or a legacy prompt.
    #[schemars(rename = "TaskId")]
    AssignmentId
);
handle!(MessageId);

/// An agent can have one of each open at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum AssignmentKind {
    Delegation,
    Prompt,
}

const PARENT: &str = "parent";
const PROMPT: &str = "prompt";

fn fresh(kind: &str) -> String {
    format!(
        "{kind}-{}",
        const_hex::encode(&uuid::Uuid::new_v4().as_bytes()[..6])
    )
}

impl AgentId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn fresh() -> Self {
        Self(fresh("agent"))
    }

    pub fn parent() -> Self {
        Self(PARENT.into())
    }

    pub fn is_parent(&self) -> bool {
        self.0 == PARENT
    }
}

impl AssignmentId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn fresh(kind: AssignmentKind) -> Self {
        Self(fresh(match kind {
            AssignmentKind::Delegation => "task",
            AssignmentKind::Prompt => PROMPT,
        }))
    }

    pub fn is_prompt(&self) -> bool {
        self.0.starts_with(PROMPT)
    }

    /// As the keys `taskId` and `promptId`, of which one is null.
    pub fn keyed(id: Option<&Self>) -> Keyed {
        Keyed {
            task_id: id.filter(|it| !it.is_prompt()).cloned(),
            prompt_id: id.filter(|it| it.is_prompt()).cloned(),
        }
    }
}

impl MessageId {
    pub fn fresh() -> Self {
        Self(fresh("message"))
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Keyed {
    pub task_id: Option<AssignmentId>,
    pub prompt_id: Option<AssignmentId>,
}

impl Keyed {
    pub fn either(&self) -> Option<&AssignmentId> {
        self.task_id.as_ref().or(self.prompt_id.as_ref())
    }
}

pub(super) fn is_pane_id(text: &str) -> bool {
    text.strip_prefix('%')
        .is_some_and(|it| it.parse::<u32>().is_ok())
}
