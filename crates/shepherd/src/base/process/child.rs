//! A child in its own process group, whose every wait honours cancellation.

use std::ffi::OsString;
use std::io::{self, IsTerminal, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::Cancel;
use crate::base::logging::Timer;
use crate::base::text::MIB;

/// How long a wait lasts before cancellation is looked at again.
const TICK: Duration = Duration::from_millis(25);
/// How long a child has to remove its own lock files before the kill.
const GRACE: Duration = Duration::from_millis(300);

/// Everything needed to start a child. The child inherits no environment but `env`.
#[derive(Debug)]
pub(crate) struct Launch {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    pub folder: PathBuf,
    pub env: Vec<(OsString, OsString)>,
    pub input: Input,
}

#[derive(Debug)]
pub(crate) enum Input {
    Nothing,
    Bytes(Vec<u8>),
    /// If stdin is a terminal, the child stays in this process's group, as no other group may read
    /// the terminal.
    Inherited,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

/// A running child. Reading gives its stdout. Dropping an unfinished child ends its whole group.
pub(crate) struct Child {
    handle: duct::Handle,
    leads_group: bool,
    /// The pipes that are still open.
    pipes: Vec<(Stream, PipeReader)>,
    kept_stderr: Vec<u8>,
    cancel: Cancel,
    finished: bool,
    /// Logs the child on drop.
    _timer: Option<Timer>,
}

/// How a child ended.
pub(crate) struct Exit {
    pub status: ExitStatus,
    /// Cut shortly after its first MiB.
    pub stderr: Vec<u8>,
}

impl Launch {
    pub fn start(self, cancel: Cancel) -> io::Result<Child> {
        self.start_prepared(cancel, None::<fn() -> io::Result<()>>)
    }

    /// Returns only if the program cannot be run.
    pub fn replace_this_process(self) -> io::Error {
        drop(Timer::of_child(&self.program, &self.args, &self.env));
        #[expect(clippy::disallowed_methods, reason = "no child is left to end")]
        let mut command = std::process::Command::new(self.program);
        let command = command.args(self.args).current_dir(self.folder);
        command.env_clear().envs(self.env).exec()
    }

    /// `prepare` runs in the forked child, just before `exec`.
    pub(super) fn start_prepared(
        self,
        cancel: Cancel,
        prepare: Option<impl Fn() -> io::Result<()> + Clone + Send + Sync + 'static>,
    ) -> io::Result<Child> {
        cancel.check().map_err(io::Error::other)?;
        let timer = Timer::of_child(&self.program, &self.args, &self.env);
        let (stdout, stdout_end) = io::pipe()?;
        let (stderr, stderr_end) = io::pipe()?;
        let leads_group = !(matches!(self.input, Input::Inherited) && io::stdin().is_terminal());
        // Given as a path, duct would take a bare name for a file in the current folder.
        let program = self.program.into_os_string();
        #[expect(clippy::disallowed_methods, reason = "this module starts the children")]
        let command = duct::cmd(program, self.args)
            .dir(self.folder)
            .full_env(self.env)
            .stdout_file(stdout_end)
            .stderr_file(stderr_end)
            .before_spawn(move |command| {
                if leads_group {
                    command.process_group(0);
                }
                if let Some(prepare) = prepare.clone() {
                    #[expect(
                        unsafe_code,
                        reason = "namespaces and Landlock must be entered before exec"
                    )]
                    // SAFETY: the callers, all in this module tree, make system calls and allocate,
                    // which the C library keeps working across a fork. The callers take no other
                    // lock.
                    unsafe {
                        command.pre_exec(prepare)
                    };
                }
                Ok(())
            })
            .unchecked();
        let handle = match self.input {
            Input::Nothing => command.stdin_null().start()?,
            Input::Bytes(bytes) => command.stdin_bytes(bytes).start()?,
            Input::Inherited => command.start()?,
        };
        Ok(Child {
            handle,
            leads_group,
            pipes: vec![(Stream::Stdout, stdout), (Stream::Stderr, stderr)],
            kept_stderr: Vec::new(),
            cancel,
            finished: false,
            _timer: timer,
        })
    }
}

impl Child {
    /// Hands all output to `sink` until the child exits. Descendants that still hold a pipe then
    /// are not waited for. If the sink fails, that pipe closes, as in a shell.
    pub fn relay(
        &mut self,
        mut sink: impl FnMut(Stream, &[u8]) -> io::Result<()>,
    ) -> io::Result<ExitStatus> {
        let mut buffer = [0; 16 * 1024];
        let mut forward = |child: &mut Self, patience| -> io::Result<usize> {
            let Some((stream, length)) = child.read_either(&mut buffer, patience)? else {
                return Ok(0);
            };
            if sink(stream, &buffer[..length]).is_err() {
                child.pipes.retain(|(it, _)| *it != stream);
            }
            Ok(length.max(1))
        };
        let status = loop {
            self.cancel.check().map_err(io::Error::other)?;
            let exit = match self.pipes.is_empty() {
                true => self.handle.wait_timeout(TICK)?,
                false => self.handle.try_wait()?,
            };
            match exit {
                Some(output) => break output.status,
                None => forward(self, TICK)?,
            };
        };
        self.finished = true;
        // The child can have left no more than its pipes hold. The rest is a descendant's.
        let mut allowance = 2 * MIB;
        while let length @ 1.. = forward(self, Duration::ZERO)?
            && length < allowance
        {
            allowance -= length;
        }
        Ok(status)
    }

    /// Ends whatever is left of its group.
    pub fn end(mut self) {
        self.finished &= !self.leads_group;
    }

    /// Waits for a child whose stdout has been read.
    pub fn finish(&mut self) -> io::Result<Exit> {
        self.pipes.retain(|(stream, _)| *stream == Stream::Stderr);
        let mut stderr = std::mem::take(&mut self.kept_stderr);
        let status = self.relay(|_, bytes| {
            keep(&mut stderr, bytes);
            Ok(())
        })?;
        Ok(Exit { status, stderr })
    }

    /// Reads from whichever pipe is ready within `patience`. A length of zero closes that pipe.
    fn read_either(
        &mut self,
        buffer: &mut [u8],
        patience: Duration,
    ) -> io::Result<Option<(Stream, usize)>> {
        let watch = self
            .pipes
            .iter()
            .map(|(_, pipe)| PollFd::new(pipe, PollFlags::IN));
        let mut fds: Vec<_> = watch.collect();
        if fds.is_empty() {
            return Ok(None);
        }
        let patience = Timespec::try_from(patience).map_err(io::Error::other)?;
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut fds, Some(&patience)))?;
        let Some(ready) = fds.iter().position(|fd| !fd.revents().is_empty()) else {
            return Ok(None);
        };
        let (stream, mut pipe) = self.pipes.remove(ready);
        let length = pipe.read(buffer)?;
        if length > 0 {
            // At the back, so that a flood on one pipe cannot starve the other.
            self.pipes.push((stream, pipe));
        }
        Ok(Some((stream, length)))
    }

    fn signal(&self, signal: Signal) {
        let send = if self.leads_group {
            kill_process_group
        } else {
            kill_process
        };
        let pids = self.handle.pids().into_iter();
        for pid in pids.filter_map(|pid| Pid::from_raw(pid.try_into().ok()?)) {
            // Sending fails only when the processes are already gone.
            let _ = send(pid, signal);
        }
    }
}

fn keep(stderr: &mut Vec<u8>, more: &[u8]) {
    if stderr.len() <= MIB {
        stderr.extend_from_slice(more);
    }
}

impl Read for Child {
    /// Drains stderr meanwhile, so that a full pipe can never block the child.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() && self.pipes.iter().any(|(it, _)| *it == Stream::Stdout) {
            self.cancel.check().map_err(io::Error::other)?;
            match self.read_either(buffer, TICK)? {
                Some((Stream::Stdout, length)) => return Ok(length),
                Some((Stream::Stderr, length)) => keep(&mut self.kept_stderr, &buffer[..length]),
                None => {}
            }
        }
        Ok(0)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.finished {
            for signal in [Signal::TERM, Signal::KILL] {
                self.signal(signal);
                let _ = self.handle.wait_timeout(GRACE);
            }
        }
    }
}
