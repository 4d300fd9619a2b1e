//! The only place that builds a tmux command line.
//!
//! tmux expands `#(…)` in names and splits commands at a final `;`, so no user's text is ever an
//! argument: a pane runs the keeper, which reads the agent's command from a file.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::ids::AgentId;
use super::requests::{Placement, Source};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::process::Tool;
use crate::base::text::ShellCommand;

/// Pane ids start again with each server, so only this option proves whose a pane is.
const TAG: &str = "@shepherd-agent";
const TIME_LIMIT: Duration = Duration::from_secs(20);

pub(super) struct Tmux(Tool);

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Pane {
    #[serde(skip)]
    pub socket: PathBuf,
    #[serde(rename = "paneId")]
    pub id: String,
}

/// A pane to create.
pub(super) struct Opening<'a> {
    pub placement: Placement,
    /// The session to use outside tmux.
    pub session: &'a str,
    pub agent: &'a AgentId,
    pub title: &'a str,
    pub command: &'a [OsString],
}

impl Pane {
    /// The pane that this process runs in.
    pub fn current(context: &Context) -> Option<Self> {
        let socket = context
            .variable_text("TMUX")?
            .rsplitn(3, ',')
            .last()?
            .into();
        Some(Self {
            socket,
            id: context.variable_text("TMUX_PANE")?,
        })
    }
}

impl Tmux {
    pub fn locate(context: &Context) -> Result<Self> {
        Tool::locate(context, "tmux", "run agents, which live in its panes").map(Self)
    }

    /// Creates the pane without moving the focus. Outside tmux, gives the command to attach.
    pub fn open(&self, opening: &Opening<'_>) -> Result<Option<ShellCommand>> {
        let context = self.0.context();
        let is_inside = context.variable_text("TMUX").is_some();
        let (title, own_session) = (plain(opening.title), plain(opening.session));
        let session = match opening.placement {
            Placement::Workspace => format!("shepherd-{}", opening.agent),
            _ => own_session,
        };
        let anchor = match context
            .variable_text("TMUX_PANE")
            .filter(|it| super::ids::is_pane_id(it))
        {
            Some(pane) if is_inside => Some(pane),
            None if is_inside => Some(":".to_owned()),
            _ => Some(format!("={session}:"))
                .filter(|it| self.run(["has-session", "-t", it]).is_ok()),
        };
        let session_of =
            |anchor: &str| self.run(["display-message", "-p", "-t", anchor, "#{session_id}:"]);
        let words: Vec<String> = match (opening.placement, anchor.as_deref()) {
            (Placement::Workspace, _) | (_, None) => [
                "new-session",
                "-s",
                &session,
                "-n",
                &title,
                "-x",
                "200",
                "-y",
                "50",
            ]
            .map(Into::into)
            .into(),
            (Placement::Tab, Some(anchor)) => {
                ["new-window", "-t", session_of(anchor)?.trim(), "-n", &title]
                    .map(Into::into)
                    .into()
            }
            (Placement::PaneRight, Some(anchor)) => {
                ["split-window", "-h", "-t", anchor].map(Into::into).into()
            }
            (Placement::PaneDown, Some(anchor)) => {
                ["split-window", "-v", "-t", anchor].map(Into::into).into()
            }
        };
        let words = words
            .iter()
            .map(OsStr::new)
            .chain(["-d", "--"].map(OsStr::new));
        let opened = self.run(words.chain(opening.command.iter().map(OsString::as_os_str)));
        opened.map_err(|problem| match problem.message.contains("no space") {
            true => Error::new(
                problem.code,
                "the window has no room for another pane; use the placement `tab`",
            ),
            false => problem,
        })?;
        Ok((!is_inside).then(|| ShellCommand::new("tmux").args(["attach", "-t", &session])))
    }

    /// Marks the pane as the agent's, and keeps the pane readable after the agent has ended.
    pub fn tag(&self, pane: &Pane, agent: &AgentId) -> Result<()> {
        self.on(pane, "set-option", &["-p", TAG, agent.as_str()])?;
        self.on(pane, "set-option", &["-p", "remain-on-exit", "on"])
            .map(drop)
    }

    pub fn is_tagged(&self, pane: &Pane, agent: &AgentId) -> bool {
        let tag = self.on(pane, "show-options", &["-p", "-v", TAG]);
        tag.is_ok_and(|it| it.trim() == agent.as_str())
    }

    /// The process that the pane started, which leads the pane's session.
    pub fn first_process(&self, pane: &Pane) -> Option<u32> {
        let pid = self.on(pane, "display-message", &["-p", "#{pane_pid}"]);
        pid.ok()?.trim().parse().ok()
    }

    pub fn kill(&self, pane: &Pane) -> Result<()> {
        self.on(pane, "kill-pane", &[]).map(drop)
    }

    /// The last `lines` lines that are in use.
    pub fn capture(&self, pane: &Pane, source: Source, lines: u32) -> Result<String> {
        let flags: &[&str] = match source {
            Source::Visible => &["-p"],
            Source::Recent => &["-p", "-S", "-"],
            Source::RecentUnwrapped => &["-p", "-J", "-S", "-"],
        };
        let text = self.on(pane, "capture-pane", flags)?;
        let mut all: Vec<_> = text.trim_end().lines().map(str::trim_end).collect();
        // tmux writes "Pane is dead" on the last row, below a screenful of nothing.
        all.dedup_by(|a, b| a.is_empty() && b.is_empty());
        let last = &all[all.len().saturating_sub(lines as usize)..];
        Ok(last.iter().map(|line| format!("{line}\n")).collect())
    }

    /// Whether a person has put the pane in copy mode, where keys are commands.
    pub fn is_in_mode(&self, pane: &Pane) -> Result<bool> {
        Ok(self
            .on(pane, "display-message", &["-p", "#{pane_in_mode}"])?
            .trim()
            != "0")
    }

    /// Only text that is part of this program can be typed.
    pub fn type_text(&self, pane: &Pane, text: &'static str) -> Result<()> {
        self.on(pane, "send-keys", &["-l", text]).map(drop)
    }

    pub fn press_enter(&self, pane: &Pane) -> Result<()> {
        self.on(pane, "send-keys", &["Enter"]).map(drop)
    }

    fn on(&self, pane: &Pane, verb: &str, args: &[&str]) -> Result<String> {
        let rest = [verb, "-t", &pane.id]
            .into_iter()
            .chain(args.iter().copied());
        self.run(
            ["-S".as_ref(), pane.socket.as_os_str()]
                .into_iter()
                .chain(rest.map(OsStr::new)),
        )
    }

    fn run(&self, args: impl IntoIterator<Item: Into<OsString>>) -> Result<String> {
        // A server that this starts must not keep a lane's folder in use.
        let launch = self.0.launch(args, Path::new("/"));
        let ran = self.0.capture(launch, TIME_LIMIT)?;
        match ran.status.success() && !ran.stderr.starts_with("error ") {
            true => Ok(ran.stdout),
            false => Err(Error::new(
                Code::CommandFailed,
                format!("tmux failed: {}", ran.stderr),
            )),
        }
    }
}

/// A name with no character that is special to tmux.
fn plain(text: &str) -> String {
    let tame = |c: char| {
        if c.is_alphanumeric() || matches!(c, '-' | ' ') {
            c
        } else {
            '_'
        }
    };
    text.chars().take(60).map(tame).collect()
}
