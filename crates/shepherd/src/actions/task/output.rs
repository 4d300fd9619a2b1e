//! A finished run, whose output is held until the settlement.

use super::census::Census;
use super::declaration::variable;
use super::record::{Binding, Record, RunFolder};
use super::report::RunReport;
use super::{
    Changeset, Enforcement, Grant, Ignored, Settlement, Status, collect, patch, settle, tree,
};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::fs::{self, Lock};
use crate::base::home::Home;
use crate::base::id::Id;
use crate::base::text::ShellCommand;

/// What a run produced. A dropped output stays unsettled, to be opened again by its id.
#[derive(Debug)]
#[must_use = "nothing reaches the bound folders until the output is selected"]
pub struct Output {
    home: Home,
    folder: RunFolder,
    record: Record,
    /// Whether opening the run finished a settlement whose own process was killed.
    was_recovered: bool,
}

impl Output {
    pub(crate) fn load(context: &Context, run: &str) -> Result<Self> {
        let output = Self::find(context, run)?;
        if output.is_collected() {
            return Ok(output);
        }
        let (record, lock) = take_over(context, &output.folder)?;
        Self::collected(context, None, output.home, output.folder, record, lock)
    }

    /// Discards a run without collecting its output, which also works where collecting fails.
    pub(crate) fn discard_run(context: &Context, run: &str) -> Result<RunReport> {
        let output = Self::find(context, run)?;
        let _lock = (!output.is_collected())
            .then(|| take_over(context, &output.folder))
            .transpose()?;
        output.settle(context, Settlement::Discarded, Ignored::Skip)
    }

    fn find(context: &Context, run: &str) -> Result<Self> {
        let (home, run) = (context.home()?, run.parse::<Id>()?);
        let was_recovered = settle::recover(context, &home)?.as_ref() == Some(&run);
        let folder = RunFolder(RunFolder::all(&home).join(run.as_str()));
        let record = folder.load()?;
        Ok(Self {
            home,
            folder,
            record,
            was_recovered,
        })
    }

    fn is_collected(&self) -> bool {
        self.record.is_collected || self.record.settlement.is_some()
    }

    pub(super) fn collected(
        context: &Context,
        census: Option<&Census>,
        home: Home,
        folder: RunFolder,
        mut record: Record,
        _lock: Lock,
    ) -> Result<Self> {
        if !record.is_collected && record.settlement.is_none() {
            let retry =
                ShellCommand::new("shepherd").args(["task", "changeset", record.run.as_str()]);
            let collect = |binding: &Binding| match binding.grant {
                Grant::ReadOnly => Ok(Vec::new()),
                Grant::ReadWrite => collect::changes(context, census, &folder, &record, binding),
            };
            let all = record
                .bindings
                .iter()
                .map(collect)
                .collect::<Result<Vec<_>>>();
            // A record may say how the command ended only once the output would survive a power cut.
            if all.is_err() && fs::sync_filesystem(&folder.0).is_ok() {
                let _ = folder.save(&record);
            }
            for (binding, changes) in std::iter::zip(
                &mut record.bindings,
                all.map_err(|it| it.try_running(retry))?,
            ) {
                binding.changes = changes;
            }
            record.is_collected = true;
            folder.save(&record)?;
            // What is left here goes with the run's other data.
            let _ = tree::remove_all(&folder.data().join("tmp"));
        }
        Ok(Self {
            home,
            folder,
            record,
            was_recovered: false,
        })
    }

    /// The run's id.
    pub fn run(&self) -> &str {
        self.record.run.as_str()
    }

    /// How the command ended.
    pub fn status(&self) -> Status {
        self.record.status
    }

    /// What confined the run.
    pub fn enforcement(&self) -> Enforcement {
        self.record.enforcement
    }

    /// How the run had been settled before this handle was opened, if at all.
    pub fn settlement(&self) -> Option<Settlement> {
        self.record.settlement
    }

    pub(crate) fn settle(
        self,
        context: &Context,
        settlement: Settlement,
        ignored: Ignored,
    ) -> Result<RunReport> {
        // The killed process reported nothing, so its retry is the one that succeeds.
        let record = match self.was_recovered && self.record.settlement == Some(settlement) {
            true => settle::check_applied(self.record),
            false => settle::settle(context, &self.home, &self.folder, settlement, ignored),
        };
        record.map(|it| RunReport::of(&it))
    }

    pub(crate) fn report(&self) -> RunReport {
        RunReport::of(&self.record)
    }

    /// Those of the binding called `name`, or of every read-write one.
    pub(crate) fn changesets(&self, name: Option<&str>) -> Result<Vec<Changeset>> {
        Ok(self
            .bindings(name)?
            .into_iter()
            .map(Changeset::of)
            .collect())
    }

    pub(crate) fn patch(&self, context: &Context, name: Option<&str>) -> Result<Vec<u8>> {
        let mut bindings = self.bindings(name)?;
        bindings.retain(|it| !Changeset::of(it).changed_paths.is_empty());
        match bindings[..] {
            [] => Ok(Vec::new()),
            [binding] => patch::render(context, &self.folder, binding),
            [first, ..] => {
                let choose = ShellCommand::new("shepherd").args([
                    "task",
                    "changeset",
                    self.run(),
                    "--patch",
                    "--name",
                    &first.name,
                ]);
                Err(Error::new(
                    Code::InvalidValue,
                    "several bindings changed, and a patch is for one",
                )
                .try_running(choose))
            }
        }
    }

    fn bindings(&self, name: Option<&str>) -> Result<Vec<&Binding>> {
        if self.record.settlement == Some(Settlement::Discarded) {
            return Err(Error::new(
                Code::AlreadySettled,
                format!("the run {} was discarded", self.run()),
            ));
        }
        let all = self.record.bindings.iter();
        let Some(name) = name else {
            return Ok(all.filter(|it| it.grant == Grant::ReadWrite).collect());
        };
        all.clone()
            .find(|it| variable(&it.name) == variable(name))
            .map(|it| vec![it])
            .ok_or_else(|| {
                let known = Vec::from_iter(all.map(|it| it.name.as_str())).join(", ");
                Error::new(
                    Code::InvalidValue,
                    format!("the binding {name:?} is unknown; the run has: {known}"),
                )
            })
    }
}

/// The record of a run that its own Shepherd left uncollected, and the right to finish the run.
fn take_over(context: &Context, folder: &RunFolder) -> Result<(Record, Lock)> {
    let lock = match folder.load()?.status {
        Status::Running => Lock::try_acquire(&folder.lock_path())?,
        _ => Some(Lock::acquire(context.cancel(), &folder.lock_path())?),
    };
    let lock = lock.ok_or_else(|| Error::new(Code::InUse, "the task is still running"))?;
    let mut record = folder.load()?;
    if record.status == Status::Running {
        (record.status, record.ending) = (
            Status::Failed,
            Some("was ended when Shepherd was killed".to_owned()),
        );
        // On a full disk, the run must still be listed and discarded.
        folder
            .save(&record)
            .or_else(|it| it.is_disk_full().then_some(()).ok_or(it))?;
    }
    Ok((record, lock))
}

/// Every run, oldest first. A run that cannot be read is an error in its place.
pub(crate) fn list(context: &Context) -> Result<Vec<Result<RunReport>>> {
    let home = context.home()?;
    settle::recover(context, &home)?;
    let folders = fs::children(&RunFolder::all(&home))?
        .into_iter()
        .filter(|it| it.join("run.json").exists());
    let report = |folder: RunFolder| {
        let record = folder.load()?;
        let abandoned =
            (record.status == Status::Running).then(|| take_over(context, &folder).ok());
        Ok(RunReport::of(
            &abandoned.flatten().map_or(record, |(record, _)| record),
        ))
    };
    let mut reports: Vec<Result<RunReport>> = folders.map(RunFolder).map(report).collect();
    reports.sort_by_key(|it| it.as_ref().ok().map(|it| it.started));
    Ok(reports)
}
