//! Tells the processes that work in a lane from those that only ask about it.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessesToUpdate, System};

use super::others::{Process, wanted};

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

/// How long a starting process has to show its command line.
const PATIENCE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(1);

/// Leaves out this command with its callers and its pipeline, Shepherd's server, and all that runs
/// under a reader or under a process that `is_ours`.
///
/// A look at the system is not atomic, and a reader that starts or ends during one resembles a
/// stranger: it has no command line, or its parent is gone. So only a later look counts.
pub(super) fn strangers(
    mut suspects: Vec<Pid>,
    is_ours: &dyn Fn(&sysinfo::Process) -> bool,
) -> Option<Vec<Process>> {
    let (this, start) = (sysinfo::get_current_pid().ok()?, Instant::now());
    suspects.retain(|it| *it != this);
    suspects.sort();
    let mut is_first_look = true;
    while !suspects.is_empty() {
        let system = load_with_ancestors([&suspects[..], &[this]].concat())?;
        let lineage = |pid| {
            let parent = |it: &&sysinfo::Process| system.process(it.parent()?);
            std::iter::successors(system.process(pid), parent).take(system.processes().len())
        };
        let callers = lineage(this).map(sysinfo::Process::pid);
        let excused = BTreeSet::from_iter(callers.chain(readers_of_our_output(&suspects)));
        let loaded = suspects.iter().filter_map(|it| system.process(*it));
        let left = Vec::from_iter(loaded.filter(|it| {
            let is_excused = excused.contains(&it.pid())
                || is_server(it.cmd())
                || lineage(it.pid()).any(|it| only_reads(it.cmd()) || is_ours(it));
            !is_excused && !has_ended(it)
        }));
        if left.iter().any(|it| it.cmd().is_empty()) && start.elapsed() < PATIENCE {
            std::thread::sleep(TICK);
        } else if !is_first_look {
            return Some(left.into_iter().map(Process::from).collect());
        }
        suspects = left.into_iter().map(sysinfo::Process::pid).collect();
        is_first_look = false;
    }
    Some(Vec::new())
}

/// An ending process gives up its memory before its folder, and that can take a while.
fn has_ended(process: &sysinfo::Process) -> bool {
    process.cmd().is_empty() && process.exe().is_none()
}

fn load_with_ancestors(mut pids: Vec<Pid>) -> Option<System> {
    let mut system = System::new().ok()?;
    while !pids.is_empty() {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), false, wanted());
        let parents = pids.iter().filter_map(|it| system.process(*it)?.parent());
        let unseen = BTreeSet::from_iter(parents.filter(|it| system.process(*it).is_none()));
        pids = Vec::from_iter(unseen);
    }
    Some(system)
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

/// Those of `processes` that are further down this command's pipeline.
fn readers_of_our_output(processes: &[Pid]) -> Vec<Pid> {
    let pipe = |process: &str, fd: u8| {
        let target = std::fs::read_link(format!("/proc/{process}/fd/{fd}")).ok();
        target.filter(|it| it.to_string_lossy().starts_with("pipe:"))
    };
    let (mut readers, mut writers) = (Vec::new(), vec!["self".to_owned()]);
    while let Some(writer) = writers.pop() {
        let Some(output) = pipe(&writer, 1) else {
            continue;
        };
        for pid in processes {
            if !readers.contains(pid) && pipe(&pid.to_string(), 0).as_ref() == Some(&output) {
                readers.push(*pid);
                writers.push(pid.to_string());
            }
        }
    }
    readers
}
