//! The machine's other processes, and which of them are at work in a folder.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::strangers::{Process, Strangers, all_pids, is_keeper};

/// How long [`using`] waits for a look that leaves no doubt.
const PATIENCE: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(5);

/// The certain [`Strangers`] in or below `folders`, without all that runs under this command or
/// under a herd's keeper. `None` if the system does not tell.
pub(crate) fn working_in(folders: &[&Path]) -> Option<Vec<Process>> {
    let is_inside = |cwd: &Path| folders.iter().any(|it| cwd.starts_with(it));
    let this = sysinfo::get_current_pid().ok()?;
    // On Linux one `readlink` rules a process out, which is several times quicker than loading it.
    let system = if cfg!(target_os = "linux") {
        let cwd = |pid: Pid| std::fs::read_link(format!("/proc/{pid}/cwd"));
        let inside = |pid: &Pid| *pid != this && cwd(*pid).is_ok_and(|it| is_inside(&it));
        let found = Vec::from_iter(all_pids()?.filter(inside));
        if found.is_empty() {
            return Some(Vec::new());
        }
        load_with_ancestors([found, vec![this]].concat())?
    } else {
        load_all()?
    };
    let all = system.processes().values();
    let suspects = all.filter(|it| it.cwd().is_some_and(is_inside)).collect();
    let shelters = |it: &sysinfo::Process| it.pid() == this || is_keeper(it.cmd());
    Some(Strangers::among(suspects, &system, &shelters).certain)
}

/// The [`Strangers`] whose current folder, program or open files are in `folder`. `None` if the
/// system does not tell.
///
/// A doubtful one may have left a child behind, so the next look is at every process again. A doubt
/// that lasts counts as use.
pub(crate) fn using(folder: &Path) -> Option<Vec<Process>> {
    let uses = |it: &&sysinfo::Process| {
        let mut paths = it.cwd().into_iter().chain(it.exe());
        paths.any(|it| it.starts_with(folder)) || has_open_file(it.pid(), folder)
    };
    let start = Instant::now();
    loop {
        let system = load_all()?;
        let suspects = system.processes().values().filter(uses).collect();
        let Strangers { certain, doubtful } = Strangers::among(suspects, &system, &|_| false);
        if !certain.is_empty() || doubtful.is_empty() {
            return Some(certain);
        }
        if start.elapsed() > PATIENCE {
            return Some(doubtful);
        }
        std::thread::sleep(TICK);
    }
}

/// A system that hides this very process would seem to have no others.
pub(crate) fn can_see_processes() -> bool {
    let (Ok(mut system), Ok(this)) = (System::new(), sysinfo::get_current_pid()) else {
        return false;
    };
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[this]), false, wanted());
    system.process(this).is_some()
}

fn load_all() -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted());
    (!system.processes().is_empty()).then_some(system)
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

fn wanted() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cmd(UpdateKind::Always)
        .with_cwd(UpdateKind::Always)
        .with_exe(UpdateKind::Always)
}

/// Only Linux tells.
fn has_open_file(pid: Pid, folder: &Path) -> bool {
    let descriptors = std::fs::read_dir(format!("/proc/{pid}/fd"));
    let mut files =
        (descriptors.into_iter().flatten().flatten()).flat_map(|it| it.path().read_link());
    files.any(|it| it.starts_with(folder))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    /// Git enters the folder itself: before its `exec`, a child of this test is a true stranger.
    #[test]
    fn readers_that_come_and_go_never_use_a_folder() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().canonicalize().unwrap();
        let read = || {
            for _ in 0..200 {
                let mut git = Command::new("git");
                git.env("GIT_DIR", "none").arg("-C").arg(&folder);
                git.arg("status").output().unwrap();
            }
        };
        std::thread::scope(|scope| {
            let readers = [(); 3].map(|()| scope.spawn(read));
            while readers.iter().any(|it| !it.is_finished()) {
                assert_eq!(using(&folder), Some(Vec::new()));
            }
        });
    }
}
