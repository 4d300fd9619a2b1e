//! One lane: why it is or is not ready, and a tab each for its files, commits, checks and snapshots.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use axum::response::Response;
use minijinja::value::Serde;
use minijinja::{Value, context};

use super::summary::{Label, Summary};
use crate::actions::snapshot;
use crate::actions::verify::Round;
use crate::base::error::{Error, Result};
use crate::base::fs;
use crate::front::cells;
use crate::front::web::jobs::SHOWN_LOG;
use crate::front::web::view::{plain_log, url};
use crate::front::web::visit::Visit;
use crate::git::Range;
use crate::lane::evidence::{Check, CheckState};
use crate::lane::status::Facts;

const MAX_COMMITS: usize = 250;

fn page(name: &str, tab: &str) -> String {
    url("/lane", [("name", name), ("tab", tab)])
}

pub fn show(visit: &Visit) -> Result<Response> {
    let (fields, sight) = (&visit.fields, visit.site.live.sight());
    let row = sight.row(fields.get("name"))?;
    let (name, facts) = (&row.lane.name, row.status.as_ref().map(|it| &it.facts));
    let (tab, content) = match (fields.get("tab"), facts) {
        (tab @ "commits", Some(facts)) => (tab, commits(visit, facts)),
        (tab @ "checks", Some(facts)) => (tab, Ok(checks(facts, fields.get("log")))),
        (tab @ "snapshots", _) => (tab, snapshots(visit, name)),
        (tab @ ("commits" | "checks"), None) => (tab, Ok(Value::from(()))),
        _ => ("files", Ok(Value::from(()))),
    };
    let values = context! {
        tab,
        lane => Serde(Summary::of(row)),
        head => facts.and_then(|it| it.head).map(|it| format!("{it:.12}")),
        base => facts.and_then(|it| it.base.as_ref()).map(|it| it.name.short()),
        allowed => Serde(row.lane.record.as_ref().map(|it| &it.ledger.allowed_paths)),
        is_ready => row.status.as_ref().is_some_and(|it| it.readiness.is_ready),
        has_checks_to_run => facts.is_some_and(has_checks_to_run),
        has_parents => facts.is_some_and(|it| !it.stack.parents.is_empty()),
        view => fields.get("view"),
        opened => fields.get("log"),
        since => fields.get("since"),
        version => sight.version_of(&[name]),
        problem => Serde(content.as_ref().err()),
        content => content.ok(),
        job => visit.site.jobs.of(&page(name, tab)),
    };
    visit.render("lane.html", values)
}

fn has_checks_to_run(facts: &Facts) -> bool {
    let is_due = |it: &Check| it.required && it.state != CheckState::Passed;
    facts.is_integrated() != Some(true) && facts.evidence.checks.iter().any(is_due)
}

/// Newest first.
fn commits(visit: &Visit, facts: &Facts) -> Result<Value> {
    let Some(history) = facts.own_history() else {
        return Ok(().into());
    };
    let below = facts.stack.parents.iter().map(|it| it.commit);
    let others = Vec::from_iter(below.chain([history.fork, history.base.commit]));
    let commits = (visit.project()?.store).log(history.head, Range::Beyond(&others), &[])?;
    let shown = commits.iter().rev().take(MAX_COMMITS).map(|it| {
        context! {
            id => format!("{:.12}", it.id),
            subject => &it.subject,
            files => crate::base::text::first_few(it.files.keys()),
        }
    });
    Ok(context! { commits => Value::from_iter(shown), total => commits.len() })
}

/// Only one log is read: that of the check at the position `opened`, or else of the deciding check.
fn checks(facts: &Facts, opened: &str) -> Value {
    let (all, decisive) = (&facts.evidence.checks, facts.evidence.decisive());
    let describe = |(position, check): (usize, &Check)| {
        let is_open = match opened.parse::<usize>() {
            Ok(opened) => opened == position,
            Err(_) => decisive.is_some_and(|it| std::ptr::eq(it, check)),
        };
        let log = check.log.as_deref().filter(|_| is_open).map(end_of_log);
        context! {
            label => Serde(Label::from(cells::check_state(check.state))),
            trials => Serde(Vec::from_iter(cells::trials(check).map(Label::from))),
            shown_log => log.as_ref().and_then(|it| it.clone().ok()),
            log_problem => Serde(log.and_then(Result::err)),
            ..Serde(check)
        }
    };
    context! {
        checks => Value::from_iter(all.iter().enumerate().map(describe)),
    }
}

fn end_of_log(path: &Path) -> Result<Value> {
    let (mut file, mut bytes) = (fs::open(path)?, Vec::new());
    let mut read = || {
        let start = file.metadata()?.len().saturating_sub(SHOWN_LOG as u64);
        file.seek(SeekFrom::Start(start))?;
        (&mut file).take(SHOWN_LOG as u64).read_to_end(&mut bytes)?;
        std::io::Result::Ok(start > 0)
    };
    let is_cut = read().map_err(|error| Error::io("read it", path, error))?;
    Ok(context! { is_cut, text => plain_log(&bytes) })
}

fn snapshots(visit: &Visit, name: &str) -> Result<Value> {
    let listed = snapshot::list(&visit.context, Some(&visit.project()?), Some(name))?;
    Ok(Serde(listed).into())
}

fn named(visit: &Visit) -> Result<String> {
    let sight = visit.site.live.sight();
    Ok(sight.row(visit.fields.get("name"))?.lane.name.clone())
}

pub fn verify(visit: &Visit) -> Result<Response> {
    let name = named(visit)?;
    let (page, title) = (page(&name, "checks"), format!("Checking {name}"));
    visit.start_job(&page, title, move |project, output| {
        Round::of_lane(project, Some(&name), None, &mut output.sink(), &|_| ())
    })
}

pub fn save_snapshot(visit: &Visit) -> Result<Response> {
    let name = named(visit)?;
    let (page, title) = (page(&name, "snapshots"), format!("Saving {name}"));
    visit.start_job(&page, title, move |project, _| {
        snapshot::save(project, &[project.find(&name)?])
    })
}
