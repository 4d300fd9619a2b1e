//! All that Shepherd takes from its surroundings. A front builds one context and passes the context
//! down.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;

use super::error::{Code, Error, Result};
use super::home::Home;
use super::process::{Abandon, Cancel};
use super::progress::Progress;
use super::scheduler::Scheduler;

/// Cheap to clone. `Git`, and so every `Store`, `Repository` and `Project`, carries one.
#[derive(Clone)]
pub(crate) struct Context {
    shared: Arc<Shared>,
    cancel: Cancel,
    clock: fn() -> Timestamp,
    shares_input: bool,
}

struct Shared {
    variables: Vec<(OsString, OsString)>,
    home: OnceLock<Home>,
    git: OnceLock<GitProgram>,
    progress: Progress,
    scheduler: Scheduler,
}

/// The Git on `PATH`, and what `git version` printed.
#[derive(Clone, Debug)]
pub(crate) struct GitProgram {
    pub path: PathBuf,
    pub version: String,
    pub has_no_lazy_fetch: bool,
}

impl Context {
    /// Only a front calls this: a command, the MCP server, or a function of the public API.
    pub fn from_environment() -> Self {
        Self::new(std::env::vars_os().collect(), Timestamp::now)
    }

    pub fn new(variables: Vec<(OsString, OsString)>, clock: fn() -> Timestamp) -> Self {
        let shared = Shared {
            variables,
            home: OnceLock::new(),
            git: OnceLock::new(),
            progress: Progress::default(),
            scheduler: Scheduler::for_all_cores(),
        };
        Self {
            shared: Arc::new(shared),
            cancel: Cancel::on_signal(),
            clock,
            shares_input: true,
        }
    }

    /// The same context, whose work also stops after `timeout`.
    pub fn within(&self, timeout: Option<Duration>) -> Self {
        Self {
            cancel: self.cancel.within(timeout),
            ..self.clone()
        }
    }

    /// The same context, whose work also stops when the handle is dropped.
    pub fn abandonable(&self) -> (Self, Abandon) {
        let (cancel, handle) = self.cancel.abandonable();
        (
            Self {
                cancel,
                ..self.clone()
            },
            handle,
        )
    }

    /// The same context with no deadline and no abandonment, for a change that must be whole.
    pub fn stopped_only_by_signal(&self) -> Self {
        Self {
            cancel: Cancel::on_signal(),
            ..self.clone()
        }
    }

    /// The same context for a server, whose stdin is its protocol and not a user's command's to read.
    pub fn keeping_input(&self) -> Self {
        Self {
            shares_input: false,
            ..self.clone()
        }
    }

    pub fn shares_input(&self) -> bool {
        self.shares_input
    }

    pub fn cancel(&self) -> &Cancel {
        &self.cancel
    }

    pub fn now(&self) -> Timestamp {
        (self.clock)()
    }

    pub fn progress(&self) -> &Progress {
        &self.shared.progress
    }

    pub fn scheduler(&self) -> &Scheduler {
        &self.shared.scheduler
    }

    pub fn variables(&self) -> &[(OsString, OsString)] {
        &self.shared.variables
    }

    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        let found = self.variables().iter().find(|(it, _)| it == name);
        found.map(|(_, value)| value.as_os_str())
    }

    /// A variable's trimmed text, unless the text is blank.
    pub fn variable_text(&self, name: &str) -> Option<String> {
        let text = self.variable(name)?.to_string_lossy().trim().to_owned();
        Some(text).filter(|it| !it.is_empty())
    }

    /// Searches `PATH`.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        let here = std::env::current_dir().unwrap_or_default();
        which::which_in(name, self.variable("PATH"), here).ok()
    }

    /// The user's own folder, `~`.
    pub fn user_folder(&self) -> Option<PathBuf> {
        self.variable_path("HOME").or_else(std::env::home_dir)
    }

    fn variable_path(&self, name: &str) -> Option<PathBuf> {
        self.variable(name)
            .filter(|it| !it.is_empty())
            .map(PathBuf::from)
    }

    /// Finds the folder, and creates nothing.
    pub fn home(&self) -> Result<Home> {
        once(&self.shared.home, || {
            let default = || Some(self.user_folder()?.join(".shepherd"));
            let message = "there is no home folder; set SHEPHERD_HOME";
            let path = self.variable_path("SHEPHERD_HOME").or_else(default);
            Home::at(&path.ok_or_else(|| Error::new(Code::InvalidValue, message))?)
        })
    }

    /// Only the `git` layer knows how to `probe`.
    pub fn git_program(&self, probe: impl FnOnce() -> Result<GitProgram>) -> Result<GitProgram> {
        once(&self.shared.git, probe)
    }
}

/// A failure is not kept, since a server outlives its causes.
fn once<T: Clone>(cell: &OnceLock<T>, find: impl FnOnce() -> Result<T>) -> Result<T> {
    match cell.get() {
        Some(found) => Ok(found.clone()),
        None => find().map(|found| cell.get_or_init(|| found).clone()),
    }
}

/// A variable may hold a secret, so none is shown.
impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}
