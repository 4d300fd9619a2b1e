//! `shepherd compare`

use std::num::NonZero;

use super::common::Common;
use super::render::{self, BAD, Cell, GOOD, HEADING, NOTABLE, PLAIN, QUIET, paint};
use super::{Passed, output, status};
use crate::actions::compare::{self, Attempt, Comparison, CrossRun, Request, Step};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::base::text::{count, display_path, name_of};
use crate::lane::evidence::CheckState;

/// JSON has them all.
const LISTED_PATHS: usize = 8;
const LINES_OF_A_FAILURE: usize = 5;

const EXAMPLES: &str = "\
Examples:
  shepherd compare try-1 try-2 try-3
  shepherd compare try-1 try-2 try-3 --cross -- npm test";

/// Set several attempts at one task side by side
///
/// With a command, it verifies each lane first. It exits 0 whenever it could compare the lanes,
/// whether or not their checks pass.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The lanes, by branch or path
    #[arg(required = true, num_args = 2.., value_name = "LANE")]
    lanes: Vec<String>,
    /// Run each lane's tests on every other's code, with the command or else the required checks
    #[arg(long)]
    cross: bool,
    /// How many commands to run at a time
    #[arg(long, short, value_name = "N", default_value = "1")]
    jobs: NonZero<usize>,
    #[command(flatten)]
    common: Common,
    /// The command, run at each lane's top level with no shell
    #[arg(last = true)]
    command: Vec<String>,
}

pub(super) fn run(context: &Context, args: Args) -> Result<Passed> {
    let (project, json) = (args.common.project(context)?, args.common.json);
    let request = Request {
        lanes: &args.lanes,
        command: &args.command,
        is_crossed: args.cross,
        jobs: args.jobs,
    };
    let is_watched = !json && std::io::IsTerminal::is_terminal(&std::io::stderr());
    let tell = |step: Step<'_>| {
        if is_watched {
            output::note(&progress(&step));
        }
    };
    let comparison = compare::compare(&project, &request, &tell)?;
    if json {
        return output::json(&comparison).map(|()| comparison.ok);
    }
    let sections = [table(&comparison), files(&comparison), matrix(&comparison)];
    let sections = Vec::from_iter(sections.into_iter().filter(|it| !it.is_empty()));
    output::styled(&sections.join("\n"))?;
    output::note(&render::list(&comparison.diagnostics, render::error));
    Ok(comparison.ok)
}

fn progress(step: &Step<'_>) -> String {
    let (passed, what) = match step {
        Step::Verified(lane, verified) => (Some(verified.ok), lane.name.clone()),
        Step::Crossed(run) => (run.passed, title(run)),
    };
    let (_, word) = verdict(passed);
    paint(QUIET, format!("{word}: {what}")) + "\n"
}

fn title(run: &CrossRun) -> String {
    format!("the tests of {} on the code of {}", run.tests, run.code)
}

fn verdict(passed: Option<bool>) -> Cell {
    match passed {
        Some(true) => status::check_state(CheckState::Passed),
        Some(false) => status::check_state(CheckState::Failed),
        None => (BAD, "unknown".into()),
    }
}

fn table(comparison: &Comparison) -> String {
    let headings = [
        "LANE", "CHECKS", "TIME", "FILES", "LINES", "TESTS", "SCOPE", "READY", "",
    ];
    let row = |lane: &Attempt| {
        let time = lane
            .duration_ms
            .map(|it| format!("{:.1}s", it as f64 / 1000.0));
        let twins =
            (!lane.same_as.is_empty()).then(|| format!("same as {}", lane.same_as.join(", ")));
        vec![
            (HEADING, lane.name.clone()),
            status::check_state(lane.checks),
            time.map_or((QUIET, "-".into()), |it| (PLAIN, it)),
            (PLAIN, lane.files.to_string()),
            (PLAIN, format!("+{} -{}", lane.insertions, lane.deletions)),
            match lane.tests_changed.len() {
                0 => (NOTABLE, "none".into()),
                number => (PLAIN, count(number, "file")),
            },
            match lane.scope {
                "unset" => (QUIET, "-".into()),
                "within" => (GOOD, "ok".into()),
                other => (BAD, other.into()),
            },
            match lane.ready {
                true => (GOOD, "yes".into()),
                false => (PLAIN, "no".into()),
            },
            (NOTABLE, twins.unwrap_or_default()),
        ]
    };
    let headings = Vec::from(headings.map(|it| (QUIET, it.to_owned())));
    render::grid(
        [headings]
            .into_iter()
            .chain(comparison.lanes.iter().map(row)),
    )
}

fn files(comparison: &Comparison) -> String {
    let line = |label: &str, names: Vec<String>| {
        let mut text = names[..names.len().min(LISTED_PATHS)].join(", ");
        if let more @ 1.. = names.len().saturating_sub(LISTED_PATHS) {
            text += &format!(" and {more} more");
        }
        match text.is_empty() {
            true => text,
            false => format!("{} {}\n", paint(QUIET, label), paint(PLAIN, text)),
        }
    };
    let paths = |paths: &[GitPath]| paths.iter().map(ToString::to_string).collect();
    let mut text = line("all touch:", paths(&comparison.common_paths));
    for lane in &comparison.lanes {
        let tests = (lane.tests_changed.iter())
            .map(|it| format!("{} ({})", it.path, name_of(&it.status).replace('_', " ")));
        let failed = lane
            .evidence
            .iter()
            .filter(|it| it.state == CheckState::Failed);
        let logs = failed.filter_map(|it| it.log.as_deref().map(display_path));
        let why = lane.diagnostics.first().map(ToString::to_string);
        let why = why.filter(|it| !logs.clone().any(|log| it.contains(&log)));
        let next = (lane.next_to_type.as_deref().filter(|_| lane.ready))
            .map(|it| format!("  {} {}\n", paint(QUIET, "next:"), render::command(it)));
        let notes = [
            line("  only here:", paths(&lane.only_paths)),
            line("  tests:", tests.collect()),
            line("  not ready:", why.into_iter().collect()),
            line("  log:", logs.collect()),
            next.unwrap_or_default(),
        ];
        if notes.iter().any(|it| !it.is_empty()) {
            text += &format!("{}\n{}", paint(HEADING, &lane.name), notes.concat());
        }
    }
    text
}

fn matrix(comparison: &Comparison) -> String {
    if comparison.cross.is_empty() {
        return String::new();
    }
    let lanes = &comparison.lanes;
    let runs = || (lanes.iter().flat_map(|it| &it.control)).chain(&comparison.cross);
    let cell = |tests: &Attempt, code: &Attempt| {
        let run = runs().find(|it| it.tests == tests.name && it.code == code.name);
        verdict(run.and_then(|it| it.passed))
    };
    // Numbers keep the matrix narrow, however long the names are.
    let mut headings = vec![(QUIET, "CODE OF".to_owned())];
    headings.extend((1..=lanes.len()).map(|it| (QUIET, format!("TESTS OF {it}"))));
    let row = |(position, code): (usize, &Attempt)| {
        let name = (HEADING, format!("{} {}", position + 1, code.name));
        Vec::from_iter(
            [name]
                .into_iter()
                .chain(lanes.iter().map(|it| cell(it, code))),
        )
    };
    let mut text = render::grid(
        [headings]
            .into_iter()
            .chain(lanes.iter().enumerate().map(row)),
    );

    for lane in lanes {
        let fails_in_scratch = (lane.control.as_ref()).is_some_and(|it| it.passed == Some(false));
        if fails_in_scratch && lane.checks == CheckState::Passed {
            text += &render::caution(format_args!(
                "{} passes in its lane, and fails in a scratch checkout; if its tests need ignored \
                 files, have .worktreeinclude or postCreateCommand provide them",
                lane.name
            ));
        }
    }
    let mut shown = Vec::new();
    for (run, problem) in runs().filter_map(|it| Some((it, it.diagnostic.as_ref()?))) {
        let is_repeated = shown.contains(&problem);
        shown.push(problem);
        let mut problem = problem.clone();
        problem.output.take_if(|_| is_repeated);
        problem.output = problem.output.map(|output| {
            let lines = Vec::from_iter(output.lines().filter(|it| !it.trim().is_empty()));
            lines[lines.len().saturating_sub(LINES_OF_A_FAILURE)..].join("\n")
        });
        text += &render::labelled(paint(QUIET, title(run) + ":"), problem);
    }
    text
}
