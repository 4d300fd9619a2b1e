//! The ledger: a Markdown list of `Label: value` items that people edit and Shepherd reads.

mod amendment;
mod parser;

use std::collections::BTreeMap;

pub(crate) use amendment::Amendment;
use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::template;
use crate::base::text::letters;

const FORMAT: &str = "1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Field {
    Format,
    LaneId,
    Branch,
    Worktree,
    CommonDir,
    Owner,
    BaseRef,
    BaseSha,
    Target,
    PlanRevision,
    AllowedPaths,
    Candidate,
    Custody,
}

const LABELS: [(Field, &str); 13] = [
    (Field::Format, "Ledger format"),
    (Field::LaneId, "Lane ID"),
    (Field::Branch, "Branch"),
    (Field::Worktree, "Worktree"),
    (Field::CommonDir, "Common directory"),
    (Field::Owner, "Owner"),
    (Field::BaseRef, "Base ref"),
    (Field::BaseSha, "Base SHA"),
    (Field::Target, "Integration target"),
    (Field::PlanRevision, "Accepted plan revision"),
    (Field::AllowedPaths, "Allowed paths"),
    (Field::Candidate, "Tested candidate"),
    (Field::Custody, "Evidence custody"),
];

impl Field {
    pub fn label(self) -> &'static str {
        let entry = LABELS.iter().find(|(field, _)| *field == self);
        entry.map_or("", |(_, label)| label)
    }

    /// Ignores case, spacing and emphasis.
    fn named(text: &str) -> Option<Self> {
        let entry = LABELS
            .iter()
            .find(|(_, label)| letters(label) == letters(text));
        entry.map(|(field, _)| *field)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ledger {
    values: BTreeMap<Field, String>,
    pub allowed_paths: Vec<String>,
}

impl Ledger {
    /// `None` is blank, which means unverified.
    pub fn get(&self, field: Field) -> Option<&str> {
        self.values.get(&field).map(String::as_str)
    }

    pub fn set(&mut self, field: Field, value: impl ToString) {
        let value = value.to_string();
        if !value.is_empty() {
            self.values.insert(field, value);
        }
    }

    /// Whether writing this ledger would only repeat the command that wrote `recorded`. The base
    /// may have moved since, and people may have filled in other fields.
    pub fn repeats(&self, recorded: &Self) -> bool {
        let mut asked = self
            .values
            .iter()
            .filter(|(field, _)| **field != Field::BaseSha);
        asked.all(|(field, value)| recorded.get(*field) == Some(value))
            && self.allowed_paths == recorded.allowed_paths
    }

    pub fn render(&self, batch: &str, name: &str) -> Result<String> {
        #[derive(Serialize)]
        struct Item {
            label: &'static str,
            value: Option<String>,
            list: Vec<String>,
        }
        let item = |(field, label)| Item {
            label,
            value: match field {
                Field::Format => Some(FORMAT.to_owned()),
                Field::LaneId => Some(name.to_owned()),
                _ => self.get(field).map(protect),
            },
            list: match field {
                Field::AllowedPaths => self.allowed_paths.iter().map(|it| protect(it)).collect(),
                _ => Vec::new(),
            },
        };
        let values = serde_json::json!({ "run": batch, "name": name, "fields": LABELS.map(item) });
        template::render(template::embedded!("records/ledger.md"), &values)
    }

    /// Gives as much of the ledger as can be read, and the first fault.
    pub fn parse(text: &str) -> (Self, Option<Error>) {
        parser::parse(text)
    }
}

/// Quotes a value that would not read back unchanged, or that Markdown would take for emphasis.
fn protect(value: &str) -> String {
    let is_awkward = value != value.trim()
        || value.contains(['`', '"', '\'', '“', '‘', ':'])
        || value.contains(crate::base::text::is_terminal_control);
    if is_awkward {
        // The colon is escaped so that no part of the value can pass for a label.
        serde_json::Value::from(value)
            .to_string()
            .replace(':', "\\u003a")
    } else if value.contains(['*', ',', '{', '<', '#', '\\'])
        || value.contains(char::is_whitespace)
        || value.starts_with(['-', '_', '+'])
    {
        format!("`{value}`")
    } else {
        value.to_owned()
    }
}

#[cfg(test)]
mod tests;
