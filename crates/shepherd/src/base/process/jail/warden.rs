//! A process beside a fenced command, which keeps the fence whole and ends with the command.
//!
//! A mount on a file falls away when another file is renamed over it from outside, which is how Git
//! writes its index, HEAD and configuration. A worktree can also be added at any time.

#![expect(unsafe_code, reason = "fork has no safe wrapper")]

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::process::{self, Pid, PidfdFlags, WaitOptions};

use super::{FenceRules, mounts, supervisor};

/// A new worktree shows before it is complete, so the pauses after an event start short and double.
const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// This process must have one thread, and still be able to mount.
pub(super) fn post(rules: &FenceRules) -> io::Result<()> {
    let command = process::pidfd_open(process::getpid(), PidfdFlags::empty())?;
    // SAFETY: the process has one thread.
    let fork = || match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        pid => Ok(Pid::from_raw(pid)),
    };
    // Two forks, so that the command has no child that it did not start.
    let Some(middle) = fork()? else {
        let forked = fork();
        if let Ok(None) = forked {
            let _ = (process::setsid(), process::chdir("/"));
            supervisor::close_all_but(Some(command.as_raw_fd()));
            keep_whole(rules, &command);
        }
        signal_hook::low_level::exit(i32::from(forked.is_err()));
    };
    match rustix::io::retry_on_intr(|| process::waitpid(Some(middle), WaitOptions::empty())) {
        Ok(Some((_, status))) if status.exit_status() != Some(0) => {
            Err(rustix::io::Errno::AGAIN.into())
        }
        // A caller that ignores SIGCHLD has left nothing to wait for.
        _ => Ok(()),
    }
}

/// Where the user has run out of inotify instances, the pauses alone set the pace.
fn keep_whole(rules: &FenceRules, command: &OwnedFd) {
    let events = inotify::init(CreateFlags::NONBLOCK).ok();
    let mut pause = SHORTEST_PAUSE;
    while !crate::base::process::is_signalled() {
        for (events, folder) in events.iter().cycle().zip(&rules.watched) {
            let _ = inotify::add_watch(events, folder, WatchFlags::CREATE | WatchFlags::MOVED_TO);
        }
        mounts::mend_fence(rules);

        let awaited = [command].into_iter().chain(&events);
        let mut awaited =
            Vec::from_iter(awaited.map(|it| PollFd::from_borrowed_fd(it.as_fd(), PollFlags::IN)));
        let _ = rustix::event::poll(&mut awaited, Timespec::try_from(pause).ok().as_ref());
        if awaited.first().is_some_and(|it| !it.revents().is_empty()) {
            return;
        }
        let read = (events.as_ref()).map(|it| rustix::io::read(it, &mut [0; 4096]));
        pause = match read {
            Some(Ok(_)) => SHORTEST_PAUSE,
            _ => LONGEST_PAUSE.min(2 * pause),
        };
    }
}
