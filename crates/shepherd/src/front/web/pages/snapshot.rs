//! One snapshot, and the way to restore it.

use std::path::Path;

use axum::response::Response;
use minijinja::context;
use minijinja::value::Serde;

use crate::actions::snapshot::{self, Restore, Snapshot};
use crate::base::error::{Code, Error, Result};
use crate::base::text::display_path;
use crate::front::web::visit::Visit;

fn page(visit: &Visit) -> String {
    visit.fields.url("/snapshot", &["id", "to"])
}

/// Only this repository's snapshots can be reached.
fn find(visit: &Visit) -> Result<Snapshot> {
    let id = visit.fields.get("id");
    let listed = snapshot::list(&visit.context, Some(&visit.project()?), None)?;
    (listed.snapshots.into_iter().find(|it| it.id == id))
        .ok_or_else(|| Error::new(Code::NoSuchId, format!("no snapshot has the id {id:?}")))
}

pub fn show(visit: &Visit) -> Result<Response> {
    let snapshot = find(visit)?;
    let beside = format!("{}-{:.8}", display_path(&visit.site.folder), snapshot.id);
    let values = context! {
        to => visit.fields.given("to").unwrap_or(&beside),
        snapshot => Serde(&snapshot),
        job => visit.site.jobs.of(&page(visit)),
    };
    visit.render("snapshot.html", values)
}

pub fn restore(visit: &Visit) -> Result<Response> {
    let (snapshot, to) = (find(visit)?, visit.fields.get("to").trim().to_owned());
    let title = format!("Restoring {}", snapshot.lane);
    visit.start_job(&page(visit), title, move |project, _| {
        // A browser has no current folder, and no shell to expand the tilde.
        let home = project.context().user_folder();
        let to = match to.strip_prefix("~/").zip(home) {
            Some((rest, home)) => home.join(rest),
            None if Path::new(&to).is_absolute() => to.into(),
            None => {
                let message = "give the folder's whole path, from / or ~/";
                return Err(Error::new(Code::InvalidValue, message));
            }
        };
        let request = Restore {
            id: &snapshot.id,
            to: &to,
            here: project.repository(),
            files_only: false,
        };
        snapshot::restore(project.context(), &request)
    })
}
