//! Runs a command that the user gave, with the user's environment.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use super::{Cancel, Input, Launch, Stream};
use crate::diagnostic::{Code, Diagnostic, Result};

/// Where a command's output goes as it arrives.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(Stream, &[u8]) -> io::Result<()>;

/// Runs `words` in `folder`, with no shell, until it exits.
pub(crate) fn run_user_command(
    words: &[String],
    folder: &Path,
    sink: Sink<'_>,
) -> Result<ExitStatus> {
    let Some((program, args)) = words.split_first() else {
        return Err(Diagnostic::new(Code::InvalidValue, "the command is empty"));
    };
    let mut env: Vec<_> = std::env::vars_os().collect();
    env.push(("PWD".into(), folder.into()));
    let launch = Launch {
        program: match program.contains('/') {
            true => folder.join(program),
            false => PathBuf::from(program),
        },
        args: args.iter().map(Into::into).collect(),
        folder: folder.to_owned(),
        env,
        input: Input::Inherited,
    };
    let run = launch
        .start(Cancel::default())
        .and_then(|mut child| child.relay(sink));
    run.map_err(|error: io::Error| {
        error.downcast().unwrap_or_else(|error| {
            let hint = if program.contains(' ') {
                "; there is no shell unless you ask for `sh -c`"
            } else {
                ""
            };
            Diagnostic::new(
                Code::CommandFailed,
                format!("cannot run {program:?}: {error}{hint}"),
            )
        })
    })
}

/// Completes "the command …".
pub(crate) fn describe_exit(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => format!("exited with {code}"),
        None => format!("was killed by signal {}", status.signal().unwrap_or(0)),
    }
}
