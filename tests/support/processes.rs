//! Waiting for other processes, with a bound that only a hang would reach.

use std::path::Path;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};
use sysinfo::{ProcessStatus, ProcessesToUpdate, System};

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "never: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Waits for a script to write a process id and a newline to `file`.
pub fn pid_in(file: &Path) -> u32 {
    let read = || {
        std::fs::read_to_string(file)
            .ok()?
            .strip_suffix('\n')?
            .parse()
            .ok()
    };
    wait_until("a pid file", || read().is_some());
    read().unwrap()
}

pub fn send(pid: u32, signal: Signal) {
    rustix::process::kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

/// A zombie counts as ended: in a container, nothing may ever reap it.
pub fn is_running(pid: u32) -> bool {
    let (mut system, pid) = (System::new().unwrap(), sysinfo::Pid::from_u32(pid));
    system.refresh_processes(ProcessesToUpdate::Some(&[pid]), true);
    system
        .process(pid)
        .is_some_and(|it| it.status() != ProcessStatus::Zombie)
}

pub fn assert_ends(pid: u32) {
    assert!(is_running(std::process::id()), "processes cannot be seen");
    wait_until("the process to end", || !is_running(pid));
}
