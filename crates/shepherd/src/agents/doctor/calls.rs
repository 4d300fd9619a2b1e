//! Whether a carrier's hooks and MCP server call Shepherd, and whether that program is there.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::Value;

use super::Notes;
use crate::agents::carrier::{Installed, NAME, is_this_program, layout};
use crate::agents::hook_event::Event;
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::host::Host;
use crate::base::text::display_path;

/// Whether the hooks are sound, and where their program is.
pub(super) fn examine(
    context: &Context,
    carrier: &Installed,
    notes: &mut Notes,
) -> (bool, Option<String>) {
    let (path, before) = (layout::hooks(carrier.host), notes.findings.0.len());
    let programs = match carrier.host {
        Host::Pi => programs_of_extension(carrier, path, notes),
        Host::Claude | Host::Codex => programs_of_hooks(carrier, path, notes),
    };
    let programs = notes.findings.note(programs).into_iter().flatten();
    let found: Vec<_> = programs
        .filter_map(|it| find(context, carrier, path, &it, notes))
        .collect();
    let is_sound = notes.findings.0.len() == before;

    if carrier.host != Host::Pi
        && let Some(program) = notes.findings.note(program_of_server(carrier))
    {
        find(context, carrier, layout::MCP, &program, notes);
        notes.warnings.note(check_forwarding(carrier));
    }
    if context.find_program(NAME).is_none() {
        let message = "shepherd is not on PATH, where the skills look for it; add its folder";
        notes
            .warnings
            .0
            .push(Error::new(Code::ToolMissing, message));
    }
    (is_sound, found.first().map(|it| display_path(it)))
}

/// Leaves out `pre-tool-use` if it is not called, with a warning: an older carrier is sound without it.
fn required(event: Event, called: Result<String>, notes: &mut Notes) -> Option<Result<String>> {
    match event {
        Event::PreToolUse => notes.warnings.note(called).map(Ok),
        _ => Some(called),
    }
}

fn programs_of_hooks(
    carrier: &Installed,
    path: &str,
    notes: &mut Notes,
) -> Result<BTreeSet<String>> {
    let file = carrier.json(path)?;
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let program_for = |event: Event| {
        let groups = items(&file["hooks"][event.name()]);
        let handlers = groups.iter().flat_map(|group| items(&group["hooks"]));
        let mut commands = handlers
            .filter(|it| it["type"] == "command" && it.get("timeout").is_none_or(Value::is_number))
            .filter_map(|it| shlex::split(it["command"].as_str()?));
        let is_call =
            |words: &[String]| words[1] == "hook" && Event::named(&words[2]) == Some(event);
        commands
            .find_map(|words| Some(words.windows(3).find(|it| is_call(it))?[0].clone()))
            .ok_or_else(|| uncalled(carrier, path, event))
    };
    let events = layout::events(carrier.host);
    events
        .filter_map(|it| required(it, program_for(it), notes))
        .collect()
}

/// Reads the lines that Shepherd wrote. Only running the script could tell more.
fn programs_of_extension(
    carrier: &Installed,
    path: &str,
    notes: &mut Notes,
) -> Result<BTreeSet<String>> {
    let script = carrier.text(path)?.replace('\'', "\"");
    for event in layout::events(carrier.host) {
        let call = format!("hook(\"{}\"", event.argument());
        let called = script.contains(&call).then_some(call);
        required(
            event,
            called.ok_or_else(|| uncalled(carrier, path, event)),
            notes,
        )
        .transpose()?;
    }
    let invalid = |message| carrier.fault(path, Code::InvalidFile, message);
    if script.matches('{').count() != script.matches('}').count() {
        return Err(invalid("is cut short: its braces do not close"));
    }
    if !script.contains("registerMcpServer(") {
        return Err(invalid("does not register the MCP server"));
    }
    let program = carrier.text(path)?.lines().find_map(|line| {
        let literal = line
            .trim()
            .strip_prefix("const PROGRAM =")?
            .trim_end_matches(';');
        let single_quoted = || {
            Some(
                literal
                    .trim()
                    .strip_prefix('\'')?
                    .strip_suffix('\'')?
                    .to_owned(),
            )
        };
        serde_json::from_str(literal).ok().or_else(single_quoted)
    });
    Ok([program.ok_or_else(|| invalid("has no line `const PROGRAM = \"…\";`"))?].into())
}

fn program_of_server(carrier: &Installed) -> Result<String> {
    let server = &carrier.json(layout::MCP)?["mcpServers"][NAME];
    let program = server["command"]
        .as_str()
        .filter(|_| server["args"][0] == "mcp");
    program.map(str::to_owned).ok_or_else(|| {
        carrier.fault(
            layout::MCP,
            Code::InvalidFile,
            "has no server that runs `shepherd mcp`",
        )
    })
}

/// Codex gives an MCP server only the variables that are listed.
fn check_forwarding(carrier: &Installed) -> Result<()> {
    let file = carrier.json(layout::MCP)?;
    let listed = file["mcpServers"][NAME]["env_vars"].as_array();
    let is_listed = |name: &&str| listed.is_some_and(|all| all.iter().any(|it| it == name));
    let mut needed = ["SHEPHERD_HERD", "SHEPHERD_HOME", "TMUX"].into_iter();
    match needed
        .find(|it| !is_listed(it))
        .filter(|_| carrier.host == Host::Codex)
    {
        Some(name) => {
            let message =
                format!("does not list {name} in `env_vars`, so a parent would lose its herd");
            Err(carrier.fault(layout::MCP, Code::InvalidFile, message))
        }
        None => Ok(()),
    }
}

fn uncalled(carrier: &Installed, path: &str, event: Event) -> Error {
    let message = format!(
        "does not run `shepherd hook {}` on {}",
        event.argument(),
        event.name()
    );
    carrier.fault(path, Code::InvalidFile, message)
}

fn find(
    context: &Context,
    carrier: &Installed,
    path: &str,
    program: &str,
    notes: &mut Notes,
) -> Option<PathBuf> {
    let root = carrier.root.to_string_lossy();
    let expanded = ["${CLAUDE_PLUGIN_ROOT}", "${PLUGIN_ROOT}"]
        .iter()
        .fold(program.to_owned(), |text, variable| {
            text.replace(variable, &root)
        });
    // A host would resolve a relative path in the session's folder, which could be any.
    let found = which::which_in_global(expanded, context.variable("PATH"))
        .ok()
        .and_then(|mut all| all.next());
    let found = found.ok_or_else(|| {
        carrier.fault(
            path,
            Code::ToolMissing,
            format!("runs {program:?}, which is no program here"),
        )
    });
    let found = notes.findings.note(found)?;
    if !is_this_program(&found) {
        let message = format!("runs {}, which is not this Shepherd", display_path(&found));
        notes
            .warnings
            .0
            .push(carrier.fault(path, Code::VersionMismatch, message));
    }
    Some(found)
}
