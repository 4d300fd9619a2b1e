//! Settles a run's output exactly once, whatever races with the settler or kills the settler.
//!
//! Settlers take turns under one lock. A settlement is decided when its intent is on disk, and
//! whoever takes the lock next finishes one that was cut short.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::apply::Application;
use super::record::{Record, RunFolder};
use super::{Settlement, tree};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::fs::{self, Lock};
use crate::base::home::Home;
use crate::base::id::Id;
use crate::base::text::{ShellCommand, first_few};

/// What selecting does with output that Git ignores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ignored {
    /// Leaves the ignored output out.
    Skip,
    /// Applies the ignored output too.
    Apply,
}

/// A settlement that has been decided. The run's record carries the version of this format.
#[derive(Serialize, Deserialize)]
struct Intent {
    run: Id,
    settlement: Settlement,
    ignored: Ignored,
}

fn intent_path(home: &Home) -> PathBuf {
    RunFolder::all(home).join(".settling.json")
}

/// Finishes a settlement that was cut short, if there is one, and names its run.
pub(super) fn recover(context: &Context, home: &Home) -> Result<Option<Id>> {
    match fs::exists(&intent_path(home))? {
        true => take_turn(context, home).map(|(_, recovered)| recovered),
        false => Ok(None),
    }
}

fn take_turn(context: &Context, home: &Home) -> Result<(Lock, Option<Id>)> {
    let lock = Lock::acquire(
        context.cancel(),
        &RunFolder::all(home).join(".settling.lock"),
    )?;
    let intent: Option<Intent> = fs::read_json(&intent_path(home))?;
    let finished = intent.map(|intent| finish(home, &intent)).transpose()?;
    Ok((lock, finished.map(|record| record.run)))
}

pub(super) fn settle(
    context: &Context,
    home: &Home,
    run: &RunFolder,
    settlement: Settlement,
    ignored: Ignored,
) -> Result<Record> {
    let _turn = take_turn(context, home)?;
    let record = run.load()?;
    if let Some(earlier) = record.settlement {
        let message = format!("the run {} was already {}", record.run, earlier.label());
        return Err(Error::new(Code::AlreadySettled, message));
    }
    if settlement == Settlement::Selected {
        let obstacles = record
            .bindings
            .iter()
            .map(|it| Application::new(run, it, ignored).obstacles());
        let obstacles = obstacles.collect::<Result<Vec<_>>>()?.concat();
        if let Some(first) = obstacles.first() {
            let message = format!(
                "nothing was applied, and the run is still unsettled: {}",
                first_few(obstacles.iter())
            );
            return Err(Error::new(first.code, message).try_running(show_patch(&record)));
        }
    }
    let intent = Intent {
        run: record.run,
        settlement,
        ignored,
    };
    fs::replace_json(&intent_path(home), &intent)?;
    finish(home, &intent).and_then(check_applied)
}

pub(super) fn check_applied(record: Record) -> Result<Record> {
    if record.unapplied.is_empty() {
        return Ok(record);
    }
    let message = format!(
        "the run was selected, but not all of it applied: {}",
        first_few(record.unapplied.iter())
    );
    Err(Error::new(Code::Conflict, message).try_running(show_patch(&record)))
}

fn finish(home: &Home, intent: &Intent) -> Result<Record> {
    let run = RunFolder(RunFolder::all(home).join(intent.run.as_str()));
    let record = run.load().and_then(|mut record| {
        if record.settlement.is_none() {
            for binding in record
                .bindings
                .iter()
                .filter(|_| intent.settlement == Settlement::Selected)
            {
                let application = Application::new(&run, binding, intent.ignored);
                record
                    .unapplied
                    .extend(application.run().iter().map(ToString::to_string));
                application.sync();
            }
            if intent.settlement == Settlement::Discarded {
                record
                    .bindings
                    .iter_mut()
                    .for_each(|binding| binding.changes.clear());
            }
            record.settlement = Some(intent.settlement);
            run.save(&record)?;
        }
        if intent.settlement == Settlement::Discarded {
            tree::remove_all(&run.data())?;
        }
        Ok(record)
    });
    // An intent for a run that someone has deleted must not block all the others.
    if record
        .as_ref()
        .map_or_else(|it| it.code == Code::NoSuchTask, |_| true)
    {
        let path = intent_path(home);
        std::fs::remove_file(&path).map_err(|error| Error::io("delete it", path, error))?;
    }
    record
}

fn show_patch(record: &Record) -> ShellCommand {
    ShellCommand::new("shepherd").args(["task", "changeset", record.run.as_str(), "--patch"])
}

impl Settlement {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Selected => "selected",
            Self::Released => "released",
            Self::Discarded => "discarded",
        }
    }
}
