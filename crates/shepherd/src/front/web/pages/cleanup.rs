//! Clean up: the sweep's plan, the sweep, and the snapshots.

use axum::response::Response;
use minijinja::context;
use minijinja::value::Serde;

use crate::actions::snapshot;
use crate::actions::sweep::{self, Action, Request, SweptLane};
use crate::base::error::{Code, Error, Result};
use crate::front::values::parse_age;
use crate::front::web::visit::{Fields, Visit};

const PAGE: &str = "/cleanup";
const AGES: [&str; 2] = ["idle", "caches"];

fn request(fields: &Fields, is_confirmed: bool) -> Result<Request> {
    let age = |name| {
        let age = fields.given(name).map(parse_age).transpose();
        age.map_err(|it| Error::new(Code::InvalidValue, format!("{name}: {it}")))
    };
    Ok(Request {
        idle: age("idle")?,
        caches: age("caches")?,
        is_confirmed,
    })
}

pub fn show(visit: &Visit) -> Result<Response> {
    let values = context! {
        idle => visit.fields.get("idle"),
        caches => visit.fields.get("caches"),
        plan_url => visit.fields.url("/cleanup/plan", &AGES),
        listed => Serde(snapshot::list(&visit.context, Some(&visit.project()?), None)?),
        job => visit.site.jobs.of(PAGE),
    };
    visit.render("cleanup.html", values)
}

/// This reads every byte of every lane, so the page loads it as a part.
pub fn plan(visit: &Visit) -> Result<Response> {
    let (request, pulls) = (request(&visit.fields, false)?, visit.site.live.pulls());
    let plan = sweep::sweep(&visit.project()?, &request, pulls, |_| ())?;
    let values = context! {
        plan => Serde(plan),
        idle => visit.fields.get("idle"),
        caches => visit.fields.get("caches"),
    };
    visit.render("plan.html", values)
}

/// A lane that has finished since the plan was shown has not been confirmed, and stays.
pub fn sweep(visit: &Visit) -> Result<Response> {
    let (request, pulls) = (request(&visit.fields, true)?, visit.site.live.pulls());
    let (to_remove, to_empty) = (visit.fields.all("remove"), visit.fields.all("empty"));
    visit.start_job(PAGE, "Cleaning up".into(), move |project, _| {
        let has_chosen = |lane: &SweptLane| match lane.action {
            Action::Remove => to_remove.contains(&lane.worktree),
            Action::Leave => to_empty.contains(&lane.worktree),
        };
        let swept = sweep::sweep_only(project, &request, pulls, has_chosen, |_| ())?;
        Ok(context! { chosen => Serde([to_remove, to_empty].concat()), ..Serde(swept) })
    })
}
