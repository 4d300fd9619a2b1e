//! `shepherd handoff`

use std::path::{Path, PathBuf};

use super::carrier::Place;
use super::{Passed, output, render};
use crate::agents::carrier::Installed;
use crate::agents::handoff::{Handoff, Source, Template};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::text::first_few;

const EXAMPLES: &str = "\
The built-in template needs task, objective, artifact_root, status, changed_paths_or_commit,
verification, review, evidence_location, remaining_work and next_action. It may have branch, base,
candidate, rollback and date.

Examples:
  shepherd handoff --context handoff.json --worktree ../parser --output handoffs/parser.md
  shepherd handoff --host pi --plugin-root /srv/carriers/pi --context handoff.json";

/// Render a handoff from your claims, beside what Shepherd sees
///
/// It uses the installed plugin's template, or else the built-in one. Rendering checks no claim.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A file with a flat JSON object, the object itself, or `-` for stdin
    #[arg(long, value_name = "JSON")]
    context: PathBuf,
    #[command(flatten)]
    place: Place,
    /// Add Shepherd's own observation of this lane and its evidence
    #[arg(long, value_name = "PATH")]
    worktree: Option<PathBuf>,
    /// Create this file, and print its path; one that differs is never replaced
    #[arg(long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Print a JSON report
    #[arg(long)]
    json: bool,
}

pub(super) fn run(context: &Context, args: Args) -> Result<Passed> {
    let template = match args.place.get() {
        Some((host, root)) => Template::installed(&Installed::open(host, root)?)?,
        None => Template::embedded()?,
    };
    let claims = match args.context.as_os_str().as_encoded_bytes() {
        b"-" => Source::File(Path::new("/dev/stdin")),
        text if text.trim_ascii().starts_with(b"{") && !args.context.exists() => Source::Text(text),
        _ => Source::File(&args.context),
    };
    let mut handoff = Handoff::render(context, &template, claims, args.worktree.as_deref())?;
    if let Some(path) = &args.output {
        handoff.save(path)?;
    }
    if args.json {
        return output::json(&handoff).map(|()| true);
    }
    if !handoff.unused.is_empty() {
        let keys = first_few(handoff.unused.iter());
        output::note(&render::caution(format!(
            "the template does not show {keys}"
        )));
    }
    output::verbatim(&handoff.output.map_or(handoff.text, |path| path + "\n")).map(|()| true)
}
