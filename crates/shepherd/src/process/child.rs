//! A child in its own process group, read as a stream that honours cancellation.

use std::ffi::OsString;
use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, Signal, kill_process_group};

use super::Cancel;
use crate::fs::MIB;

/// How long a wait lasts before cancellation is looked at again.
const TICK: Duration = Duration::from_millis(25);
/// How long a child has to remove its own lock files before it is killed.
const GRACE: Duration = Duration::from_millis(300);

/// Everything needed to start a child. It inherits neither the environment nor stdin.
#[derive(Debug)]
pub(crate) struct Launch {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    pub folder: PathBuf,
    pub env: Vec<(OsString, OsString)>,
    pub input: Option<Vec<u8>>,
}

/// A running child. Reading gives its stdout. Dropping it unfinished ends its whole group.
pub(crate) struct Child {
    handle: duct::Handle,
    stdout: Option<PipeReader>,
    stderr: Option<PipeReader>,
    kept_stderr: Vec<u8>,
    cancel: Cancel,
    finished: bool,
}

/// How a child ended.
pub(crate) struct Exit {
    pub status: ExitStatus,
    /// Cut shortly after its first MiB.
    pub stderr: Vec<u8>,
}

impl Launch {
    pub fn start(self, cancel: Cancel) -> io::Result<Child> {
        cancel.check().map_err(io::Error::other)?;
        let (stdout, stdout_end) = io::pipe()?;
        let (stderr, stderr_end) = io::pipe()?;
        #[expect(clippy::disallowed_methods, reason = "this is the one place")]
        let command = duct::cmd(self.program, self.args)
            .dir(self.folder)
            .full_env(self.env)
            .stdout_file(stdout_end)
            .stderr_file(stderr_end)
            .before_spawn(|command| {
                command.process_group(0);
                Ok(())
            })
            .unchecked();
        let handle = match self.input {
            Some(bytes) => command.stdin_bytes(bytes).start()?,
            None => command.stdin_null().start()?,
        };
        Ok(Child {
            handle,
            stdout: Some(stdout),
            stderr: Some(stderr),
            kept_stderr: Vec::new(),
            cancel,
            finished: false,
        })
    }
}

impl Child {
    /// Waits for the child itself, but not for descendants that still hold its stderr.
    pub fn finish(&mut self) -> io::Result<Exit> {
        self.stdout = None;
        let status = loop {
            self.cancel.check().map_err(io::Error::other)?;
            let status = self.handle.wait_timeout(TICK)?.map(|output| output.status);
            while self.poll(Duration::ZERO)?.stderr && self.kept_stderr.len() <= MIB {}
            if let Some(status) = status {
                break status;
            }
        };
        self.finished = true;
        let stderr = std::mem::take(&mut self.kept_stderr);
        Ok(Exit { status, stderr })
    }

    /// Waits for either pipe. Stderr is drained here, so that it can never block the child.
    fn poll(&mut self, patience: Duration) -> io::Result<Ready> {
        let pipes = self.stdout.iter().chain(&self.stderr);
        let mut fds: Vec<_> = pipes.map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
        let patience = Timespec::try_from(patience).map_err(io::Error::other)?;
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut fds, Some(&patience)))?;
        let has_event = |fd: Option<&PollFd<'_>>| fd.is_some_and(|fd| !fd.revents().is_empty());
        let ready = Ready {
            stdout: self.stdout.is_some() && has_event(fds.first()),
            stderr: self.stderr.is_some() && has_event(fds.last()),
        };
        if let (true, Some(stderr)) = (ready.stderr, &mut self.stderr) {
            let mut chunk = [0; 16 * 1024];
            match stderr.read(&mut chunk)? {
                0 => self.stderr = None,
                _ if self.kept_stderr.len() > MIB => {}
                length => self.kept_stderr.extend_from_slice(&chunk[..length]),
            }
        }
        Ok(ready)
    }

    fn signal_group(&self, signal: Signal) {
        let leaders = self.handle.pids().into_iter();
        for group in leaders.filter_map(|pid| Pid::from_raw(pid.try_into().ok()?)) {
            // It fails only when the group is already gone.
            let _ = kill_process_group(group, signal);
        }
    }
}

struct Ready {
    stdout: bool,
    stderr: bool,
}

impl Read for Child {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            self.cancel.check().map_err(io::Error::other)?;
            let ready = self.poll(TICK)?;
            match &mut self.stdout {
                Some(stdout) if ready.stdout => return stdout.read(buffer),
                Some(_) => {}
                None => return Ok(0),
            }
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.finished {
            for signal in [Signal::TERM, Signal::KILL] {
                self.signal_group(signal);
                let _ = self.handle.wait_timeout(GRACE);
            }
        }
    }
}
