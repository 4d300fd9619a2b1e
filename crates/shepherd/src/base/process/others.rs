//! The machine's other processes, and which of them are at work in a folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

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

/// A process whose current folder is of interest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub(crate) struct Process {
    pub pid: u32,
    pub name: String,
    #[serde(skip)]
    pub folder: PathBuf,
}

/// The processes in or below `folders`, or `None` if the system does not tell. It leaves out this
/// command with its callers and its pipeline, other readers, and all that runs under a herd's keeper.
pub(crate) fn working_in(folders: &[&Path]) -> Option<Vec<Process>> {
    let is_inside = |cwd: &Path| folders.iter().any(|it| cwd.starts_with(it));
    let (mut system, this) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    let mut found = candidates(&mut system, this, &is_inside)?;
    if found.is_empty() {
        return Some(Vec::new());
    }
    load_with_ancestors(&mut system, [&found[..], &[this]].concat());
    let lineage = |pid| {
        let parent = |it: &&sysinfo::Process| system.process(it.parent()?);
        std::iter::successors(system.process(pid), parent).take(system.processes().len())
    };
    let callers = lineage(this).map(sysinfo::Process::pid);
    let ours = BTreeSet::from_iter(callers.chain(readers_of_our_output(&found)));
    let is_accounted_for =
        |it: &sysinfo::Process| it.pid() == this || only_reads(it.cmd()) || is_keeper(it.cmd());
    found.retain(|pid| !ours.contains(pid) && !lineage(*pid).any(is_accounted_for));
    found.sort();
    let describe = |pid: Pid| {
        let process = system.process(pid).filter(|it| !is_server(it.cmd()))?;
        Some(Process {
            pid: pid.as_u32(),
            name: process.name().to_string_lossy().into_owned(),
            folder: process.cwd()?.to_owned(),
        })
    };
    Some(found.into_iter().filter_map(describe).collect())
}

/// A system that hides this very process would seem to have no others.
pub(crate) fn can_see_processes() -> bool {
    let (Ok(mut system), Ok(this)) = (System::new(), sysinfo::get_current_pid()) else {
        return false;
    };
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[this]), false, wanted());
    system.process(this).is_some()
}

/// On Linux one `readlink` rules a process out, which is several times quicker than loading it.
fn candidates(
    system: &mut System,
    this: Pid,
    is_inside: &dyn Fn(&Path) -> bool,
) -> Option<Vec<Pid>> {
    let mut found: Vec<Pid> = if cfg!(target_os = "linux") {
        let if_inside = |entry: std::fs::DirEntry| {
            let pid = entry.file_name().to_str()?.parse().ok()?;
            is_inside(&entry.path().join("cwd").read_link().ok()?).then_some(pid)
        };
        let entries = std::fs::read_dir("/proc").ok()?.flatten();
        entries.filter_map(if_inside).collect()
    } else {
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted());
        let all = system.processes().values();
        let inside = all.filter(|it| it.cwd().is_some_and(is_inside));
        inside.map(sysinfo::Process::pid).collect()
    };
    found.retain(|it| *it != this);
    Some(found)
}

fn load_with_ancestors(system: &mut System, mut pids: Vec<Pid>) {
    while !pids.is_empty() {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), false, wanted());
        let parents = pids.iter().filter_map(|it| system.process(*it)?.parent());
        let unseen = BTreeSet::from_iter(parents.filter(|it| system.process(*it).is_none()));
        pids = Vec::from_iter(unseen);
    }
}

fn wanted() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cmd(UpdateKind::Always)
        .with_cwd(UpdateKind::Always)
}

/// `shepherd mcp` only waits for its host, which is a process of its own.
pub(crate) fn is_server(command: &[std::ffi::OsString]) -> bool {
    matches!(command, [program, verb, ..] if Path::new(program).ends_with("shepherd") && verb == "mcp")
}

fn is_keeper(command: &[std::ffi::OsString]) -> bool {
    matches!(command, [_, herd, keep, _] if herd == "herd" && keep == "keep")
}

/// Whether the command line is one of Shepherd's readers, or a `git status`.
pub(crate) fn only_reads(command: &[std::ffi::OsString]) -> bool {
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
pub(crate) fn readers_of_our_output(processes: &[Pid]) -> Vec<Pid> {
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
