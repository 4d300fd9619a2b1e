//! The board: one row for each worktree, with its notes beneath, and what needs a person first.

use std::collections::HashMap;

use jiff::Timestamp;
use unicode_width::UnicodeWidthStr;

use super::{cells, notes};
use crate::base::text::{count, display_path, escape_controls};
use crate::front::cli::render::{BAD, Cell, GOOD, HEADING, NOTABLE, PLAIN, QUIET, paint};
use crate::front::cutting::{cut_apart, cut_end};
use crate::lane::status::{Attention, LaneStatus, Only, Spelling};

const GAP: usize = 2;
const COLUMNS: usize = 7;
const HEADINGS: [&str; COLUMNS] = [
    "LANE",
    "WORK",
    "COMMITS",
    "CHECKS",
    "SCOPE",
    "CONFLICTS",
    "ACTIVE",
];
/// With less room, a name or a subject gets a line of its own, and is not cut to fit.
const LEAST_ROOM: usize = 20;

pub(super) type Row = [Cell; COLUMNS];

/// What the board's text depends on, beside the lanes.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub spelling: Spelling<'a>,
    pub width: usize,
    pub now: Timestamp,
}

struct Layout<'a> {
    widths: [usize; COLUMNS],
    /// The cut form of each name that is too wide, and that stays unlike every other.
    cut_names: HashMap<&'a str, String>,
}

/// `all` are the lanes before `--only` chose the `shown` ones.
pub(super) fn render(shown: &[LaneStatus], all: &[LaneStatus], view: View<'_>) -> String {
    let mut sorted = Vec::from_iter(shown);
    sorted.sort_by_key(|it| {
        (
            it.attention(),
            it.facts.is_shared_branch,
            &it.facts.lane.name,
        )
    });
    let rows = Vec::from_iter(sorted.iter().map(|it| cells_of(it, view)));
    let headings = HEADINGS.map(|heading| (QUIET, heading.to_owned()));
    let layout = Layout::of(rows.iter().chain([&headings]), view.width);
    let spare = view
        .width
        .saturating_sub(layout.widths.iter().map(|it| it + GAP).sum());
    let subject_room = Some(spare).filter(|it| *it >= LEAST_ROOM);

    let mut text = summary(all, view.width);
    if rows.is_empty() {
        return text + &paint(QUIET, "no lane is in that state") + "\n";
    }
    text += &layout.line(&headings, subject_room.map(|_| "SUBJECT"));
    let mut given = HashMap::new();
    for (status, row) in std::iter::zip(sorted, &rows) {
        let subject = cells::subject(&status.facts).map(escape_controls);
        let beside = subject
            .as_ref()
            .zip(subject_room)
            .map(|(it, room)| cut_end(it, room));
        text += &layout.line(row, beside.as_deref());
        text += &notes::render(status, subject.filter(|_| beside.is_none()), view);
        text += &notes::next(status, view, &mut given);
    }
    text
}

/// The rows that are ready, with no notes.
pub(super) fn render_rows<'a>(rows: impl Iterator<Item = &'a Row> + Clone, width: usize) -> String {
    let layout = Layout::of(rows.clone(), width);
    rows.map(|row| layout.line(row, None)).collect()
}

pub(super) fn cells_of(status: &LaneStatus, view: View<'_>) -> Row {
    let facts = &status.facts;
    let name = match facts.lane.own_branch() {
        Some(branch) => branch.short().to_owned(),
        None => format!(
            "{} (detached)",
            display_path(&view.spelling.of(facts.lane.path()))
        ),
    };
    [
        (HEADING, name),
        cells::work(facts),
        cells::commits(facts),
        cells::check_state(facts.evidence.state),
        cells::scope(facts),
        cells::conflicts(facts),
        cells::last_activity(facts, view.now),
    ]
    .map(|(style, text)| (style, escape_controls(&text)))
}

/// It ends early where the window is too narrow for all of it.
fn summary(all: &[LaneStatus], width: usize) -> String {
    let number = |fits: &dyn Fn(&LaneStatus) -> bool| all.iter().filter(|it| fits(it)).count();
    let troubled = number(&|it| it.attention() == Attention::Trouble);
    let parts = [
        (
            BAD,
            troubled,
            if troubled == 1 {
                "needs you"
            } else {
                "need you"
            },
        ),
        (GOOD, number(&|it| Only::Ready.fits(it)), "ready"),
        (BAD, number(&|it| Only::Failed.fits(it)), "failed"),
        (BAD, number(&|it| Only::Conflicting.fits(it)), "conflicting"),
        (
            BAD,
            number(&|it| it.facts.verdict.dirty().is_none()),
            "unknown",
        ),
        (
            NOTABLE,
            number(&|it| it.facts.verdict.dirty() == Some(true)),
            "dirty",
        ),
        (GOOD, number(&|it| Only::Landed.fits(it)), "landed"),
    ];
    let lanes = count(all.len(), "lane");
    let (mut text, mut used) = (paint(HEADING, &lanes), lanes.len());
    let present = parts.into_iter().filter(|(_, number, _)| *number > 0);
    for (position, (style, number, state)) in present.enumerate() {
        let part = format!("{number} {state}");
        used += part.len() + ", ".len();
        if used <= width {
            text += if position == 0 { ": " } else { ", " };
            text += &paint(style, part);
        }
    }
    text + "\n"
}

impl<'a> Layout<'a> {
    /// Only the column of names gives way.
    fn of(rows: impl Iterator<Item = &'a Row> + Clone, width: usize) -> Self {
        let mut widths = rows.clone().fold([0; COLUMNS], |widths, cells| {
            std::array::from_fn(|column| widths[column].max(cells[column].1.width()))
        });
        let [lane, rest @ ..] = &mut widths;
        let room = width.saturating_sub(rest.iter().map(|it| it + GAP).sum());
        *lane = (*lane).min(room.max(HEADINGS[0].len()));
        let names = Vec::from_iter(rows.map(|row| row[0].1.as_str()));
        Self {
            cut_names: cut_apart(&names, *lane),
            widths,
        }
    }

    fn line(&self, [(style, name), cells @ ..]: &Row, subject: Option<&str>) -> String {
        let padded = |(style, text): (_, &str), width: usize| {
            paint(style, text) + &" ".repeat(width.saturating_sub(text.width()) + GAP)
        };
        let name = self.cut_names.get(name.as_str()).unwrap_or(name);
        let mut line = match name.width() <= self.widths[0] {
            true => padded((*style, name), self.widths[0]),
            false => format!(
                "{}\n{}",
                paint(*style, name),
                padded((PLAIN, ""), self.widths[0])
            ),
        };
        for ((style, text), width) in std::iter::zip(cells, &self.widths[1..]) {
            line += &padded((*style, text), *width);
        }
        line.extend(subject.map(|it| paint(QUIET, it)));
        format!("{}\n", line.trim_end())
    }
}
