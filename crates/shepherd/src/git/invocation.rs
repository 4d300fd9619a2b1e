//! Builds and runs one Git command, and explains its failure.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::sync::Arc;

use super::answers::{Answers, MAX_ANSWER};
use crate::base::cache::{self, Digest};
use crate::base::error::{Code, Error, Result};
use crate::base::object_id::ObjectId;
use crate::base::process::{Cancel, Child, Exit, Input, Launch, with_timestamps_frozen};
use crate::base::text::MIB;

/// A Git command that has not started.
#[must_use]
pub(super) struct Invocation {
    verb: &'static str,
    cancel: Cancel,
    settings: usize,
    may_touch: bool,
    answers: Option<Arc<Answers>>,
    launch: Launch,
}

impl Invocation {
    pub fn new(verb: &'static str, cancel: Cancel, launch: Launch) -> Self {
        Self {
            verb,
            cancel,
            settings: 0,
            may_touch: true,
            answers: None,
            launch,
        }
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.launch.args.push(argument.as_ref().to_owned());
        self
    }

    pub fn args(self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        arguments.into_iter().fold(self, Self::arg)
    }

    pub fn ids(self, ids: impl IntoIterator<Item = ObjectId>) -> Self {
        self.args(ids.into_iter().map(|id| id.to_string()))
    }

    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.launch.env.push((name.into(), value.into()));
        self
    }

    pub fn without_env(mut self, names: &[&str]) -> Self {
        (self.launch.env).retain(|(name, _)| !names.iter().any(|it| name == it));
        self
    }

    /// Overrides settings for this command. Unlike `-c`, the environment can carry any key.
    pub fn configs(
        mut self,
        settings: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        for (key, value) in settings {
            let position = self.settings;
            self.settings += 1;
            self = self
                .env(format!("GIT_CONFIG_KEY_{position}"), key)
                .env(format!("GIT_CONFIG_VALUE_{position}"), value);
        }
        self
    }

    /// Keeps Git from renewing the mtimes of the objects that Git would have written.
    pub fn without_touching(mut self) -> Self {
        self.may_touch = false;
        self
    }

    pub fn remembered_in(mut self, answers: Option<Arc<Answers>>) -> Self {
        self.answers = answers;
        self
    }

    /// Sends NUL-terminated records on stdin.
    pub fn records(self, records: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        self.input(records, 0)
    }

    pub fn lines(self, lines: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        self.input(lines, b'\n')
    }

    pub fn bytes(mut self, input: Vec<u8>) -> Self {
        self.launch.input = Input::Bytes(input);
        self
    }

    fn input(self, records: impl IntoIterator<Item: AsRef<[u8]>>, terminator: u8) -> Self {
        let mut input = Vec::new();
        for record in records {
            input.extend_from_slice(record.as_ref());
            input.push(terminator);
        }
        self.bytes(input)
    }

    pub fn start(self) -> Result<Running> {
        let Self {
            verb,
            cancel,
            settings,
            may_touch,
            answers,
            mut launch,
        } = self;
        let recording = answers.map(|answers| Recording::of(answers, &launch));
        if let Some((code, stdout)) = recording.as_ref().and_then(Recording::recall) {
            return Ok(Running {
                verb,
                source: Source::Recalled(code, io::Cursor::new(stdout)),
            });
        }
        if settings > 0 {
            launch
                .env
                .push(("GIT_CONFIG_COUNT".into(), settings.to_string().into()));
        }
        let child = match may_touch {
            true => launch.start(cancel),
            false => with_timestamps_frozen(|| launch.start(cancel)),
        };
        let child = child.map_err(|error| broken(verb, error))?;
        Ok(Running {
            verb,
            source: Source::Child(Box::new(child), recording),
        })
    }

    /// Runs a command whose whole output is small, and leaves its exit code to the caller.
    pub fn reply(self) -> Result<Reply> {
        let mut running = self.start()?;
        let mut stdout = Vec::new();
        let read = (&mut running).take(MIB as u64 + 1).read_to_end(&mut stdout);
        if read.map_err(|error| broken(running.verb, error))? > MIB {
            return Err(too_large(running.verb));
        }
        Ok(Reply {
            stdout,
            ..running.finish()?
        })
    }

    /// Runs a command whose whole output is small, and that must succeed.
    pub fn run(self) -> Result<Reply> {
        self.reply()?.success()
    }

    /// Runs a command that exits 0 for yes and `no` for no.
    pub fn ask(self, no: i32) -> Result<Option<Reply>> {
        let reply = self.reply()?;
        if reply.code == Some(no) {
            return Ok(None);
        }
        reply.success().map(Some)
    }
}

/// A Git command whose stdout is being read.
pub(super) struct Running {
    pub verb: &'static str,
    source: Source,
}

enum Source {
    Child(Box<Child>, Option<Recording>),
    /// The exit code and the output that the same command gave before.
    Recalled(i32, io::Cursor<Vec<u8>>),
}

/// The output of a command whose answer is to be kept.
struct Recording {
    answers: Arc<Answers>,
    question: Digest,
    stdout: Vec<u8>,
    is_complete: bool,
}

impl Recording {
    fn of(answers: Arc<Answers>, launch: &Launch) -> Self {
        let input = match &launch.input {
            Input::Bytes(bytes) => &bytes[..],
            _ => &[],
        };
        let args = Vec::from_iter(launch.args.iter().map(|it| it.as_encoded_bytes()));
        Self {
            answers,
            question: cache::digest(&(args, input)),
            stdout: Vec::new(),
            is_complete: false,
        }
    }

    fn recall(&self) -> Option<(i32, Vec<u8>)> {
        self.answers.recall(self.question)
    }
}

impl Running {
    pub fn finish(&mut self) -> Result<Reply> {
        let verb = self.verb;
        let (child, recording) = match &mut self.source {
            Source::Child(child, recording) => (child, recording.take()),
            Source::Recalled(code, _) => {
                return Ok(Reply {
                    verb,
                    code: Some(*code),
                    stdout: Vec::new(),
                    stderr: String::new(),
                });
            }
        };
        let Exit { status, stderr } = child.finish().map_err(|error| broken(verb, error))?;
        // A silent 1 is a query's "no".
        if let (Some(it), Some(code @ (0 | 1))) = (
            recording.filter(|it| it.is_complete && stderr.is_empty()),
            status.code(),
        ) {
            it.answers.keep(it.question, &(code, it.stdout));
        }
        if stderr.len() > MIB {
            let message =
                format!("git {verb}, or a filter that it ran, wrote over 1 MiB to stderr");
            return Err(Error::new(Code::TooLarge, message));
        }
        let stderr = String::from_utf8_lossy(&stderr).into_owned();
        Ok(Reply {
            verb,
            code: status.code(),
            stdout: Vec::new(),
            stderr,
        })
    }
}

impl Read for Running {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (child, recording) = match &mut self.source {
            Source::Child(child, recording) => (child, recording),
            Source::Recalled(_, stdout) => return stdout.read(buffer),
        };
        let length = child.read(buffer)?;
        recording.take_if(|it| {
            it.stdout.extend_from_slice(&buffer[..length]);
            it.is_complete = length == 0 && !buffer.is_empty();
            it.stdout.len() > MAX_ANSWER
        });
        Ok(length)
    }
}

/// What a finished Git command said.
pub(super) struct Reply {
    verb: &'static str,
    /// `None` when a signal ended Git.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Reply {
    pub fn success(self) -> Result<Self> {
        match self.code {
            Some(0) => Ok(self),
            _ => Err(self.failure(Code::GitFailed)),
        }
    }

    pub fn failure(&self, code: Code) -> Error {
        const LINES: usize = 4;
        const LINE_LENGTH: usize = 500;
        let lines = self.stderr.lines().filter(|line| !line.trim().is_empty());
        let lines: Vec<_> = lines
            .map(|line| crate::base::text::start_of(line.trim_start(), LINE_LENGTH))
            .collect();
        // Git may follow the cause with a long hint, as it does for a lock.
        let fatal = lines.iter().rposition(|it| it.starts_with("fatal: "));
        let first = lines
            .len()
            .saturating_sub(LINES)
            .min(fatal.unwrap_or(usize::MAX));
        let cause = match (&lines[first..lines.len().min(first + LINES)], self.code) {
            ([], Some(code)) => format!("exit code {code}"),
            ([], None) => "it was killed".to_owned(),
            (last, _) => last.join("; "),
        };
        Error::new(code, format!("git {} failed: {cause}", self.verb))
    }

    /// Parses stdout as one id per line.
    pub fn ids(&self) -> Result<Vec<ObjectId>> {
        let lines = self
            .stdout
            .split(|byte| *byte == b'\n')
            .filter(|it| !it.is_empty());
        let ids: Option<_> = lines.map(ObjectId::from_hex).collect();
        ids.ok_or_else(|| unexpected(self.verb, &self.stdout))
    }

    /// Parses stdout as text, less its final newline.
    pub fn parse<T>(&self, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let text = str::from_utf8(&self.stdout).ok();
        text.and_then(|text| parse(text.strip_suffix('\n')?))
            .ok_or_else(|| unexpected(self.verb, &self.stdout))
    }
}

/// Describes a failure to start Git or to read Git's output.
pub(super) fn broken(verb: &str, error: io::Error) -> Error {
    match error.downcast::<Error>() {
        Ok(stop) => Error::new(stop.code, format!("{} in git {verb}", stop.message)),
        Err(error) => Error::new(Code::GitFailed, format!("cannot run git {verb}")).because(error),
    }
}

pub(super) fn too_large(verb: &str) -> Error {
    let message = format!("git {verb} printed a record larger than 1 MiB");
    Error::new(Code::TooLarge, message)
}

pub(super) fn unexpected(verb: &str, output: &[u8]) -> Error {
    let start = output[..output.len().min(200)].escape_ascii();
    let message = format!("git {verb} printed something unexpected: \"{start}\"");
    Error::new(Code::GitFailed, message)
}
