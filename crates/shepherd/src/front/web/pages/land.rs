//! Land: the plan's refusals, or its script. Nothing here can run the script.

use std::collections::BTreeMap;

use axum::response::Response;
use clap::ValueEnum;
use minijinja::context;
use minijinja::value::Serde;

use super::summary::Summary;
use crate::actions::land::{self, Request};
use crate::base::error::{Code, Error, Result};
use crate::front::web::visit::Visit;
use crate::lane::evidence::Method;

fn page(visit: &Visit) -> String {
    let names = ["lane", "method", "into", "message", "accept"];
    visit.fields.url("/land", &names)
}

pub fn show(visit: &Visit) -> Result<Response> {
    let (fields, sight) = (&visit.fields, visit.site.live.sight());
    let chosen = fields.all("lane");
    let mut lanes = Summary::of_all(&sight);
    lanes.retain(|it| it.has_work_to_land || chosen.iter().any(|name| name == it.name));
    lanes.sort_by_key(|it| it.name);
    // By these the page tells that a plan is out of date.
    let checkouts = || {
        sight
            .rows
            .iter()
            .map(|it| (&it.lane, it.lane.registration.head))
    };
    let heads = checkouts().map(|(lane, head)| (&lane.name, head));
    let tips = checkouts().filter_map(|(lane, head)| Some((lane.branch()?.as_str(), head)));
    let values = context! {
        heads => Serde(BTreeMap::from_iter(heads)),
        tips => Serde(BTreeMap::from_iter(tips)),
        lanes => Serde(lanes),
        chosen => Serde(chosen),
        method => fields.get("method"),
        into => fields.get("into"),
        message => fields.get("message"),
        accept => fields.has("accept"),
        job => visit.site.jobs.of(&page(visit)),
    };
    visit.render("land.html", values)
}

/// A plan runs the project's checks, so it takes a POST.
pub fn plan(visit: &Visit) -> Result<Response> {
    let (fields, sight) = (visit.fields.clone(), visit.site.live.sight());
    let lanes = fields.all("lane");
    lanes.iter().try_for_each(|it| sight.row(it).map(drop))?;
    let method = fields.given("method").map(|it| Method::from_str(it, true));
    let method = (method.transpose()).map_err(|it| Error::new(Code::InvalidValue, it))?;
    let title = "Planning the landing".to_owned();
    visit.start_job(&page(visit), title, move |project, output| {
        let request = Request {
            lanes: &lanes,
            into: fields.given("into"),
            method,
            message: fields.given("message"),
            accepts_changed_tests: fields.has("accept"),
            command: &[],
        };
        let plan = land::plan(project, &request, &mut output.sink());
        project.context().cancel().check().map(|()| plan)
    })
}
