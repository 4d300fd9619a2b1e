//! What a page is given: the server's state, and one request.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::response::{Html, IntoResponse, Redirect, Response};
use http::StatusCode;
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};
use serde::Serialize;

use super::differences::Differences;
use super::jobs::{Jobs, Output};
use super::live::Live;
use super::view;
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::text::display_path;
use crate::lane::project::Project;

pub(super) struct Site {
    pub context: Context,
    /// The repository's main folder, which outlives the lane that the server may have started in.
    pub folder: PathBuf,
    pub live: Live,
    pub jobs: Jobs,
    pub differences: Differences,
    templates: Environment<'static>,
}

impl Site {
    pub fn new(project: &Project, asks_github: bool) -> Result<Self> {
        Ok(Self {
            context: project.context().clone(),
            folder: project.repository().to_owned(),
            live: Live::new(project, asks_github),
            differences: Differences::default(),
            jobs: Jobs::default(),
            templates: view::templates().map_err(view::cannot_render)?,
        })
    }
}

pub(super) struct Visit {
    pub site: Arc<Site>,
    /// Its work stops when the browser hangs up.
    pub context: Context,
    pub path: String,
    pub fields: Fields,
}

/// The query of a GET, or the form of a POST.
#[derive(Clone)]
pub(super) struct Fields(pub Vec<(String, String)>);

impl Fields {
    /// A missing field is empty.
    pub fn get(&self, name: &str) -> &str {
        let found = self.0.iter().find(|(it, _)| it == name);
        found.map_or("", |(_, value)| value)
    }

    /// The trimmed text, unless that is empty.
    pub fn given(&self, name: &str) -> Option<&str> {
        Some(self.get(name).trim()).filter(|it| !it.is_empty())
    }

    pub fn has(&self, name: &str) -> bool {
        self.given(name).is_some()
    }

    pub fn all(&self, name: &str) -> Vec<String> {
        let found = self.0.iter().filter(|(it, _)| it == name);
        found.map(|(_, value)| value.clone()).collect()
    }

    /// A browser sends each line break of a text area as CRLF.
    pub fn text(&self, name: &str) -> String {
        self.get(name).replace("\r\n", "\n")
    }

    /// The lines that are not blank, trimmed.
    pub fn lines(&self, name: &str) -> Vec<String> {
        let lines = self.get(name).lines().map(str::trim);
        lines.filter(|it| !it.is_empty()).map(Into::into).collect()
    }

    /// The URL of `path` with the fields called `names`, in that order, less the empty ones.
    pub fn url(&self, path: &str, names: &[&str]) -> String {
        let named = |name| self.0.iter().filter(move |(it, _)| it == name);
        let pairs = names.iter().copied().flat_map(named);
        view::url(path, pairs.map(|(name, value)| (&**name, &**value)))
    }
}

impl Visit {
    pub fn project(&self) -> Result<Project> {
        Project::open(&self.context, &self.site.folder)
    }

    pub fn render(&self, template: &str, values: Value) -> Result<Response> {
        let site = &self.site;
        let name = Path::new(site.folder.file_name().unwrap_or_default());
        let values = context! {
            repository => context! { name => display_path(name), path => display_path(&site.folder) },
            path => &self.path,
            now => self.context.now().as_second(),
            running => Serde(site.jobs.running()),
            freshness => Serde(site.live.freshness()),
            ..values
        };
        let page = (site.templates.get_template(template)).and_then(|it| it.render(values));
        Ok(Html(page.map_err(view::cannot_render)?).into_response())
    }

    pub fn failure(&self, problem: &Error) -> Response {
        let status = match problem.code {
            Code::NoSuchLane | Code::NoSuchId => StatusCode::NOT_FOUND,
            Code::InvalidValue => StatusCode::UNPROCESSABLE_ENTITY,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let values = context! { problem => Serde(problem), status => status.as_u16() };
        match self.render("failure.html", values) {
            Ok(page) => (status, page).into_response(),
            Err(_) => (status, problem.to_string()).into_response(),
        }
    }

    /// Starts `work` as the job of the URL `page`, and sends the browser there.
    pub fn start_job<T: Serialize>(
        &self,
        page: &str,
        title: String,
        work: impl FnOnce(&Project, &Output) -> Result<T> + Send + 'static,
    ) -> Result<Response> {
        let site = Arc::clone(&self.site);
        let work = move |context: &Context, output: &Output| {
            let report = work(&Project::open(context, &site.folder)?, output);
            site.live.relist(&site.context);
            report.map(|it| Value::from(Serde(it)))
        };
        self.site.jobs.start(&self.site.context, page, title, work);
        Ok(go_to(&format!("{page}#job")))
    }
}

pub(super) fn go_to(url: &str) -> Response {
    Redirect::to(url).into_response()
}
