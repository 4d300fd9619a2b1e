//! Tells the processes that work in a lane from those that only ask about it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use sysinfo::{Pid, System};

/// Shepherd's commands that only read a lane, and leave again.
const READERS: [&str; 7] = [
    "status",
    "lane-check",
    "ui",
    "diff",
    "snapshot",
    "sweep",
    "hook",
];

/// A process of this age that still shows no command line is not starting: it has none. Ages come
/// in whole seconds, so 1 could be a moment.
const STARTED_AFTER_SECONDS: u64 = 2;

/// A process that works in a lane.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub(crate) struct Process {
    pub pid: u32,
    pub name: String,
    #[serde(skip)]
    pub folder: PathBuf,
}

/// The processes that nothing excuses, in the order of their ids.
#[derive(Default)]
pub(super) struct Strangers {
    pub certain: Vec<Process>,
    /// They seem to be starting or ending. Any of them may be a reader, or a reader's child.
    pub doubtful: Vec<Process>,
}

impl Strangers {
    /// Excuses this command with its callers and its pipeline, Shepherd's server, and all that runs
    /// under a reader or under a process that `shelters`. `system` holds the suspects' ancestors.
    pub fn among(
        mut suspects: Vec<&sysinfo::Process>,
        system: &System,
        shelters: &dyn Fn(&sysinfo::Process) -> bool,
    ) -> Self {
        let lineage = |pid| {
            let parent = |it: &&sysinfo::Process| system.process(it.parent()?);
            std::iter::successors(system.process(pid), parent).take(system.processes().len())
        };
        let callers = lineage(Pid::from_u32(std::process::id())).map(sysinfo::Process::pid);
        let callers = BTreeSet::from_iter(callers);
        suspects.retain(|it| {
            !callers.contains(&it.pid())
                && !is_server(it.cmd())
                && !lineage(it.pid()).any(|it| only_reads(it.cmd()) || shelters(it))
        });
        let mut strangers = Self::default();
        if suspects.is_empty() {
            return strangers;
        }
        let pipeline = readers_of_our_output();
        suspects.retain(|it| !pipeline.contains(&it.pid()));
        suspects.sort_by_key(|it| it.pid());
        let is_unknown = |it: &sysinfo::Process| {
            let lacks_parent = it.parent().is_some_and(|it| system.process(it).is_none());
            is_starting_or_ending(it) || lacks_parent
        };
        for suspect in suspects {
            let process = Process {
                pid: suspect.pid().as_u32(),
                name: suspect.name().to_string_lossy().into_owned(),
                folder: suspect.cwd().map(Path::to_owned).unwrap_or_default(),
            };
            // A reader outlives its children, so an unknown ancestor excuses no living process.
            let may_be_child = is_gone(suspect.pid()) && lineage(suspect.pid()).any(is_unknown);
            if is_starting_or_ending(suspect) || may_be_child {
                strangers.doubtful.push(process);
            } else {
                strangers.certain.push(process);
            }
        }
        strangers
    }
}

/// A starting process has a folder but no command line yet. An ending one loses its command line
/// and its program before its folder.
fn is_starting_or_ending(process: &sysinfo::Process) -> bool {
    // Read anew: the loaded program dates from before the command line.
    let has_ended = || std::fs::read_link(format!("/proc/{}/exe", process.pid())).is_err();
    cfg!(target_os = "linux")
        && process.cmd().is_empty()
        && (process.run_time() < STARTED_AFTER_SECONDS || has_ended())
}

fn is_gone(pid: Pid) -> bool {
    let pid = i32::try_from(pid.as_u32()).ok();
    (pid.and_then(rustix::process::Pid::from_raw))
        .is_some_and(|it| rustix::process::test_kill_process(it) == Err(rustix::io::Errno::SRCH))
}

/// `shepherd mcp` only waits for its host, which is a process of its own.
fn is_server(command: &[std::ffi::OsString]) -> bool {
    matches!(command, [program, verb, ..] if Path::new(program).ends_with("shepherd") && verb == "mcp")
}

pub(super) fn is_keeper(command: &[std::ffi::OsString]) -> bool {
    matches!(command, [_, herd, keep, _] if herd == "herd" && keep == "keep")
}

/// Whether the command line is one of Shepherd's readers, or a `git status`.
fn only_reads(command: &[std::ffi::OsString]) -> bool {
    let Some((program, mut rest)) = command.split_first() else {
        return false;
    };
    while let [option, more @ ..] = rest
        && option.as_encoded_bytes().starts_with(b"-")
    {
        let has_value = option == "-C" || option == "-c";
        rest = more.get(usize::from(has_value)..).unwrap_or_default();
    }
    let verbs = match Path::new(program).file_name().and_then(|it| it.to_str()) {
        Some("shepherd") => &READERS[..],
        Some("git") => &["status"],
        _ => &[],
    };
    rest.first()
        .is_some_and(|verb| verbs.iter().any(|it| verb == it))
}

/// Every process's id. Only Linux tells.
pub(super) fn all_pids() -> Option<impl Iterator<Item = Pid>> {
    let entries = std::fs::read_dir("/proc").ok()?.flatten();
    Some(entries.filter_map(|it| it.file_name().to_str()?.parse().ok()))
}

/// The processes further down this command's pipeline.
fn readers_of_our_output() -> Vec<Pid> {
    let pipe = |process: Pid, fd: u8| {
        let target = std::fs::read_link(format!("/proc/{process}/fd/{fd}")).ok();
        target.filter(|it| it.to_string_lossy().starts_with("pipe:"))
    };
    let (mut readers, mut writers) = (Vec::new(), vec![Pid::from_u32(std::process::id())]);
    while let Some(writer) = writers.pop() {
        let Some(output) = pipe(writer, 1) else {
            continue;
        };
        for pid in all_pids().into_iter().flatten() {
            if !readers.contains(&pid) && pipe(pid, 0).as_ref() == Some(&output) {
                readers.push(pid);
                writers.push(pid);
            }
        }
    }
    readers
}
