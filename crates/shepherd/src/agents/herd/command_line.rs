//! Turns a definition into the command line of its host.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::json;

use super::definition::{Definition, PromptMode};
use crate::base::context::Context;
use crate::base::host::Host;

/// The name under which a host knows the MCP server.
const SERVER: &str = "shepherd";

/// What a host is started with, beside the definition.
pub(super) struct Setup<'a> {
    pub model: Option<&'a str>,
    pub thinking: Option<&'a str>,
    /// Starts with Shepherd's own words, so no host can take the prompt for an option or a file's
    /// name.
    pub prompt: &'a str,
    /// The MCP server, as an entry of `mcpServers`.
    pub server: &'a serde_json::Value,
    /// Pi takes its MCP server from this script.
    pub extension: &'a Path,
}

pub(super) fn for_host(host: Host, definition: &Definition, setup: &Setup<'_>) -> Vec<String> {
    let own = |text: Option<&str>| text.map(str::to_owned);
    let setting = |key: &str, value: &dyn Fn() -> Option<toml::Value>| {
        value().map(|it| format!("{key}={it}"))
    };
    let prompt_flag = match definition.prompt_mode {
        PromptMode::Append => "--append-system-prompt",
        PromptMode::Replace => "--system-prompt",
    };
    let options = match host {
        Host::Claude => vec![
            ("--model", own(setup.model)),
            ("--effort", own(setup.thinking)),
            ("--tools", definition.tools.as_ref().map(|it| it.join(","))),
            (
                "--mcp-config",
                Some(json!({ "mcpServers": { SERVER: setup.server } }).to_string()),
            ),
            ("--allowedTools", Some(format!("mcp__{SERVER}"))),
            (prompt_flag, own(Some(setup.prompt))),
        ],
        Host::Codex => vec![
            ("--model", own(setup.model)),
            (
                "--config",
                setting("model_reasoning_effort", &|| setup.thinking.map(Into::into)),
            ),
            (
                "--config",
                setting(&format!("mcp_servers.{SERVER}"), &|| {
                    toml::Value::try_from(setup.server).ok()
                }),
            ),
            (
                "--config",
                setting("developer_instructions", &|| Some(setup.prompt.into())),
            ),
        ],
        Host::Pi => vec![
            ("--model", own(setup.model)),
            ("--thinking", own(setup.thinking)),
            ("--tools", definition.tools.as_deref().map(pi_tools)),
            (
                "--extension",
                Some(setup.extension.to_string_lossy().into_owned()),
            ),
            (prompt_flag, own(Some(setup.prompt))),
        ],
    };
    let given = options
        .into_iter()
        .filter_map(|(flag, value)| Some([flag.to_owned(), value?]));
    // Under its shared server, Codex would run commands without this agent's identity.
    let alone = (host == Host::Codex).then(|| "--no-daemon".to_owned());
    [host.name().to_owned()]
        .into_iter()
        .chain(alone)
        .chain(given.flatten())
        .collect()
}

/// Codex asks before each call of a tool that is not read-only, and nobody watches an agent's pane.
/// It also withholds every variable that is not named, and a check needs the agent's environment.
pub(super) fn open_up_for_codex(server: &mut serde_json::Value, context: &Context) {
    let names = context.variables().iter().filter_map(|(it, _)| it.to_str());
    let names = BTreeSet::from_iter(names.chain(["TMUX", "TMUX_PANE"]));
    server["default_tools_approval_mode"] = json!("approve");
    server["env_vars"] = json!(names);
}

/// Pi hides the MCP tools that a list leaves out, unless the list only adds (`+name`) to its own.
fn pi_tools(names: &[String]) -> String {
    let only_adds = names.first().is_some_and(|it| it.starts_with('+'));
    let shepherds = (!only_adds).then(|| format!("mcp__{SERVER}__*"));
    Vec::from_iter(names.iter().cloned().chain(shepherds)).join(",")
}

/// The variables in which a parent that runs in `host` shows its model and its thinking level.
pub(super) fn parents_variables(host: Host) -> [Option<&'static str>; 2] {
    match host {
        Host::Claude => [Some("ANTHROPIC_MODEL"), Some("CLAUDE_EFFORT")],
        Host::Codex => [None, None],
        Host::Pi => [Some("PI_MODEL"), Some("PI_REASONING_LEVEL")],
    }
}
