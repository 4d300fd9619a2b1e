//! Ends all that was started in a terminal, whatever it does about a hang-up.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::time::{Duration, Instant};

use sysinfo::{
    Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

/// How long the processes have to end by themselves, and then to die.
const GRACE: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(20);

/// The members of a session, without its leader, and their descendants in other sessions.
pub(crate) struct Session {
    system: System,
    members: BTreeSet<Pid>,
}

impl Session {
    /// Once the leader has ended, its id may be a stranger's. Then give `mark`, a `NAME=VALUE` that
    /// the members have in their environment.
    pub fn led_by(leader: u32, mark: Option<&OsStr>) -> Option<Self> {
        let (mut system, leader) = (System::new().ok()?, Pid::from_u32(leader));
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, bare());
        let all = system.processes().values();
        let members = all.filter(|it| it.session_id() == Some(leader) && it.pid() != leader);
        let mut members = Vec::from_iter(members.map(sysinfo::Process::pid));
        if let Some(mark) = mark {
            let wanted = bare().with_environ(UpdateKind::Always);
            system.refresh_processes_specifics(ProcessesToUpdate::Some(&members), false, wanted);
            let is_marked = |it: &sysinfo::Process| it.environ().iter().any(|it| it == mark);
            members.retain(|it| system.process(*it).is_some_and(is_marked));
        }
        let mut session = Self {
            system,
            members: BTreeSet::from_iter(members),
        };
        session.add_descendants();
        Some(session)
    }

    pub fn end(mut self) {
        for signal in [Signal::Term, Signal::Kill] {
            let (start, mut told) = (Instant::now(), BTreeSet::new());
            while !self.members.is_empty() && start.elapsed() < GRACE {
                let untold = self.members.iter().filter(|it| told.insert(**it));
                for process in untold.filter_map(|it| self.system.process(*it)) {
                    let _ = process.kill_with(signal);
                }
                std::thread::sleep(TICK);
                (self.system).refresh_processes_specifics(ProcessesToUpdate::All, true, bare());
                self.add_descendants();
            }
        }
    }

    /// Also forgets those that have ended.
    fn add_descendants(&mut self) {
        let running = || {
            let all = self.system.processes().values();
            all.filter(|it| {
                it.status() != ProcessStatus::Zombie && it.pid().as_u32() != std::process::id()
            })
        };
        let parent = |it: &Pid| self.system.process(*it)?.parent();
        let descends = |pid: &Pid| {
            let lineage = std::iter::successors(Some(*pid), parent);
            (lineage.take(self.system.processes().len())).any(|it| self.members.contains(&it))
        };
        self.members = running()
            .map(sysinfo::Process::pid)
            .filter(descends)
            .collect();
    }
}

fn bare() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}
