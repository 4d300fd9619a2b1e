//! `shepherd settings`

use std::num::NonZero;
use std::path::PathBuf;

use serde::Serialize;

use super::common::parse_milliseconds;
use super::render::{PLAIN, QUIET, caution, paint};
use super::{Passed, output};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::text::{display_path, name_of};
use crate::lane::project::Project;
use crate::lane::settings::{AgentScope, HerdSettings, SnapshotSettings, Update, WorktreeSettings};

/// Show or change your settings
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  shepherd settings worktree")]
pub(super) enum Command {
    Worktree(WorktreeArgs),
    Herd(HerdArgs),
    Snapshot(SnapshotArgs),
}

const EXAMPLES: &str = "\
Examples:
  shepherd settings worktree
  shepherd settings worktree --post-create-command 'cp \"$SHEP_REPO_PATH/.env\" .'
  shepherd settings worktree --repo --timeout 15m";

/// Show or change how `worktree add` provisions a lane
///
/// Both commands run in the POSIX shell with SHEP_REPO_PATH, SHEP_WORKTREE_PATH, SHEP_BRANCH,
/// SHEP_PORT and SHEP_START_POINT, which is empty if the branch already exists.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct WorktreeArgs {
    /// Run this in the main repository instead of `git worktree add`; '' clears it
    #[arg(long, value_name = "COMMAND")]
    create_command: Option<String>,
    /// Run this in each new worktree; '' clears it
    #[arg(long, value_name = "COMMAND")]
    post_create_command: Option<String>,
    /// The time limit of each command, or with a unit, as in 15m [default: 300000]
    #[arg(long, value_name = "MILLISECONDS", value_parser = parse_milliseconds)]
    timeout: Option<NonZero<u32>>,
    /// Go back to the built-in flow; with --repo, to your own settings
    #[arg(long)]
    clear: bool,
    #[command(flatten)]
    target: Target,
}

/// Show or change where `herd spawn` finds agent definitions
#[derive(clap::Args)]
#[command(after_help = "Example:\n  shepherd settings herd --agent-scope user")]
pub(super) struct HerdArgs {
    /// Whose definitions may run [default: both]
    #[arg(long, value_name = "SCOPE", value_enum)]
    agent_scope: Option<AgentScope>,
    #[command(flatten)]
    target: Target,
}

/// Show or change when snapshots are saved, and how large one may be
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  shepherd settings snapshot --automatic false\n  shepherd settings snapshot --limit-mib 4096 --repo"
)]
pub(super) struct SnapshotArgs {
    /// Whether the stop hook and a herd's settling task save one [default: true]
    #[arg(long, value_name = "BOOL", value_parser = clap::builder::BoolishValueParser::new())]
    automatic: Option<bool>,
    /// The most that one snapshot may hold [default: 1024]
    #[arg(long, value_name = "MIB")]
    limit_mib: Option<NonZero<u32>>,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
struct Target {
    /// Show or change the override for one repository [default: the current one]
    #[arg(long, value_name = "PATH", num_args = 0..=1, default_missing_value = ".")]
    repo: Option<PathBuf>,
    /// Print a JSON report
    #[arg(long)]
    json: bool,
}

impl Target {
    fn repository(&self, context: &Context) -> Result<Option<PathBuf>> {
        let open = |folder: &PathBuf| Ok(Project::open(context, folder)?.repository().to_owned());
        self.repo.as_ref().map(open).transpose()
    }

    fn show(&self, settings: &impl Serialize, text: &str) -> Result<Passed> {
        match self.json {
            true => output::json(settings)?,
            false => output::styled(text)?,
        }
        Ok(true)
    }
}

pub(super) fn run(context: &Context, command: Command) -> Result<Passed> {
    match command {
        Command::Worktree(args) => worktree(context, args),
        Command::Herd(args) => herd(context, &args),
        Command::Snapshot(args) => snapshot(context, &args),
    }
}

fn snapshot(context: &Context, args: &SnapshotArgs) -> Result<Passed> {
    let (home, repository) = (context.home()?, args.target.repository(context)?);
    let settings = match (args.automatic, args.limit_mib) {
        (None, None) => SnapshotSettings::load(&home, repository.as_deref())?,
        (automatic, limit) => {
            SnapshotSettings::update(context, repository.as_deref(), automatic, limit)?
        }
    };
    let text = row("automatic", &settings.automatic.to_string())
        + &row("limitMib", &settings.limit_mib.to_string())
        + &row("file", &display_path(&settings.file));
    args.target.show(&settings, &text)
}

fn herd(context: &Context, args: &HerdArgs) -> Result<Passed> {
    let (home, repository) = (context.home()?, args.target.repository(context)?);
    let settings = match args.agent_scope {
        Some(scope) => HerdSettings::set_scope(context, repository.as_deref(), scope)?,
        None => HerdSettings::load(&home, repository.as_deref())?,
    };
    let text = row("agentScope", &name_of(&settings.agent_scope))
        + &row("file", &display_path(&settings.file));
    args.target.show(&settings, &text)
}

fn worktree(context: &Context, args: WorktreeArgs) -> Result<Passed> {
    let (home, repository) = (context.home()?, args.target.repository(context)?);
    let repository = repository.as_deref();
    let update = Update {
        clear: args.clear,
        create_command: args.create_command,
        post_create_command: args.post_create_command,
        timeout_ms: args.timeout,
    };
    let settings = match update == Update::default() {
        true => WorktreeSettings::load(&home, repository)?,
        false => WorktreeSettings::update(context, repository, &update)?,
    };
    if let Some(limit) = args.timeout.filter(|it| it.get() < 1000) {
        output::note(&caution(format!(
            "the limit is {limit} milliseconds; for seconds, give {limit}s"
        )));
    }
    args.target.show(&settings, &table(&settings))
}

fn row(label: &str, value: &str) -> String {
    let lines: Vec<_> = value.lines().map(|line| paint(PLAIN, line)).collect();
    let label = paint(QUIET, format!("{label:<18}"));
    format!("{label} {}\n", lines.join(&format!("\n{:19}", "")))
}

fn table(settings: &WorktreeSettings) -> String {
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
