//! Compare: several attempts side by side, and the difference between two.

use std::num::NonZero;

use axum::response::Response;
use minijinja::context;
use minijinja::value::Serde;

use super::summary::Summary;
use crate::actions::compare::{self, Comparison, Request, Step};
use crate::base::error::Result;
use crate::front::web::view::url;
use crate::front::web::visit::Visit;
use crate::lane::project::Project;

fn page(visit: &Visit) -> String {
    visit.fields.url("/compare", &["lane"])
}

fn chosen(visit: &Visit) -> Result<Vec<String>> {
    let (names, sight) = (visit.fields.all("lane"), visit.site.live.sight());
    names.iter().try_for_each(|it| sight.row(it).map(drop))?;
    Ok(names)
}

pub fn show(visit: &Visit) -> Result<Response> {
    let (fields, sight) = (&visit.fields, visit.site.live.sight());
    // A lane that has been removed drops out of the comparison.
    let rows = Vec::from_iter(
        fields
            .all("lane")
            .iter()
            .filter_map(|it| sight.row(it).ok()),
    );
    let names = Vec::from_iter(rows.iter().map(|it| it.lane.name.as_str()));
    let version = sight.version_of(&names);
    let table = (names.iter().map(|it| ("lane", *it))).chain([("version", &*version)]);
    let mut lanes = Summary::of_all(&sight);
    lanes.sort_by_key(|it| it.name);
    let values = context! {
        lanes => Serde(lanes),
        table_url => url("/compare/table", table),
        chosen => Serde(&names),
        version => &version,
        left => fields.get("left"),
        right => fields.get("right"),
        view => fields.get("view"),
        job => visit.site.jobs.of(&page(visit)),
    };
    visit.render("compare.html", values)
}

fn run(
    project: &Project,
    lanes: &[String],
    is_crossed: bool,
    see: &(dyn Fn(Step<'_>) + Sync),
) -> Result<Comparison> {
    let request = Request {
        lanes,
        command: &[],
        is_crossed,
        jobs: NonZero::<usize>::MIN,
    };
    compare::compare(project, &request, see)
}

pub fn table(visit: &Visit) -> Result<Response> {
    let comparison = run(&visit.project()?, &chosen(visit)?, false, &|_| ())?;
    visit.render("attempts.html", Serde(comparison).into())
}

/// Runs each attempt's tests on each attempt's code.
pub fn cross(visit: &Visit) -> Result<Response> {
    let lanes = chosen(visit)?;
    let version = visit.site.live.sight().version_of(&lanes);
    visit.start_job(
        &page(visit),
        "Crossing the tests".into(),
        move |project, output| {
            let comparison = run(project, &lanes, true, &|step| {
                if let Step::Crossed(run) = step {
                    let line = format!(
                        "Ran the tests of {} on the code of {}\n",
                        run.tests, run.code
                    );
                    output.write(line.as_bytes());
                }
            })?;
            Ok(context! { version, ..Serde(comparison) })
        },
    )
}
