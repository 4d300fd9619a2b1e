//! Where each host looks for the parts of a plugin.

use crate::agents::hook_event::Event;
use crate::base::host::Host;

pub(crate) const HANDOFF: &str = "templates/handoff.md";
pub(crate) const MCP: &str = ".mcp.json";

pub(crate) fn manifest(host: Host) -> &'static str {
    match host {
        Host::Claude => ".claude-plugin/plugin.json",
        Host::Codex => ".codex-plugin/plugin.json",
        Host::Pi => "package.json",
    }
}

pub(crate) fn marketplace(host: Host) -> Option<&'static str> {
    match host {
        Host::Claude => Some(".claude-plugin/marketplace.json"),
        Host::Codex => Some(".agents/plugins/marketplace.json"),
        Host::Pi => None,
    }
}

/// Pi's extension also registers the MCP server.
pub(crate) fn hooks(host: Host) -> &'static str {
    match host {
        Host::Claude | Host::Codex => "hooks/hooks.json",
        Host::Pi => "extensions/shepherd.js",
    }
}

/// The events of every carrier. Only Claude Code runs the roles as subagents.
pub(crate) fn events(host: Host) -> impl Iterator<Item = Event> {
    let is_used = move |event: &Event| {
        !event.is_about_worktrees() && (*event != Event::SubagentStop || host == Host::Claude)
    };
    Event::ALL.into_iter().filter(is_used)
}

pub(crate) fn role(host: Host, name: &str) -> String {
    match host {
        Host::Claude | Host::Codex => format!("agents/{name}.md"),
        Host::Pi => format!("prompts/{name}.md"),
    }
}

pub(crate) fn skill(name: &str) -> String {
    format!("skills/{name}/SKILL.md")
}

/// The manifest's keys that lead the host to a part, and that part. Claude Code needs none.
pub(crate) fn wiring(host: Host) -> Vec<(&'static str, &'static str)> {
    match host {
        Host::Claude => vec![],
        Host::Codex => vec![
            ("skills", "skills"),
            ("hooks", hooks(host)),
            ("mcpServers", MCP),
        ],
        Host::Pi => vec![
            ("extensions", hooks(host)),
            ("skills", "skills"),
            ("prompts", "prompts"),
        ],
    }
}
