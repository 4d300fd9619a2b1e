//! Runs a command, and makes one of its writing system calls go wrong.
//!
//! A seccomp filter holds each such call until it is answered here. So there is one count for all
//! threads and Git children, where `strace` keeps one for each, and a full disk can spare the pipes.

#![expect(unsafe_code, reason = "no crate in use here can answer a held call")]

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;

use libc::{seccomp_data, seccomp_notif, seccomp_notif_resp, sock_filter};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};
use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity, set_no_new_privs};

use super::calls::{self, Call};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// Shepherd and its children die before the call.
    Kill,
    /// That call alone gets ENOSPC, so no later failure can hide that it was ignored.
    NoSpaceOnce,
    /// So does every later call that needs room, those of the clean-up included.
    DiskFull,
}

impl Fault {
    pub const ALL: [Self; 3] = [Self::Kill, Self::NoSpaceOnce, Self::DiskFull];

    pub fn suits(self, call: &Call) -> bool {
        match self {
            Self::Kill => call.leaves_a_trace(),
            Self::NoSpaceOnce => call.needs_room(),
            Self::DiskFull => call.needs_room() && call.leaves_a_trace(),
        }
    }
}

/// A fault, and how many of the calls that suit it go through first.
pub type Point = (Fault, usize);

pub struct Traced {
    pub output: Output,
    /// Up to the fault.
    pub calls: Vec<Call>,
    /// The call that met the fault.
    pub hit: Option<Call>,
}

/// Only calls on files below `root` count.
pub fn run(mut command: Command, root: &Path, point: Option<Point>) -> Traced {
    let (sender, receiver) = mpsc::channel();
    // The filter and the core stay with this thread and its children.
    let runner = std::thread::spawn(move || {
        keep_to_one_core();
        let listener = hold_writing_calls();
        let child = (command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn())
        .unwrap();
        sender.send((listener, child.id())).unwrap();
        child.wait_with_output().unwrap()
    });
    let (listener, shepherd) = receiver.recv().unwrap();
    let mut shepherd = Some(shepherd);
    let (mut calls, mut hit, mut passed) = (Vec::new(), None, 0);
    while let Some(held) = next_call(&listener, || runner.is_finished()) {
        let call = Call::of(&held, root);
        let fault = match (point, &hit, call) {
            (Some((Fault::Kill, _)), Some(_), _) => Some(Fault::Kill),
            (Some((Fault::DiskFull, _)), Some(_), Some(call)) => {
                call.needs_room().then_some(Fault::DiskFull)
            }
            (Some((fault, nth)), None, Some(call)) if fault.suits(&call) && passed == nth => {
                hit = Some(call);
                Some(fault)
            }
            (_, None, Some(call)) => {
                passed += usize::from(point.is_some_and(|it| it.0.suits(&call)));
                calls.push(call);
                None
            }
            _ => None,
        };
        match fault {
            Some(Fault::Kill) => shepherd.take().into_iter().chain([held.pid]).for_each(kill),
            Some(_) => answer(&listener, &held, Some(libc::ENOSPC)),
            None => answer(&listener, &held, None),
        }
    }
    let output = runner.join().unwrap();
    Traced { output, calls, hit }
}

/// Shepherd then starts no helper threads, so its calls come in the same order each time.
fn keep_to_one_core() {
    let mut cores = CpuSet::new();
    cores.set(sched_getcpu());
    sched_setaffinity(None, &cores).unwrap();
}

fn kill(process: u32) {
    // It may have died with Shepherd.
    let _ = kill_process(Pid::from_raw(process as i32).unwrap(), Signal::KILL);
}

fn hold_writing_calls() -> OwnedFd {
    let step = |code: u32, k: u32, jf: u8| sock_filter {
        code: code as u16,
        k,
        jt: 0,
        jf,
    };
    let load = |offset: usize| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32, 0);
    let skip_unless = |test, value, steps| step(libc::BPF_JMP | test, value, steps);
    let hold = step(libc::BPF_RET, libc::SECCOMP_RET_USER_NOTIF, 0);
    let allow = step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0);

    let mut steps = vec![load(std::mem::offset_of!(seccomp_data, nr))];
    for (number, flags) in calls::numbers() {
        let then = flags.map_or(vec![hold], |at| {
            let flags = load(std::mem::offset_of!(seccomp_data, args) + 8 * at);
            let writes = skip_unless(libc::BPF_JSET, calls::WRITING_FLAGS as u32, 1);
            vec![flags, writes, hold, allow]
        });
        steps.push(skip_unless(libc::BPF_JEQ, number as u32, then.len() as u8));
        steps.extend(then);
    }
    steps.push(allow);

    let program = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    set_no_new_privs(true).unwrap();
    // SAFETY: the program outlives the call, whose result is an error or a new descriptor.
    unsafe {
        let mode = libc::SECCOMP_SET_MODE_FILTER;
        match libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) {
            -1 => panic!("needs Linux 5.19: {}", std::io::Error::last_os_error()),
            listener => OwnedFd::from_raw_fd(listener as i32),
        }
    }
}

/// `None` once every process has ended, or the command has and the others have fallen silent.
fn next_call(listener: &OwnedFd, has_ended: impl Fn() -> bool) -> Option<seccomp_notif> {
    let patience = Timespec {
        tv_sec: 1,
        tv_nsec: 0,
    };
    loop {
        let (had_ended, mut waiting) = (has_ended(), [PollFd::new(listener, PollFlags::IN)]);
        let polled = poll(&mut waiting, Some(&patience));
        let events = waiting[0].revents();
        if events.contains(PollFlags::HUP) || (polled == Ok(0) && had_ended) {
            return None;
        } else if events.contains(PollFlags::IN) {
            // SAFETY: the type is plain numbers, and is the one that this request fills in.
            unsafe {
                let mut held: seccomp_notif = std::mem::zeroed();
                let request = libc::SECCOMP_IOCTL_NOTIF_RECV;
                if libc::ioctl(listener.as_raw_fd(), request, &raw mut held) == 0 {
                    return Some(held);
                }
            }
        }
    }
}

fn answer(listener: &OwnedFd, held: &seccomp_notif, error: Option<i32>) {
    let answer = seccomp_notif_resp {
        id: held.id,
        val: 0,
        error: -error.unwrap_or(0),
        flags: error.map_or(libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32, |_| 0),
    };
    let request = libc::SECCOMP_IOCTL_NOTIF_SEND;
    // SAFETY: the type is the one that this request reads. It fails only if the caller has died.
    unsafe { libc::ioctl(listener.as_raw_fd(), request, &raw const answer) };
}
