//! The board: every lane, filtered, searched and sorted as the URL says.

use std::cmp::Reverse;

use axum::response::Response;
use clap::ValueEnum;
use minijinja::context;
use minijinja::value::Serde;

use super::map::Map;
use super::summary::Summary;
use crate::base::error::Result;
use crate::front::web::live::Row;
use crate::front::web::visit::Visit;
use crate::lane::status::{Facts, Only};

pub fn show(visit: &Visit) -> Result<Response> {
    let (fields, sight) = (&visit.fields, visit.site.live.sight());
    let search = fields.get("q").to_lowercase();
    let mut rows = Vec::from_iter(sight.rows.iter().filter(|it| is_found(it, &search)));
    let fits = |row: &Row, only: Only| row.status.as_deref().is_some_and(|it| only.fits(it));
    let filters = Vec::from_iter(Only::value_variants().iter().filter_map(|only| {
        let count = rows.iter().filter(|it| fits(it, *only)).count();
        Some((only.to_possible_value()?.get_name().to_owned(), count))
    }));
    if let Ok(only) = Only::from_str(fields.get("only"), true) {
        rows.retain(|it| fits(it, only));
    }
    rows.sort_by_key(|it| &it.lane.name);
    match fields.get("sort") {
        "name" => {}
        "activity" => {
            rows.sort_by_key(|it| Reverse(it.status.as_ref().map(|it| it.facts.recency.at)))
        }
        _ => rows.sort_by_key(|it| {
            (
                it.status.is_none(),
                it.status.as_ref().map(|it| it.attention()),
            )
        }),
    }

    let overview = sight.overview.as_deref();
    let notices =
        (overview.iter().flat_map(|it| &it.notices)).map(|it| it.explain(&visit.site.folder));
    let warning = overview.and_then(|it| it.warning.as_ref()).map(Into::into);
    let values = context! {
        lanes => Serde(Vec::from_iter(rows.into_iter().map(Summary::of))),
        total => sight.rows.len(),
        pending => sight.rows.len() - sight.statuses().count(),
        filters => Serde(filters),
        search => fields.get("q"),
        only => fields.get("only"),
        sort => fields.get("sort"),
        map => Serde(Map::of(&sight)),
        base => overview.and_then(|it| it.base.as_ref()).map(|it| it.newest().name.short()),
        fetched => overview.and_then(|it| it.fetched_at).map(|it| it.as_second()),
        notices => Serde(Vec::from_iter(notices.chain(warning))),
    };
    visit.render("board.html", values)
}

/// Each word has to be in the lane's name, or in the path of a file that the lane changes.
fn is_found(row: &Row, search: &str) -> bool {
    let facts = row.status.as_ref().map(|it| &it.facts);
    search.split_whitespace().all(|word| {
        let paths = facts.into_iter().flat_map(Facts::open_paths);
        let mut texts = [row.lane.name.clone()]
            .into_iter()
            .chain(paths.map(ToString::to_string));
        texts.any(|it| it.to_lowercase().contains(word))
    })
}
