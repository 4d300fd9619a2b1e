//! Why a lane may not be removed, and the words and the command for each reason.

use std::path::{Path, PathBuf};

use super::files::Loss;
use crate::base::error::{Code, Error};
use crate::base::object_id::ObjectId;
use crate::base::text::ShellCommand;
use crate::git::advice;
use crate::inspect::{Change, ChangeKind};
use crate::lane::project::{Lane, Project};

#[derive(Clone, Debug)]
pub(crate) enum Refusal {
    MainWorktree,
    /// The folder of a failed `worktree add`, which Git does not know.
    HookLeftovers,
    /// The folder is not gone, but here.
    Moved(PathBuf),
    Locked {
        reason: String,
    },
    /// Shepherd could not tell what is in the lane.
    Unknown(Error),
    Unfinished(Change),
    /// Its Git directory lies in the lane's, where no copy of its folder reaches.
    FormerSubmodule(PathBuf),
    UnsharedCommit(ObjectId),
    SubmoduleCommit(Submodule, ObjectId),
    SubmoduleWorktrees(Submodule),
    SubmoduleLfsContent {
        submodule: Submodule,
        twin: PathBuf,
    },
    /// The repository has lost an object of HEAD.
    MissingObject(Error),
    Process {
        pid: u32,
        name: String,
    },
    ProcessesUnknown,
    Mount(PathBuf),
    InnerLane(PathBuf),
    HoldsHome(PathBuf),
    Changed(Change),
    /// Only the index of a lane whose folder is gone has it.
    StagedOnly(PathBuf),
    Lost(PathBuf, Loss),
    /// It was written after the lane had been examined.
    Late(PathBuf),
}

/// A submodule's Git directory that would be deleted with the lane.
#[derive(Clone, Debug)]
pub(crate) struct Submodule {
    pub git_dir: PathBuf,
    /// The submodule's folder if it is checked out, and otherwise the Git directory.
    pub name: PathBuf,
    /// The Git directory of the main worktree's clone of the same submodule.
    pub twin: Option<PathBuf>,
}

pub(super) const LFS_OBJECTS: &str = "lfs/objects";

impl Refusal {
    /// Whether a copy of files makes up for it.
    pub fn is_about_files(&self) -> bool {
        matches!(
            self,
            Self::Changed(_) | Self::StagedOnly(_) | Self::Lost(..)
        )
    }

    /// Whether somebody may be working in the lane now.
    pub fn is_occupant(&self) -> bool {
        matches!(
            self,
            Self::Process { .. } | Self::ProcessesUnknown | Self::Mount(_) | Self::Late(_)
        )
    }

    pub fn explain(&self, project: &Project, lane: &Lane) -> Error {
        let (top, repository) = (lane.path(), project.repository());
        let tool = ShellCommand::new;
        let (code, path, message, remedy): (_, Option<&Path>, String, _) = match self {
            Self::Unknown(problem) => return problem.clone(),
            Self::MissingObject(problem) => {
                let message = format!("a file here may be the only copy of a committed one: {}", problem.message);
                return Error { message, ..problem.clone() };
            }
            Self::MainWorktree => (Code::InvalidValue, Some(top), "is the main worktree, which is never removed".into(), None),
            Self::HookLeftovers => (
                Code::NotRegistered,
                Some(top),
                "holds what a hook left, and is no worktree of this repository; delete it yourself, then repeat this".into(),
                Some(tool("ls").arg("-la").arg(top)),
            ),
            Self::Moved(folder) => (
                Code::NotAWorktree,
                Some(folder),
                "is the lane's folder, which was moved without Git".into(),
                Some(advice::repair_worktree(folder)),
            ),
            Self::Locked { reason } => {
                let colon = if reason.is_empty() { "" } else { ": " };
                (Code::Locked, None, format!("the worktree is locked{colon}{reason}"), Some(advice::unlock(repository, top)))
            }
            Self::Unfinished(change) => (
                Code::Unfinished,
                Some(change.exact_path.as_path()),
                format!("{}; conclude or abort it", change.kind.label()),
                Some(advice::status(&change.repository(top))),
            ),
            Self::FormerSubmodule(folder) => (
                Code::OnlyCopy,
                Some(folder),
                "is a former submodule, and a copy would lack its Git directory; save what you need and delete it".into(),
                Some(advice::status(&top.join(folder))),
            ),
            Self::UnsharedCommit(commit) => (
                Code::UnsharedCommit,
                None,
                format!("only this worktree holds the commit {commit}"),
                Some(advice::keep_on_branch(repository, *commit)),
            ),
            Self::SubmoduleCommit(Submodule { git_dir, name, twin }, commit) => (
                Code::UnsharedCommit,
                Some(name),
                format!("only this submodule holds the commit {commit}"),
                Some(match twin {
                    Some(twin) => advice::fetch_to_branch(twin, git_dir, *commit),
                    None => advice::push_to_branch(git_dir, *commit),
                }),
            ),
            Self::SubmoduleWorktrees(submodule) => (
                Code::InUse,
                Some(&submodule.name),
                "the submodule has linked worktrees, which need its Git directory".into(),
                Some(advice::list_worktrees(&submodule.git_dir)),
            ),
            Self::SubmoduleLfsContent { submodule, twin } => {
                let copy = tool("cp").arg("-R").arg(submodule.git_dir.join(LFS_OBJECTS)).arg(twin.join("lfs"));
                (
                    Code::OnlyCopy,
                    Some(&submodule.name),
                    "the submodule has unpushed commits, and LFS content that the main worktree's lacks".into(),
                    Some(tool("mkdir").arg("-p").arg(twin.join("lfs")).and_then(copy)),
                )
            }
            Self::Process { pid, name } => (
                Code::InUse,
                None,
                format!("process {pid} ({name}) is working in it"),
                Some(tool("ps").args(["-f", "-p", &pid.to_string()])),
            ),
            Self::ProcessesUnknown => (Code::InUse, None, "cannot list processes, so one may be working in it".into(), None),
            Self::Mount(point) => (Code::InUse, Some(point), "is a mount point".into(), Some(tool("umount").arg(point))),
            Self::InnerLane(folder) => (
                Code::InUse,
                Some(folder),
                "is another worktree, inside this one".into(),
                Some(advice::list_worktrees(top)),
            ),
            Self::HoldsHome(home) => (Code::InUse, Some(home), "is SHEPHERD_HOME, and would go with the lane".into(), None),
            Self::Changed(change) => {
                let hidden = if change.is_hidden() { ", and hidden from git status" } else { "" };
                let folder = change.repository(top);
                let save = match change.kind {
                    ChangeKind::Staged => advice::commit(&folder),
                    kind => advice::commit_path(&folder, &change.inner_path(), kind == ChangeKind::Deleted),
                };
                (Code::Dirty, Some(change.exact_path.as_path()), format!("{}{hidden}", change.kind.label()), Some(save))
            }
            Self::StagedOnly(path) => (
                Code::Dirty,
                Some(path),
                "is staged, and the index is all that is left of the lane".into(),
                Some(lane.removal_command(true)),
            ),
            Self::Lost(path, loss) => {
                let (code, message) = match loss {
                    Loss::Work => (Code::Dirty, "is untracked, and exists nowhere else"),
                    Loss::Ignored => (Code::OnlyCopy, "is ignored, and exists nowhere else"),
                    Loss::Filtered => (Code::OnlyCopy, "holds something that its clean filter keeps out of every commit"),
                };
                (code, Some(path), message.into(), rescue_command(project, lane))
            }
            Self::Late(path) => (
                Code::ChangedDuringCheck,
                Some(path),
                "was written during the removal, so nothing was deleted; run it again".into(),
                None,
            ),
        };
        Error {
            path: path.map(Path::to_owned),
            remedy,
            ..Error::new(code, message)
        }
    }
}

fn rescue_command(project: &Project, lane: &Lane) -> Option<ShellCommand> {
    let context = project.context();
    let mut name = lane.path().file_name()?.to_owned();
    name.push(context.now().strftime("-%Y%m%d-%H%M%S").to_string());
    let folder = context.home().ok()?.path().join("rescued").join(name);
    Some(lane.removal_command(false).arg("--rescue").arg(folder))
}
