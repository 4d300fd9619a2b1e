//! The tools that act on a lane. They run outside the host's sandbox, where Shepherd's home is writable.

use std::ffi::OsString;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::tools::{Call, Tool, to_json};
use crate::actions::diff::{self, Difference, Pathspecs, Since};
use crate::actions::snapshot;
use crate::actions::verify::{self, Round};
use crate::agents::herd::Selection;
use crate::base::error::{Code, Error, Result};
use crate::base::process::Tail;
use crate::git::PatchStyle;
use crate::lane::project::Project;

/// Leaves the patch most of an answer's room. The patch names every file anyway.
const LISTED_FILES: usize = 40;
/// So that even beside a long report, each page gets further.
const LEAST_ROOM: usize = 2_000;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Verify {
    /// Any folder of the project; by default, the current one
    root: Option<PathBuf>,
    /// The lane, by branch or path; by default, the current one
    lane: Option<String>,
    /// The name of the check
    name: Option<String>,
    /// The program and its arguments, run with no shell; by default, the one that the project gives
    #[serde(default)]
    command: Vec<String>,
}

// It has no `root`, since an agent could make a project that requires any command.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct VerifyRequired {
    /// The name of one required check; by default, all
    name: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Snapshot {
    /// Any folder of the project; by default, the current one
    root: Option<PathBuf>,
    /// The lane, by branch or path; by default, the current one
    lane: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Diff {
    /// Any folder of the project; by default, the current one
    root: Option<PathBuf>,
    /// The lane, by branch or path; by default, the current one
    lane: Option<String>,
    /// Start from where the lane left this ref; by default, its parent lane, or its base
    base: Option<String>,
    /// Start from the files of this other lane
    against: Option<String>,
    /// Leave out the lane's commits
    #[serde(default)]
    uncommitted: bool,
    /// Only these paths, as Git reads them
    #[serde(default)]
    paths: Vec<String>,
    /// Where in the patch to go on: the last answer's next_offset
    #[serde(default)]
    offset: usize,
}

pub(super) fn offered(has_shell: bool, required_checks_only: bool) -> Vec<Tool> {
    let verify = match required_checks_only {
        true => Tool::new(
            "verify",
            "Runs the project's required checks in your lane, and keeps receipts bound to the lane's content. Call it after your last edit. For any other check, run `shepherd verify -- COMMAND` in your shell.",
            verify_required,
        ),
        false => Tool::new(
            "verify",
            "Runs a check in a lane, and keeps a receipt bound to the lane's content. With no name and no command, runs all that the project requires. Call it after your last edit.",
            verify,
        ),
    };
    let snapshot = Tool::new(
        "snapshot",
        "Saves all that exists only in a lane, outside the repository, and gives the snapshot's id. Call it before anything that could discard work.",
        save_snapshot,
    );
    let diff = Tool::new(
        "diff",
        "Shows all that a lane changes, whether committed, staged, hidden or untracked: the files, and the patch. While next_offset is not null, pass it as offset for more.",
        diff,
    );
    let tools = has_shell
        .then_some(verify)
        .into_iter()
        .chain([diff.read_only(), snapshot]);
    tools.map(|it| it.unordered().resumable()).collect()
}

fn verify_required(call: &mut Call, VerifyRequired { name }: VerifyRequired) -> Result<Value> {
    let request = Verify {
        name,
        ..Verify::default()
    };
    verify(call, request)
}

fn verify(call: &mut Call, request: Verify) -> Result<Value> {
    let (project, lane) = (call.project(request.root)?, given(&request.lane));
    let mut tail = Tail::default();
    let mut keep = |_, bytes: &[u8]| {
        tail.push(bytes);
        Ok(())
    };
    let mut report = match (given(&request.name), &request.command[..]) {
        (None, []) => to_json(&Round::of_lane(&project, lane, None, &mut keep, &|_| ())?)?,
        (check, command) => {
            let request = verify::Request {
                lane,
                check,
                command,
                trial: None,
            };
            to_json(&verify::verify(&project, &request, &mut keep)?)?
        }
    };
    report["output"] = tail.text().into();
    Ok(report)
}

fn diff(call: &mut Call, request: Diff) -> Result<Value> {
    let since = match (
        given(&request.base),
        given(&request.against),
        request.uncommitted,
    ) {
        (base, None, false) => Since::Fork(base),
        (None, Some(other), false) => Since::Lane(other),
        (None, None, true) => Since::Head,
        _ => {
            let message = "give only one of `base`, `against` and `uncommitted`";
            return Err(Error::new(Code::InvalidValue, message));
        }
    };
    let (project, lane) = (call.project(request.root)?, given(&request.lane));
    let paths = Vec::from_iter(request.paths.iter().map(OsString::from));
    let paths = Pathspecs::typed(&project, &paths)?;
    let difference = Difference::of(&project, &diff::Request { lane, since })?;
    let mut report = difference.report(&paths)?;
    let total = report.files.len();
    report.files.truncate(LISTED_FILES);
    let mut report = to_json(&report)?;

    let room = (Selection::PAGE
        .bytes
        .saturating_sub(report.to_string().len()))
    .max(LEAST_ROOM);
    let (mut skipped, mut rest) = (0, Vec::new());
    difference.patch(&paths, PatchStyle::Readable, &mut |piece| {
        let (unwanted, wanted) = piece.split_at(piece.len().min(request.offset - skipped));
        skipped += unwanted.len();
        rest.extend_from_slice(wanted);
        rest.len() <= room
    })?;
    let page = first_page(&rest, room);
    report["files_total"] = total.into();
    report["patch"] = String::from_utf8_lossy(page).into();
    report["next_offset"] = (page.len() < rest.len())
        .then_some(skipped + page.len())
        .into();
    Ok(report)
}

/// As much of `text` as takes `room` bytes in a JSON string: whole lines, or else whole characters.
fn first_page(text: &[u8], room: usize) -> &[u8] {
    let mut size = 0;
    let is_too_much = |byte: &u8| {
        size += match byte {
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
            ..0x20 => 6,
            _ => 1,
        };
        size > room
    };
    let Some(end) = text.iter().position(is_too_much) else {
        return text;
    };
    let line_start = memchr::memrchr(b'\n', &text[..end]).map(|it| it + 1);
    let character_start = || (1..=end).rfind(|it| text[*it] & 0xc0 != 0x80);
    &text[..line_start.or_else(character_start).unwrap_or(end)]
}

fn save_snapshot(call: &mut Call, request: Snapshot) -> Result<Value> {
    let project = call.project(request.root)?;
    let lane = given(&request.lane).map_or_else(|| project.current(), |it| project.find(it))?;
    to_json(&snapshot::save(&project, &[lane])?)
}

impl Call {
    fn project(&self, root: Option<PathBuf>) -> Result<Project> {
        Project::open(&self.context, &self.here.join(root.unwrap_or_default()))
    }
}

/// Models often send an empty string for an omitted argument.
fn given(argument: &Option<String>) -> Option<&str> {
    argument.as_deref().filter(|it| !it.trim().is_empty())
}
