//! Runs a command with its stderr on a real pseudo-terminal.

use std::fs::File;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};

use super::Ran;

/// The end that plays the user, and the end for a program.
pub fn terminal_pair() -> (OwnedFd, OwnedFd) {
    let controller = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    rustix::io::fcntl_setfd(&controller, rustix::io::FdFlags::CLOEXEC).unwrap();
    pty::grantpt(&controller).unwrap();
    pty::unlockpt(&controller).unwrap();
    let name = pty::ptsname(&controller, Vec::new()).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let terminal = rustix::fs::open(name, flags, Mode::empty()).unwrap();
    (controller, terminal)
}

/// Gives how it ended, and what the terminal received with plain newlines.
pub fn on_terminal(command: &mut Command) -> (Ran, String) {
    let (controller, terminal) = terminal_pair();
    let child = command
        .stdout(Stdio::piped())
        .stderr(terminal)
        .spawn()
        .unwrap();
    // Drops this process's end, so that the read below ends when the child does.
    command.stderr(Stdio::null());
    let mut screen = Vec::new();
    // Linux reports that end as an error.
    let _ = File::from(controller).read_to_end(&mut screen);
    let screen = String::from_utf8(screen).unwrap().replace("\r\n", "\n");
    (child.wait_with_output().unwrap().into(), screen)
}
