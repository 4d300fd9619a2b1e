//! The machine's other processes, and which of them are at work in a folder.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::strangers::{is_keeper, strangers};

/// A process whose current folder is of interest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub(crate) struct Process {
    pub pid: u32,
    pub name: String,
    #[serde(skip)]
    pub folder: PathBuf,
}

impl From<&sysinfo::Process> for Process {
    fn from(process: &sysinfo::Process) -> Self {
        Self {
            pid: process.pid().as_u32(),
            name: process.name().to_string_lossy().into_owned(),
            folder: process.cwd().map(Path::to_owned).unwrap_or_default(),
        }
    }
}

/// The processes in or below `folders`, or `None` if the system does not tell. Besides those that
/// [`strangers`] excuses, it leaves out all that runs under this command or under a herd's keeper.
pub(crate) fn working_in(folders: &[&Path]) -> Option<Vec<Process>> {
    let is_inside = |cwd: &Path| folders.iter().any(|it| cwd.starts_with(it));
    let this = sysinfo::get_current_pid().ok()?;
    let is_ours = |it: &sysinfo::Process| it.pid() == this || is_keeper(it.cmd());
    let mut found = strangers(candidates(&is_inside)?, &is_ours)?;
    found.retain(|it| is_inside(&it.folder));
    Some(found)
}

/// The processes whose current folder, program or open files are in `folder`, other than those
/// that [`strangers`] excuses. `None` if the system does not tell.
pub(crate) fn using(folder: &Path) -> Option<Vec<Process>> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted().without_cmd());
    if system.processes().is_empty() {
        return None;
    }
    let uses = |it: &&sysinfo::Process| {
        let mut paths = it.cwd().into_iter().chain(it.exe());
        paths.any(|it| it.starts_with(folder)) || has_open_file(it.pid(), folder)
    };
    let users = system.processes().values().filter(uses);
    strangers(users.map(sysinfo::Process::pid).collect(), &|_| false)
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
fn candidates(is_inside: &dyn Fn(&Path) -> bool) -> Option<Vec<Pid>> {
    if cfg!(target_os = "linux") {
        let if_inside = |entry: std::fs::DirEntry| {
            let pid = entry.file_name().to_str()?.parse().ok()?;
            is_inside(&entry.path().join("cwd").read_link().ok()?).then_some(pid)
        };
        let entries = std::fs::read_dir("/proc").ok()?.flatten();
        Some(entries.filter_map(if_inside).collect())
    } else {
        let mut system = System::new().ok()?;
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted());
        let all = system.processes().values();
        let inside = all.filter(|it| it.cwd().is_some_and(is_inside));
        Some(inside.map(sysinfo::Process::pid).collect())
    }
}

/// Only Linux tells.
fn has_open_file(pid: Pid, folder: &Path) -> bool {
    let descriptors = std::fs::read_dir(format!("/proc/{pid}/fd"));
    let mut files =
        (descriptors.into_iter().flatten().flatten()).flat_map(|it| it.path().read_link());
    files.any(|it| it.starts_with(folder))
}

pub(super) fn wanted() -> ProcessRefreshKind {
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
