//! The public functions that can fail. This file is a front: errors leave as diagnostics.

use std::path::{Path, PathBuf};

use super::{Bound, Changeset, Ignored, Options, Output, Settlement, Task};
use crate::base::context::Context;
use crate::base::error::Diagnostic;
use crate::base::process;

type Result<T> = std::result::Result<T, Diagnostic>;

impl Task {
    /// Reads a task file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::read(path.as_ref())?)
    }

    /// Refuses a name that is unknown, repeated or missing, and folders that overlap or nest.
    pub fn bind(
        &self,
        folders: impl IntoIterator<Item = (impl Into<String>, impl Into<PathBuf>)>,
        arguments: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Result<Bound> {
        Ok(self.bind_folders(folders, arguments)?)
    }
}

impl Bound {
    /// Runs the task in the current folder, with this process's stdin, stdout and stderr. A task
    /// that fails still has an output.
    pub fn run(&self, options: &Options) -> Result<Output> {
        Ok(self.run_relayed(
            &Context::from_environment(),
            options,
            &mut process::pass_through,
        )?)
    }
}

impl Output {
    /// Opens a finished run, settled or not.
    pub fn open(run: &str) -> Result<Self> {
        Ok(Self::load(&Context::from_environment(), run)?)
    }

    /// What the task changed in the binding called `name`. A read-only binding has no changes.
    pub fn changeset(&self, name: &str) -> Result<Changeset> {
        Ok(self.changesets(Some(name))?.remove(0))
    }

    /// Applies the output to the bound folders. If a changed path has also changed there since the
    /// run began, nothing is applied and the run stays unsettled.
    pub fn select(self, ignored: Ignored) -> Result<()> {
        Ok(self
            .settle(&Context::from_environment(), Settlement::Selected, ignored)
            .map(drop)?)
    }

    /// Applies nothing, and keeps the output readable.
    pub fn release(self) -> Result<()> {
        Ok(self
            .settle(
                &Context::from_environment(),
                Settlement::Released,
                Ignored::Skip,
            )
            .map(drop)?)
    }

    /// Deletes the output.
    pub fn discard(self) -> Result<()> {
        Ok(self
            .settle(
                &Context::from_environment(),
                Settlement::Discarded,
                Ignored::Skip,
            )
            .map(drop)?)
    }
}
