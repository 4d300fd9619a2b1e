//! Starts an agent in a new pane.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rusqlite::params;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::address::{AGENT, Address, HERD};
use super::catalog::Catalog;
use super::command_line::{self, Setup};
use super::definition::{Definition, Runner};
use super::ids::AgentId;
use super::keeper::Orders;
use super::member::Herd;
use super::requests::{self, Placement};
use super::roster::AgentReport;
use super::store::Named;
use super::tmux::{Opening, Tmux};
use crate::actions::fence::Fence;
use crate::actions::provision;
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::fs::{self, Lock};
use crate::base::host::Host;
use crate::base::template::{self, embedded};
use crate::base::text::display_path;
use crate::lane::project::Project;

const MODEL: &str = "SHEPHERD_MODEL";
const THINKING: &str = "SHEPHERD_THINKING";
const TOOLS: &str = "SHEPHERD_TOOLS";
const MAX_LABEL: usize = 1024;

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Spawned {
    #[serde(flatten)]
    pub status: AgentReport,
    placement: Placement,
    /// Outside tmux, the command that shows the pane.
    pub attach: Option<String>,
    fenced: bool,
    pub warnings: Vec<String>,
}

/// An agent that has yet to start.
struct Recruit<'a> {
    id: AgentId,
    definition: &'a Definition,
    host: Option<Host>,
    label: &'a str,
    cwd: String,
    model: Option<String>,
    thinking: Option<String>,
    is_fenced: bool,
}

impl Herd {
    pub fn spawn(&self, request: &requests::Spawn, here: &Path) -> Result<Spawned> {
        self.address.require_parent("spawn an agent")?;
        let catalog = Catalog::discover(&self.context, here, None)?;
        let definition = catalog.runnable(&request.agent)?;
        if request.label.len() > MAX_LABEL {
            let message = "the label is longer than 1 KiB; put the details in the task";
            return Err(Error::new(Code::TooLarge, message));
        }
        let tmux = Tmux::locate(&self.context)?;
        let mut warnings = definition.warnings();
        let folder = folder_for(&self.context, request, here, &mut warnings)?;
        let recruit = Recruit::new(&self.context, definition, request, &folder)?;
        if recruit.is_fenced {
            let fence = Fence::of(&Project::open(&self.context, &folder)?, None)?;
            fence.try_out()?;
            warnings.extend(fence.gap.map(str::to_owned));
        }
        let (id, placement) = (&recruit.id, request.placement.unwrap_or_default());
        let shepherd =
            std::env::current_exe().map_err(|error| Error::io("find it", "shepherd", error))?;
        let orders = self.orders(&recruit, &shepherd)?;
        self.store.execute(
            "INSERT INTO agents (id, name, label, cwd, host, model, thinking, presence, created)
             VALUES (?, ?, ?, ?, ?, ?, ?, 'starting', ?)",
            params![
                id,
                recruit.definition.name,
                recruit.label,
                recruit.cwd,
                recruit.host.map(Named),
                recruit.model,
                recruit.thinking,
                self.now()
            ],
        )?;

        let file = self.agent_file(id, "orders");
        let started = fs::replace_json(&file, &orders).and_then(|()| {
            let opening = Opening {
                placement,
                session: &format!("shepherd-{}", self.address.name),
                agent: id,
                title: recruit.label,
                command: &[
                    shepherd.into(),
                    "herd".into(),
                    "keep".into(),
                    file.clone().into(),
                ],
            };
            // Two first agents would both create the herd's session.
            let turn = Lock::acquire(
                self.context.cancel(),
                &self.address.folder.join("spawn.lock"),
            )?;
            let attach = tmux.open(&opening)?;
            drop(turn);
            warnings.extend(self.await_start(&tmux, id)?);
            Ok(attach)
        });
        // The file holds the environment, secrets and all.
        let _ = std::fs::remove_file(&file);
        let attach = started.inspect_err(|_| {
            let _ = self.close(id.as_str());
        })?;
        Ok(Spawned {
            status: self.status(id.as_str())?,
            placement,
            attach: attach.map(|it| it.to_string()),
            fenced: recruit.is_fenced,
            warnings,
        })
    }

    fn orders(&self, recruit: &Recruit<'_>, shepherd: &Path) -> Result<Orders> {
        let definition = recruit.definition;
        let identity = BTreeMap::from([
            ("SHEPHERD_HOME", display_path(self.context.home()?.path())),
            (HERD, self.address.name.to_string()),
            (AGENT, recruit.id.to_string()),
        ]);
        let tools = definition.tools.as_ref().map(|it| it.join(","));
        let words = match &definition.runner {
            Runner::Command(words) => words.clone(),
            Runner::Host(host) => {
                // The server runs outside the host's sandbox, and its tools need no approval.
                let args = ["mcp", "--required-checks-only"];
                // Some hosts give their MCP servers none of their own environment.
                let mut server =
                    json!({ "command": display_path(shepherd), "args": args, "env": identity });
                match (host, &tools) {
                    (Host::Codex, _) => command_line::open_up_for_codex(&mut server, &self.context),
                    (_, Some(tools)) => server["env"][TOOLS] = json!(tools),
                    (_, None) => {}
                }
                let values = json!({ "id": recruit.id, "prompt": definition.prompt, "server": server.to_string() });
                let extension = self.agent_file(&recruit.id, "js");
                if *host == Host::Pi {
                    fs::replace(
                        &extension,
                        template::render(embedded!("herd/pi.js"), &values)?.as_bytes(),
                    )?;
                }
                let setup = Setup {
                    model: recruit.model.as_deref(),
                    thinking: recruit.thinking.as_deref(),
                    prompt: &template::render(embedded!("herd/briefing.md"), &values)?,
                    server: &server,
                    extension: &extension,
                };
                command_line::for_host(*host, definition, &setup)
            }
        };
        let path = path_with(&self.context, shepherd);
        let (name, args) = words
            .split_first()
            .map_or(("", &[][..]), |(name, args)| (name, args));
        let program = which::which_in(name, Some(&path), &recruit.cwd).map_err(|_| {
            let message = format!("the definition {:?} runs {name:?}, which is no program here; install it, or change the definition", definition.name);
            Error::new(Code::ToolMissing, message)
        })?;

        let (program, args) = match recruit.is_fenced {
            true => {
                let program = program.to_str().ok_or_else(|| Error::not_utf8(&program))?;
                let fence = ["fence", "--", program].map(str::to_owned);
                (shepherd.to_owned(), [&fence[..], args].concat())
            }
            false => (program, args.to_vec()),
        };

        let prompt_file = self.agent_file(&recruit.id, "md");
        fs::replace(&prompt_file, format!("{}\n", definition.prompt).as_bytes())?;
        let described = [
            (MODEL, recruit.model.clone()),
            (THINKING, recruit.thinking.clone()),
            (TOOLS, tools),
            ("SHEPHERD_PROMPT_FILE", Some(display_path(&prompt_file))),
            ("PWD", Some(recruit.cwd.clone())),
        ];
        let described = described
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)));
        let own = identity
            .into_iter()
            .chain(described)
            .map(|(name, value)| (name.into(), value.into()));
        Ok(Orders {
            address: Address {
                agent: Some(recruit.id.to_string()),
                ..self.address.clone()
            },
            program: program.into(),
            args,
            inherited: self.context.variables().to_vec(),
            own: own.chain([("PATH".into(), path)]).collect(),
        })
    }
}

impl<'a> Recruit<'a> {
    fn new(
        context: &Context,
        definition: &'a Definition,
        request: &'a requests::Spawn,
        cwd: &Path,
    ) -> Result<Self> {
        let host = match definition.runner {
            Runner::Host(host) => Some(host),
            Runner::Command(_) => None,
        };
        let [hosts_model, hosts_thinking] = host
            .map(command_line::parents_variables)
            .unwrap_or_default();
        let inherit = |own: &Option<String>, name, hosts: Option<&str>| {
            own.clone()
                .or_else(|| context.variable_text(name))
                .or_else(|| context.variable_text(hosts?))
        };
        Ok(Self {
            id: AgentId::fresh(),
            definition,
            host,
            label: Some(request.label.trim())
                .filter(|it| !it.is_empty())
                .unwrap_or(&definition.name),
            cwd: cwd.to_str().ok_or_else(|| Error::not_utf8(cwd))?.to_owned(),
            model: inherit(&definition.model, MODEL, hosts_model),
            thinking: inherit(&definition.thinking, THINKING, hosts_thinking),
            is_fenced: request.fence || definition.fence,
        })
    }
}

/// The canonical folder to start in. A lane that is missing or incomplete is provisioned.
fn folder_for(
    context: &Context,
    request: &requests::Spawn,
    here: &Path,
    warnings: &mut Vec<String>,
) -> Result<PathBuf> {
    let cwd = request.cwd.as_deref().filter(|it| *it != Path::new(""));
    let lane = request.lane.as_deref().map(str::trim);
    let folder = match (lane.filter(|it| !it.is_empty()), cwd) {
        (Some(_), Some(_)) => {
            return Err(Error::new(
                Code::InvalidValue,
                "give `lane` or `cwd`, not both",
            ));
        }
        (None, cwd) => here.join(cwd.unwrap_or(Path::new("."))),
        (Some(branch), None) => match Project::open(context, here)?.find(branch) {
            Ok(lane) if lane.incomplete.is_none() => lane.path().to_owned(),
            found => {
                let known = found.ok().and_then(|it| it.own_branch());
                let branch = known.map_or(branch, |it| it.short());
                let request = provision::Request::plain(context, here, branch);
                let added = provision::add(&request, &mut |_, _| Ok(()))?;
                warnings.extend(added.warnings.iter().map(ToString::to_string));
                added.worktree
            }
        },
    };
    match fs::canonical(&folder)? {
        folder if folder.is_dir() => Ok(folder),
        file => Err(Error::new(Code::InvalidValue, "is not a folder").at(file)),
    }
}

/// Whether this agent's definition lets it run commands, which a tool of Shepherd's must not get round.
pub(crate) fn has_shell(context: &Context) -> bool {
    let is_shell = |name: &str| name.eq_ignore_ascii_case("bash") || name.starts_with('+');
    (context.variable(TOOLS)).is_none_or(|it| it.to_string_lossy().split(',').any(is_shell))
}

/// `PATH`, followed by the folder of this program, which every agent needs.
fn path_with(context: &Context, shepherd: &Path) -> OsString {
    let path = context.variable("PATH").unwrap_or_default().to_owned();
    let folders = std::env::split_paths(&path).chain(shepherd.parent().map(PathBuf::from));
    std::env::join_paths(folders).unwrap_or(path)
}
