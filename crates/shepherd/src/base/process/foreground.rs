//! An interactive program that takes over this process's terminal.

use crate::base::logging::Timer;
use std::ffi::OsString;
use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGQUIT};

/// How long the program has to end by itself once its terminal is gone.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) struct Foreground(duct::Handle);

impl Foreground {
    /// From here on, Ctrl-C is the program's business alone.
    pub fn start(
        program: OsString,
        args: &[String],
        env: Vec<(OsString, OsString)>,
    ) -> io::Result<Self> {
        super::cancel::disregard(&[SIGINT, SIGQUIT]);
        drop(Timer::of_child(
            program.as_ref(),
            &Vec::from_iter(args.iter().map(OsString::from)),
            &env,
        ));
        #[expect(
            clippy::disallowed_methods,
            reason = "it has to stay in the terminal's group"
        )]
        let command = duct::cmd(program, args).full_env(env).unchecked();
        command.start().map(Self)
    }

    pub fn exit_within(&self, patience: Duration) -> io::Result<Option<ExitStatus>> {
        Ok(self.0.wait_timeout(patience)?.map(|output| output.status))
    }

    /// Ends the program and everything else in this process's group, this process included.
    pub fn end_group(self) {
        use rustix::process::{Signal, kill_current_process_group};
        // The calls fail only if there is nobody to signal.
        let _ = kill_current_process_group(Signal::HUP);
        let _ = self.exit_within(GRACE);
        // A shell puts itself in a group of its own.
        let _ = self.0.kill();
        let _ = kill_current_process_group(Signal::KILL);
    }
}
