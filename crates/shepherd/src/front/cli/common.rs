//! Flags that several commands share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::text::duration;
use crate::front::failure::Failure;
pub(super) use crate::front::values::{parse_age, parse_milliseconds};
use crate::lane::project::Project;

#[derive(clap::Args)]
pub(super) struct Common {
    /// Act as if started in this folder
    #[arg(long, value_name = "PROJECT")]
    root: Option<PathBuf>,
    /// Print a JSON report
    #[arg(long)]
    pub json: bool,
}

impl Common {
    pub fn folder(&self) -> PathBuf {
        let folder = self.root.as_deref().unwrap_or(Path::new("."));
        std::path::absolute(folder).unwrap_or(folder.to_owned())
    }

    pub fn project(&self, context: &Context) -> Result<Project> {
        Project::open(context, &self.folder())
    }
}

pub(super) fn current_folder() -> Result<PathBuf> {
    crate::base::fs::canonical(Path::new("."))
}

pub(super) fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    duration(text, Duration::from_secs(1))
        .ok_or("expected a number of seconds above zero, or a time such as 90s or 5m")
}

/// Exits 2, for wrong usage that the flags' own declarations cannot express.
pub(super) fn usage_error(message: &str) -> ! {
    let kind = clap::error::ErrorKind::MissingRequiredArgument;
    exit_for_usage(&clap::Error::raw(kind, format!("{message}\n")))
}

/// The words did not parse, so only the words themselves can tell whether JSON was asked for.
pub(super) fn exit_for_usage(error: &clap::Error) -> ! {
    let mut own_words = std::env::args_os().take_while(|it| it != "--");
    if error.use_stderr() && own_words.any(|it| it == "--json") {
        let text = error.to_string();
        let cause = text.split("\n\n").next().unwrap_or_default();
        let words = Vec::from_iter(cause.trim_start_matches("error:").split_whitespace());
        let failure = Failure::of(Error::new(Code::InvalidValue, words.join(" ")));
        super::output::note(&super::output::json_line(&failure).unwrap_or(text));
        std::process::exit(error.exit_code());
    }
    error.exit()
}
