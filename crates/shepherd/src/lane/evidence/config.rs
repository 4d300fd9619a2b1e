//! What a project asks of its lanes. It is read from the base, where a lane cannot edit it.

use std::path::Path;

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::guards::{Guards, TestFiles};
use super::receipt::Receipt;
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::id::Id;
use crate::git::{Store, Tip};
use crate::lane::project::Base;

pub(crate) const CONFIG: &str = ".shepherd/config.toml";

#[derive(Debug, Default)]
pub(crate) struct ProjectConfig {
    pub checks: Vec<RequiredCheck>,
    pub method: Option<Method>,
}

#[derive(Debug)]
pub(crate) struct RequiredCheck {
    pub name: Id,
    /// If given, only this command, run at the top level, counts.
    pub command: Option<Vec<String>>,
    pub guards: Guards,
}

/// How a lane's commits reach the target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema, ValueEnum)]
#[schemars(rename = "LandingMethod")]
#[serde(rename_all = "snake_case")]
pub(crate) enum Method {
    /// One merge commit for each lane
    #[default]
    Merge,
    /// One ordinary commit for each lane
    Squash,
    /// Each of the lane's commits, with its author and message
    Rebase,
}

/// In any letter case, as on the command line.
impl<'de> Deserialize<'de> for Method {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Self::from_str(text.trim(), true)
            .map_err(|_| de::Error::unknown_variant(&text, &["merge", "squash", "rebase"]))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, rename = "version")]
    _version: fs::Version1,
    #[serde(default)]
    check: Vec<CheckTable>,
    #[serde(default)]
    land: LandTable,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CheckTable {
    name: Id,
    command: Option<Vec<String>>,
    #[serde(default)]
    guards: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct LandTable {
    method: Option<Method>,
}

impl ProjectConfig {
    /// Where the base and its upstream have diverged, the checks of both.
    pub fn of(store: &Store, base: &Base) -> Result<Self> {
        let mut config = Self::default();
        for tip in base.tips() {
            let mut more = Self::at(store, tip)?;
            (more.checks).retain(|it| config.check(it.name.as_str()).is_none());
            config.checks.extend(more.checks);
            config.method = config.method.or(more.method);
        }
        Ok(config)
    }

    pub fn check(&self, name: &str) -> Option<&RequiredCheck> {
        self.checks.iter().find(|it| it.name.as_str() == name)
    }

    /// The tests of the check `name`, when run as `command` in `folder`.
    pub fn test_files<'a>(
        &'a self,
        name: &Id,
        command: &[String],
        folder: &'a Path,
    ) -> Result<TestFiles<'a>> {
        let required = (self.checks.iter()).filter(|it| it.is_run_as(name, command, folder));
        TestFiles::new(command, folder, required.map(|it| &it.guards).collect())
    }

    pub fn requires(&self, receipt: &Receipt) -> bool {
        self.checks.iter().any(|it| it.is_run_by(receipt))
    }

    fn at(store: &Store, base: &Tip) -> Result<Self> {
        let place = format!("{}:{CONFIG}", base.name.short());
        let bytes = store.file_in(base.commit, CONFIG)?;
        bytes.map_or(Ok(Self::default()), |it| Self::parse(&it, &place))
    }

    pub(super) fn parse(bytes: &[u8], place: &str) -> Result<Self> {
        let file: File = fs::parse_toml(bytes, Path::new(place))?;
        let invalid = |message| Error::new(Code::InvalidFile, message).at(place);
        let mut config = Self {
            checks: Vec::new(),
            method: file.land.method,
        };
        for table in file.check {
            let (name, command) = (table.name, table.command);
            if config.check(name.as_str()).is_some() {
                return Err(invalid(format!("names the check {name} twice")));
            }
            if (command.as_ref()).is_some_and(|words| words.first().is_none_or(String::is_empty)) {
                return Err(invalid(format!("gives the check {name} an empty command")));
            }
            let guards = Guards::new(&table.guards, command.as_deref().unwrap_or_default())
                .map_err(|it| invalid(format!("in the check {name}, {}", it.message)))?;
            config.checks.push(RequiredCheck {
                name,
                command,
                guards,
            });
        }
        Ok(config)
    }
}

impl RequiredCheck {
    pub fn is_run_by(&self, receipt: &Receipt) -> bool {
        self.is_run_as(&receipt.check, &receipt.command, &receipt.folder)
    }

    /// `folder` is relative to the lane.
    pub fn is_run_as(&self, name: &Id, command: &[String], folder: &Path) -> bool {
        match &self.command {
            Some(fixed) => fixed == command && folder == Path::new("."),
            None => self.name == *name,
        }
    }
}
