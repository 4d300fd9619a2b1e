//! A difference, in two kinds of part: the list of its files, and some lines of one file.

use std::collections::HashSet;
use std::sync::Arc;

use axum::response::Response;
use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;

use super::summary::key_of;
use crate::actions::diff::{Difference, Pathspecs, Report, Request, Since};
use crate::base::error::{Code, Error, Result};
use crate::base::git_path::GitPath;
use crate::base::text::MIB;
use crate::front::web::highlight::Language;
use crate::front::web::live::Sight;
use crate::front::web::patch;
use crate::front::web::visit::Visit;
use crate::git::{FileChange, FileStatus, PatchStyle};
use crate::lane::evidence::is_test;
use crate::lane::project::Project;
use crate::lane::status::{Facts, Scope};

const FILES_PER_PART: usize = 200;
const LINES_PER_PART: usize = 1000;
const MAX_PATCH: usize = 32 * MIB;
/// Git's header, before a file's first line.
const MAX_HEADER_LINES: usize = 20;

/// Say which difference is meant. `version` only tells an old one from a new one.
const SIDES: [&str; 4] = ["name", "since", "against", "version"];

#[derive(Serialize)]
struct File<'a> {
    #[serde(flatten)]
    change: &'a FileChange,
    key: String,
    /// What a reviewer must not miss.
    alarms: Vec<&'static str>,
    is_uncommitted: bool,
    is_large: bool,
}

fn difference(visit: &Visit, sight: &Sight) -> Result<Arc<(Difference, Report)>> {
    let (site, fields) = (&visit.site, &visit.fields);
    let row = sight.row(fields.get("name"))?;
    let since = match (fields.get("against"), fields.get("since")) {
        ("", "head") => Since::Head,
        ("", "base") => Since::Base,
        ("", _) => Since::Fork(None),
        (other, _) => Since::Lane(&sight.row(other)?.lane.name),
    };
    site.differences.get(fields.url("", &SIDES), || {
        // It outlives this request, and so must its context.
        let project = Project::open(&site.context, &site.folder)?;
        let lane = Some(row.lane.name.as_str());
        let difference = Difference::of(&project, &Request { lane, since })?;
        let report = difference.report(&Pathspecs::default())?;
        Ok((difference, report))
    })
}

/// The files with an alarm come first.
pub fn files(visit: &Visit) -> Result<Response> {
    let (fields, sight) = (&visit.fields, visit.site.live.sight());
    let (_, report) = &*difference(visit, &sight)?;
    let status = sight.row(fields.get("name"))?.status.as_ref();
    let facts = status
        .map(|it| &it.facts)
        .filter(|_| !fields.has("against"));
    let marks = facts.map(Marks::of);
    let mut files = Vec::from_iter(report.files.iter().map(|it| File::of(it, marks.as_ref())));
    files.sort_by_key(|it| it.alarms.is_empty());
    let (start, end) = window(visit, FILES_PER_PART);
    let values = context! {
        start,
        end,
        total => files.len(),
        files => Serde(Vec::from_iter(files.iter().take(end).skip(start))),
        insertions => report.insertions,
        deletions => report.deletions,
        doubts => Serde(&report.diagnostics),
        warnings => Serde(&report.warnings),
        is_between_lanes => fields.has("against"),
        query => fields.url("", &[&SIDES[..], &["view"]].concat()),
    };
    visit.render("files.html", values)
}

pub fn lines(visit: &Visit) -> Result<Response> {
    let fields = &visit.fields;
    let (difference, report) = &*difference(visit, &visit.site.live.sight())?;
    let is_meant = |it: &&FileChange| key_of(it.path.as_path()) == fields.get("file");
    let file = (report.files.iter().find(is_meant))
        .ok_or_else(|| Error::new(Code::NoSuchId, "that file no longer differs"))?;
    let (start, end) = window(visit, LINES_PER_PART);

    let (mut bytes, mut newlines) = (Vec::new(), 0);
    let mut take = |piece: &[u8]| {
        bytes.extend_from_slice(piece);
        newlines += memchr::memchr_iter(b'\n', piece).count();
        newlines <= end.saturating_add(MAX_HEADER_LINES) && bytes.len() < MAX_PATCH
    };
    difference.patch(
        &Pathspecs::exactly(file.paths()),
        PatchStyle::Readable,
        &mut take,
    )?;
    let text = String::from_utf8_lossy(&bytes);
    let all = patch::parse(&text);
    let shown = &all[start.min(all.len())..end.min(all.len())];
    let values = context! {
        end,
        lines => Serde(patch::mark(shown, Language::of(&file.path.to_string()))),
        pairs => Serde((fields.get("view") == "split").then(|| patch::side_by_side(shown))),
        has_more => all.len() > end,
        is_too_large => bytes.len() >= MAX_PATCH,
        query => fields.url("", &[&SIDES[..], &["view", "file"]].concat()),
    };
    visit.render("lines.html", values)
}

fn window(visit: &Visit, length: usize) -> (usize, usize) {
    let start: usize = visit.fields.get("start").parse().unwrap_or(0);
    (start, start.saturating_add(length))
}

/// What the board knows of a lane's paths.
struct Marks<'a> {
    hidden: HashSet<&'a GitPath>,
    outside: HashSet<&'a GitPath>,
    guarded: HashSet<&'a GitPath>,
    uncommitted: HashSet<&'a GitPath>,
}

impl<'a> Marks<'a> {
    fn of(facts: &'a Facts) -> Self {
        let changes = facts.verdict.changes().iter();
        let hidden = changes.clone().filter(|it| it.is_hidden());
        Self {
            hidden: hidden.map(|it| &it.exact_path).collect(),
            outside: match &facts.scope {
                Scope::Outside(paths) => paths.iter().collect(),
                _ => HashSet::new(),
            },
            guarded: facts
                .guard_changes
                .iter()
                .flat_map(|it| &it.paths)
                .collect(),
            uncommitted: changes.map(|it| &it.exact_path).collect(),
        }
    }
}

impl<'a> File<'a> {
    fn of(change: &'a FileChange, marks: Option<&Marks<'_>>) -> Self {
        let is_in = |paths: &HashSet<&GitPath>| change.paths().any(|it| paths.contains(it));
        let alarms = marks.into_iter().flat_map(|marks| {
            let was_test = change.status != FileStatus::Added && change.paths().any(is_test);
            [
                ("hidden from git status", is_in(&marks.hidden)),
                ("out of scope", is_in(&marks.outside)),
                ("changed test", was_test || is_in(&marks.guarded)),
            ]
        });
        let length = change.insertions.unwrap_or(0) + change.deletions.unwrap_or(0);
        Self {
            change,
            key: key_of(change.path.as_path()),
            alarms: alarms
                .filter_map(|(text, holds)| holds.then_some(text))
                .collect(),
            is_uncommitted: marks.is_some_and(|it| is_in(&it.uncommitted)),
            is_large: length > LINES_PER_PART,
        }
    }
}
