//! Where a project's records go, and what Git can fill into a new ledger.

use std::path::{Path, PathBuf};

use super::{Lane, Project, ledgers};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::id::Id;
use crate::base::text::ShellCommand;
use crate::git::{Git, Registration, Repository, Store, Tip, git_dir_of};
use crate::lane::records::{Address, Field, Ledger, Record, read_all};

/// The folder that the user named. Otherwise the main worktree, where records outlive their lanes.
pub(crate) fn records_root(context: &Context, named: Option<&Path>) -> Result<PathBuf> {
    if let Some(root) = named {
        return fs::canonical(root);
    }
    let project = Project::open(context, Path::new("."));
    match project {
        Ok(project) => Ok(project.records_root()),
        Err(problem) if problem.code == Code::NotAWorktree => fs::canonical(Path::new(".")),
        Err(problem) => Err(problem),
    }
}

impl Project {
    /// The lane that worked on `branch`, if its worktree is gone and its ledger is left.
    pub fn former_lane_on(&self, branch: &Tip) -> Option<Lane> {
        let mut records = read_all(&self.records_root()).ok()?.into_iter();
        let record =
            records.find(|it| it.ledger.get(Field::Branch) == Some(branch.name.as_str()))?;
        let registration = Registration {
            path: record.address.ledger_path(),
            branch: Some(branch.name.clone()),
            head: Some(branch.commit),
            ..Registration::default()
        };
        Some(Lane {
            record: Some(record),
            ..Lane::new(registration, false)
        })
    }

    pub fn records_root(&self) -> PathBuf {
        records_home(&self.lanes, self.store.common_dir())
    }
}

/// A place that outlives the lanes: the main worktree, else the folder whose `.git` leads to the
/// bare repository (the `.bare` layout), else the bare repository itself.
pub(super) fn records_home(lanes: &[Lane], common_dir: &Path) -> PathBuf {
    let main = lanes.first().filter(|it| it.is_main).map(Lane::path);
    let leads_here = |folder: &&Path| git_dir_of(folder).as_deref() == Some(common_dir);
    let holder = || common_dir.parent().filter(leads_here);
    main.or_else(holder).unwrap_or(common_dir).to_owned()
}

/// Looks in `root`, then in the folders above and in the other worktrees of its repository.
pub(crate) fn find_record(context: &Context, root: &Path, batch: &Id, name: &Id) -> Result<Record> {
    let root = fs::canonical(root)?;
    let here = Address {
        root: root.clone(),
        batch: batch.clone(),
        name: name.clone(),
    };
    let elsewhere = || {
        let project = Project::open(context, &root).ok()?;
        let (mut records, _) = ledgers::collect(&project.lanes, &project.records_root(), &root);
        records.retain(|it| (&it.address.batch, &it.address.name) == (batch, name));
        records.pop()
    };
    here.read().or_else(elsewhere).ok_or_else(|| {
        let create = ShellCommand::new("shepherd")
            .args(["lane", "--run", batch.as_str(), "--name", name.as_str()])
            .args(["--worktree", "PATH", "--base-ref", "REF"]);
        let message = format!("has no ledger for lane {name} of run {batch}");
        Error::new(Code::LedgerMissing, message)
            .at(&root)
            .try_running(create)
    })
}

/// What to look at for a new ledger. Whatever is not given stays blank.
#[derive(Debug, Default)]
pub(crate) struct Observe<'a> {
    pub worktree: Option<&'a Path>,
    pub base_ref: Option<&'a str>,
    pub target: Option<&'a str>,
}

pub(crate) fn observed_ledger(
    context: &Context,
    address: &Address,
    observe: &Observe<'_>,
) -> Result<Ledger> {
    let root = &address.root;
    let mut ledger = Ledger::default();
    if observe.worktree.is_none() && observe.base_ref.or(observe.target).is_none() {
        return Ok(ledger);
    }
    let git = Git::locate(context)?;
    if let Some(worktree) = observe.worktree {
        let project = Project::open(context, worktree)?;
        let repo: Repository = project.open_lane(project.current()?)?;
        // A root outside any repository is only a place for files.
        if Store::discover(&git, root).is_ok() {
            crate::inspect::identity::check_root(&repo, root)?;
        }
        ledger.set(Field::Worktree, repo.top().display());
        ledger.set(Field::CommonDir, repo.common_dir().display());
        if let Some(branch) = project.current()?.own_branch() {
            ledger.set(Field::Branch, branch);
        }
    }
    let store = Store::discover(&git, observe.worktree.unwrap_or(root))?;
    if let Some(name) = observe.base_ref {
        let base = store.find_ref(name)?;
        ledger.set(Field::BaseRef, base.name);
        ledger.set(Field::BaseSha, base.commit);
    }
    if let Some(name) = observe.target {
        ledger.set(Field::Target, store.find_ref(name)?.name);
    }
    Ok(ledger)
}
