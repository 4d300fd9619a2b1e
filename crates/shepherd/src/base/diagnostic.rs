//! The public and JSON form of an error, an obstacle or a notice.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::text::{ShellCommand, count};

/// Why something did not pass or could not be told. The serialized names are stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Code {
    /// A value has the wrong form, such as a relative path or a short ref.
    InvalidValue,
    /// There is no `git` on `PATH`.
    GitMissing,
    /// Git is older than 2.39 or, for `lane-check`, lacks `--no-lazy-fetch`.
    GitTooOld,
    /// A Git command failed or printed something unexpected.
    GitFailed,
    /// The time limit passed.
    TimedOut,
    /// A signal stopped the run.
    Interrupted,
    /// A file or folder could not be read or written.
    Io,
    /// An input is past a documented limit.
    TooLarge,
    /// The path is not inside a Git worktree.
    NotAWorktree,
    /// Git's top level is another folder.
    NotTopLevel,
    /// The worktree belongs to another common directory.
    CommonDirMismatch,
    /// The project root belongs to another repository.
    RootMismatch,
    /// The repository does not register this folder as this worktree.
    NotRegistered,
    /// Another branch is checked out, or none.
    BranchMismatch,
    /// Another worktree uses the branch too.
    BranchShared,
    /// HEAD is not the pinned commit, or is no commit.
    HeadMismatch,
    /// The base ref does not exist.
    BaseMissing,
    /// The base ref names another commit.
    BaseMoved,
    /// The base is not an ancestor of HEAD.
    BaseNotAncestor,
    /// A shallow history hides whether the base is an ancestor.
    AncestryUnproven,
    /// The lane holds uncommitted work.
    Dirty,
    /// An index entry is marked assume-unchanged or skip-worktree.
    IndexFlag,
    /// A writer holds the index, or crashed while it did.
    IndexLocked,
    /// A tracked file is gone, or a part of a carrier.
    FileMissing,
    /// A tracked path holds another type of file.
    UnexpectedFileType,
    /// A path or a symlink target is not UTF-8.
    NotUtf8,
    /// A gitlink's folder is not a checked-out repository of its own.
    SubmoduleUnavailable,
    /// A filter or an encoding could not be applied.
    ConversionFailed,
    /// HEAD, the index or a file changed while it was being read.
    ChangedDuringCheck,
    /// A file that people edit cannot be understood.
    InvalidFile,
    /// A file already exists with other content.
    WouldOverwrite,
    /// There is no ledger for that run and lane.
    LedgerMissing,
    /// A ledger field that is needed is blank.
    LedgerBlank,
    /// A ledger disagrees with the lane, or with another ledger.
    LedgerMismatch,
    /// The name fits no lane, or more than one.
    NoSuchLane,
    /// The lane and its base have no common ancestor in this clone.
    NoCommonHistory,
    /// The lane changes paths that its ledger does not allow.
    OutOfScope,
    /// The lane's content has no passing evidence.
    Unverified,
    /// Commits do not merge cleanly.
    Conflict,
    /// The target already has the lane's work.
    AlreadyIntegrated,
    /// A command that the user gave could not start, or did not succeed.
    CommandFailed,
    /// A lane's provisioning has not finished.
    Incomplete,
    /// A symlink leads into another checkout, or out of a carrier.
    LinkedElsewhere,
    /// A Git operation or a conflict has not been concluded.
    Unfinished,
    /// A file that no commit can hold exists nowhere else.
    OnlyCopy,
    /// Nothing else holds a commit.
    UnsharedCommit,
    /// The worktree is locked.
    Locked,
    /// A process, a mount or another worktree is using the folder.
    InUse,
    /// There is no such task file or run.
    NoSuchTask,
    /// Two folders that must be disjoint are not.
    Overlap,
    /// The kernel cannot enforce what was asked for.
    NoJail,
    /// A run's output, or a herd's task, has been settled before.
    AlreadySettled,
    /// A program that is needed is not installed.
    ToolMissing,
    /// No agent definition has that name.
    NoSuchAgent,
    /// The user has not approved this content of a project's agent definition.
    NotApproved,
    /// The herd or the pull request has nothing with that id.
    NoSuchId,
    /// The caller is not the one who may do this.
    NotPermitted,
    /// The agent already has a task.
    AgentBusy,
    /// The agent has died or was closed.
    AgentGone,
    /// The task is waiting for a reply.
    ReplyPending,
    /// gh has no login that GitHub accepts.
    NotLoggedIn,
    /// GitHub could not be reached, or its answer is an error or incomplete.
    #[serde(rename = "github_failed")]
    GitHubFailed,
    /// GitHub's rate limit is reached.
    Throttled,
    /// The CI policy does not allow this branch, or this pair of branches.
    AgainstPolicy,
    /// A remote ref no longer names the commit that an event gave.
    RefMoved,
    /// A pull request's merge commit is not the merge of its current base and head.
    MergeMismatch,
    /// A carrier is for another version of Shepherd.
    VersionMismatch,
    /// The target branch lacks commits that its upstream has.
    BaseBehind,
    /// The base branch and its upstream each have commits that the other lacks.
    BaseDiverged,
    /// The lane's branch was deleted on its remote, and its work is not proven to have landed.
    UpstreamGone,
    /// A stash was made on the lane's branch.
    Stash,
    /// A reset dropped a commit whose changes are in neither the lane nor its base.
    DroppedCommit,
    /// The lane undoes a commit of its base, with no `git revert`.
    RevertsBase,
    /// The configuration that all worktrees share holds a setting that leaked from one.
    SharedConfig,
    /// A merge with another lane could not be simulated.
    ConflictUnknown,
    /// A merge would change nothing, yet the base lacks some of the lane's work.
    NotLanded,
    /// The lane edits or deletes tests that its base has.
    TestsChanged,
    /// The lane edits or deletes a file that a required check guards.
    GuardChanged,
    /// A check could load source from another checkout, which differs from the one under test.
    ForeignCode,
    /// A stored receipt cannot be read.
    DamagedReceipt,
    /// The project requires no check.
    NoChecks,
    /// The tree that would land is not one on which the checks have run.
    Untested,
    /// The lane holds commits of another lane, which has to land with it or first.
    Stacked,
    /// The lane holds commits of another lane that have since been rewritten or squashed.
    ParentRewritten,
    /// The main checkout has an uncommitted change to a path that belongs to a lane.
    StrayEdit,
}

impl Code {
    /// Whether all the work was stopped, as opposed to one thing going wrong.
    pub(crate) fn is_cancellation(self) -> bool {
        matches!(self, Self::TimedOut | Self::Interrupted)
    }
}

/// One reason why a check did not pass.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Diagnostic {
    /// What kind of problem this is.
    pub code: Code,
    /// The path concerned: relative to the lane when it lies inside, otherwise absolute.
    pub path: Option<String>,
    /// The cause, for people.
    pub message: String,
    /// A shell command that helps. Shepherd never runs it.
    pub command: Option<String>,
    /// The start of what a failed command printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

impl Diagnostic {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            path: None,
            message: message.into(),
            command: None,
            output: None,
        }
    }

    pub(crate) fn try_running(mut self, command: ShellCommand) -> Self {
        self.command = Some(command.to_string());
        self
    }

    /// The message, the path and the command, on one line.
    pub(crate) fn with_command(&self) -> String {
        match &self.command {
            Some(command) => format!("{self}; try: {command}"),
            None => self.to_string(),
        }
    }

    /// Keeps the first few of each run of one code, and counts the rest.
    pub(crate) fn abridge(all: impl IntoIterator<Item: Into<Self>>) -> Vec<Self> {
        const PER_CODE: usize = 20;
        let all: Vec<Self> = all.into_iter().map(Into::into).collect();
        let mut kept = Vec::new();
        for alike in all.chunk_by(|a, b| a.code == b.code) {
            let (shown, rest) = alike.split_at(alike.len().min(PER_CODE));
            kept.extend_from_slice(shown);
            if let Some(next) = rest.first() {
                let message = format!("and {} of this kind", count(rest.len(), "more path"));
                kept.push(Self::new(next.code, message));
            }
        }
        kept
    }

    /// A signal or a timeout stops every check that is under way, and each of them says so.
    /// Keeps only the fullest of those messages.
    pub(crate) fn merge_cancellations(all: &mut Vec<Self>) {
        let cancellations = all
            .iter()
            .enumerate()
            .filter(|it| it.1.code.is_cancellation());
        let fullest = cancellations.max_by_key(|it| it.1.message.len());
        let (kept, mut places) = (fullest.map(|it| it.0), 0..);
        all.retain(|it| places.next() == kept || !it.code.is_cancellation());
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.path {
            Some(path) => write!(f, "{path}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Diagnostic {}

impl From<&Self> for Diagnostic {
    fn from(diagnostic: &Self) -> Self {
        diagnostic.clone()
    }
}
