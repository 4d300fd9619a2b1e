//! Runs one of the user's provisioning commands.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::process::{Input, Launch, Sink, describe_exit};
use crate::base::text::{ShellCommand, quote};
use crate::git::LOCATION_ENV;

const SHELL: &str = "/bin/sh";
const KEPT_CHARACTERS: usize = 2000;

pub(in crate::actions) struct Hook<'a> {
    pub name: &'static str,
    pub command: &'a str,
    pub folder: &'a Path,
    pub variables: [(&'static str, OsString); 5],
    pub timeout: Duration,
}

impl Hook<'_> {
    /// A timeout or a signal ends its whole process group.
    pub fn run(&self, context: &Context, sink: Sink<'_>) -> Result<()> {
        let variables = self
            .variables
            .iter()
            .map(|(name, value)| (name.into(), value.clone()));
        let launch = Launch {
            program: SHELL.into(),
            // One pipe keeps the two streams in order.
            args: vec!["-c".into(), format!("exec 2>&1; {}", self.command).into()],
            folder: self.folder.to_owned(),
            env: context
                .variables()
                .iter()
                .filter(|(name, _)| !LOCATION_ENV.iter().any(|it| name == it))
                .cloned()
                .chain(variables)
                .chain([("PWD".into(), self.folder.into())])
                .collect(),
            input: Input::Nothing,
        };
        let mut start = Vec::new();
        let exit = launch
            .start(context.cancel().within(Some(self.timeout)))
            .and_then(|mut child| {
                child.relay(|stream, bytes| {
                    let room = (KEPT_CHARACTERS * char::MAX.len_utf8()).saturating_sub(start.len());
                    start.extend_from_slice(&bytes[..bytes.len().min(room)]);
                    sink(stream, bytes)
                })
            });
        let (code, ending) = match exit.map_err(|error| error.downcast::<Error>()) {
            Ok(status) if status.success() => return Ok(()),
            Ok(status) => (Code::CommandFailed, describe_exit(status)),
            Err(Ok(stop)) if stop.code == Code::TimedOut => (
                stop.code,
                format!("timed out after {} ms", self.timeout.as_millis()),
            ),
            Err(Ok(stop)) => (stop.code, "was interrupted".to_owned()),
            Err(Err(error)) => (Code::CommandFailed, format!("could not run: {error}")),
        };
        let mut problem = Error::new(code, format!("{} {ending}: {}", self.name, self.command));
        problem.output = Some(
            String::from_utf8_lossy(&start)
                .chars()
                .take(KEPT_CHARACTERS)
                .collect(),
        );
        Err(problem)
    }

    pub fn printed(&self) -> String {
        let assign = |(name, value): &(&str, OsString)| {
            format!("{name}={}", quote(&value.to_string_lossy()))
        };
        let enter = ShellCommand::new("cd").arg(self.folder);
        let command = ShellCommand::new(SHELL).args(["-c", self.command]);
        format!(
            "({enter} && {} {command})",
            self.variables.each_ref().map(assign).join(" ")
        )
    }
}
