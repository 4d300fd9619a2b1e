//! Finds what else is using a lane's folder: processes, mounts and other worktrees.

use std::path::{Path, PathBuf};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::base::error::{Code, Error};
use crate::base::text::ShellCommand;
use crate::git::advice;
use crate::lane::project::Project;

pub(super) fn find(project: &Project, top: &Path) -> Vec<Error> {
    let inner = project
        .lanes
        .iter()
        .filter(|it| it.path() != top && it.path().starts_with(top) && it.path().exists());
    let inner = inner.map(|lane| {
        let problem = Error::new(Code::InUse, "is another worktree, inside this one");
        problem
            .at(lane.path())
            .try_running(advice::list_worktrees(top))
    });
    processes(top)
        .into_iter()
        .chain(mounts(top))
        .chain(inner)
        .collect()
}

/// The processes that led to this one asked for the removal, so they do not count. Nor does the
/// rest of its pipeline.
fn processes(top: &Path) -> Vec<Error> {
    let blind = || {
        vec![Error::new(
            Code::InUse,
            "cannot list processes, so one may be working in it",
        )]
    };
    let Ok(mut system) = System::new() else {
        return blind();
    };
    let wanted = ProcessRefreshKind::nothing()
        .without_tasks()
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
    let report = |process: &sysinfo::Process| {
        let (name, pid) = (process.name().to_string_lossy(), process.pid().to_string());
        Error::new(
            Code::InUse,
            format!("process {pid} ({name}) is working in it"),
        )
        .try_running(ShellCommand::new("ps").args(["-f", "-p", &pid]))
    };
    others.into_iter().map(report).collect()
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

/// Git would delete through a mount. With a bind mount, the "copy" elsewhere is the same file.
fn mounts(top: &Path) -> Vec<Error> {
    let report = |point: PathBuf| {
        let problem = Error::new(Code::InUse, "is a mount point").at(&point);
        problem.try_running(ShellCommand::new("umount").arg(point))
    };
    let points = crate::base::fs::mount_points().into_iter();
    points
        .filter(|point| point.starts_with(top))
        .map(report)
        .collect()
}
