//! Runs one of the user's own tools, such as tmux, and collects the output.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use super::{Input, Launch, Stream, cannot_run};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::text::MIB;

const MAX_OUTPUT: usize = 256 * MIB;

#[derive(Clone, Debug)]
pub(crate) struct Tool {
    name: &'static str,
    program: PathBuf,
    context: Context,
}

pub(crate) struct Captured {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Tool {
    /// `purpose` completes "install it to …".
    pub fn locate(context: &Context, name: &'static str, purpose: &str) -> Result<Self> {
        let program = context.find_program(name).ok_or_else(|| {
            let message = format!("{name} is not on PATH; install it to {purpose}");
            Error::new(Code::ToolMissing, message)
        })?;
        Ok(Self::at(context, name, &program))
    }

    pub fn at(context: &Context, name: &'static str, program: &Path) -> Self {
        Self {
            name,
            program: program.to_owned(),
            context: context.clone(),
        }
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    /// A launch with the user's environment and no input.
    pub fn launch(&self, args: impl IntoIterator<Item: Into<OsString>>, folder: &Path) -> Launch {
        Launch {
            program: self.program.clone(),
            args: args.into_iter().map(Into::into).collect(),
            folder: folder.to_owned(),
            env: self.context.variables().to_vec(),
            input: Input::Nothing,
        }
    }

    pub fn capture(&self, launch: Launch, time_limit: Duration) -> Result<Captured> {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let collect = |stream, bytes: &[u8]| {
            let kept = match stream {
                Stream::Stdout => &mut stdout,
                Stream::Stderr => &mut stderr,
            };
            kept.extend_from_slice(bytes);
            match kept.len() > MAX_OUTPUT {
                true => Err(io::ErrorKind::FileTooLarge.into()),
                false => Ok(()),
            }
        };
        let status = (launch.start(self.context.cancel().within(Some(time_limit))))
            .and_then(|mut child| child.relay(collect))
            .map_err(|error| cannot_run(&[self.name.to_owned()], error))?;
        if stdout.len() > MAX_OUTPUT {
            let message = format!("{} printed more than 256 MiB", self.name);
            return Err(Error::new(Code::TooLarge, message));
        }
        Ok(Captured {
            status,
            stdout: String::from_utf8_lossy(&stdout).into_owned(),
            stderr: String::from_utf8_lossy(&stderr).trim().to_owned(),
        })
    }
}
