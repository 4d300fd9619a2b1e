//! Settles a run's output exactly once, whatever races with the settler or kills the settler.
//!
//! Settlers take turns under one lock. Each first writes its intent, and whoever takes the lock next
//! finishes a settlement that was cut short. A selection writes all its drafts before any real path
//! changes, so a full disk or damaged output leaves the run unsettled.

use super::intent::{Ignored, Intent};
use super::plan::Plan;
use super::record::{Record, RunFolder};
use super::{Settlement, tree};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::fs::Lock;
use crate::base::home::Home;
use crate::base::id::Id;
use crate::base::text::{ShellCommand, first_few};

/// Finishes a settlement that was cut short, if there is one, and names its run.
pub(super) fn recover(context: &Context, home: &Home) -> Result<Option<Id>> {
    match Intent::exists(home)? {
        true => take_turn(context, home).map(|(_, recovered)| recovered),
        false => Ok(None),
    }
}

fn take_turn(context: &Context, home: &Home) -> Result<(Lock, Option<Id>)> {
    let lock = Lock::acquire(
        context.cancel(),
        &RunFolder::all(home).join(".settling.lock"),
    )?;
    let Some(intent) = Intent::read(home)? else {
        return Ok((lock, None));
    };
    match resume(context, home, &intent) {
        Ok(()) => Ok((lock, Some(intent.run))),
        // A selection that was taken back must not block the other runs.
        Err(_) if !Intent::exists(home)? => Ok((lock, None)),
        Err(problem) => Err(problem),
    }
}

fn resume(context: &Context, home: &Home, intent: &Intent) -> Result<()> {
    let run = intent.folder(home);
    let record = match run.load() {
        Err(problem) if problem.code == Code::NoSuchTask => return intent.delete(home),
        other => other?,
    };
    if intent.settlement != Settlement::Selected || record.settlement.is_some() {
        return conclude(home, intent, record).map(drop);
    }
    let plans = plans(context, &run, &record, intent.ignored);
    plans.iter().for_each(Plan::delete_drafts);
    select(
        home,
        intent,
        &record,
        &Vec::from_iter(plans.into_iter().map(Plan::resumed)),
    )
    .map(drop)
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
    let intent = Intent::new(record.run.clone(), settlement, ignored);
    if settlement != Settlement::Selected {
        match intent.write(home) {
            // Discarding is how a user makes room.
            Err(problem) if problem.is_disk_full() && settlement == Settlement::Discarded => {
                tree::remove_all(&run.data())?;
                intent.write(home).map_err(|mut problem| {
                    problem.message += "; the output is deleted, but the run is still unsettled";
                    let again = ["task", "discard", record.run.as_str()];
                    problem.try_running(ShellCommand::new("shepherd").args(again))
                })
            }
            other => other,
        }?;
        return conclude(home, &intent, record);
    }
    let plans = plans(context, run, &record, ignored);
    let obstacles = Vec::from_iter(plans.iter().flat_map(Plan::obstacles));
    refuse_for(&obstacles).map_err(|it| it.try_running(show_patch(&record)))?;
    refuse_for(intent.write(home).err().as_slice())?;
    select(home, &intent, &record, &plans).and_then(check_applied)
}

fn plans<'a>(
    context: &'a Context,
    run: &RunFolder,
    record: &'a Record,
    ignored: Ignored,
) -> Vec<Plan<'a>> {
    let plan = |binding| Plan::new(context, run, record, binding, ignored);
    record.bindings.iter().map(plan).collect()
}

fn refuse_for(problems: &[Error]) -> Result<()> {
    let Some(first) = problems.first() else {
        return Ok(());
    };
    let message = format!(
        "nothing was applied, and the run is still unsettled: {}",
        first_few(problems.iter())
    );
    Err(Error::new(first.code, message))
}

fn select(home: &Home, intent: &Intent, record: &Record, plans: &[Plan<'_>]) -> Result<Record> {
    let (run, mut selected) = (intent.folder(home), record.clone());
    selected.settlement = Some(Settlement::Selected);
    let mut problems = match intent.has_begun(home)? {
        true => {
            let problems = plans.iter().flat_map(|it| it.write_drafts(false));
            problems.chain(run.save_draft(&selected).err()).collect()
        }
        false => {
            let begun = prepare(home, intent, &selected, plans);
            if begun.is_err() {
                plans.iter().for_each(Plan::take_back);
                run.delete_draft();
                intent.delete(home)?;
            }
            begun.map(|()| Vec::new())?
        }
    };
    if !problems.iter().any(Error::is_disk_full) {
        problems.extend(plans.iter().flat_map(Plan::apply));
    }
    if let Some(full) = problems.iter().find(|it| it.is_disk_full()) {
        plans.iter().for_each(Plan::delete_drafts);
        let message = format!(
            "the run {} is applied in part; make room, and any `task` command applies the rest: {full}",
            record.run
        );
        return Err(Error::new(Code::Io, message));
    }
    problems.sort_by(|a, b| a.path.cmp(&b.path));
    problems.dedup_by(|a, b| a.path == b.path);
    selected
        .unapplied
        .extend(problems.iter().map(ToString::to_string));
    if !problems.is_empty() {
        run.save_draft(&selected)?;
    }
    run.adopt_draft()?;
    intent.delete(home).map(|()| selected)
}

/// Everything that needs space, in the real folders and in the run's.
fn prepare(home: &Home, intent: &Intent, selected: &Record, plans: &[Plan<'_>]) -> Result<()> {
    for plan in plans {
        refuse_for(&plan.write_drafts(true))?;
    }
    let noted = (intent.folder(home).save_draft(selected))
        .and_then(|()| plans.iter().try_for_each(Plan::check_room_for_names))
        .and_then(|()| intent.mark_begun(home));
    refuse_for(noted.err().as_slice())
}

/// Finishes a settlement that has nothing to apply, or nothing more.
fn conclude(home: &Home, intent: &Intent, mut record: Record) -> Result<Record> {
    let run = intent.folder(home);
    if intent.settlement == Settlement::Discarded {
        // First, since the record may need the room.
        tree::remove_all(&run.data())?;
        record.bindings.iter_mut().for_each(|it| it.changes.clear());
    }
    if record.settlement.is_none() {
        record.settlement = Some(intent.settlement);
        if let Err(problem) = run.save(&record) {
            // A release has changed nothing yet, and must not block a discard that makes room.
            if intent.settlement == Settlement::Released {
                intent.delete(home)?;
            }
            return Err(problem);
        }
    }
    intent.delete(home).map(|()| record)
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
