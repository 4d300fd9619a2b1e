//! One `worktree` section as it is written, for an editor that shows and saves it whole.

use std::num::NonZero;
use std::path::Path;

use sha2::{Digest, Sha256};
use toml_edit::{Item, Value};

use super::document::{Document, get};
use super::worktree::{
    CREATE, DEFAULT_TIMEOUT_MS, DISPOSABLE, POST_CREATE, SECTION, TIMEOUT, WorktreeSettings,
    strings,
};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::home::Home;

/// `None` is not set here. For a repository, an empty command turns the user's own command off.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct WorktreeSection {
    pub create_command: Option<String>,
    pub post_create_command: Option<String>,
    pub timeout_ms: Option<NonZero<u32>>,
    pub disposable: Vec<String>,
}

impl WorktreeSection {
    /// The user's own section, or the override for `repository`.
    pub fn load(home: &Home, repository: Option<&Path>) -> Result<Self> {
        Self::read(&Document::load(home)?, repository)
    }

    /// Changes whenever a value does.
    pub fn revision(&self) -> String {
        const_hex::encode(&Sha256::digest(format!("{self:?}"))[..8])
    }

    /// Saves the values that differ, unless the section is no longer at the revision `seen`.
    pub fn replace(&self, context: &Context, repository: Option<&Path>, seen: &str) -> Result<()> {
        Document::update(context, |document| {
            let old = Self::read(document, repository)?;
            if old.revision() != seen {
                let message = "the settings have changed since they were shown";
                return Err(Error::new(Code::WouldOverwrite, message).at(&document.path));
            }
            match repository.filter(|_| *self == Self::default()) {
                Some(repository) => document.remove_override(SECTION, repository),
                None => self.write_over(&old, document, repository),
            }
            WorktreeSettings::read(document, repository).map(drop)
        })
    }

    fn read(document: &Document, repository: Option<&Path>) -> Result<Self> {
        // That checks every type.
        WorktreeSettings::read(document, repository)?;
        let item = |key| get(document.section(SECTION, repository)?, key);
        let command = |key| match item(key)?.as_str()? {
            blank if blank.trim().is_empty() => repository.map(|_| String::new()),
            command => Some(command.to_owned()),
        };
        let timeout = item(TIMEOUT).and_then(Item::as_integer);
        Ok(Self {
            create_command: command(CREATE),
            post_create_command: command(POST_CREATE),
            timeout_ms: timeout.and_then(|it| NonZero::new(it.try_into().ok()?)),
            disposable: item(DISPOSABLE).and_then(strings).unwrap_or_default(),
        })
    }

    fn write_over(&self, old: &Self, document: &mut Document, repository: Option<&Path>) {
        let mut write = |key, new: Option<Value>, built_in: Value| match (new, repository) {
            (Some(value), _) => document.set(SECTION, repository, key, value),
            // The key keeps its place, and so its comments.
            (None, None) => document.set(SECTION, None, key, built_in),
            (None, Some(repository)) => document.unset(SECTION, repository, key),
        };
        for (key, new, old) in [
            (CREATE, &self.create_command, &old.create_command),
            (
                POST_CREATE,
                &self.post_create_command,
                &old.post_create_command,
            ),
        ] {
            if new != old {
                write(key, new.as_ref().map(Value::from), "".into());
            }
        }
        if self.timeout_ms != old.timeout_ms {
            let new = self.timeout_ms.map(|it| i64::from(it.get()).into());
            write(TIMEOUT, new, i64::from(DEFAULT_TIMEOUT_MS).into());
        }
        if self.disposable != old.disposable {
            document.set_list(SECTION, repository, DISPOSABLE, &self.disposable);
        }
    }
}
