//! Who is at work in a lane, in a few words.

use crate::base::text::first_few;
use crate::lane::status::{Facts, LaneAgent};

/// Each line's label and text.
pub(super) fn lines(facts: &Facts) -> Vec<(&'static str, String)> {
    let agents = facts.agents.iter().flatten().map(|it| ("agent", agent(it)));
    let processes = facts.processes.iter().filter(|it| !it.is_empty());
    let processes = processes.map(|all| {
        let names = all.iter().map(|it| format!("{} ({})", it.name, it.pid));
        ("in use by", first_few(names))
    });
    agents.chain(processes).collect()
}

fn agent(agent: &LaneAgent) -> String {
    let mut text = format!("{}, {}", agent.label, agent.state);
    if let Some(task) = &agent.task {
        if task.state != agent.state {
            text += &format!("; {}", task.state.replace('_', " "));
        }
        text += &format!(": {}", task.title.as_ref().unwrap_or(&task.id));
    }
    text
}
