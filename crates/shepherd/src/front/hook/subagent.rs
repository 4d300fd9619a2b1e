//! Where a subagent of Claude Code has worked.
//!
//! Unless the host made it a worktree, a subagent has its parent's `cwd`, and reaches its lane by
//! absolute paths. Only its transcript tells which lane that was.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Input, edits};
use crate::base::context::Context;
use crate::base::fs;
use crate::git::Layout;

#[derive(Deserialize)]
struct Entry {
    cwd: Option<PathBuf>,
    message: Option<Message>,
}

#[derive(Deserialize)]
struct Message {
    /// Text, or a list of blocks.
    content: Box<RawValue>,
}

/// A tool's call or its result.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Block {
    id: String,
    name: String,
    input: Option<Box<RawValue>>,
    tool_use_id: String,
    is_error: bool,
}

#[derive(Default)]
struct Trail {
    cwd: Option<PathBuf>,
    /// The last folder that a shell command began by entering.
    entered: Option<PathBuf>,
    /// By the id of the call.
    edited: BTreeMap<String, Vec<PathBuf>>,
}

/// The worktree that it was given and those in which it edited, or else the last that it was in.
pub(super) fn folders(context: &Context, input: &Input) -> BTreeSet<PathBuf> {
    let Some(transcript) = input.agent_transcript_path.as_deref() else {
        return [input.cwd.clone()].into();
    };
    let trail = Trail::read(context, transcript, &input.cwd);
    let notes = fs::read_json::<serde_json::Value>(&transcript.with_extension("meta.json"));
    let given =
        (notes.ok().flatten()).and_then(|it| it["worktreePath"].as_str().map(PathBuf::from));
    let worked_in = given
        .into_iter()
        .chain(trail.edited.into_values().flatten());
    let mut folders = BTreeSet::from_iter(worked_in.filter_map(|it| worktree_around(&it)));
    if folders.is_empty() {
        let mut visited = trail.entered.into_iter().chain(trail.cwd);
        let last = visited.find_map(|it| worktree_around(&it));
        folders.insert(last.unwrap_or(input.cwd.clone()));
    }
    folders
}

/// A lane, rather than a submodule in it.
fn worktree_around(path: &Path) -> Option<PathBuf> {
    let path = fs::canonical_once_created(path).ok()?;
    let lane = Layout::around(&path).find(Layout::is_linked);
    lane.or_else(|| Layout::around(&path).next())
        .map(|it| it.top)
}

impl Trail {
    /// The format is the host's own business, so what cannot be understood is passed over.
    fn read(context: &Context, transcript: &Path, parents_folder: &Path) -> Self {
        let file = transcript.is_file().then(|| fs::open(transcript).ok());
        let lines = (file.flatten().into_iter()).flat_map(|it| BufReader::new(it).split(b'\n'));
        let entries =
            (lines.map_while(Result::ok)).filter_map(|it| serde_json::from_slice(&it).ok());
        let mut trail = Self::default();
        for Entry { cwd, message } in entries {
            trail.cwd = cwd.or(trail.cwd);
            let folder = trail.cwd.clone().unwrap_or(parents_folder.to_owned());
            let blocks =
                message.and_then(|it| serde_json::from_str::<Vec<Block>>(it.content.get()).ok());
            for block in blocks.into_iter().flatten() {
                if let Some(input) = &block.input {
                    let paths = edits::paths(context, &block.name, input).into_iter();
                    trail
                        .edited
                        .insert(block.id, paths.map(|it| folder.join(it)).collect());
                    trail.entered = entered_by(input)
                        .map(|it| folder.join(it))
                        .or(trail.entered);
                } else if block.is_error {
                    trail.edited.remove(&block.tool_use_id);
                }
            }
        }
        trail
    }
}

fn entered_by(input: &RawValue) -> Option<String> {
    let input: serde_json::Value = serde_json::from_str(input.get()).ok()?;
    let rest = input["command"]
        .as_str()?
        .trim_start()
        .strip_prefix("cd ")?;
    shlex::Shlex::new(rest.split([';', '&', '\n']).next()?).next()
}
