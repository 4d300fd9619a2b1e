//! Where the herd looks for agent definitions.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::document::{Document, get};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::home::Home;
use crate::base::text::name_of;

const SECTION: &str = "herd";
const SCOPE: &str = "agentScope";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub(crate) enum AgentScope {
    User,
    Project,
    Both,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct HerdSettings {
    schema: &'static str,
    pub agent_scope: AgentScope,
    pub file: PathBuf,
}

impl HerdSettings {
    /// `repository` is the canonical path of a main worktree, or of a bare repository.
    pub fn load(home: &Home, repository: Option<&Path>) -> Result<Self> {
        Self::read(&Document::load(home)?, repository)
    }

    pub fn set_scope(
        context: &Context,
        repository: Option<&Path>,
        scope: AgentScope,
    ) -> Result<Self> {
        Document::update(context, |document| {
            document.set(SECTION, repository, SCOPE, name_of(&scope).into());
            Self::read(document, repository)
        })
    }

    fn read(document: &Document, repository: Option<&Path>) -> Result<Self> {
        let mut agent_scope = AgentScope::Both;
        for section in document.sections(SECTION, repository) {
            document.check_keys(section, &[SCOPE])?;
            if let Some(item) = get(section, SCOPE) {
                let named = item
                    .as_str()
                    .and_then(|it| AgentScope::from_str(it.trim(), true).ok());
                agent_scope = named.ok_or_else(|| {
                    document.invalid(format!("{SCOPE} must be \"user\", \"project\" or \"both\""))
                })?;
            }
        }
        Ok(Self {
            schema: "shepherd.settings-herd.v1",
            agent_scope,
            file: document.path.clone(),
        })
    }
}
