//! The user's pager, which shares this process's terminal.

use std::ffi::OsStr;
use std::io::{self, PipeWriter, Write};

use crate::base::context::Context;

/// What Git gives a pager, so that it shows colours and leaves at once if one screen is enough.
const DEFAULTS: [(&str, &str); 2] = [("LESS", "FRX"), ("LV", "-c")];

pub(crate) struct Pager {
    input: PipeWriter,
    handle: duct::Handle,
}

impl Pager {
    pub fn start(context: &Context, command: &OsStr) -> io::Result<Self> {
        let defaults = DEFAULTS.map(|(name, value)| (name.into(), value.into()));
        let variables = defaults.iter().chain(context.variables()).cloned();
        let (reader, input) = io::pipe()?;
        #[expect(clippy::disallowed_methods, reason = "it needs the terminal")]
        let shell = duct::cmd("/bin/sh", [OsStr::new("-c"), command]);
        let handle = (shell.full_env(variables).stdin_file(reader).unchecked()).start()?;
        Ok(Self { input, handle })
    }

    /// Fails once the user has left the pager.
    pub fn show(&mut self, text: &[u8]) -> io::Result<()> {
        self.input.write_all(text)
    }

    /// Waits for the user to leave the pager.
    pub fn finish(self) -> io::Result<std::process::ExitStatus> {
        drop(self.input);
        self.handle.wait().map(|it| it.status)
    }
}
