//! Settings → Worktree.

use std::collections::BTreeMap;
use std::path::Path;

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use crate::base::error::{Code, Error, Result};
use crate::base::text::display_path;
use crate::front::values::parse_milliseconds;
use crate::front::web::view::url;
use crate::front::web::visit::{Fields, Visit, go_to};
use crate::lane::settings::{WorktreeSection, WorktreeSettings, check_disposable};

/// What is wrong, by the name of the field.
type Mistakes = BTreeMap<&'static str, String>;

/// A section as the fields spell it.
#[derive(Serialize)]
struct Form {
    create: String,
    post_create: String,
    /// For one repository: run no command, whatever is set for all.
    no_create: bool,
    no_post_create: bool,
    timeout: String,
    disposable: String,
    revision: String,
}

impl Form {
    fn of(section: &WorktreeSection) -> Self {
        let is_off = |command: &Option<String>| command.as_ref().is_some_and(String::is_empty);
        Self {
            create: section.create_command.clone().unwrap_or_default(),
            post_create: section.post_create_command.clone().unwrap_or_default(),
            no_create: is_off(&section.create_command),
            no_post_create: is_off(&section.post_create_command),
            timeout: section
                .timeout_ms
                .map(|it| it.to_string())
                .unwrap_or_default(),
            disposable: section.disposable.join("\n"),
            revision: section.revision(),
        }
    }

    fn sent(fields: &Fields) -> Self {
        Self {
            create: fields.text("create"),
            post_create: fields.text("post_create"),
            no_create: fields.has("no_create"),
            no_post_create: fields.has("no_post_create"),
            timeout: fields.text("timeout"),
            disposable: fields.text("disposable"),
            revision: fields.text("revision"),
        }
    }
}

fn parse(fields: &Fields) -> Result<WorktreeSection, Mistakes> {
    let mut mistakes = Mistakes::new();
    let mut command = |name, off| {
        let text = fields.text(name);
        let mistake = match fields.has(name) {
            false => return fields.has(off).then(String::new),
            true if text.contains('\0') => "a command cannot hold a NUL character",
            true if fields.has(off) => "give a command or tick the box, but not both",
            true => return Some(text),
        };
        mistakes.insert(name, mistake.into());
        None
    };
    let mut section = WorktreeSection {
        create_command: command("create", "no_create"),
        post_create_command: command("post_create", "no_post_create"),
        timeout_ms: None,
        disposable: fields.lines("disposable"),
    };
    match fields.given("timeout").map(parse_milliseconds).transpose() {
        Ok(timeout) => section.timeout_ms = timeout,
        Err(mistake) => drop(mistakes.insert("timeout", mistake.into())),
    }
    if let Err(mistake) = check_disposable(&section.disposable) {
        mistakes.insert("disposable", mistake);
    }
    mistakes.is_empty().then_some(section).ok_or(mistakes)
}

fn repository(visit: &Visit) -> Option<&Path> {
    (visit.fields.get("scope") == "repository").then_some(&visit.site.folder)
}

/// Why what was `typed` is shown again, and has not been saved.
enum Rejection {
    Mistakes(Mistakes),
    ChangedMeanwhile,
    Failed(Error),
}

pub fn show(visit: &Visit) -> Result<Response> {
    render(visit, None)
}

pub fn save(visit: &Visit) -> Result<Response> {
    let fields = &visit.fields;
    let (done, section) = match fields.has("clear") {
        true => ("cleared", Ok(WorktreeSection::default())),
        false => ("saved", parse(fields)),
    };
    let replace =
        |it: WorktreeSection| it.replace(&visit.context, repository(visit), fields.get("revision"));
    let (status, rejection) = match section.map(replace) {
        Ok(Ok(())) => {
            let scope = repository(visit).map_or("", |_| "repository");
            return Ok(go_to(&url("/settings", [("scope", scope), ("done", done)])));
        }
        Ok(Err(it)) if it.code == Code::WouldOverwrite => {
            (StatusCode::CONFLICT, Rejection::ChangedMeanwhile)
        }
        Ok(Err(it)) => (StatusCode::INTERNAL_SERVER_ERROR, Rejection::Failed(it)),
        Err(it) => (StatusCode::UNPROCESSABLE_ENTITY, Rejection::Mistakes(it)),
    };
    Ok((status, render(visit, Some(rejection))?).into_response())
}

fn render(visit: &Visit, rejection: Option<Rejection>) -> Result<Response> {
    let (home, repository) = (visit.context.home()?, repository(visit));
    let loaded = WorktreeSection::load(&home, repository)
        .and_then(|section| Ok((Form::of(&section), WorktreeSettings::load(&home, None)?)));
    let mut typed = rejection.as_ref().map(|_| Form::sent(&visit.fields));
    let (mut mistakes, mut problem) = (Mistakes::new(), loaded.as_ref().err().cloned());
    let has_changed = matches!(rejection, Some(Rejection::ChangedMeanwhile));
    match rejection {
        Some(Rejection::Mistakes(found)) => mistakes = found,
        Some(Rejection::Failed(it)) => problem = Some(it),
        _ => {}
    }
    let (stored, for_all) = loaded.ok().unzip();
    if let Some((typed, stored)) = typed.as_mut().zip(stored.as_ref()).filter(|_| has_changed) {
        // The page now shows both versions, so saving again is a choice.
        typed.revision.clone_from(&stored.revision);
    }
    let own = WorktreeSection::load(&home, Some(&visit.site.folder));
    let values = context! {
        has_changed,
        is_for_all => repository.is_none(),
        is_overridden => own.is_ok_and(|it| it != WorktreeSection::default()),
        form => Serde(typed.as_ref().or(stored.as_ref())),
        stored => Serde(&stored),
        file => for_all.as_ref().map(|it| display_path(&it.file)),
        for_all => Serde(&for_all),
        mistakes => Serde(mistakes),
        problem => Serde(problem),
        done => visit.fields.get("done"),
    };
    visit.render("settings.html", values)
}
