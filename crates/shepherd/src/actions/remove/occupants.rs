//! Finds what else is using a lane's folder: processes and mounts.

use std::path::Path;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::refusal::Refusal;
use crate::base::process::{is_server, only_reads, readers_of_our_output};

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
    let pipeline = readers_of_our_output(&Vec::from_iter(others.iter().map(|it| it.pid())));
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
    others.retain(|it| !is_server(it.cmd()));
    let report = |process: &sysinfo::Process| Refusal::Process {
        pid: process.pid().as_u32(),
        name: process.name().to_string_lossy().into_owned(),
    };
    others.into_iter().map(report).collect()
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
