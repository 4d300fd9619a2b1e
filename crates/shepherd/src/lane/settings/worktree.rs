//! How worktrees are provisioned and removed.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use toml_edit::{Item, TableLike, Value};

use super::document::{Document, get};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::home::Home;
use crate::lane::records::AllowedPaths;

pub(super) const SECTION: &str = "worktree";
pub(super) const CREATE: &str = "createCommand";
pub(super) const POST_CREATE: &str = "postCreateCommand";
pub(super) const TIMEOUT: &str = "commandTimeoutMs";
pub(super) const DISPOSABLE: &str = "disposable";
pub(super) const DEFAULT_TIMEOUT_MS: u32 = 300_000;

/// The settings in force: the user's, under any override for one repository.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct WorktreeSettings {
    schema: &'static str,
    pub create_command: Option<String>,
    pub post_create_command: Option<String>,
    pub command_timeout_ms: u32,
    /// Globs for ignored files that removal may delete, beside the well-known build caches.
    pub disposable: Vec<String>,
    pub repository: Option<PathBuf>,
    /// Every repository that has an override.
    pub overrides: Vec<String>,
    pub file: PathBuf,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Update {
    /// First goes back to the built-in flow, or for a repository, to the user's settings.
    pub clear: bool,
    /// An empty command means none.
    pub create_command: Option<String>,
    pub post_create_command: Option<String>,
    pub timeout_ms: Option<NonZero<u32>>,
}

impl WorktreeSettings {
    /// `repository` is the canonical path of a main worktree, or of a bare repository.
    pub fn load(home: &Home, repository: Option<&Path>) -> Result<Self> {
        Self::read(&Document::load(home)?, repository)
    }

    pub fn update(context: &Context, repository: Option<&Path>, update: &Update) -> Result<Self> {
        Document::update(context, |document| {
            match repository.filter(|_| update.clear) {
                Some(repository) => document.remove_override(SECTION, repository),
                None if update.clear => reset(document),
                None => {}
            }
            let values = [
                (CREATE, update.create_command.as_ref().map(Value::from)),
                (
                    POST_CREATE,
                    update.post_create_command.as_ref().map(Value::from),
                ),
                (
                    TIMEOUT,
                    update.timeout_ms.map(|it| i64::from(it.get()).into()),
                ),
            ];
            for (key, value) in values {
                value
                    .into_iter()
                    .for_each(|value| document.set(SECTION, repository, key, value));
            }
            Self::read(document, repository)
        })
    }

    pub(super) fn read(document: &Document, repository: Option<&Path>) -> Result<Self> {
        let mut settings = Self {
            schema: "shepherd.settings-worktree.v1",
            create_command: None,
            post_create_command: None,
            command_timeout_ms: DEFAULT_TIMEOUT_MS,
            disposable: Vec::new(),
            repository: repository.map(Path::to_owned),
            overrides: document
                .repositories()
                .into_iter()
                .filter(|it| document.section(SECTION, Some(Path::new(it))).is_some())
                .map(str::to_owned)
                .collect(),
            file: document.path.clone(),
        };
        for section in document.sections(SECTION, repository) {
            settings.overlay(document, section)?;
        }
        Ok(settings)
    }

    fn overlay(&mut self, document: &Document, section: &dyn TableLike) -> Result<()> {
        document.check_keys(section, &[CREATE, POST_CREATE, TIMEOUT, DISPOSABLE])?;
        let wrong = |key, what| document.invalid(format!("{key} must be {what}"));
        for (key, command) in [
            (CREATE, &mut self.create_command),
            (POST_CREATE, &mut self.post_create_command),
        ] {
            if let Some(item) = get(section, key) {
                let text = item.as_str().ok_or_else(|| wrong(key, "a string"))?;
                *command = Some(text.to_owned()).filter(|it| !it.trim().is_empty());
            }
        }
        if let Some(item) = get(section, TIMEOUT) {
            let timeout = item
                .as_integer()
                .and_then(|it| u32::try_from(it).ok())
                .filter(|it| *it > 0);
            self.command_timeout_ms = timeout.ok_or_else(|| {
                wrong(
                    TIMEOUT,
                    "a whole number of milliseconds above zero, without quotes",
                )
            })?;
        }
        if let Some(item) = get(section, DISPOSABLE) {
            let globs = strings(item).ok_or_else(|| wrong(DISPOSABLE, "a list of strings"))?;
            check_disposable(&globs).map_err(|it| document.invalid(it))?;
            self.disposable.extend(globs);
        }
        Ok(())
    }
}

/// Says what is wrong with the first unsound glob.
pub(crate) fn check_disposable(globs: &[String]) -> Result<(), String> {
    let is_sound = |glob: &String| {
        glob.contains(|c| !matches!(c, '/' | '.'))
            && AllowedPaths::new(std::slice::from_ref(glob)).is_ok()
    };
    match globs.iter().find(|it| !is_sound(it)) {
        Some(glob) => Err(format!(
            "{DISPOSABLE} has {glob:?}; give globs for paths below the top level, with no negation"
        )),
        None => Ok(()),
    }
}

/// Keys keep their places, and so their comments.
fn reset(document: &mut Document) {
    let defaults = [
        (CREATE, Value::from("")),
        (POST_CREATE, "".into()),
        (TIMEOUT, i64::from(DEFAULT_TIMEOUT_MS).into()),
    ];
    for (key, value) in defaults {
        if document
            .section(SECTION, None)
            .and_then(|it| get(it, key))
            .is_some()
        {
            document.set(SECTION, None, key, value);
        }
    }
}

pub(super) fn strings(item: &Item) -> Option<Vec<String>> {
    item.as_array()?
        .iter()
        .map(|it| Some(it.as_str()?.trim().to_owned()))
        .collect()
}
