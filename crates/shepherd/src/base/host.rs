//! The agent programs that Shepherd knows how to start and to plug into.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::context::Context;

/// Names the host in which this process runs. A carrier sets this variable for its MCP server.
pub(crate) const VARIABLE: &str = "SHEPHERD_HOST";

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Host {
    Claude,
    Codex,
    Pi,
}

impl Host {
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Pi];

    /// Also the name of its program.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Pi => "pi",
        }
    }

    /// The host that this process runs in, or else the first that is installed.
    pub fn at_hand(context: &Context) -> Self {
        let named = context
            .variable_text(VARIABLE)
            .and_then(|it| Self::named(&it));
        let installed = || {
            Self::ALL
                .into_iter()
                .find(|it| context.find_program(it.name()).is_some())
        };
        named.or_else(installed).unwrap_or(Self::Claude)
    }

    pub fn named(name: &str) -> Option<Self> {
        let is_it = |host: &Self| host.name().eq_ignore_ascii_case(name.trim());
        Self::ALL.into_iter().find(is_it)
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
