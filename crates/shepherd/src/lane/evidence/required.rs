//! The checks that a project requires. They are read from the base, where a lane cannot edit them.

use std::path::Path;

use serde::Deserialize;

use super::receipt::Receipt;
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::id::Id;
use crate::git::{Store, Tip};
use crate::lane::project::Base;

const CONFIG: &str = ".shepherd/config.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RequiredChecks {
    #[serde(default, rename = "version")]
    _version: fs::Version1,
    #[serde(default, rename = "check")]
    pub checks: Vec<RequiredCheck>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RequiredCheck {
    pub name: Id,
    /// If given, only this command, run at the top level, counts.
    pub command: Option<Vec<String>>,
}

impl RequiredChecks {
    /// Where the base and its upstream have diverged, the checks of both.
    pub fn of(store: &Store, base: &Base) -> Result<Self> {
        let mut required = Self::default();
        for tip in base.tips() {
            let mut more = Self::at(store, tip)?.checks;
            more.retain(|it| required.checks.iter().all(|known| known.name != it.name));
            required.checks.extend(more);
        }
        Ok(required)
    }

    fn at(store: &Store, base: &Tip) -> Result<Self> {
        let Some(bytes) = store.file_in(base.commit, CONFIG)? else {
            return Ok(Self::default());
        };
        let place = format!("{}:{CONFIG}", base.name.short());
        let required: Self = fs::parse_toml(&bytes, Path::new(&place))?;
        let is_repeated = |it: &&RequiredCheck| {
            required
                .checks
                .iter()
                .filter(|other| other.name == it.name)
                .count()
                > 1
        };
        let is_empty = |it: &&RequiredCheck| {
            it.command
                .as_ref()
                .is_some_and(|words| words.first().is_none_or(String::is_empty))
        };
        let message = if let Some(check) = required.checks.iter().find(is_repeated) {
            format!("names the check {} twice", check.name)
        } else if let Some(check) = required.checks.iter().find(is_empty) {
            format!("gives the check {} an empty command", check.name)
        } else {
            return Ok(required);
        };
        Err(Error::new(Code::InvalidFile, message).at(place))
    }
}

impl RequiredCheck {
    pub fn is_run_by(&self, receipt: &Receipt) -> bool {
        match &self.command {
            Some(command) => *command == receipt.command && receipt.folder == Path::new("."),
            None => self.name == receipt.check,
        }
    }
}
