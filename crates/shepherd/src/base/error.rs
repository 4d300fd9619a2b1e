//! "Shepherd could not": what failed, where, why, and the command that may mend the failure.

use std::borrow::Cow;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, Serializer};

pub(crate) use super::diagnostic::{Code, Diagnostic};
use super::text::{ShellCommand, display_path};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Reports and the public API show an error as a [`Diagnostic`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Error {
    pub code: Code,
    /// Relative to the lane when the path lies inside, otherwise absolute.
    pub path: Option<PathBuf>,
    /// For people. The message ends with the words of the cause.
    pub message: String,
    pub remedy: Option<ShellCommand>,
    /// The start of what a failed command printed.
    pub output: Option<String>,
    pub cause: Option<Cause>,
}

/// The failure of the system, or of a library, that lies behind an [`Error`].
#[derive(Debug)]
pub(crate) struct Cause(AssertUnwindSafe<Arc<dyn std::error::Error + Send + Sync>>);

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            path: None,
            message: message.into(),
            remedy: None,
            output: None,
            cause: None,
        }
    }

    /// A failed attempt to `action` the file at `path`.
    pub fn io(action: &str, path: impl AsRef<Path>, error: impl Into<io::Error>) -> Self {
        Self::new(Code::Io, format!("cannot {action}"))
            .because(error.into())
            .at(path)
    }

    pub fn not_utf8(path: impl AsRef<Path>) -> Self {
        Self::new(Code::NotUtf8, "the name is not UTF-8").at(path)
    }

    /// A report holds a path that is not UTF-8.
    pub fn not_json(error: serde_json::Error) -> Self {
        Self::new(Code::NotUtf8, "cannot give this as JSON").because(error)
    }

    pub fn because(mut self, cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.message = format!("{}: {cause}", self.message);
        self.cause = Some(Cause(AssertUnwindSafe(Arc::new(cause))));
        self
    }

    pub fn at(mut self, path: impl AsRef<Path>) -> Self {
        self.path = Some(path.as_ref().to_owned());
        self
    }

    pub fn try_running(mut self, remedy: ShellCommand) -> Self {
        self.remedy = Some(remedy);
        self
    }

    /// The message, the path and the command, on one line.
    pub fn with_command(&self) -> String {
        Diagnostic::from(self).with_command()
    }

    pub fn is_disk_full(&self) -> bool {
        let cause = std::error::Error::source(self).and_then(|it| it.downcast_ref::<io::Error>());
        cause.is_some_and(|it| {
            matches!(
                it.kind(),
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
            )
        })
    }

    pub fn is_cancellation(&self) -> bool {
        self.code.is_cancellation()
    }
}

impl From<&Error> for Diagnostic {
    fn from(error: &Error) -> Self {
        Self {
            code: error.code,
            path: error.path.as_deref().map(display_path),
            message: error.message.clone(),
            command: error.remedy.as_ref().map(ToString::to_string),
            output: error.output.clone(),
        }
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        Self::from(&error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Diagnostic::from(self).fmt(f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&*self.cause.as_ref()?.0.0)
    }
}

impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Diagnostic::from(self).serialize(serializer)
    }
}

impl JsonSchema for Error {
    fn schema_name() -> Cow<'static, str> {
        Diagnostic::schema_name()
    }

    fn schema_id() -> Cow<'static, str> {
        Diagnostic::schema_id()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Diagnostic::json_schema(generator)
    }
}

impl Clone for Cause {
    fn clone(&self) -> Self {
        Self(AssertUnwindSafe(Arc::clone(&self.0)))
    }
}

impl PartialEq for Cause {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_string() == other.0.to_string()
    }
}

impl Eq for Cause {}

/// Collects failures, so that one command reports as many as possible.
#[derive(Debug, Default)]
pub(crate) struct Problems(pub Vec<Error>);

impl Problems {
    pub fn note<T>(&mut self, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|problem| self.0.push(problem)).ok()
    }
}
