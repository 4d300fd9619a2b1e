//! Decides what `worktree add` will do, before anything is done.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Request;
use super::hook::Hook;
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::home::Home;
use crate::base::refname::FullRef;
use crate::base::text::ShellCommand;
use crate::git::{BranchStart, CryptKeys, Store, Tip, WorktreeChange, advice};
use crate::lane::project::{Base, Incomplete, Project};
use crate::lane::records::slug;
use crate::lane::settings::WorktreeSettings;

pub(super) struct Plan {
    pub branch: FullRef,
    pub path: PathBuf,
    pub repository: PathBuf,
    pub start: BranchStart,
    /// The ref that the branch starts from, even if an earlier attempt has made the branch.
    pub origin: Option<Tip>,
    /// Not reserved until `add` has begun.
    pub port: u16,
    pub settings: WorktreeSettings,
    pub keys: Option<CryptKeys>,
    /// Whether the checkout has still to be made.
    pub must_create: bool,
    /// Whether an earlier attempt stopped part of the way.
    pub is_resumed: bool,
    /// Whether the checkout is one that a failed creation left.
    pub is_salvaged: bool,
}

pub(super) fn parse_branch(name: &str) -> Result<FullRef> {
    let short = name.strip_prefix("refs/heads/").unwrap_or(name);
    let is_reserved = short.starts_with('-') || matches!(short, "HEAD" | "@");
    let branch = format!("refs/heads/{short}")
        .parse()
        .ok()
        .filter(|_| !is_reserved);
    branch.ok_or_else(|| {
        Error::new(
            Code::InvalidValue,
            format!("{name:?} is not a valid branch name"),
        )
    })
}

pub(super) fn path_for(home: &Home, store: &Store, branch: &FullRef) -> Result<PathBuf> {
    let path = home
        .repository(store.common_dir())
        .join("wt")
        .join(slug::slug(branch.short()));
    path.to_str()
        .map(PathBuf::from)
        .ok_or_else(|| Error::not_utf8(&path))
}

impl Plan {
    pub fn make(project: &Project, home: &Home, request: &Request<'_>) -> Result<Self> {
        let branch = parse_branch(request.branch)?;
        let path = path_for(home, &project.store, &branch)?;
        let note = Incomplete::load(&Incomplete::folder(home, project.store.common_dir()), &path)?;
        let is_resumed = note.is_some();
        let has_checkout = fs::exists(&path.join(".git"))?;

        for lane in project.lanes.iter().filter(|lane| lane.is_registered) {
            if lane.path() == path && !has_checkout {
                project.open_lane(lane)?;
            } else if lane.path() != path && lane.branch() == Some(&branch) {
                let message = format!("already has {} checked out", branch.short());
                let problem = Error::new(Code::BranchShared, message).at(lane.path());
                return Err(problem.try_running(advice::list_worktrees(project.repository())));
            }
        }
        let is_listed = project
            .lanes
            .iter()
            .any(|it| it.is_registered && it.path() == path);
        let is_orphan = has_checkout
            && !is_listed
            && Store::discover(project.store.git(), &path)
                .is_err_and(|it| it.code == Code::NotAWorktree);
        if is_orphan {
            let message = "is left from a repository that is gone; move it away";
            let aside = ShellCommand::new("mv").args([&path, &path.with_added_extension("old")]);
            return Err(Error::new(Code::WouldOverwrite, message)
                .at(&path)
                .try_running(aside));
        }
        if !has_checkout && !is_resumed && !fs::children(&path)?.is_empty() {
            let problem = Error::new(
                Code::WouldOverwrite,
                "holds files, but no checkout; move them away",
            );
            return Err(problem
                .at(&path)
                .try_running(ShellCommand::new("ls").arg("-la").arg(&path)));
        }
        let start = start_of(project, &branch, request.from)?;
        let noted = note.as_ref().and_then(Incomplete::origin);
        let origin = match (&start, noted) {
            (BranchStart::Existing, Some(noted)) => Some(noted),
            // A failed attempt leaves its branch, even after its lane has been removed.
            (BranchStart::Existing, None) if !has_checkout && request.from.is_some() => {
                let tip = project.store.resolve(&branch)?;
                let asked = fresh_start(project, request.from).ok();
                let asked = asked.as_ref().and_then(origin_of);
                asked.filter(|it| Some(it.commit) == tip && it.name != branch)
            }
            _ => origin_of(&start),
        };
        Ok(Self {
            start,
            origin,
            port: project.likely_port(&path)?,
            branch,
            path,
            repository: project.repository().to_owned(),
            settings: WorktreeSettings::load(home, Some(project.repository()))?,
            keys: project.store.crypt_keys()?,
            must_create: !has_checkout,
            is_resumed,
            is_salvaged: has_checkout && note.is_some_and(|it| !it.is_created),
        })
    }

    /// A lane that is already complete is left alone.
    pub fn has_work(&self) -> bool {
        self.must_create || self.is_resumed
    }

    pub fn built_in(&self) -> WorktreeChange<'_> {
        WorktreeChange::Add {
            path: &self.path,
            branch: &self.branch,
            start: &self.start,
            keys: self.keys.as_ref(),
        }
    }

    pub fn create_hook(&self) -> Option<Hook<'_>> {
        let command = self.settings.create_command.as_deref()?;
        Some(self.hook("createCommand", command, &self.repository))
    }

    pub fn post_create_hook(&self) -> Option<Hook<'_>> {
        let command = self
            .settings
            .post_create_command
            .as_deref()
            .filter(|_| self.has_work())?;
        Some(self.hook("postCreateCommand", command, &self.path))
    }

    fn hook<'a>(&'a self, name: &'static str, command: &'a str, folder: &'a Path) -> Hook<'a> {
        let start_point = match &self.start {
            BranchStart::Existing => String::new(),
            // Given the name, the hook's `git worktree add` would make the lane track its base.
            BranchStart::At(commit, Some(name)) if name.is_remote() => commit.to_string(),
            BranchStart::At(_, Some(name)) | BranchStart::Tracking(name) => name.to_string(),
            BranchStart::At(commit, None) => commit.to_string(),
        };
        Hook {
            name,
            command,
            folder,
            variables: [
                ("SHEP_REPO_PATH", OsString::from(&self.repository)),
                ("SHEP_WORKTREE_PATH", OsString::from(&self.path)),
                ("SHEP_BRANCH", self.branch.short().into()),
                ("SHEP_START_POINT", start_point.into()),
                ("SHEP_PORT", self.port.to_string().into()),
            ],
            timeout: Duration::from_millis(self.settings.command_timeout_ms.into()),
        }
    }
}

fn start_of(project: &Project, branch: &FullRef, from: Option<&str>) -> Result<BranchStart> {
    let store = &project.store;
    if store.resolve(branch)?.is_some() {
        return Ok(BranchStart::Existing);
    }
    if from.is_none()
        && store
            .resolve(&format!("refs/remotes/{}", branch.short()).parse()?)?
            .is_some()
    {
        let message = format!(
            "{} is a remote's branch; name a local one, with this as --from",
            branch.short()
        );
        return Err(Error::new(Code::InvalidValue, message));
    }
    let on_origin: FullRef = format!("refs/remotes/origin/{}", branch.short()).parse()?;
    if from.is_none() && store.resolve(&on_origin)?.is_some() {
        return Ok(BranchStart::Tracking(on_origin));
    }
    fresh_start(project, from)
}

fn origin_of(start: &BranchStart) -> Option<Tip> {
    match start {
        BranchStart::At(commit, Some(name)) => Some(Tip {
            name: name.clone(),
            commit: *commit,
        }),
        _ => None,
    }
}

fn fresh_start(project: &Project, from: Option<&str>) -> Result<BranchStart> {
    let store = &project.store;
    // A full name means exactly that ref. A short name means the newest copy of the branch.
    let newest = |base: Base| base.newest().clone();
    let start = match from {
        Some(name) if name.starts_with("refs/") => store.find_ref(name),
        Some(name) => store
            .find_ref(name)
            .and_then(|it| project.with_upstream(it))
            .map(newest),
        None => project.base(None).map(newest),
    };
    match (start, from) {
        (Ok(tip), _) => Ok(BranchStart::At(tip.commit, Some(tip.name))),
        (Err(problem), Some(name)) if problem.code == Code::BaseMissing => {
            match store.find_commit(name) {
                Ok(Some(commit)) => Ok(BranchStart::At(commit, None)),
                _ => {
                    (project.ref_or_lane(name)).map(|it| BranchStart::At(it.commit, Some(it.name)))
                }
            }
        }
        (Err(problem), _) => Err(problem),
    }
}
