//! `shepherd carrier` and `shepherd doctor`

use std::path::{Path, PathBuf};

use super::render::{self, BAD, GOOD, NOTABLE, PLAIN, QUIET, paint};
use super::{Passed, output, shell};
use crate::agents::carrier;
use crate::agents::doctor;
use crate::base::bundled::{ROLES, SKILLS};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::host::Host;
use crate::base::text::{count, name_of};

/// Write Shepherd's plugin for an agent host, and print its install command
///
/// Run it again to upgrade the plugin. A file that you have edited is never overwritten.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  shepherd carrier --host claude --output ~/.shepherd/carriers/claude"
)]
pub(super) struct Args {
    /// The agent host
    #[arg(long, ignore_case = true)]
    host: Host,
    /// The plugin's folder
    #[arg(long, value_name = "DIR")]
    output: PathBuf,
    /// Let Shepherd make and remove Claude Code's own worktrees [default: as before, else false]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    worktrees: Option<bool>,
    /// Print a JSON report
    #[arg(long)]
    json: bool,
}

/// Names an installed carrier.
#[derive(clap::Args)]
pub(super) struct Place {
    /// The agent host that the plugin is for
    #[arg(long, ignore_case = true, requires = "plugin_root")]
    host: Option<Host>,
    /// Absolute path of the installed plugin
    #[arg(long, value_name = "ABS", requires = "host")]
    plugin_root: Option<PathBuf>,
}

impl Place {
    pub fn get(&self) -> Option<(Host, &Path)> {
        self.host.zip(self.plugin_root.as_deref())
    }
}

/// Check this machine, and an installed plugin
///
/// It does not prove that the host has loaded the plugin, trusts its hooks or delivers events.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  shepherd doctor
  shepherd doctor --host claude --plugin-root ~/.shepherd/carriers/claude")]
pub(super) struct DoctorArgs {
    #[command(flatten)]
    place: Place,
    /// Print a JSON report
    #[arg(long)]
    json: bool,
}

pub(super) fn run(context: &Context, args: Args) -> Result<Passed> {
    let report = carrier::write(context, args.host, &args.output, args.worktrees)?;
    match args.json {
        true => output::json(&report)?,
        false => show_carrier(&report, args.host)?,
    }
    Ok(report.ok)
}

fn show_carrier(report: &carrier::Report, host: Host) -> Result<()> {
    let (files, root) = (
        count(report.written.len(), "file"),
        paint(PLAIN, &report.plugin_root),
    );
    let trust = if host == Host::Codex {
        ", then trust its hooks in Codex"
    } else {
        ""
    };
    output::note(&render::list(&report.kept, render::warning));
    output::note(&format!(
        "wrote {files} in {root}; install the plugin with this{trust}:\n"
    ));
    output::verbatim(&format!("{}\n", report.install))
}

pub(super) fn doctor(context: &Context, args: DoctorArgs) -> Result<Passed> {
    let report = doctor::examine(context, args.place.get(), shell::cd_file(context).is_ok());
    match args.json {
        true => output::json(&report)?,
        false => output::styled(&show_examination(&report))?,
    }
    Ok(report.ok)
}

fn show_examination(report: &doctor::Report) -> String {
    let (plugin, machine) = (&report.plugin, &report.machine);
    let or_missing = |it: &Option<String>| it.clone().unwrap_or("missing".into());
    let soundness = |it| if it == Some(true) { "sound" } else { "faulty" }.to_owned();
    let mut rows = vec![("shepherd", report.helper_version.to_owned())];
    if let Some((roles, skills)) = plugin.roles.as_ref().zip(plugin.skills.as_ref()) {
        rows.extend([
            (
                "plugin",
                plugin.plugin_version.clone().unwrap_or("unknown".into()),
            ),
            ("roles", format!("{} of {}", roles.len(), ROLES.len())),
            ("skills", format!("{} of {}", skills.len(), SKILLS.len())),
            ("handoff template", soundness(plugin.handoff_template)),
            ("hooks", soundness(plugin.hook)),
            ("their program", or_missing(&plugin.hook_program)),
        ]);
    }
    let git = machine.git_version.as_deref().unwrap_or("unusable");
    rows.push(("git", git.trim_start_matches("git version ").to_owned()));
    let row = |(label, value): &(&str, String)| format!("{label:<17} {}\n", paint(PLAIN, value));
    let verdict = match report.ok {
        true => paint(GOOD, "ok"),
        false => paint(BAD, count(report.diagnostics.len(), "finding")),
    };
    format!(
        "{}{}\n{}{}{verdict}\n",
        String::from_iter(rows.iter().map(row)),
        String::from_iter(machine.capabilities.iter().map(show_capability)),
        render::list(&report.cautions, render::warning),
        render::list(&report.diagnostics, render::error),
    )
}

fn show_capability(capability: &doctor::Capability) -> String {
    let style = match capability.available {
        Some(true) => PLAIN,
        Some(false) if capability.warning().is_some() => NOTABLE,
        Some(false) | None => QUIET,
    };
    let name = name_of(&capability.name).replace('_', "-");
    let mut text = format!("{name:<17} {}\n", paint(style, &capability.detail));
    if let Some((lost, cure)) = capability.lost.zip(capability.cure) {
        text += &format!("    lost: {lost}\n    cure: {cure}\n");
    }
    text
}
