//! A repository's lanes: Git's own list of worktrees, each with its ledger.

mod base;
mod condition;
mod copies;
mod glance;
mod incomplete;
mod lane;
mod leaks;
mod ledgers;
mod moved;
mod nearest;
mod ports;
mod recording;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub(crate) use base::{Base, Upstream};
pub(crate) use condition::{Condition, moved_to};
pub(crate) use glance::record_of;
pub(crate) use incomplete::Incomplete;
pub(crate) use lane::{Lane, Place};
pub(crate) use leaks::Leak;
pub(crate) use nearest::guess;
pub(crate) use recording::{Observe, find_record, observed_ledger, records_root};

use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::fs::{self, Lock};
use crate::base::home::{self, Home};
use crate::base::logging::Timer;
use crate::base::text::{ShellCommand, first_few};
use crate::git::{Branches, Claim, Git, Registration, Repository, Store};
use crate::inspect::{Memory, identity};

pub(crate) struct Project {
    pub store: Store,
    /// The main worktree first, unless the repository is bare.
    pub lanes: Vec<Lane>,
    /// The canonical folder from which the project was opened.
    pub here: PathBuf,
    registrations: Vec<Registration>,
    branches: OnceLock<Result<Branches>>,
    leaks: OnceLock<Result<Vec<Leak>>>,
    claims: OnceLock<Result<Vec<Claim>>>,
}

impl Project {
    /// Opens the repository around `folder`.
    pub fn open(context: &Context, folder: &Path) -> Result<Self> {
        let _timer = Timer::of_phase("open", folder);
        let git = Git::locate(context)?;
        let store = Store::discover(&git, folder)?;
        let here = fs::canonical(folder)?;
        let mut registrations = store.registrations()?;
        if let Some((main, linked)) = registrations.split_first_mut()
            && main.bare
            && let Some(hidden) = leaks::hidden_main_checkout(&store, linked)
        {
            *main = hidden;
        }
        let mut lanes = Vec::new();
        for (position, registration) in registrations.iter().enumerate().filter(|(_, it)| !it.bare)
        {
            let mut lane = Lane::new(registration.clone(), position == 0);
            if lane.is_main && lane.path() == store.common_dir() {
                // Git lists a separate Git directory in place of its worktree.
                let found = [&here, store.common_dir()].into_iter();
                let mut found = found.filter_map(|it| Repository::discover(&git, it).ok());
                if let Some(main) = found.find(|repo| !repo.is_linked()) {
                    lane.registration.path = main.top().to_owned();
                }
            }
            if !lane.path().exists()
                && let Some(folder) = moved::find(lane.path(), store.common_dir())
            {
                (lane.registration.path, lane.has_moved) = (folder, true);
            }
            if lane.branch().is_none() {
                lane.suspended_branch = store.suspended_branch(lane.path());
            }
            lanes.push(lane);
        }
        incomplete::attach(&mut lanes, &store);
        lane::give_names(&mut lanes);
        let records_home = recording::records_home(&lanes, store.common_dir());
        ledgers::attach(&mut lanes, &records_home, &here);
        let mut project = Self {
            store,
            lanes,
            here,
            registrations,
            branches: OnceLock::new(),
            leaks: OnceLock::new(),
            claims: OnceLock::new(),
        };
        project.attach_copies();
        if let Ok(home) = context.home()
            && home.repository(project.store.common_dir()).exists()
        {
            project.note_paths(&home);
        }
        Ok(project)
    }

    pub fn context(&self) -> &Context {
        self.store.context()
    }

    /// The lane that a person means by a branch, a path, a ledger's lane id or a folder's name.
    pub fn find(&self, name: &str) -> Result<&Lane> {
        let path = self.here.join(name);
        // A lane's folder may be gone, or set aside.
        let path = fs::canonical_once_created(&path).unwrap_or(path);
        let is_exact = |lane: &&Lane| {
            let is_branch = lane
                .own_branch()
                .is_some_and(|it| [it.as_str(), it.short()].contains(&name));
            is_branch || (lane.path() == path && !name.is_empty())
        };
        let is_nickname = |lane: &&Lane| {
            lane.record
                .as_ref()
                .is_some_and(|it| it.address.name.as_str() == name)
                || lane.path().file_name().is_some_and(|it| it == name)
        };
        let mut found: Vec<_> = self.lanes.iter().filter(is_exact).collect();
        if found.is_empty() && matches!(name.trim_end_matches('/'), "." | "..") {
            found.extend(self.around(&path));
        }
        if found.is_empty() {
            found.extend(self.lanes.iter().filter(is_nickname));
        }
        let message = match found[..] {
            [lane] => return Ok(lane),
            [] => {
                let guess = self.guess(name);
                format!("no worktree has the branch or path {name:?}{guess}")
            }
            _ => {
                let paths = first_few(found.iter().map(|lane| lane.path().display()));
                format!("{name:?} could be {paths}; give the absolute path")
            }
        };
        Err(no_such_lane(message))
    }

    fn guess(&self, name: &str) -> String {
        guess(name, self.lanes.iter().map(|it| it.name.as_str()))
    }

    pub fn named_or_current(&self, name: Option<&str>) -> Result<&Lane> {
        match name {
            Some(name) => self.find(name),
            None if self.around(&self.here).is_none() && self.main().is_none() => {
                let message = "is in no lane; enter one, or name one (to `verify`, with --lane)";
                Err(Error::new(Code::NotAWorktree, message).at(&self.here))
            }
            None => self.current(),
        }
    }

    pub fn lane_at(&self, path: &Path) -> Result<&Lane> {
        let lane = self.lanes.iter().find(|it| it.path() == path);
        lane.ok_or_else(|| no_such_lane("is no longer a worktree".into()).at(path))
    }

    /// The lane called `name`, or else every lane.
    pub fn select(&self, name: Option<&str>) -> Result<Vec<&Lane>> {
        match name {
            Some(name) => Ok(vec![self.find(name)?]),
            None => Ok(self.lanes.iter().collect()),
        }
    }

    pub fn folders(&self) -> Vec<&Path> {
        self.lanes.iter().map(Lane::path).collect()
    }

    /// What earlier boards proved. With `is_afresh`, that is only replaced.
    pub fn memory(&self, is_afresh: bool) -> Option<Memory> {
        Memory::of(&self.store, &self.folders(), is_afresh)
    }

    /// The main worktree, or the repository itself if it is bare.
    pub fn repository(&self) -> &Path {
        self.main().map_or(self.store.common_dir(), Lane::path)
    }

    pub fn main(&self) -> Option<&Lane> {
        self.lanes.first().filter(|lane| lane.is_main)
    }

    /// The lane that the project was opened from.
    pub fn current(&self) -> Result<&Lane> {
        let repo = self.discover(&self.here)?;
        identity::check_registered(&repo, &self.registrations)?;
        let lane = self.lanes.iter().find(|lane| lane.path() == repo.top());
        lane.ok_or_else(|| no_such_lane("this folder is in no registered worktree".into()))
    }

    /// Opens a lane, after proving that its files, index and HEAD belong together.
    pub fn open_lane(&self, lane: &Lane) -> Result<Repository> {
        if let Some(problem) = lane.incomplete.as_ref().filter(|_| !lane.is_registered) {
            return Err(problem.clone());
        }
        self.fault_of(lane)
            .map_or_else(|| self.open_checkout(lane), Err)
    }

    /// The same, even if Git has not finished the checkout.
    pub fn open_checkout(&self, lane: &Lane) -> Result<Repository> {
        self.check_linked(lane)?;
        let repo = self.discover(lane.path())?;
        identity::check_top_level(&repo, lane.path())?;
        identity::check_common_dir(&repo, self.store.common_dir())?;
        identity::check_registered(&repo, &self.registrations)?;
        Ok(repo)
    }

    /// The worktree around `folder`: Git's answer, unless a leaked setting has misled Git.
    fn discover(&self, folder: &Path) -> Result<Repository> {
        let found = Repository::discover(self.store.git(), folder);
        let is_misled = |lane: &&Lane| {
            !found.as_ref().is_ok_and(|it| it.top() == lane.path()) && self.hiding_leak().is_some()
        };
        match self.around(folder).filter(is_misled) {
            Some(lane) => Repository::at(self.store.git(), lane.path()),
            None => found,
        }
    }

    /// Fails if another worktree uses the lane's branch too.
    pub fn check_branch_unshared(&self, repo: &Repository, lane: &Lane) -> Result<()> {
        let claims = self
            .claims
            .get_or_init(|| self.store.claims())
            .as_deref()
            .map_err(Clone::clone)?;
        let check =
            |branch| identity::check_branch_unshared(repo, &self.registrations, claims, branch);
        lane.branch().map_or(Ok(()), check)
    }

    /// The innermost lane that holds `path`.
    pub fn around(&self, path: &Path) -> Option<&Lane> {
        innermost(&self.lanes, path)
    }

    pub fn branches(&self) -> Result<&Branches> {
        let branches = self.branches.get_or_init(|| self.store.branches());
        branches.as_ref().map_err(Clone::clone)
    }

    pub fn leaks(&self) -> Result<&[Leak]> {
        let find = |settings| leaks::find(settings, &self.lanes, self.store.common_dir());
        let leaks = self
            .leaks
            .get_or_init(|| self.store.shared_core_settings().map(find));
        leaks.as_deref().map_err(Clone::clone)
    }

    /// The leak that keeps Git from finding the main checkout's files, if there is one.
    pub fn hiding_leak(&self) -> Option<&Leak> {
        self.leaks()
            .ok()?
            .iter()
            .find(|it| it.hides_main_checkout())
    }

    /// Lets `home` find this repository's receipts and settings after a rename.
    pub fn note_paths(&self, home: &Home) {
        home.note_path(self.store.common_dir());
        home.note_path(self.repository());
    }
}

fn innermost<'a>(lanes: &'a [Lane], path: &Path) -> Option<&'a Lane> {
    let containing = lanes.iter().filter(|lane| path.starts_with(lane.path()));
    containing.max_by_key(|lane| lane.path().as_os_str().len())
}

/// Without asking Git.
pub(crate) fn may_be_in_worktree(folder: &Path) -> bool {
    let real = folder.canonicalize().unwrap_or(folder.to_owned());
    real.ancestors()
        .any(|it| it.join(".git").symlink_metadata().is_ok())
}

/// Git does not expect two commands to add or remove worktrees at once, so Shepherds take turns.
/// The lock is under `$SHEPHERD_HOME`, where no other program meets the lock file.
pub(crate) fn lock_worktrees(home: &Home, store: &Store) -> Result<Lock> {
    home::lock(
        store.cancel(),
        &home.repository(store.common_dir()),
        "worktrees",
    )
}

fn no_such_lane(message: String) -> Error {
    Error::new(Code::NoSuchLane, message).try_running(ShellCommand::new("shepherd").arg("status"))
}
