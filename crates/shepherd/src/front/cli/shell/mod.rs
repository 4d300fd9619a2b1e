//! `shepherd path`, `cd` and `shell-init`: getting to a lane.
//!
//! No program can move its shell. So `shell-init` defines a function that names a file in
//! `SHEPHERD_CD_FILE`, runs Shepherd, and then enters the folder that Shepherd has written there.

mod candidates;
pub(super) mod complete;
mod picker;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::common::Common;
use super::{Passed, output};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::template::embedded;
use crate::base::text::ShellCommand;
use crate::lane::project::{Lane, Project};

pub(super) const CD_FILE: &str = "SHEPHERD_CD_FILE";

/// Print a lane's folder
#[derive(clap::Args)]
#[command(after_help = "Example:\n  shepherd path lane/parser")]
pub(super) struct PathArgs {
    /// The lane, by branch or path [default: the current one]
    lane: Option<String>,
    #[command(flatten)]
    common: Common,
}

/// Go to a lane, in a shell that has run shell-init
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  shepherd cd lane/parser\n  shepherd cd")]
pub(super) struct CdArgs {
    /// The lane, by branch or path [default: pick one from a list]
    lane: Option<String>,
    /// Act as if started in this folder
    #[arg(long, value_name = "PROJECT", default_value = ".")]
    root: PathBuf,
}

/// Print the shell code for `shepherd cd` and for completions
#[derive(clap::Args)]
#[command(after_help = "\
Examples, for the file that your shell reads at its start:
  eval \"$(shepherd shell-init bash)\"
  eval \"$(shepherd shell-init zsh)\"
  shepherd shell-init fish | source")]
pub(super) struct InitArgs {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

pub(super) fn path(context: &Context, args: PathArgs) -> Result<Passed> {
    let project = args.common.project(context)?;
    let lane = project.named_or_current(args.lane.as_deref())?;
    let folder = folder_of(&project, lane)?;
    match args.common.json {
        true => output::json(&lane.place())?,
        false => output::bytes(&[folder.as_os_str().as_bytes(), b"\n"].concat())?,
    }
    Ok(true)
}

pub(super) fn cd(context: &Context, args: CdArgs) -> Result<Passed> {
    let project = Project::open(context, &args.root)?;
    let lane = match &args.lane {
        Some(name) => Some(project.find(name)?),
        None => cd_file(context).and_then(|_| picker::pick(&project))?,
    };
    let entered = lane.map(|lane| enter(context, folder_of(&project, lane)?));
    Ok(entered.transpose()?.is_some())
}

pub(super) fn init(InitArgs { shell }: InitArgs) -> Result<Passed> {
    let function = embedded!("shell/init.sh");
    output::verbatim(&match shell {
        Shell::Bash => [function, embedded!("shell/init.bash")].concat(),
        Shell::Zsh => [function, embedded!("shell/init.zsh")].concat(),
        Shell::Fish => embedded!("shell/init.fish").to_owned(),
    })
    .map(|()| true)
}

/// Has the calling shell go to `folder` once this command has ended.
pub(super) fn enter(context: &Context, folder: &Path) -> Result<()> {
    let file = cd_file(context)?;
    std::fs::write(file, folder.as_os_str().as_bytes())
        .map_err(|it| Error::io("write it", file, it))
}

pub(super) fn cd_file(context: &Context) -> Result<&OsStr> {
    let file = context.variable(CD_FILE).filter(|it| !it.is_empty());
    file.ok_or_else(|| {
        let login = context.variable_text("SHELL").unwrap_or_default();
        let init = match login.rsplit('/').next() {
            Some("fish") => "shepherd shell-init fish | source",
            Some("zsh") => r#"eval "$(shepherd shell-init zsh)""#,
            _ => r#"eval "$(shepherd shell-init bash)""#,
        };
        let message =
            "this shell is not set up to change folder; add this line to its start-up file";
        Error::new(Code::ToolMissing, message).try_running(ShellCommand::new(init))
    })
}

/// A broken lane can be entered, so that it can be mended. One that is gone cannot.
fn folder_of<'a>(project: &Project, lane: &'a Lane) -> Result<&'a Path> {
    match lane.path().is_dir() {
        true => Ok(lane.path()),
        false => project.open_lane(lane).map(|_| lane.path()),
    }
}
