//! Waiting for other processes, with a bound that only a hang would reach.

use std::path::Path;
use std::time::{Duration, Instant};

use gitfixture::Fixture;
use rustix::process::{Pid, Signal};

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
pub fn assert_ends(fixture: &Fixture, pid: u32) {
    wait_until("the process to end", || {
        let ps = super::run(
            fixture
                .command("ps")
                .args(["-o", "stat=", "-p", &pid.to_string()]),
        );
        matches!(ps.stdout.trim().chars().next(), None | Some('Z'))
    });
}
