//! The checks that a project requires. They are read from the base, where a lane cannot edit them.

use std::path::Path;

use serde::Deserialize;

use super::receipt::Receipt;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fs;
use crate::git::{Store, Tip};
use crate::id::Id;
use crate::project::Base;

const CONFIG: &str = ".shepherd/config.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Gate {
    #[serde(default, rename = "version")]
    _version: fs::Version1,
    #[serde(default, rename = "check")]
    pub(super) required: Vec<Required>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Required {
    pub name: Id,
    /// If given, only this command, run at the top level, counts.
    pub command: Option<Vec<String>>,
}

impl Gate {
    /// Where the base and its upstream have diverged, the checks of both.
    pub fn of(store: &Store, base: &Base) -> Result<Self> {
        let mut gate = Self::default();
        for tip in base.tips() {
            let mut more = Self::at(store, tip)?.required;
            more.retain(|it| gate.required.iter().all(|known| known.name != it.name));
            gate.required.extend(more);
        }
        Ok(gate)
    }

    fn at(store: &Store, base: &Tip) -> Result<Self> {
        let Some(bytes) = store.file_in(base.commit, CONFIG)? else {
            return Ok(Self::default());
        };
        let place = format!("{}:{CONFIG}", base.name.short());
        let gate: Self = fs::parse_toml(&bytes, Path::new(&place))?;
        let is_repeated = |it: &&Required| {
            gate.required
                .iter()
                .filter(|other| other.name == it.name)
                .count()
                > 1
        };
        let is_empty = |it: &&Required| {
            it.command
                .as_ref()
                .is_some_and(|words| words.first().is_none_or(String::is_empty))
        };
        let message = if let Some(check) = gate.required.iter().find(is_repeated) {
            format!("names the check {} twice", check.name)
        } else if let Some(check) = gate.required.iter().find(is_empty) {
            format!("gives the check {} an empty command", check.name)
        } else {
            return Ok(gate);
        };
        Err(Diagnostic::new(Code::InvalidFile, message).at(place))
    }
}

impl Required {
    pub fn is_run_by(&self, receipt: &Receipt) -> bool {
        match &self.command {
            Some(command) => *command == receipt.command && receipt.folder == Path::new("."),
            None => self.name == receipt.check,
        }
    }
}
