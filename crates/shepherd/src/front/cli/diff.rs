//! `shepherd diff`

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::IsTerminal;

use unicode_width::UnicodeWidthStr;

use super::common::Common;
use super::paged::Paged;
use super::render::{self, BAD, GOOD, PLAIN, paint};
use super::{Passed, output, progress};
use crate::actions::diff::{Difference, Pathspecs, Report, Request, Since};
use crate::base::context::Context;
use crate::base::error::{Diagnostic, Result};
use crate::base::text::{count, escape_controls};
use crate::git::{FileChange, PatchStyle};

const LONGEST_BAR: usize = 30;

const EXAMPLES: &str = "\
Examples:
  shepherd diff lane/parser
  shepherd diff lane/parser --stat -- src
  shepherd diff lane/parser --against lane/parser-2
  shepherd diff --uncommitted > work.patch";

/// Show all that a lane changes: committed, staged, hidden or untracked
///
/// It compares the lane's files with the commit where the lane left its base, or the lane that it is
/// stacked on. On a terminal it uses Git's pager and colours. Piped, it is a patch that `git apply`
/// takes, binary files included.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The lane, by branch or path [default: the current one]
    lane: Option<String>,
    /// Count the changed lines of each file
    #[arg(long, group = "form")]
    stat: bool,
    /// List the paths
    #[arg(long, group = "form")]
    name_only: bool,
    /// Leave out the lane's commits
    #[arg(long, group = "since")]
    uncommitted: bool,
    /// Start from where the lane left this ref [default: its parent lane, or its base]
    #[arg(long, value_name = "REF", group = "since")]
    base: Option<String>,
    /// Start from the files of this other lane
    #[arg(long, value_name = "LANE", group = "since")]
    against: Option<String>,
    #[command(flatten)]
    common: Common,
    /// Show only these paths, as Git reads them
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<OsString>,
}

pub(super) fn run(context: &Context, args: Args) -> Result<Passed> {
    let project = args.common.project(context)?;
    let paths = Pathspecs::typed(&project, &args.paths)?;
    let request = Request {
        lane: args.lane.as_deref(),
        since: match &args.against {
            Some(other) => Since::Lane(other),
            None if args.uncommitted => Since::Head,
            None => Since::Fork(args.base.as_deref()),
        },
    };
    let read = || Difference::of(&project, &request);
    let difference = progress::with_bar(context, args.common.json, read)?;
    let is_whole = difference.doubts().is_empty();
    if args.common.json {
        return output::json(&difference.report(&paths)?).map(|()| is_whole);
    }

    let is_terminal = std::io::stdout().is_terminal();
    let shown = is_terminal.then(|| difference.repository().diff_presentation());
    let shown = shown.transpose()?;
    let has_colour = shown.as_ref().is_some_and(|it| it.has_colour)
        && anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
    let mut out = Paged::new(context, shown.and_then(|it| it.pager));
    let written = if args.stat || args.name_only {
        difference.report(&paths).map(|report| {
            out.take(&match (args.stat, has_colour) {
                (true, true) => stat(&report).into_bytes(),
                (true, false) => anstream::adapter::strip_str(&stat(&report))
                    .to_string()
                    .into(),
                (false, _) => names(&report),
            });
        })
    } else {
        let style = match (is_terminal, has_colour) {
            (false, _) => PatchStyle::Complete,
            (true, false) => PatchStyle::Readable,
            (true, true) => PatchStyle::Coloured,
        };
        difference.patch(&paths, style, &mut |piece| out.take(piece))
    };
    written.and(out.finish())?;
    output::note(&render::list(
        Diagnostic::abridge(difference.warnings()),
        render::warning,
    ));
    output::note(&render::list(
        Diagnostic::abridge(difference.doubts()),
        render::error,
    ));
    Ok(is_whole)
}

/// One a line, so a name with a line break in it is escaped.
fn names(report: &Report) -> Vec<u8> {
    let paths = BTreeSet::from_iter(report.files.iter().flat_map(FileChange::paths));
    let lines = paths.into_iter().map(|path| match path.contains(&b'\n') {
        true => format!("{}\n", escape_controls(&path.to_string())).into_bytes(),
        false => [&path[..], b"\n"].concat(),
    });
    lines.flatten().collect()
}

fn stat(report: &Report) -> String {
    let title = |file: &FileChange| {
        escape_controls(&Vec::from_iter(file.paths().map(ToString::to_string)).join(" => "))
    };
    let lines = |file: &FileChange| file.insertions.unwrap_or(0) + file.deletions.unwrap_or(0);
    let Some(most) = report.files.iter().map(lines).max() else {
        return String::new();
    };
    let width = report.files.iter().map(|it| title(it).width()).max();
    let digits = most.to_string().len().max("Bin".len());
    let bar = |style, mark: &str, lines: usize| {
        let length = (lines * LONGEST_BAR).div_ceil(most.max(LONGEST_BAR));
        paint(style, mark.repeat(length))
    };
    let mut text = String::new();
    for file in &report.files {
        let title = title(file);
        let gap = " ".repeat(width.unwrap_or(0) - title.width());
        let size = match file.insertions.zip(file.deletions) {
            Some((added, deleted)) => {
                let bars = bar(GOOD, "+", added) + &bar(BAD, "-", deleted);
                format!("{:>digits$} {bars}", lines(file))
            }
            None => "Bin".to_owned(),
        };
        text += &format!(" {}{gap} | {size}\n", paint(PLAIN, title));
    }
    let (files, added, deleted) = (
        count(report.files.len(), "file"),
        count(report.insertions, "insertion"),
        count(report.deletions, "deletion"),
    );
    text + &format!(" {files} changed, {added}(+), {deleted}(-)\n")
}
