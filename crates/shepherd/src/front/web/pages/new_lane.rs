//! New lane: `worktree add`, with the hooks' output.

use axum::response::Response;
use minijinja::context;
use minijinja::value::Serde;

use crate::actions::provision::{self, Request};
use crate::base::error::Result;
use crate::front::web::visit::Visit;
use crate::lane::settings::WorktreeSettings;

fn page(visit: &Visit) -> String {
    visit.fields.url("/new", &["branch", "from", "allow"])
}

pub fn show(visit: &Visit) -> Result<Response> {
    let (site, fields) = (&visit.site, &visit.fields);
    let settings = WorktreeSettings::load(&visit.context.home()?, Some(&site.folder));
    let sight = site.live.sight();
    let branches = sight.rows.iter().filter_map(|it| it.lane.own_branch());
    let values = context! {
        branch => fields.get("branch"),
        start => fields.get("from"),
        allow => fields.text("allow"),
        branches => Serde(Vec::from_iter(branches.map(|it| it.short()))),
        settings => Serde(settings.as_ref().ok()),
        problem => Serde(settings.as_ref().err()),
        job => site.jobs.of(&page(visit)),
    };
    visit.render("new.html", values)
}

pub fn add(visit: &Visit) -> Result<Response> {
    let fields = visit.fields.clone();
    let title = format!("Creating {}", fields.get("branch").trim());
    visit.start_job(&page(visit), title, move |project, output| {
        let allow = fields.lines("allow");
        let request = Request {
            context: project.context(),
            folder: project.repository(),
            branch: fields.get("branch").trim(),
            from: fields.given("from"),
            allow: &allow,
            record: None,
        };
        provision::add(&request, &mut output.sink())
    })
}
