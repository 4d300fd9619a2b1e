//! Names every public item of the released library. The test is that this file compiles.

use std::error::Error;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use shepherd::lane_check::{self, Identity, Report, Request};
use shepherd::task::{
    Bound, Changeset, Enforcement, Grant, Ignored, Options, Output, Placement, Settlement, Status,
    Task,
};
use shepherd::{Change, ChangeKind, Code, Diagnostic, Hashing};

type Result<T> = std::result::Result<T, Diagnostic>;

/// Each type has these traits, and also `Debug` and every auto trait.
macro_rules! implement {
    ($($type:ty),+: $($bounds:tt)*) => {
        const _: () = {
            const fn has<T: Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static + $($bounds)*>() {}
            $(has::<$type>();)+
        };
    };
}

implement!(Output:);
implement!(Report: Serialize);
implement!(Identity, Request, Task, Bound: Clone);
implement!(Options: Clone + Default);
implement!(Changeset: Clone + Serialize + JsonSchema);
implement!(Diagnostic: Clone + Eq + Display + Error + Serialize + JsonSchema);
implement!(Change: Clone + Ord + Serialize + JsonSchema);
implement!(Code, ChangeKind: Copy + Ord + Hash + Serialize + JsonSchema);
implement!(Hashing, Placement: Copy + Eq + Default);
implement!(Ignored: Copy + Eq + Serialize + DeserializeOwned);
implement!(Grant, Status, Settlement, Enforcement: Copy + Eq + Serialize + DeserializeOwned + JsonSchema);
implement!(Grant: TryFrom<String, Error = String>);

/// A caller may cast a variant to a number, so new variants go last.
macro_rules! variants {
    ($type:ident: $($variant:ident),+) => {
        const _: () = {
            let released = [$($type::$variant),+];
            let mut position = 0;
            while position < released.len() {
                assert!(released[position] as usize == position, "a new variant must go last");
                position += 1;
            }
        };
    };
}

variants! { Code:
    InvalidValue, GitMissing, GitTooOld, GitFailed, TimedOut, Interrupted, Io, TooLarge,
    NotAWorktree, NotTopLevel, CommonDirMismatch, RootMismatch, NotRegistered, BranchMismatch,
    BranchShared, HeadMismatch, BaseMissing, BaseMoved, BaseNotAncestor, AncestryUnproven,
    Dirty, IndexFlag, IndexLocked, FileMissing, UnexpectedFileType, NotUtf8,
    SubmoduleUnavailable, ConversionFailed, ChangedDuringCheck, InvalidFile, WouldOverwrite,
    LedgerMissing, LedgerBlank, LedgerMismatch, NoSuchLane, NoCommonHistory, OutOfScope,
    Unverified, Conflict, AlreadyIntegrated, CommandFailed, Incomplete, LinkedElsewhere,
    Unfinished, OnlyCopy, UnsharedCommit, Locked, InUse, NoSuchTask, Overlap, NoJail,
    AlreadySettled, ToolMissing, NoSuchAgent, NotApproved, NoSuchId, NotPermitted, AgentBusy,
    AgentGone, ReplyPending, NotLoggedIn, GitHubFailed, Throttled, AgainstPolicy, RefMoved,
    MergeMismatch, VersionMismatch
}
variants! { ChangeKind:
    Staged, Conflicted, Modified, Mode, Deleted, TypeChanged, Untracked, NestedRepository,
    SubmoduleCommit, UnfinishedMerge, UnfinishedRebase, UnfinishedAm, UnfinishedCherryPick,
    UnfinishedRevert, UnfinishedBisect, Autostash
}
variants!(Hashing: Auto, Git);
variants!(Placement: Jail, Advisory);
variants!(Status: Running, Succeeded, Failed);
variants!(Settlement: Selected, Released, Discarded);
variants!(Enforcement: LandlockOverlay, LandlockMountedCopy, LandlockCopy, SeatbeltCopy, Unenforced);
variants!(Grant: ReadOnly, ReadWrite);
variants!(Ignored: Skip, Apply);

// These three are exhaustive, so even an addition would break a caller.
const _: fn(Grant) = |(Grant::ReadOnly | Grant::ReadWrite)| ();
const _: fn(Ignored) = |(Ignored::Skip | Ignored::Apply)| ();
const _: fn(PathBuf, PathBuf, String, String, String) -> Identity =
    |worktree, common_dir, branch, base_ref, base_sha| Identity {
        worktree,
        common_dir,
        branch,
        base_ref,
        base_sha,
    };

macro_rules! fields {
    ($type:ty { $($field:ident: $kind:ty),+ }) => {
        $(const _: fn($type) -> $kind = |it| it.$field;)+
    };
}

fields! { Diagnostic {
    code: Code, path: Option<String>, message: String, command: Option<String>, output: Option<String>
} }
fields! { Change { path: String, kind: ChangeKind, hidden: Option<bool>, submodule: Option<String> } }
fields! { Request {
    identity: Identity, root: Option<PathBuf>, head: Option<String>, require_clean: bool,
    hashing: Hashing, timeout: Option<Duration>
} }
fields! { Options {
    placement: Placement, scratch: Vec<PathBuf>, no_network: bool, timeout: Option<Duration>
} }
fields! { Changeset {
    name: String, root: PathBuf, changed_paths: Vec<String>, ignored: usize, withheld: usize
} }

const _: fn() -> ExitCode = shepherd::run_command_line;

const _: fn(&Request) -> Report = lane_check::run;
const _: fn(Identity) -> Request = Request::new;
const _: fn(&Report) -> bool = Report::ok;
const _: fn(&Report) -> Option<bool> = Report::dirty;
const _: fn(&Report) -> Option<bool> = Report::untracked;
const _: fn(&Report) -> &[Change] = Report::changes;
const _: fn(&Report) -> &[Diagnostic] = Report::diagnostics;

const _: fn(&Bound, &Options) -> Result<Output> = Bound::run;
const _: fn(&str) -> Result<Output> = Output::open;
const _: fn(&Output) -> &str = Output::run;
const _: fn(&Output) -> Status = Output::status;
const _: fn(&Output) -> Enforcement = Output::enforcement;
const _: fn(&Output) -> Option<Settlement> = Output::settlement;
const _: fn(&Output, &str) -> Result<Changeset> = Output::changeset;
const _: fn(Output, Ignored) -> Result<()> = Output::select;
const _: fn(Output) -> Result<()> = Output::release;
const _: fn(Output) -> Result<()> = Output::discard;

/// Generic, so that a tighter bound on any argument does not compile.
fn _declare<Name: Into<String>, Folder: Into<PathBuf>, Text: Into<String>>(
    command: impl IntoIterator<Item: Into<String>>,
    [grant, argument]: [Name; 2],
    folders: impl IntoIterator<Item = (Name, Folder)>,
    arguments: impl IntoIterator<Item = (Text, impl Into<String>)>,
    file: impl AsRef<Path>,
) -> (Result<Bound>, Result<Task>) {
    let task: Task = Task::argument(
        Task::grant(Task::new(command), grant, Grant::ReadOnly),
        argument,
    );
    (Task::bind(&task, folders, arguments), Task::load(file))
}
