//! Finds what else is using a lane's folder: processes and mounts.

use std::path::Path;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::refusal::Refusal;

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

pub(super) fn find(top: &Path) -> Vec<Refusal> {
    // Git would delete through a mount. With a bind mount, the "copy" elsewhere is the same file.
    let mounts = crate::base::fs::mount_points().into_iter();
    let mounts = mounts.filter(|point| point.starts_with(top));
    (processes(top).into_iter().chain(mounts.map(Refusal::Mount))).collect()
}

/// The processes that led to this one asked for the removal, so they do not count. Nor does the
/// rest of its pipeline.
fn processes(top: &Path) -> Vec<Refusal> {
    let blind = || vec![Refusal::ProcessesUnknown];
    let Ok(mut system) = System::new() else {
        return blind();
    };
    let wanted = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cmd(UpdateKind::Always)
        .with_cwd(UpdateKind::Always)
        .with_exe(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let parent = |pid: &Pid| system.process(*pid)?.parent();
    let lineage = std::iter::successors(sysinfo::get_current_pid().ok(), parent);
    let lineage: Vec<_> = lineage.take(system.processes().len()).collect();
    if system.processes().is_empty() {
        return blind();
    }

    let mut others: Vec<_> = system
        .processes()
        .values()
        .filter(|it| !lineage.contains(&it.pid()))
        .collect();
    let pipeline = readers_of_our_output(&others);
    others.retain(|process| !pipeline.contains(&process.pid()));
    others.sort_by_key(|process| process.pid());
    others.retain(|it| {
        it.cwd()
            .into_iter()
            .chain(it.exe())
            .any(|path| path.starts_with(top))
            || has_open_file(it.pid(), top)
    });
    others.retain(|process| {
        let mut lineage =
            std::iter::successors(Some(process.pid()), parent).take(system.processes().len());
        !lineage.any(|pid| system.process(pid).is_some_and(|it| only_reads(it.cmd())))
    });
    let report = |process: &sysinfo::Process| Refusal::Process {
        pid: process.pid().as_u32(),
        name: process.name().to_string_lossy().into_owned(),
    };
    others.into_iter().map(report).collect()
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

fn readers_of_our_output(processes: &[&sysinfo::Process]) -> Vec<Pid> {
    let pipe = |process: &str, fd: u8| {
        let target = std::fs::read_link(format!("/proc/{process}/fd/{fd}")).ok();
        target.filter(|it| it.to_string_lossy().starts_with("pipe:"))
    };
    let (mut readers, mut writers) = (Vec::new(), vec!["self".to_owned()]);
    while let Some(writer) = writers.pop() {
        let Some(output) = pipe(&writer, 1) else {
            continue;
        };
        for pid in processes.iter().map(|process| process.pid()) {
            if !readers.contains(&pid) && pipe(&pid.to_string(), 0).as_ref() == Some(&output) {
                readers.push(pid);
                writers.push(pid.to_string());
            }
        }
    }
    readers
}

/// Only Linux tells.
fn has_open_file(pid: Pid, top: &Path) -> bool {
    let mut descriptors = std::fs::read_dir(format!("/proc/{pid}/fd"))
        .into_iter()
        .flatten()
        .flatten();
    descriptors.any(|it| {
        it.path()
            .read_link()
            .is_ok_and(|file| file.starts_with(top))
    })
}
