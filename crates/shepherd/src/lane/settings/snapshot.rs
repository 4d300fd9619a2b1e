//! When snapshots are saved, and how large one may be.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::document::{Document, get};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::home::Home;

const SECTION: &str = "snapshot";
const AUTOMATIC: &str = "automatic";
const LIMIT: &str = "limitMib";
const DEFAULT_LIMIT_MIB: u32 = 1024;

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SnapshotSettings {
    schema: &'static str,
    /// Whether the `stop` hook and a herd's settling task save a snapshot.
    pub automatic: bool,
    /// The most that one snapshot may hold.
    pub limit_mib: u32,
    pub file: PathBuf,
}

impl SnapshotSettings {
    /// `repository` is the canonical path of a main worktree, or of a bare repository.
    pub fn load(home: &Home, repository: Option<&Path>) -> Result<Self> {
        Self::read(&Document::load(home)?, repository)
    }

    pub fn update(
        context: &Context,
        repository: Option<&Path>,
        automatic: Option<bool>,
        limit_mib: Option<NonZero<u32>>,
    ) -> Result<Self> {
        Document::update(context, |document| {
            if let Some(automatic) = automatic {
                document.set(SECTION, repository, AUTOMATIC, automatic.into());
            }
            if let Some(limit) = limit_mib {
                document.set(SECTION, repository, LIMIT, i64::from(limit.get()).into());
            }
            Self::read(document, repository)
        })
    }

    fn read(document: &Document, repository: Option<&Path>) -> Result<Self> {
        let mut settings = Self {
            schema: "shepherd.settings-snapshot.v1",
            automatic: true,
            limit_mib: DEFAULT_LIMIT_MIB,
            file: document.path.clone(),
        };
        let wrong = |key, what| document.invalid(format!("{key} must be {what}, without quotes"));
        for section in document.sections(SECTION, repository) {
            document.check_keys(section, &[AUTOMATIC, LIMIT])?;
            if let Some(item) = get(section, AUTOMATIC) {
                settings.automatic = item
                    .as_bool()
                    .ok_or_else(|| wrong(AUTOMATIC, "true or false"))?;
            }
            if let Some(item) = get(section, LIMIT) {
                let limit = item.as_integer().and_then(|it| u32::try_from(it).ok());
                settings.limit_mib = limit
                    .filter(|it| *it > 0)
                    .ok_or_else(|| wrong(LIMIT, "a whole number above zero"))?;
            }
        }
        Ok(settings)
    }
}
