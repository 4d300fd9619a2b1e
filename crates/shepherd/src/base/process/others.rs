//! The machine's other processes, and which of them are at work in a folder.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::strangers::{Process, Strangers, all_pids, is_keeper};

/// How long [`using`] waits for a look that leaves no doubt.
const PATIENCE: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(5);

/// What of a process may lie in a folder.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tie {
    CurrentFolder,
    /// Any thread's current folder, its program or an open file.
    AnyPath,
}

/// The certain [`Strangers`] in or below `folders`, without all that runs under this command or
/// under a herd's keeper. `None` if the system does not tell.
pub(crate) fn working_in(folders: &[&Path]) -> Option<Vec<Process>> {
    let this = sysinfo::get_current_pid().ok()?;
    let shelters = |it: &sysinfo::Process| it.pid() == this || is_keeper(it.cmd());
    Some(look(folders, Tie::CurrentFolder, &shelters)?.certain)
}

/// The [`Strangers`] whose current folder, program or open files are in `folder`. `None` if the
/// system does not tell.
///
/// A doubtful one may have left a child behind, so the next look is at every process again. A doubt
/// that lasts counts as use.
pub(crate) fn using(folder: &Path) -> Option<Vec<Process>> {
    let start = Instant::now();
    loop {
        let is_last_look = start.elapsed() > PATIENCE;
        let Strangers { certain, doubtful } = look(&[folder], Tie::AnyPath, &|_| false)?;
        if !certain.is_empty() || doubtful.is_empty() {
            return Some(certain);
        }
        if is_last_look {
            return Some(doubtful);
        }
        std::thread::sleep(TICK);
    }
}

pub(crate) fn can_see_processes() -> bool {
    load_callers().is_some()
}

fn look(
    folders: &[&Path],
    tie: Tie,
    shelters: &dyn Fn(&sysinfo::Process) -> bool,
) -> Option<Strangers> {
    let is_inside = |path: &Path| folders.iter().any(|it| path.starts_with(it));
    let mut system = load_callers()?;
    let mut suspects = Vec::new();
    if cfg!(target_os = "linux") {
        // The highest ids tend to be the newest processes, which end soonest.
        let pids = Vec::from_iter(all_pids()?).into_iter().rev();
        // The links come first: they rule a process out quickly, and a command line read before
        // them could date from before an `exec`.
        for pid in pids.filter(|it| links(*it, tie).any(|it| is_inside(&it))) {
            load_with_ancestors(&mut system, pid);
            suspects.push(pid);
        }
    } else {
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted());
        let tied = system.processes().values().filter(|it| {
            let program = it.exe().filter(|_| tie == Tie::AnyPath);
            it.cwd().into_iter().chain(program).any(is_inside)
        });
        suspects.extend(tied.map(sysinfo::Process::pid));
    }
    let suspects = suspects.iter().filter_map(|it| system.process(*it));
    Some(Strangers::among(suspects.collect(), &system, shelters))
}

/// The paths that Linux shows of a process.
fn links(pid: Pid, tie: Tie) -> impl Iterator<Item = PathBuf> {
    let entry = PathBuf::from(format!("/proc/{pid}"));
    let mut links = vec![entry.join("cwd")];
    if tie == Tie::AnyPath {
        let list = |name| (std::fs::read_dir(entry.join(name)).into_iter().flatten()).flatten();
        links.push(entry.join("exe"));
        links.extend(list("fd").map(|it| it.path()));
        // Once the main thread has ended, only the other threads show a folder.
        links.extend(list("task").map(|it| it.path().join("cwd")));
    }
    links.into_iter().flat_map(std::fs::read_link)
}

/// `None` if the system hides this very process: it would seem to have no others.
fn load_callers() -> Option<System> {
    let (mut system, this) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    load_with_ancestors(&mut system, this);
    system.process(this).is_some().then_some(system)
}

fn load_with_ancestors(system: &mut System, pid: Pid) {
    let mut next = Some(pid);
    while let Some(pid) = next.filter(|it| system.process(*it).is_none()) {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted());
        next = system.process(pid).and_then(sysinfo::Process::parent);
    }
}

fn wanted() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cmd(UpdateKind::Always)
        .with_cwd(UpdateKind::Always)
        .with_exe(UpdateKind::Always)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    /// Git enters the folder itself: before its `exec`, a child of this test is a true stranger.
    #[test]
    #[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
    fn readers_that_come_and_go_never_use_a_folder() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().canonicalize().unwrap();
        let read = || {
            for _ in 0..200 {
                #[expect(clippy::disallowed_methods, reason = "a bare Git, which ends at once")]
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
