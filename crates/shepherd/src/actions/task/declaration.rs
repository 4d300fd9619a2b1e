//! A task's command, arguments and grants.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::id::Id;
use crate::base::text::letters;

const FOLDER: &str = ".shepherd/tasks";

/// What a task may do to a whole bound folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", try_from = "String")]
pub enum Grant {
    /// Writes are refused.
    ReadOnly,
    /// Writes are kept apart, until they are selected.
    ReadWrite,
}

impl Grant {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::ReadOnly => "read-only",
            Self::ReadWrite => "read-write",
        }
    }
}

impl TryFrom<String> for Grant {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match letters(&text).as_str() {
            "readonly" | "ro" => Ok(Self::ReadOnly),
            "readwrite" | "rw" => Ok(Self::ReadWrite),
            _ => Err(format!(
                "{text:?} is no grant; expected \"read-only\" or \"read-write\""
            )),
        }
    }
}

/// A command, its arguments, and one grant for each of its folders.
#[derive(Clone, Debug)]
pub struct Task {
    pub(crate) name: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) command: Vec<String>,
    pub(crate) grants: Vec<(String, Grant)>,
    pub(crate) arguments: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TaskFile {
    #[serde(default, rename = "version")]
    _version: fs::Version1,
    description: Option<String>,
    command: Vec<String>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    grants: BTreeMap<String, Grant>,
}

impl Task {
    /// Declares a task that runs these words, with no shell, and has no grants yet.
    pub fn new(command: impl IntoIterator<Item: Into<String>>) -> Self {
        Self {
            name: None,
            description: None,
            command: command.into_iter().map(Into::into).collect(),
            grants: Vec::new(),
            arguments: Vec::new(),
        }
    }

    /// Adds a folder parameter, which the command finds in `SHEPHERD_BIND_<NAME>`.
    #[must_use]
    pub fn grant(mut self, name: impl Into<String>, grant: Grant) -> Self {
        self.grants.push((name.into(), grant));
        self
    }

    /// Adds a text parameter, which the command finds in `SHEPHERD_ARG_<NAME>`.
    #[must_use]
    pub fn argument(mut self, name: impl Into<String>) -> Self {
        self.arguments.push(name.into());
        self
    }

    pub(crate) fn read(path: &Path) -> Result<Self> {
        let missing = || Error::new(Code::NoSuchTask, "there is no such task file").at(path);
        let file: TaskFile = fs::parse_toml(&fs::read_small(path)?.ok_or_else(missing)?, path)?;
        let task = Self {
            name: path.file_stem().map(|it| it.to_string_lossy().into_owned()),
            description: file.description,
            command: file.command,
            grants: file.grants.into_iter().collect(),
            arguments: file.args,
        };
        task.check().map_err(|problem| problem.at(path))?;
        Ok(task)
    }

    /// The task called `name` in the nearest `.shepherd/tasks` with such a file. A `name` with a
    /// slash is the file's path.
    pub(crate) fn find(name: &str) -> Result<Self> {
        if name.contains('/') {
            return Self::read(Path::new(name));
        }
        let file = format!("{}.toml", name.trim_end_matches(".toml").parse::<Id>()?);
        let here = fs::canonical(Path::new("."))?;
        let mut places = here
            .ancestors()
            .map(|folder| folder.join(FOLDER).join(&file));
        let missing = || {
            let message = "there is no such task file here or in any folder above; write it, or give the \
                           command itself, as in `shepherd task run --rw NAME=PATH -- COMMAND`";
            Error::new(Code::NoSuchTask, message).at(Path::new(FOLDER).join(&file))
        };
        Self::read(&places.find(|path| path.exists()).ok_or_else(missing)?)
    }

    pub(super) fn check(&self) -> Result<()> {
        let invalid = |message| Err(Error::new(Code::InvalidValue, message));
        if self.command.first().is_none_or(String::is_empty) {
            return invalid("the command is empty".to_owned());
        }
        let names: Vec<_> = self
            .grants
            .iter()
            .map(|(name, _)| name)
            .chain(&self.arguments)
            .collect();
        for (position, name) in names.iter().enumerate() {
            let is_valid = name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
            if !is_valid || name.len() > 64 {
                return invalid(format!(
                    "{name:?} is no parameter name: use a letter, then letters, digits, '_' or '-'"
                ));
            }
            if let Some(twin) = names[..position]
                .iter()
                .find(|it| variable(it) == variable(name))
            {
                return invalid(format!("the name {name:?} is a duplicate of {twin:?}"));
            }
        }
        Ok(())
    }
}

/// The end of the environment variable for a parameter.
pub(crate) fn variable(name: &str) -> String {
    name.to_ascii_uppercase().replace('-', "_")
}
