//! Runs a command that the user gave, with the user's environment.

use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use super::{Input, Launch, Stream};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};

/// Where a command's output goes, piece by piece.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(Stream, &[u8]) -> io::Result<()>;

/// Runs `words` in `folder`, with no shell, until the command exits.
pub(crate) fn run_user_command(
    context: &Context,
    words: &[String],
    folder: &Path,
    sink: Sink<'_>,
) -> Result<ExitStatus> {
    let child = user_launch(context, words, folder)?.start(context.cancel().clone());
    child
        .and_then(|mut child| child.relay(sink))
        .map_err(|error| cannot_run(words, error))
}

pub(crate) fn user_launch(context: &Context, words: &[String], folder: &Path) -> Result<Launch> {
    let Some((program, args)) = words.split_first() else {
        return Err(Error::new(Code::InvalidValue, "the command is empty"));
    };
    let mut env = context.variables().to_vec();
    env.push(("PWD".into(), folder.into()));
    Ok(Launch {
        program: match program.contains('/') {
            true => folder.join(program),
            false => PathBuf::from(program),
        },
        args: args.iter().map(Into::into).collect(),
        folder: folder.to_owned(),
        env,
        input: match context.shares_input() {
            true => Input::Inherited,
            false => Input::Nothing,
        },
    })
}

pub(crate) fn cannot_run(words: &[String], error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|error| {
        let program = words.first().map_or("", String::as_str);
        let hint = if program.contains(' ') {
            "; there is no shell unless you ask for `sh -c`"
        } else {
            ""
        };
        Error::new(
            Code::CommandFailed,
            format!("cannot run {program:?}: {error}{hint}"),
        )
    })
}

/// Passes a child's output on unchanged.
pub(crate) fn pass_through(stream: Stream, bytes: &[u8]) -> io::Result<()> {
    match stream {
        Stream::Stdout => io::stdout()
            .write_all(bytes)
            .and_then(|()| io::stdout().flush()),
        Stream::Stderr => io::stderr().write_all(bytes),
    }
}

/// Completes "the command …".
pub(crate) fn describe_exit(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => format!("exited with {code}"),
        None => format!("was killed by signal {}", status.signal().unwrap_or(0)),
    }
}

/// The end of a command's output.
#[derive(Default)]
pub(crate) struct Tail(Vec<u8>);

impl Tail {
    const LENGTH: usize = 6 * 1024;

    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
        self.0.drain(..self.0.len().saturating_sub(Self::LENGTH));
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }
}
