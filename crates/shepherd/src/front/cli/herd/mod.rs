//! `shepherd herd` and `shepherd mcp`

mod handover;
mod show;

use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::common::{current_folder, parse_seconds};
use super::render::{self, GOOD, PLAIN, paint};
use super::{Passed, output};
use crate::agents::herd::{Address, Catalog, Herd, Selection, State, keeper, requests};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::text::MIB;
use crate::lane::settings::AgentScope;

/// Spawn agents in tmux panes, give them tasks, and exchange messages
///
/// SHEPHERD_HERD names the herd; by default, each repository has its own. A spawned agent
/// inherits it, with its own identity. A TASK or MESSAGE of `-` is read from stdin.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  shepherd herd spawn worker --label parser --cwd ../parser
  shepherd herd delegate \"$AGENT\" 'Make the parser tests pass'
  shepherd herd wait \"$TASK\"")]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print a JSON report
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the agent definitions
    #[command(after_help = "Example:\n  shepherd herd agents --agent-scope project")]
    Agents {
        /// Which to list [default: those that the settings allow]
        #[arg(long, alias = "scope", value_name = "SCOPE", value_enum)]
        agent_scope: Option<AgentScope>,
    },
    /// Show a project's definition, and allow that exact content to run
    #[command(after_help = "Example:\n  shepherd herd approve reviewer")]
    Approve {
        /// The definition's name
        agent: String,
        /// Approve only if the content still has this digest, as `spawn` and `agents` give it
        #[arg(long)]
        digest: Option<String>,
    },
    /// Start an idle agent in a tmux pane, and print its id
    #[command(
        after_help = "Examples:\n  shepherd herd spawn coder --label parser --lane lane/parser --fence\n  shepherd herd spawn worker --placement pane_right"
    )]
    Spawn(requests::Spawn),
    /// Give an agent a task, and print the task's id
    #[command(
        after_help = "Example:\n  shepherd herd delegate \"$AGENT\" 'Fix the parser' --timeout 45"
    )]
    Delegate(requests::Delegate),
    /// Send a message, and print its id
    #[command(
        after_help = "Examples:\n  shepherd herd message parent 'Which grammar?' --expects-reply\n  shepherd herd message \"$AGENT\" 'The new one' --reply-to \"$QUESTION\""
    )]
    Message(requests::Message),
    /// Deprecated: send a message that completes when the agent's turn ends
    #[command(after_help = "Example:\n  shepherd herd prompt \"$AGENT\" 'What is left?'")]
    Prompt(requests::Prompt),
    /// Take your unread messages, about 16 KB at a time
    #[command(after_help = "Example:\n  shepherd herd inbox --wait --json")]
    Inbox {
        #[command(flatten)]
        request: requests::ReadInbox,
        /// Take all at once, which is more than an agent's host may show
        #[arg(long)]
        all: bool,
    },
    /// Finish your own task
    #[command(
        after_help = "Examples:\n  shepherd herd done \"$TASK\" --summary 'Fixed, with a test'\n  shepherd herd done \"$TASK\" --summary 'No access to the fixtures' --blocked"
    )]
    Done(requests::Done),
    /// Have the tasks' completions sent to your inbox
    #[command(after_help = "Example:\n  shepherd herd watch \"$TASK\"")]
    Watch(requests::Watch),
    /// Wait for tasks to settle; exit 0 if all have completed
    #[command(after_help = "Example:\n  shepherd herd wait \"$TASK\" --timeout 5")]
    Wait(requests::Wait),
    /// List the spawned agents
    #[command(after_help = "Example:\n  shepherd herd list")]
    List,
    /// Show an agent and its task
    #[command(after_help = "Example:\n  shepherd herd status \"$AGENT\"")]
    Status(requests::OneAgent),
    /// Print the last lines of an agent's pane
    #[command(after_help = "Example:\n  shepherd herd read parser --lines 100")]
    Read(requests::Read),
    /// End an agent and its pane, and cancel its task
    #[command(after_help = "Example:\n  shepherd herd close \"$AGENT\"")]
    Close(requests::OneAgent),
    /// Forget the dead and closed agents
    #[command(after_help = "Example:\n  shepherd herd prune")]
    Prune,
    /// What runs in an agent's pane
    #[command(hide = true)]
    Keep { orders: PathBuf },
}

/// Serve the herd and the checks over MCP, on stdin and stdout
///
/// An agent's host starts this. The parent gets the parent's tools, and a spawned agent a child's.
#[derive(clap::Args)]
#[command(after_help = "Example, as the command in a host's MCP configuration:\n  shepherd mcp")]
pub(super) struct McpArgs {
    /// Answer "still running" after this long; it must be less than the host's tool timeout
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, default_value = "45")]
    patience: Duration,
    /// Let `verify` run only the project's required checks, in this lane; for a host that asks no approval
    #[arg(long)]
    required_checks_only: bool,
}

pub(super) fn serve(context: &Context, args: McpArgs) -> Result<Passed> {
    let here = current_folder()?;
    crate::front::mcp::serve(context, here, args.patience, args.required_checks_only).map(|()| true)
}

struct Front {
    address: Address,
    json: bool,
}

pub(super) fn run(context: &Context, Args { command, json }: Args) -> Result<Passed> {
    if let Command::Keep { orders } = &command {
        // tmux shows this code in the dead pane.
        std::process::exit(keeper::keep(context, orders)?.unwrap_or(1));
    }
    let here = current_folder()?;
    let front = Front {
        address: Address::locate(context, &here)?,
        json,
    };
    let herd = || Herd::open(context, &front.address);
    match command {
        Command::Agents { agent_scope } => {
            let catalog = Catalog::discover(context, &here, agent_scope)?;
            front.remark(&render::list(&catalog.diagnostics, render::warning));
            for entry in &catalog.agents {
                let name_file = |it| format!("{}: {it}", entry.file);
                front.warn(entry.definition.warnings().into_iter().map(name_file));
            }
            front.answer("agents", &catalog, show::catalog)
        }
        Command::Approve { agent, digest } => {
            front.approve(context, &agent, digest.as_deref(), &here)
        }
        Command::Spawn(request) => {
            let spawned = herd()?.spawn(&request, &here)?;
            front.warn(&spawned.warnings);
            if let Some(attach) = &spawned.attach {
                front.remark(&format!(
                    "started in a detached tmux session; to see it: {}\n",
                    render::command(attach)
                ));
            }
            front.answer("spawn", &spawned, |it| format!("{}\n", it.status.agent.id))
        }
        Command::Delegate(mut request) => {
            request.task = or_stdin(request.task)?;
            front.answer("delegate", &herd()?.delegate(&request)?, |it| {
                show::id(&it.id) + "\n"
            })
        }
        Command::Prompt(mut request) => {
            request.message = or_stdin(request.message)?;
            front.answer("prompt", &herd()?.prompt(&request)?, |it| {
                show::id(&it.id) + "\n"
            })
        }
        Command::Message(mut request) => {
            request.message = or_stdin(request.message)?;
            front.answer("message", &herd()?.message(&request)?, |it| {
                format!("{}\n", it.message_id)
            })
        }
        Command::Inbox { request, all } => front.inbox(herd()?, &request, all),
        Command::Done(request) => front.answer("done", &herd()?.done(&request)?, show::assignment),
        Command::Watch(request) => {
            front.answer("watch", &herd()?.watch(&request.id)?, show::assignments)
        }
        Command::Wait(request) => {
            let assignments = herd()?.wait(&request)?;
            if assignments
                .assignments
                .iter()
                .any(|it| it.state == State::Waiting)
            {
                front.remark("a task is waiting for a reply; to see any question for you: shepherd herd inbox\n");
            }
            front
                .answer("wait", &assignments, show::assignments)
                .map(|_| assignments.all_completed())
        }
        Command::List => front.answer("list", &herd()?.list()?, show::roster),
        Command::Status(request) => {
            front.answer("status", &herd()?.status(&request.id)?, show::agent)
        }
        Command::Read(request) => front.answer("read", &herd()?.read(&request)?, |it| {
            render::lines("", &it.output)
        }),
        Command::Close(request) => front.answer("close", &herd()?.close(&request.id)?, show::agent),
        Command::Prune => front.answer("prune", &herd()?.prune()?, |it| {
            it.pruned.iter().map(|id| format!("{id}\n")).collect()
        }),
        Command::Keep { .. } => Ok(true),
    }
}

impl Front {
    fn answer<T: Serialize>(
        &self,
        operation: &str,
        answer: &T,
        show: impl FnOnce(&T) -> String,
    ) -> Result<Passed> {
        output::styled(&self.text(operation, answer, show)?).map(|()| true)
    }

    fn text<T: Serialize>(
        &self,
        operation: &str,
        answer: &T,
        show: impl FnOnce(&T) -> String,
    ) -> Result<String> {
        match self.json {
            true => output::json_text(&self.address.report(operation, answer)),
            false => Ok(show(answer)),
        }
    }

    fn remark(&self, text: &str) {
        if !self.json {
            output::note(text);
        }
    }

    fn warn(&self, warnings: impl IntoIterator<Item: Display>) {
        warnings
            .into_iter()
            .for_each(|it| self.remark(&render::caution(it)));
    }

    fn inbox(&self, herd: Herd, request: &requests::ReadInbox, all: bool) -> Result<Passed> {
        let parcel = herd.inbox(request, if all { Selection::ALL } else { Selection::PAGE })?;
        let is_empty = parcel.inbox.messages.is_empty();
        if is_empty {
            self.remark("no messages\n");
        }
        let text = self.text("inbox", &parcel.inbox, show::inbox)?;
        if is_empty {
            output::styled(&text)?
        } else {
            handover::write(&text)?
        }
        if let left @ 1.. = parcel.inbox.remaining {
            self.remark(&format!("{left} more unread; run this again\n"));
        }
        parcel.confirm().map(|()| !(is_empty && request.wait))
    }

    fn approve(
        &self,
        context: &Context,
        name: &str,
        digest: Option<&str>,
        here: &Path,
    ) -> Result<Passed> {
        let entry = Catalog::approve(context, &self.address, here, name, digest)?;
        self.answer("approve", &entry, |entry| {
            let content = render::lines("  | ", &String::from_utf8_lossy(&entry.content));
            format!(
                "{content}{} {}, until its content changes\n",
                paint(GOOD, "approved:"),
                paint(PLAIN, &entry.file)
            )
        })
    }
}

fn or_stdin(text: String) -> Result<String> {
    if text != "-" {
        return Ok(text);
    }
    // Anything this long is refused for its size.
    let mut bytes = Vec::new();
    let read = crate::base::process::killable(|| {
        std::io::stdin().take(MIB as u64).read_to_end(&mut bytes)
    });
    read.map_err(|error| Error::io("read it", "stdin", error))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
