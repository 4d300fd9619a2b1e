//! `shepherd snapshot`

use std::path::PathBuf;
use std::time::Duration;

use super::common::{Common, parse_age};
use super::{Passed, output, progress, render};
use crate::actions::snapshot::{self, Restore, Snapshot};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::text::{age, count, size};
use crate::lane::project::{Project, may_be_in_worktree};

/// Save all that exists only in a lane, and get it back
#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  shepherd snapshot save lane/parser
  shepherd snapshot list lane/parser
  shepherd snapshot restore 3f9c2a7e --to ../parser-again")]
pub(super) enum Command {
    /// Save a snapshot of each lane, and print its id
    ///
    /// A snapshot holds uncommitted and hidden work, ignored files other than build caches, nested
    /// repositories, work in submodules, and the commits that the default branch lacks. It may hold
    /// 1024 MiB; `shepherd settings snapshot` changes that.
    #[command(after_help = "Examples:\n  shepherd snapshot save\n  shepherd snapshot save --all")]
    Save {
        /// The lanes, by branch or path [default: the current one]
        #[arg(value_name = "LANE")]
        lanes: Vec<String>,
        /// Save every lane
        #[arg(long, conflicts_with = "lanes")]
        all: bool,
        #[command(flatten)]
        common: Common,
    },
    /// List the snapshots, newest first
    #[command(after_help = "Example:\n  shepherd snapshot list lane/parser --json")]
    List {
        /// Only those of this lane, which may have been removed
        lane: Option<String>,
        /// Those of every repository
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        common: Common,
    },
    /// Print a snapshot's files as a patch against its HEAD
    #[command(after_help = "Example:\n  shepherd snapshot diff 3f9c2a7e | git apply")]
    Diff {
        /// The snapshot's id, or its start
        id: String,
        /// Act as if started in this folder
        #[arg(long, value_name = "PROJECT", default_value = ".")]
        root: PathBuf,
    },
    /// Make a stand-alone checkout of a snapshot, and print its path
    #[command(after_help = "Example:\n  shepherd snapshot restore 3f9c2a7e --to ../parser-again")]
    Restore {
        /// The snapshot's id, or its start
        id: String,
        /// A folder that is new or empty
        #[arg(long, value_name = "DIR")]
        to: PathBuf,
        /// Write only the uncommitted and ignored files, which needs no repository
        #[arg(long)]
        files_only: bool,
        #[command(flatten)]
        common: Common,
    },
    /// Delete old snapshots, and the contents that no other needs
    #[command(after_help = "Example:\n  shepherd snapshot prune --older-than 30d")]
    Prune {
        /// The age from which snapshots go, as in 30d or 12h
        #[arg(long, value_name = "TIME", value_parser = parse_age)]
        older_than: Duration,
        /// Those of every repository
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        common: Common,
    },
}

pub(super) fn run(context: &Context, command: Command) -> Result<Passed> {
    match command {
        Command::Save { lanes, all, common } => {
            save(&common.project(context)?, &lanes, all, common.json)
        }
        Command::List { lane, all, common } => list(context, lane.as_deref(), all, &common),
        Command::Diff { id, root } => {
            output::bytes(&snapshot::patch(context, &root, &id)?).map(|()| true)
        }
        Command::Restore {
            id,
            to,
            files_only,
            common,
        } => {
            let request = Restore {
                id: &id,
                to: &to,
                here: &common.folder(),
                files_only,
            };
            restore(context, &request, common.json)
        }
        Command::Prune {
            older_than,
            all,
            common,
        } => prune(context, older_than, all, &common),
    }
}

fn save(project: &Project, names: &[String], all: bool, json: bool) -> Result<Passed> {
    let lanes = match names {
        [] if all => project.lanes.iter().filter(|it| it.is_registered).collect(),
        [] => vec![project.current()?],
        _ => names
            .iter()
            .map(|it| project.find(it))
            .collect::<Result<_>>()?,
    };
    let saved = progress::with_bar(project.context(), json, || snapshot::save(project, &lanes))?;
    if json {
        output::json(&saved)?;
    } else {
        output::note(&render::list(&saved.diagnostics, render::error));
        output::verbatim(&String::from_iter(
            saved.snapshots.iter().map(|it| format!("{}\n", it.id)),
        ))?;
    }
    Ok(saved.diagnostics.is_empty())
}

fn list(context: &Context, lane: Option<&str>, all: bool, common: &Common) -> Result<Passed> {
    // Snapshots outlive their repository.
    let project = match (!all).then(|| common.project(context)).transpose() {
        Err(_) if common.folder().is_dir() && !may_be_in_worktree(&common.folder()) => None,
        project => project?,
    };
    let listed = snapshot::list(context, project.as_ref(), lane)?;
    if common.json {
        return output::json(&listed).map(|()| true);
    }
    output::note(&render::list(&listed.diagnostics, render::warning));
    let row = |it: &Snapshot| {
        [
            it.id.clone(),
            age(context.now().duration_since(it.created_at).as_secs()),
            it.head.map_or("-".into(), |head| format!("{head:.12}")),
            size(it.bytes),
            if project.is_some() {
                it.lane.clone()
            } else {
                format!("{} in {}", it.lane, it.worktree)
            },
        ]
    };
    match listed.snapshots.is_empty() {
        true => output::note("There are no such snapshots.\n"),
        false => output::styled(&render::columns(
            ["ID", "SAVED", "HEAD", "SIZE", "LANE"],
            listed.snapshots.iter().map(row),
        ))?,
    }
    Ok(true)
}

fn restore(context: &Context, request: &Restore<'_>, json: bool) -> Result<Passed> {
    let restored = progress::with_bar(context, json, || snapshot::restore(context, request))?;
    if json {
        return output::json(&restored).map(|()| true);
    }
    output::note(&render::list(&restored.warnings, render::warning));
    if !restored.dropped.is_empty() {
        output::note(&format!(
            "Commits that the lane had dropped are on {}.\n",
            restored.dropped.join(", ")
        ));
    }
    output::verbatim(&format!("{}\n", restored.path)).map(|()| true)
}

fn prune(context: &Context, older_than: Duration, all: bool, common: &Common) -> Result<Passed> {
    let project = (!all).then(|| common.project(context)).transpose()?;
    let pruned = snapshot::prune(context, project.as_ref(), older_than)?;
    if common.json {
        output::json(&pruned)?;
    } else {
        output::note(&render::list(&pruned.diagnostics, render::error));
        let (snapshots, freed) = (count(pruned.pruned.len(), "snapshot"), size(pruned.bytes));
        output::styled(&format!("Deleted {snapshots} and freed {freed}.\n"))?;
    }
    Ok(pruned.diagnostics.is_empty())
}
