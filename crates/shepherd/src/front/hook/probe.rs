//! What the fuzzer holds a hook's input to.

use std::path::Path;

use serde_json::{Value, json};

use super::{Input, edits};
use crate::base::context::Context;

/// A payload has the values that a JSON reader with no schema finds, and an edit names its file.
pub(crate) fn input(context: &Context, bytes: &[u8]) -> Option<()> {
    let input = Input::read(bytes).ok()?;
    let paths = (input.tool_name.as_ref().zip(input.tool_input.as_ref()))
        .map(|(tool, arguments)| edits::paths(context, tool, arguments));
    let plain = serde_json::from_slice(bytes)
        .ok()
        .filter(Value::is_object)?;
    let read = json!({
        "stop_hook_active": input.stop_hook_active,
        "last_assistant_message": input.last_assistant_message,
        "agent_id": input.agent_id,
        "agent_transcript_path": input.agent_transcript_path,
        "tool_name": input.tool_name,
        "name": input.name,
        "worktree_path": input.worktree_path,
    });
    for (key, value) in read.as_object()? {
        assert_eq!(plain[key], *value, "{key}");
    }
    assert!((plain["cwd"].as_str()).is_none_or(|it| input.cwd == Path::new(it)));

    let arguments = plain["tool_input"].as_object()?;
    let file = arguments.get("file_path")?.as_str()?;
    // A host writes no key twice.
    let tidy = plain["tool_input"].to_string();
    let is_tidy = input.tool_input?.get() == tidy;
    if plain["tool_name"] == "Write"
        && file.starts_with('/')
        && is_tidy
        && arguments.values().all(Value::is_string)
    {
        assert!(paths?.iter().any(|it| it == Path::new(file)));
    }
    Some(())
}
