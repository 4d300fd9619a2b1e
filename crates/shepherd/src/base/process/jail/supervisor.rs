//! A process between Shepherd and a task, which adopts every orphan and ends all descendants.
//!
//! A process group is not enough, because a task can start a session of its own. A subreaper is
//! given each descendant whose parent dies, whatever the descendant's session.

#![expect(unsafe_code, reason = "fork and signal masks have no safe wrappers")]

use std::io;
use std::ptr::null_mut;

use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus};

const AWAITED: [i32; 5] = [
    libc::SIGCHLD,
    libc::SIGTERM,
    libc::SIGINT,
    libc::SIGHUP,
    libc::SIGQUIT,
];

/// Forks, between a fork and its `exec`. The call returns in the new child, which goes on to be the
/// task. The calling process becomes the supervisor, and exits as the task did.
pub(super) fn split() -> io::Result<()> {
    process::set_child_subreaper(Some(process::getpid()))?;
    // So that the task also ends if Shepherd is killed outright.
    process::set_parent_process_death_signal(Some(Signal::TERM))?;
    // SAFETY: all zeroes is a valid `sigset_t`, the calls get pointers to live ones, and this
    // process has one thread, being freshly forked.
    unsafe {
        let (mut awaited, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigemptyset(&mut awaited);
        for signal in AWAITED {
            libc::sigaddset(&mut awaited, signal);
        }
        libc::sigprocmask(libc::SIG_BLOCK, &awaited, &mut before);
        match libc::fork() {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                libc::sigprocmask(libc::SIG_SETMASK, &before, null_mut());
                Ok(())
            }
            command => {
                // One of these is the pipe on which Shepherd waits to hear of the `exec`.
                close_all_but(None);
                let status = wait_for(command, || libc::sigwaitinfo(&awaited, null_mut()));
                end_descendants();
                exit_like(status)
            }
        }
    }
}

/// For a forked process that will exit without running a destructor.
pub(super) fn close_all_but(kept: Option<i32>) {
    let rest = kept.map_or(0, |it| it + 1);
    // SAFETY: the caller never uses or drops the descriptors' owners again.
    unsafe {
        let has_range = libc::syscall(libc::SYS_close_range, rest, u32::MAX, 0) == 0;
        for fd in (0..if has_range { rest } else { 4096 }).filter(|it| Some(*it) != kept) {
            libc::close(fd);
        }
    }
}

/// `None` if the supervisor was told to stop first.
fn wait_for(command: i32, next_signal: impl Fn() -> i32) -> Option<WaitStatus> {
    while matches!(next_signal(), libc::SIGCHLD | -1) {
        while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG) {
            if pid.as_raw_pid() == command {
                return Some(status);
            }
        }
    }
    None
}

/// Killing a child hands over its own children, so this repeats until there is none.
fn end_descendants() {
    while let Ok(reaped) = process::wait(WaitOptions::NOHANG) {
        if reaped.is_none() {
            let kill = |pid: &Pid| process::kill_process(*pid, Signal::KILL).is_ok();
            match children().iter().filter(|pid| kill(pid)).count() {
                0 => return,
                _ => drop(process::wait(WaitOptions::empty())),
            }
        }
    }
}

fn children() -> Vec<Pid> {
    let parent = format!("\nPPid:\t{}\n", std::process::id());
    let as_child = |entry: std::fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let status = std::fs::read(entry.path().join("status")).ok()?;
        memchr::memmem::find(&status, parent.as_bytes()).map(|_| pid)
    };
    std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(as_child)
        .collect()
}

fn exit_like(status: Option<WaitStatus>) -> ! {
    if let Some(code) = status.and_then(WaitStatus::exit_status) {
        signal_hook::low_level::exit(code);
    }
    let signal = status
        .and_then(WaitStatus::terminating_signal)
        .unwrap_or(libc::SIGTERM);
    // The task has dumped its own core, and this process is a copy of Shepherd.
    let _ = process::set_dumpable_behavior(process::DumpableBehavior::NotDumpable);
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    signal_hook::low_level::exit(128 + signal)
}
