//! `shepherd settings`

use std::num::NonZero;
use std::path::PathBuf;

use super::render::{PLAIN, QUIET, paint};
use super::{Passed, output};
use crate::diagnostic::Result;
use crate::home::Home;
use crate::process::Cancel;
use crate::project::Project;
use crate::settings::{Update, WorktreeSettings};
use crate::text::display_path;

/// Show or change your settings
#[derive(clap::Subcommand)]
pub(super) enum Command {
    Worktree(WorktreeArgs),
}

const EXAMPLES: &str = "\
Examples:
  shepherd settings worktree
  shepherd settings worktree --post-create-command 'cp \"$SHEP_REPO_PATH/.env\" .'
  shepherd settings worktree --repo --timeout 900000";

/// Show or change how `worktree add` provisions a lane
///
/// Both commands run in the POSIX shell with SHEP_REPO_PATH, SHEP_WORKTREE_PATH, SHEP_BRANCH and
/// SHEP_START_POINT, which is empty if the branch already exists.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct WorktreeArgs {
    /// Run this in the main repository instead of `git worktree add`; '' clears it
    #[arg(long, value_name = "COMMAND")]
    create_command: Option<String>,
    /// Run this in each new worktree; '' clears it
    #[arg(long, value_name = "COMMAND")]
    post_create_command: Option<String>,
    /// The time limit of each command [default: 300000]
    #[arg(long, value_name = "MILLISECONDS")]
    timeout: Option<NonZero<u32>>,
    /// Go back to the built-in flow; with --repo, to your own settings
    #[arg(long)]
    clear: bool,
    /// Show or change the override for one repository [default: the current one]
    #[arg(long, value_name = "PATH", num_args = 0..=1, default_missing_value = ".")]
    repo: Option<PathBuf>,
    /// Print a JSON report
    #[arg(long)]
    json: bool,
}

pub(super) fn run(Command::Worktree(args): Command) -> Result<Passed> {
    let home = Home::locate()?;
    let project = args
        .repo
        .map(|it| Project::open(&it, Cancel::default()))
        .transpose()?;
    let repository = project.as_ref().map(Project::repository);
    let update = Update {
        clear: args.clear,
        create_command: args.create_command,
        post_create_command: args.post_create_command,
        timeout_ms: args.timeout,
    };
    let settings = match update == Update::default() {
        true => WorktreeSettings::load(&home, repository)?,
        false => WorktreeSettings::update(&home, repository, &update)?,
    };
    match args.json {
        true => output::json(&settings)?,
        false => output::styled(&table(&settings))?,
    }
    Ok(true)
}

fn table(settings: &WorktreeSettings) -> String {
    let row = |label: &str, value: &str| {
        let lines: Vec<_> = value.lines().map(|line| paint(PLAIN, line)).collect();
        format!(
            "{} {}\n",
            paint(QUIET, format!("{label:<18}")),
            lines.join(&format!("\n{:19}", ""))
        )
    };
    let mut text = row(
        "createCommand",
        settings
            .create_command
            .as_deref()
            .unwrap_or("(none: git worktree add)"),
    );
    text += &row(
        "postCreateCommand",
        settings.post_create_command.as_deref().unwrap_or("(none)"),
    );
    text += &row("commandTimeoutMs", &settings.command_timeout_ms.to_string());
    text.extend(
        settings
            .disposable
            .iter()
            .map(|glob| row("disposable", glob)),
    );
    match &settings.repository {
        Some(repository) => text += &row("for", &display_path(repository)),
        None => text.extend(
            settings
                .overrides
                .iter()
                .map(|path| row("overridden for", path)),
        ),
    }
    text + &row("file", &display_path(&settings.file))
}
