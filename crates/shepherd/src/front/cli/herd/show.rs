//! The herd's reports, for people. What an agent wrote is shown behind a bar.

use anstyle::Style;

use crate::agents::herd::{
    AgentReport, AssignmentReport, Assignments, Catalog, Inbox, Keyed, Outcome, Roster, Runner,
    State,
};
use crate::base::text::name_of;
use crate::front::cli::render::{self, BAD, GOOD, HEADING, NOTABLE, PLAIN, QUIET, paint};

const QUOTE: &str = "  | ";

pub(super) fn id(id: &Keyed) -> String {
    id.either().map(ToString::to_string).unwrap_or_default()
}

pub(super) fn catalog(catalog: &Catalog) -> String {
    let rows = catalog.agents.iter().map(|entry| {
        let definition = &entry.definition;
        let runner = match &definition.runner {
            Runner::Host(host) => host.name(),
            Runner::Command(_) => "command",
        };
        let scope = name_of(&entry.scope) + if entry.approved { "" } else { ", not approved" };
        [
            definition.name.clone(),
            scope,
            runner.to_owned(),
            definition.description.clone(),
        ]
    });
    render::columns(["NAME", "SCOPE", "RUNS", "DESCRIPTION"], rows)
}

pub(super) fn roster(roster: &Roster) -> String {
    let rows = roster.agents.iter().map(|it| {
        let stale = if it
            .assignment
            .as_ref()
            .is_some_and(|assignment| assignment.stale)
        {
            ", stale"
        } else {
            ""
        };
        [
            it.agent.id.to_string(),
            it.agent.name.clone(),
            it.state.clone() + stale,
            it.assignment
                .as_ref()
                .map_or("-".into(), |assignment| id(&assignment.id)),
            it.agent.label.clone(),
        ]
    });
    render::columns(["AGENT", "NAME", "STATE", "TASK", "LABEL"], rows)
}

pub(super) fn agent(report: &AgentReport) -> String {
    let agent = &report.agent;
    let mut text = format!(
        "{} {} ({})\n",
        paint(HEADING, &agent.id),
        report.state,
        paint(PLAIN, &agent.label)
    );
    let facts = [
        ("folder", Some(agent.cwd.clone())),
        ("pane", agent.pane.as_ref().map(|pane| pane.id.clone())),
        ("model", agent.model.clone()),
        ("ending", agent.ending.clone()),
        (
            "unread",
            (report.unread > 0).then(|| report.unread.to_string()),
        ),
    ];
    for (label, value) in facts {
        text.extend(value.map(|value| {
            format!(
                "  {} {}\n",
                paint(QUIET, format!("{label:<7}")),
                paint(PLAIN, value)
            )
        }));
    }
    text.extend(
        report
            .assignment
            .iter()
            .chain(&report.prompt)
            .map(assignment),
    );
    text
}

pub(super) fn assignments(report: &Assignments) -> String {
    report.assignments.iter().map(assignment).collect()
}

pub(super) fn assignment(assignment: &AssignmentReport) -> String {
    let mut text = format!(
        "{} {}",
        paint(HEADING, id(&assignment.id)),
        paint(style(assignment.state), name_of(&assignment.state))
    );
    if let (Some(request), Some(recipient), Some(ms)) = (
        &assignment.pending_request,
        &assignment.recipient,
        assignment.waiting_ms,
    ) {
        let stale = if assignment.stale {
            paint(BAD, " (stale)")
        } else {
            String::new()
        };
        text += &format!(
            " {} s for {recipient} to answer {request}{stale}",
            ms / 1000
        );
    }
    text.push('\n');
    for words in assignment
        .account
        .summary
        .iter()
        .chain(&assignment.account.error)
    {
        text += &render::lines(QUOTE, words);
    }
    text + &observation(&assignment.observation)
}

fn observation(seen: &serde_json::Value) -> String {
    if seen.is_null() {
        return String::new();
    }
    let word = |key: &str| seen[key].as_str().unwrap_or("unknown");
    let work = render::cleanliness(seen["dirty"].as_bool());
    let mut text = format!(
        "  observed: {work} at {:.12}, checks {}, scope {}\n",
        word("head"),
        word("checks"),
        word("scope")
    );
    let problems = seen["diagnostics"].as_array().into_iter().flatten();
    text.extend(
        problems
            .filter_map(|it| it["message"].as_str())
            .map(|it| format!("    - {}\n", paint(PLAIN, it))),
    );
    text
}

pub(super) fn inbox(inbox: &Inbox) -> String {
    let show = |letter: &crate::agents::herd::Letter| match &letter.completion {
        Some(completion) if letter.file.is_none() => assignment(completion),
        Some(completion) => format!(
            "{}\n{}",
            paint(HEADING, letter.heading()),
            assignment(completion)
        ),
        None => format!(
            "{}\n{}",
            paint(HEADING, letter.heading()),
            render::lines(QUOTE, &letter.message)
        ),
    };
    inbox.messages.iter().map(show).collect()
}

fn style(state: State) -> Style {
    match state {
        State::Running => PLAIN,
        State::Waiting => NOTABLE,
        State::Settled(Outcome::Completed) => GOOD,
        State::Settled(_) => BAD,
    }
}
