//! Starts an agent in a new pane.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::params;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::address::{AGENT, Address, HERD};
use super::agents::Presence;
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
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::fs::{self, Lock};
use crate::base::host::Host;
use crate::base::template::{self, embedded};
use crate::base::text::display_path;

const MODEL: &str = "SHEPHERD_MODEL";
const THINKING: &str = "SHEPHERD_THINKING";
const START_LIMIT: Duration = Duration::from_secs(30);
const MAX_LABEL: usize = 1024;

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Spawned {
    #[serde(flatten)]
    pub status: AgentReport,
    placement: Placement,
    /// Outside tmux, the command that shows the pane.
    pub attach: Option<String>,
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
}

impl Herd {
    pub fn spawn(&self, request: &requests::Spawn, here: &Path) -> Result<Spawned> {
        self.address.require_parent("spawn an agent")?;
        let catalog = Catalog::discover(&self.context, here, None)?;
        let recruit = Recruit::new(
            &self.context,
            catalog.runnable(&request.agent)?,
            request,
            here,
        )?;
        let tmux = Tmux::locate(&self.context)?;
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
            let _turn = Lock::acquire(
                self.context.cancel(),
                &self.address.folder.join("spawn.lock"),
            )?;
            let attach = tmux.open(&opening)?;
            self.await_start(id).map(|()| attach)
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
            warnings: recruit.definition.warnings(),
        })
    }

    fn await_start(&self, id: &AgentId) -> Result<()> {
        let started =
            || Ok(Some(self.agent(id.as_str())?).filter(|it| it.presence != Presence::Starting));
        let message = match self.wait_regardless(START_LIMIT, started)? {
            // A keeper closes an agent that could not start, and says why.
            Some(agent) if agent.presence == Presence::Closed => {
                format!("the agent {}", agent.ending.unwrap_or_default())
            }
            Some(_) => return Ok(()),
            None => "the agent's pane did not start within 30 s".to_owned(),
        };
        Err(Error::new(Code::CommandFailed, message))
    }

    fn orders(&self, recruit: &Recruit<'_>, shepherd: &Path) -> Result<Orders> {
        let definition = recruit.definition;
        let identity = BTreeMap::from([
            ("SHEPHERD_HOME", display_path(self.context.home()?.path())),
            (HERD, self.address.name.to_string()),
            (AGENT, recruit.id.to_string()),
        ]);
        let words = match &definition.runner {
            Runner::Command(words) => words.clone(),
            Runner::Host(host) => {
                // Some hosts give their MCP servers none of their own environment.
                let server =
                    json!({ "command": display_path(shepherd), "args": ["mcp"], "env": identity });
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

        let prompt_file = self.agent_file(&recruit.id, "md");
        fs::replace(&prompt_file, format!("{}\n", definition.prompt).as_bytes())?;
        let described = [
            (MODEL, recruit.model.clone()),
            (THINKING, recruit.thinking.clone()),
            (
                "SHEPHERD_TOOLS",
                definition.tools.as_ref().map(|it| it.join(",")),
            ),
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
            args: args.to_vec(),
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
        here: &Path,
    ) -> Result<Self> {
        if request.label.len() > MAX_LABEL {
            return Err(Error::new(
                Code::TooLarge,
                "the label is longer than 1 KiB; put the details in the task",
            ));
        }
        let cwd = fs::canonical(&here.join(request.cwd.as_deref().unwrap_or(Path::new("."))))?;
        if !cwd.is_dir() {
            return Err(Error::new(Code::InvalidValue, "is not a folder").at(cwd));
        }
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
            cwd: cwd
                .to_str()
                .ok_or_else(|| Error::not_utf8(&cwd))?
                .to_owned(),
            model: inherit(&definition.model, MODEL, hosts_model),
            thinking: inherit(&definition.thinking, THINKING, hosts_thinking),
        })
    }
}

/// `PATH`, followed by the folder of this program, which every agent needs.
fn path_with(context: &Context, shepherd: &Path) -> OsString {
    let path = context.variable("PATH").unwrap_or_default().to_owned();
    let folders = std::env::split_paths(&path).chain(shepherd.parent().map(PathBuf::from));
    std::env::join_paths(folders).unwrap_or(path)
}
