//! The records of snapshots: publishing, finding, listing and pruning them.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::format::{Backing, Exact, State, digests};
use super::vault::{self, Digest, Vault, damaged};
use crate::base::context::Context;
use crate::base::error::{Code, Diagnostic, Error, Problems, Result};
use crate::base::fs::{self, Version1};
use crate::base::home;
use crate::base::object_id::ObjectId;
use crate::base::text::{ShellCommand, display_path};
use crate::lane::project::{Project, guess};

const SHORTEST_ID: usize = 4;

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub version: Version1,
    pub state: Digest,
    pub backing: Digest,
    pub lane: String,
    pub ledger_name: Option<String>,
    pub worktree: Exact,
    pub common_dir: Exact,
    pub head: Option<ObjectId>,
    pub created_at: Timestamp,
    pub bytes: u64,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Snapshot {
    pub id: String,
    /// The lane's name on the board.
    pub lane: String,
    pub worktree: String,
    pub head: Option<ObjectId>,
    /// When the lane was last saved in this state.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub created_at: Timestamp,
    /// All that it holds. Other snapshots may share some of that.
    pub bytes: u64,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Listed {
    schema: &'static str,
    /// Newest first.
    pub snapshots: Vec<Snapshot>,
    /// Records that cannot be read, and a lane's name that looks mistyped.
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Pruned {
    schema: &'static str,
    pub pruned: Vec<Snapshot>,
    /// The space that was freed.
    pub bytes: u64,
    /// Damaged snapshots. While there is one, no content is deleted, since it may need any.
    pub diagnostics: Vec<Diagnostic>,
}

impl From<Record> for Snapshot {
    fn from(record: Record) -> Self {
        Self {
            id: record.id(),
            worktree: display_path(record.worktree.path()),
            lane: record.lane,
            head: record.head,
            created_at: record.created_at,
            bytes: record.bytes,
        }
    }
}

impl Record {
    pub fn id(&self) -> String {
        format!("{:.16}", self.state)
    }

    /// Saving an unchanged lane again renews its record, so that pruning counts from now.
    pub fn publish(&self, project: &Project) -> Result<()> {
        project.note_paths(&project.context().home()?);
        let shelf = shelf_of(project)?;
        home::create_private(&shelf)?;
        fs::replace_json(&shelf.join(format!("{}.json", self.id())), self)
    }

    pub fn read(&self, vault: &Vault) -> Result<(State, Backing)> {
        let (state, backing): (State, Backing) =
            (vault.read_json(self.state)?, vault.read_json(self.backing)?);
        let mut paths = (state.files.keys()).chain(state.checkouts.iter().map(|it| &it.folder));
        match state.checkouts.len() == backing.histories.len() && paths.all(Exact::is_contained) {
            true => Ok((state, backing)),
            false => Err(damaged("its parts do not fit together")),
        }
    }

    /// Reads every byte that it holds.
    pub fn verify(&self, context: &Context, vault: &Vault) -> Result<()> {
        let (state, backing) = self.read(vault)?;
        let all = Vec::from_iter(BTreeSet::from_iter(digests(&state, &backing)));
        let check = |digest: &Digest| vault.copy_out(*digest, std::io::sink());
        context.scheduler().map(&all, check).into_iter().collect()
    }

    /// The snapshot of any repository whose id starts so.
    pub fn find(context: &Context, id: &str) -> Result<Self> {
        let start = id.trim().to_ascii_lowercase();
        let mut files = record_files(context, None)?;
        files.retain(|file| {
            let name = file.file_stem().unwrap_or_default().as_encoded_bytes();
            start.len() >= SHORTEST_ID && name.starts_with(start.as_bytes())
        });
        let message = match &files[..] {
            [] => format!("no snapshot has the id {id:?}"),
            [file, rest @ ..] if rest.iter().all(|it| it.file_name() == file.file_name()) => {
                return Self::load(file);
            }
            _ => format!("several snapshots start with {id:?}; give more of the id"),
        };
        let list = ShellCommand::new("shepherd").args(["snapshot", "list", "--all"]);
        Err(Error::new(Code::NoSuchId, message).try_running(list))
    }

    fn load(file: &Path) -> Result<Self> {
        let record = fs::read_json::<Self>(file).map_err(|problem| match problem.code {
            Code::InvalidFile => damaged(&problem.message).at(file),
            _ => problem,
        })?;
        let is_named_so = |it: &Self| file.file_stem().is_some_and(|name| *name == *it.id());
        (record.filter(is_named_so))
            .ok_or_else(|| damaged("the record is not the one that its name says").at(file))
    }

    /// A lane that is gone is known by its branch, its path, its folder's name or its ledger's.
    fn is_of(&self, name: &str, project: Option<&Project>) -> bool {
        let path = self.worktree.path();
        let here = project.map_or(Path::new("."), |it| &it.here);
        self.lane == name.strip_prefix("refs/heads/").unwrap_or(name)
            || self.ledger_name.as_deref() == Some(name)
            || path.file_name().is_some_and(|it| it == name)
            || fs::canonical_once_created(&here.join(name)).is_ok_and(|it| it == path)
    }
}

/// With no project, the snapshots of every repository.
pub(crate) fn list(
    context: &Context,
    project: Option<&Project>,
    lane: Option<&str>,
) -> Result<Listed> {
    let (files, mut problems) = (record_files(context, project)?, Problems::default());
    let mut records = Vec::from_iter(
        files
            .iter()
            .filter_map(|it| problems.note(Record::load(it))),
    );
    if let Some(name) = lane {
        let living = project.and_then(|it| it.find(name).ok());
        // A folder's name may be another lane's branch.
        let is_exact = records.iter().any(|it| it.lane == name);
        let others: Vec<_>;
        (records, others) = records.into_iter().partition(|it| {
            living.is_some_and(|lane| lane.path() == it.worktree.path())
                || if is_exact {
                    it.lane == name
                } else {
                    it.is_of(name, project)
                }
        });
        if records.is_empty() && living.is_none() {
            problems.0.extend(mistyped(name, project, &others));
        }
    }
    records.sort_by_key(|it| std::cmp::Reverse(it.created_at));
    Ok(Listed {
        schema: "shepherd.snapshot-list.v1",
        snapshots: records.into_iter().map(Into::into).collect(),
        diagnostics: Diagnostic::abridge(&problems.0),
    })
}

/// `None` if no lane, living or removed, has a name that is near.
fn mistyped(name: &str, project: Option<&Project>, records: &[Record]) -> Option<Error> {
    let lanes = project.iter().flat_map(|it| &it.lanes).map(|it| &it.name);
    let names = BTreeSet::from_iter(lanes.chain(records.iter().map(|it| &it.lane)));
    let guess = guess(name, names.into_iter().map(String::as_str));
    let message = format!("no lane or snapshot has the name {name:?}{guess}");
    (!guess.is_empty()).then(|| Error::new(Code::NoSuchLane, message))
}

/// With no project, it prunes the snapshots of every repository.
pub(crate) fn prune(
    context: &Context,
    project: Option<&Project>,
    older_than: Duration,
) -> Result<Pruned> {
    let vault = Vault::open_alone(context)?;
    let limit = context
        .now()
        .checked_sub(older_than)
        .unwrap_or(Timestamp::MIN);
    let (mut pruned, mut bytes) = (Vec::<Snapshot>::new(), 0);
    for file in record_files(context, project)? {
        if let Some(record) = Record::load(&file).ok().filter(|it| it.created_at < limit) {
            bytes += vault::delete(&file)?;
            pruned.push(record.into());
        }
    }
    pruned.sort_by_key(|it| std::cmp::Reverse(it.created_at));

    let (mut needed, mut problems) = (HashSet::new(), Vec::new());
    for file in record_files(context, None)? {
        match Record::load(&file).and_then(|record| Ok((record.read(&vault)?, record))) {
            Ok(((state, backing), record)) => {
                needed.extend(digests(&state, &backing).chain([record.state, record.backing]))
            }
            Err(problem) => problems.push(problem.try_running(ShellCommand::new("rm").arg(&file))),
        }
    }
    context.cancel().check()?;
    if problems.is_empty() {
        bytes += vault.keep_only(&needed)?;
    }
    Ok(Pruned {
        schema: "shepherd.snapshot-prune.v1",
        pruned,
        bytes,
        diagnostics: Diagnostic::abridge(&problems),
    })
}

fn shelves(context: &Context) -> Result<PathBuf> {
    Ok(Vault::root(context)?.join("records"))
}

fn shelf_of(project: &Project) -> Result<PathBuf> {
    let folder = project
        .context()
        .home()?
        .repository(project.store.common_dir());
    Ok(shelves(project.context())?.join(folder.file_name().unwrap_or_default()))
}

fn record_files(context: &Context, project: Option<&Project>) -> Result<Vec<PathBuf>> {
    let shelves = match project {
        Some(project) => vec![shelf_of(project)?],
        None => fs::children(&shelves(context)?)?,
    };
    let mut files = Vec::new();
    for shelf in shelves {
        files.extend(fs::children(&shelf)?);
    }
    files.retain(|it| it.extension().is_some_and(|it| it == "json"));
    Ok(files)
}
