//! Which herd this process belongs to, and as whom.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::store;
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::home::{self};
use crate::base::id::Id;
use crate::git::{Git, Store};

pub(super) const HERD: &str = "SHEPHERD_HERD";
pub(super) const AGENT: &str = "SHEPHERD_AGENT_ID";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Address {
    pub name: Id,
    pub(super) folder: PathBuf,
    /// `None` for the parent.
    pub(super) agent: Option<String>,
}

// An answer, in the form that both fronts give.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Report<'a, T> {
    schema: String,
    herd: &'a str,
    #[serde(flatten)]
    answer: &'a T,
}

impl Address {
    /// Unless the environment names a herd, each repository has one. Nothing is created.
    pub fn locate(context: &Context, here: &Path) -> Result<Self> {
        let name = context
            .variable_text(HERD)
            .unwrap_or_else(|| default_name(context, here));
        let name: Id = name.parse().map_err(|problem: Error| {
            Error::new(problem.code, format!("{HERD}: {}", problem.message))
        })?;
        Ok(Self {
            folder: context.home()?.path().join("herds").join(name.as_str()),
            name,
            agent: context.variable_text(AGENT),
        })
    }

    /// Every herd that has a database, as its parent sees it.
    pub(super) fn all(context: &Context) -> Result<Vec<Self>> {
        let of_folder = |folder: PathBuf| {
            Some(Self {
                name: folder.file_name()?.to_str()?.parse().ok()?,
                folder,
                agent: None,
            })
        };
        let folders = fs::children(&context.home()?.path().join("herds"))?.into_iter();
        Ok(folders.filter_map(of_folder).filter(Self::exists).collect())
    }

    /// Whether the environment names a herd, which is true for every spawned agent.
    pub fn is_named(context: &Context) -> bool {
        context.variable_text(HERD).is_some()
    }

    pub fn is_parent(&self) -> bool {
        self.agent.is_none()
    }

    pub fn exists(&self) -> bool {
        self.folder.join(store::FILE).exists()
    }

    pub fn require_parent(&self, action: &str) -> Result<()> {
        let message = format!("only the parent can {action}; ask it in a message to `parent`");
        match self.is_parent() {
            true => Ok(()),
            false => Err(Error::new(Code::NotPermitted, message)),
        }
    }

    pub fn report<'a, T>(&'a self, operation: &str, answer: &'a T) -> Report<'a, T> {
        Report {
            schema: format!("shepherd.herd-{operation}.v1"),
            herd: self.name.as_str(),
            answer,
        }
    }
}

fn default_name(context: &Context, here: &Path) -> String {
    match Git::locate(context).and_then(|git| Store::discover(&git, here)) {
        Ok(store) => name_for(store.common_dir()),
        Err(_) => "default".to_owned(),
    }
}

/// The name of a repository's own herd.
pub(super) fn name_for(common_dir: &Path) -> String {
    format!("repo-{}", home::short_hash(common_dir))
}
