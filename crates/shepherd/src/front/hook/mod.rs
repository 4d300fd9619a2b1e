//! What an agent's host is told when a session starts, around a tool call, and at the end of a turn.

mod briefing;
mod edits;
mod mail;
#[cfg(feature = "internals")]
pub(super) mod probe;
mod protocol;
mod subagent;
pub(crate) mod worktrees;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub(crate) use protocol::Input;

use crate::agents::hook_event::{Event, TIME_LIMIT};

use crate::actions::{fence, snapshot};
use crate::agents::herd::{Address, Herd, Parcel};
use crate::base::context::Context;
use crate::base::error::{Code, Diagnostic, Problems, Result};
use crate::lane::project::Project;
use crate::lane::status::{Board, Detail};

#[derive(Default)]
pub(crate) struct Answer {
    /// For the agent. At a stop, any text sends the agent back, and before an edit it is a refusal.
    text: String,
    /// The hook's own failures are for the user, and never hold the agent up.
    pub failures: Problems,
    /// To confirm once the answer has been handed over.
    pub parcel: Option<Parcel>,
}

pub(crate) fn answer(context: &Context, event: Event, input: &Input) -> Answer {
    let mut answer = Answer::default();
    // A subagent inherits the identity of its session, but not its assignment or its inbox.
    let is_session =
        !matches!(event, Event::SubagentStop | Event::PreToolUse) && input.agent_id.is_none();
    let herd = is_session.then(|| answer.failures.note(open_herd(context, &input.cwd)));
    let herd = herd.flatten().flatten();
    match event {
        Event::SessionStart => answer.start(context, &input.cwd, herd.as_ref()),
        Event::PostToolUse => herd
            .into_iter()
            .for_each(|it| answer.deliver(it, true, true)),
        Event::Stop => answer.stop(context, input, [input.cwd.clone()].into(), herd),
        Event::SubagentStop => answer.stop(context, input, subagent::folders(context, input), None),
        Event::PreToolUse => answer.text.extend(objection_to_edit(context, input)),
        Event::WorktreeCreate | Event::WorktreeRemove => {}
    }
    answer
}

fn objection_to_edit(context: &Context, input: &Input) -> Option<String> {
    let paths = edits::paths(
        context,
        input.tool_name.as_ref()?,
        input.tool_input.as_ref()?,
    );
    fence::judge_edits(context, &input.cwd, &paths).map(|it| edits::reason(&it))
}

impl Answer {
    fn start(&mut self, context: &Context, folder: &Path, herd: Option<&Herd>) {
        let assignment = herd.and_then(|it| self.failures.note(it.unfinished_assignment()));
        self.text.extend(
            assignment
                .flatten()
                .map(|it| briefing::of_assignment(&it) + "\n"),
        );
        let project = self.failures.note(open_project(context, folder)).flatten();
        self.text
            .extend(project.and_then(|it| briefing::of_lane(&it)));
    }

    fn stop(
        &mut self,
        context: &Context,
        input: &Input,
        folders: BTreeSet<PathBuf>,
        herd: Option<Herd>,
    ) {
        // First, since whatever the agent is told next may make it discard something.
        for folder in &folders {
            let project = open_project(context, folder).ok().flatten();
            project.and_then(|it| self.failures.note(snapshot::save_automatically(&it)));
        }
        let is_first = input.stop_hook_active != Some(true);
        if is_first {
            let assignment = herd
                .as_ref()
                .and_then(|it| self.failures.note(it.unfinished_assignment()));
            let assignment = assignment.flatten();
            for folder in &folders {
                let oversights = self.oversights(context, folder, assignment.is_some());
                let oversights = self.failures.note(oversights).unwrap_or_default();
                let elsewhere = Some(folder.as_path()).filter(|it| !input.cwd.starts_with(it));
                // The host takes the objections to one lane, and no more.
                if self.text.is_empty() {
                    self.text =
                        briefing::of_objections(assignment.as_ref(), &oversights, elsewhere);
                }
            }
        }
        let Some(herd) = herd else { return };
        if self.text.is_empty() {
            self.failures
                .note(herd.end_turn(input.last_assistant_message.as_deref()));
        }
        self.deliver(herd, false, is_first);
    }

    fn oversights(
        &mut self,
        context: &Context,
        folder: &Path,
        has_assignment: bool,
    ) -> Result<Vec<Diagnostic>> {
        let Some(project) = open_project(context, folder)? else {
            return Ok(Vec::new());
        };
        let lane = project
            .around(&project.here)
            .filter(|it| has_assignment || it.record.is_some());
        let Some(lane) = lane else {
            return Ok(Vec::new());
        };
        let board = Board::new(&project, None);
        let status = board.status(lane, Detail::Obstacles);
        let is_ours = |code| {
            matches!(
                code,
                Code::TimedOut | Code::Interrupted | Code::GitFailed | Code::Io
            )
        };
        let ours = status
            .facts
            .verdict
            .doubts()
            .iter()
            .find(|it| is_ours(it.code));
        self.failures
            .0
            .extend(ours.or(lane.record_fault.as_ref()).cloned());
        let mut theirs = status.oversights();
        theirs.retain(|it| !is_ours(it.code));
        Ok(theirs)
    }
}

/// Any session in a repository could pass for the parent of its default herd, and would take that
/// parent's messages. So only a named herd counts.
fn open_herd(context: &Context, folder: &Path) -> Result<Option<Herd>> {
    let address = Address::is_named(context)
        .then(|| Address::locate(context, folder))
        .transpose()?;
    address
        .filter(Address::exists)
        .map(|it| Herd::open(context, &it))
        .transpose()
}

fn open_project(context: &Context, folder: &Path) -> Result<Option<Project>> {
    match crate::lane::project::may_be_in_worktree(folder) {
        true => Project::open(&context.within(Some(TIME_LIMIT)), folder).map(Some),
        false => Ok(None),
    }
}
