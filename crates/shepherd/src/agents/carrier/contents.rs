//! The files of a carrier, from one source.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::layout;
use crate::agents::hook_event::{self, Event};
use crate::base::bundled::{self, ROLES, SKILLS};
use crate::base::error::Result;
use crate::base::host::{self, Host};
use crate::base::template::{self, embedded};
use crate::base::text::ShellCommand;

/// Of the plugin, its marketplace, its MCP server and the program.
pub(crate) const NAME: &str = "shepherd";
pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");
const DESCRIPTION: &str = env!("CARGO_PKG_DESCRIPTION");
/// Longer than the hook's own limits for a snapshot and a check, so that the hook can report its own timeout.
const TIMEOUT_SECONDS: u64 = 3 * hook_event::TIME_LIMIT.as_secs();
/// A project's set-up may install all its dependencies, and has a time limit of its own.
const WORKTREE_TIMEOUT_SECONDS: u64 = 3600;
/// The others only read, and being sent back would replace their report.
const WRITING_ROLES: &str = "^shepherd:(coder|worker)$";
/// Codex gives an MCP server only the variables that are named. These lead to the herd, to tmux, and
/// to the configuration of Git and of the hosts that the server starts.
const FORWARDED: [&str; 21] = [
    "SHEPHERD_HOME",
    "SHEPHERD_HERD",
    "SHEPHERD_AGENT_ID",
    "SHEPHERD_MODEL",
    "SHEPHERD_THINKING",
    "SHEPHERD_LOG",
    "TMUX",
    "TMUX_PANE",
    "TMUX_TMPDIR",
    "CODEX_HOME",
    "CLAUDE_CONFIG_DIR",
    "PI_CODING_AGENT_DIR",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "XDG_CONFIG_HOME",
    "XDG_CACHE_HOME",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
    "CARGO_HOME",
    "VIRTUAL_ENV",
];

/// Each file's text by its path. The hooks and the MCP server run `program`.
pub(super) fn of(
    host: Host,
    program: &str,
    with_worktrees: bool,
) -> Result<BTreeMap<String, String>> {
    // Pi puts the user's request where a prompt says so.
    let request = if host == Host::Pi {
        "\n$ARGUMENTS\n"
    } else {
        ""
    };
    let roles = ROLES.map(|it| (layout::role(host, it.name), [it.text, request].concat()));
    let skills = SKILLS.map(|it| (layout::skill(it.name), it.text.to_owned()));
    let mut files: BTreeMap<_, _> = roles.into_iter().chain(skills).collect();
    let mut add = |path: &str, text| files.insert(path.to_owned(), text);
    let pretty = |value: Value| format!("{value:#}\n");

    add(layout::HANDOFF, bundled::HANDOFF.to_owned());
    add(layout::manifest(host), pretty(manifest(host)));
    if let Some(path) = layout::marketplace(host) {
        add(path, pretty(marketplace(host)));
    }
    if host == Host::Pi {
        let values = json!({ "program": json!(program).to_string(), "timeout": TIMEOUT_SECONDS });
        add(
            layout::hooks(host),
            template::render(embedded!("carrier/pi.js"), &values)?,
        );
    } else {
        add(
            layout::hooks(host),
            pretty(hooks(host, program, with_worktrees)),
        );
        add(layout::MCP, pretty(mcp(host, program)));
    }
    Ok(files)
}

fn manifest(host: Host) -> Value {
    let mut manifest = json!({
        "name": NAME,
        "version": VERSION,
        "description": DESCRIPTION,
        "author": { "name": "Shepherd" },
        "license": env!("CARGO_PKG_LICENSE"),
    });
    for (key, path) in layout::wiring(host) {
        match host {
            Host::Pi => manifest["pi"][key] = json!([format!("./{path}")]),
            _ => manifest[key] = json!(format!("./{path}")),
        }
    }
    if host == Host::Pi {
        manifest["type"] = json!("module");
        manifest["keywords"] = json!(["pi-package"]);
    }
    manifest
}

/// The folder is its own marketplace, with itself as the only plugin.
fn marketplace(host: Host) -> Value {
    match host {
        Host::Codex => json!({
            "name": NAME,
            "plugins": [{ "name": NAME, "source": { "source": "local", "path": "./" } }],
        }),
        _ => json!({
            "name": NAME,
            "description": DESCRIPTION,
            "owner": { "name": "Shepherd" },
            "plugins": [{ "name": NAME, "source": "./" }],
        }),
    }
}

fn hooks(host: Host, program: &str, with_worktrees: bool) -> Value {
    let entry = |event: Event| {
        let command = ShellCommand::of([program, "hook", event.argument()]).to_string();
        let mut group = json!({
            "hooks": [{ "type": "command", "command": command, "timeout": TIMEOUT_SECONDS }],
        });
        match event {
            Event::SubagentStop => group["matcher"] = json!(WRITING_ROLES),
            Event::PreToolUse => group["matcher"] = json!(hook_event::EDITING_TOOLS.join("|")),
            Event::WorktreeCreate | Event::WorktreeRemove => {
                group["hooks"][0]["timeout"] = json!(WORKTREE_TIMEOUT_SECONDS);
            }
            _ => {}
        }
        (event.name().to_owned(), json!([group]))
    };
    let optional = (Event::ALL.into_iter()).filter(|it| with_worktrees && it.is_about_worktrees());
    json!({ "hooks": Map::from_iter(layout::events(host).chain(optional).map(entry)) })
}

fn mcp(host: Host, program: &str) -> Value {
    let mut server =
        json!({ "command": program, "args": ["mcp"], "env": { host::VARIABLE: host } });
    if host == Host::Codex {
        server["env_vars"] = json!(FORWARDED);
    }
    json!({ "mcpServers": { NAME: server } })
}
