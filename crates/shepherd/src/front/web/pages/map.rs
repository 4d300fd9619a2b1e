//! Lays out the board's picture: a tree of the stacks, beside a column for each overlap.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::base::text::first_few;
use crate::front::cutting::cut_apart;
use crate::front::web::live::Sight;
use crate::lane::status::{Overlap, overlaps};

const MAX_COLUMNS: usize = 40;
const LABEL_WIDTH: usize = 26;

#[derive(Serialize)]
pub struct Map<'a> {
    rows: Vec<Node<'a>>,
    columns: Vec<Column<'a>>,
    /// The overlaps that have no column.
    left_out: usize,
}

#[derive(Debug, PartialEq, Serialize)]
struct Node<'a> {
    name: &'a str,
    /// The name, cut short unless it would then look like another.
    label: String,
    depth: usize,
    /// The row of what the lane is built on.
    parent: Option<usize>,
}

#[derive(Serialize)]
struct Column<'a> {
    is_conflict: bool,
    lanes: Vec<&'a str>,
    /// In order.
    rows: Vec<usize>,
    files: String,
}

impl<'a> Map<'a> {
    /// A lane that meets no other is left out.
    pub fn of(sight: &'a Sight) -> Self {
        let lanes = Vec::from_iter(sight.statuses().map(|it| &it.facts));
        let mut overlaps = overlaps(&lanes);
        let left_out = overlaps.drain(overlaps.len().min(MAX_COLUMNS)..).count();
        let mut shown = BTreeSet::from_iter(overlaps.iter().flat_map(|it| &it.lanes).copied());
        let mut parents = BTreeMap::new();
        for facts in lanes.iter().filter(|it| !it.is_base) {
            let (name, below) = (facts.lane.name.as_str(), facts.stack.stacked_on());
            shown.extend(below.map(|_| name));
            let parent = below.or(facts.base.as_ref().map(|it| &it.name));
            parents.extend(parent.map(|it| (name, it.short())));
        }
        let rows = tree(shown, &parents);
        let column = |overlap: Overlap<'a>| Column {
            is_conflict: overlap.is_conflict,
            rows: (0..rows.len())
                .filter(|it| overlap.lanes.contains(rows[*it].name))
                .collect(),
            lanes: overlap.lanes.into_iter().collect(),
            files: first_few(overlap.paths.iter()),
        };
        Self {
            columns: overlaps.into_iter().map(column).collect(),
            rows,
            left_out,
        }
    }
}

/// The `shown` names and all that they are built on, each after its parent.
fn tree<'a>(shown: BTreeSet<&'a str>, parents: &BTreeMap<&'a str, &'a str>) -> Vec<Node<'a>> {
    let mut lines = BTreeSet::new();
    for name in shown {
        let mut line = vec![name];
        // Two ledgers can name each other as their base.
        while let Some(parent) = parents.get(line[0]).filter(|it| !line.contains(it)) {
            line.insert(0, parent);
        }
        lines.extend((1..=line.len()).map(|length| line[..length].to_vec()));
    }
    let lines = Vec::from_iter(lines);
    let names = BTreeSet::from_iter(lines.iter().flatten().copied());
    let cut = cut_apart(&Vec::from_iter(names), LABEL_WIDTH);
    let node = |line: &Vec<&'a str>| {
        let (name, above) = line.split_last()?;
        Some(Node {
            name,
            label: cut.get(name).map_or(*name, String::as_str).to_owned(),
            depth: above.len(),
            parent: lines.iter().position(|it| it == above),
        })
    };
    lines.iter().filter_map(node).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(shown: &[&str], parents: &[(&str, &str)]) -> Vec<String> {
        let rows = tree(
            shown.iter().copied().collect(),
            &parents.iter().copied().collect(),
        );
        let draw = |it: &Node<'_>| format!("{}{} {:?}", "-".repeat(it.depth), it.label, it.parent);
        rows.iter().map(draw).collect()
    }

    #[test]
    fn a_lane_follows_what_it_is_built_on() {
        let parents = [("a", "z"), ("z", "main"), ("b", "main"), ("idle", "main")];
        assert_eq!(
            drawn(&["a", "b"], &parents),
            ["main None", "-b Some(0)", "-z Some(0)", "--a Some(2)"]
        );
    }

    #[test]
    fn no_two_labels_look_alike() {
        let names = [
            "agent/refactor-1-of-the-whole-parser",
            "agent/refactor-2-of-the-whole-parser",
            "agent/rewrite-all-of-the-old-lexer",
        ];
        let labels = [names[0], names[1], "agent/rewrite…he-old-lexer"];
        assert_eq!(drawn(&names, &[]), labels.map(|it| format!("{it} None")));
    }

    #[test]
    fn a_circle_of_bases_ends() {
        assert_eq!(
            drawn(&["a"], &[("a", "b"), ("b", "a")]),
            ["b None", "-a Some(0)"]
        );
    }
}
