//! Which URL is which page. Only a POST may change anything, or run a command of the user's.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Path, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, get, on};
use axum::{Form, Router, middleware};
use http::{StatusCode, Uri, header};

use super::guard::{self, Guard};
use super::pages::{board, cleanup, compare, diff, land, lane, new_lane, settings, snapshot};
use super::visit::{Fields, Site, Visit};
use super::{events, view};
use crate::base::error::{Code, Error, Result};

const MAX_BODY: usize = 256 << 10;

type Page = fn(&Visit) -> Result<Response>;

pub(super) fn all(site: Arc<Site>, guard: Guard) -> Router {
    let shows = |page| route(MethodFilter::GET, page);
    let does = |page| route(MethodFilter::POST, page);
    Router::new()
        .route("/", shows(board::show))
        .route("/lane", shows(lane::show))
        .route("/lane/verify", does(lane::verify))
        .route("/lane/snapshot", does(lane::save_snapshot))
        .route("/diff", shows(diff::files))
        .route("/diff/lines", shows(diff::lines))
        .route("/compare", shows(compare::show).merge(does(compare::cross)))
        .route("/compare/table", shows(compare::table))
        .route("/new", shows(new_lane::show).merge(does(new_lane::add)))
        .route("/land", shows(land::show).merge(does(land::plan)))
        .route("/cleanup", shows(cleanup::show).merge(does(cleanup::sweep)))
        .route("/cleanup/plan", shows(cleanup::plan))
        .route(
            "/snapshot",
            shows(snapshot::show).merge(does(snapshot::restore)),
        )
        .route(
            "/settings",
            shows(settings::show).merge(does(settings::save)),
        )
        .route("/stop", does(stop))
        .route("/events", get(events::stream))
        .route("/assets/{name}", get(asset))
        .fallback(shows(not_found))
        .layer(DefaultBodyLimit::max(MAX_BODY))
        .layer(middleware::from_fn_with_state(
            Arc::new(guard),
            guard::check,
        ))
        .with_state(site)
}

/// A page may wait for Git, so it runs on a thread, and stops if the browser hangs up.
fn route(method: MethodFilter, page: Page) -> MethodRouter<Arc<Site>> {
    let handler = move |State(site): State<Arc<Site>>, uri: Uri, Form(fields)| async move {
        let (context, _while_connected) = site.context.abandonable();
        let visit = Visit {
            site,
            context,
            path: uri.path().to_owned(),
            fields: Fields(fields),
        };
        let answer = move || page(&visit).unwrap_or_else(|problem| visit.failure(&problem));
        (tokio::task::spawn_blocking(answer).await)
            .unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
    };
    on(method, handler)
}

async fn asset(Path(name): Path<String>) -> Response {
    match view::asset(&name) {
        Some((kind, text)) => ([(header::CONTENT_TYPE, kind)], text).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

fn stop(visit: &Visit) -> Result<Response> {
    let page = visit.site.jobs.stop(visit.fields.get("page"));
    Ok(super::visit::go_to(
        &page.map_or("/".into(), |it| it + "#job"),
    ))
}

fn not_found(_: &Visit) -> Result<Response> {
    Err(Error::new(Code::NoSuchId, "there is no such page"))
}
