//! A read-only view of what a task changed in one folder.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::record::{Binding, Change, Class, is_root};
use super::tree::{Node, is_folder};
use crate::base::text::display_path;

/// One read-write binding's changes. Paths are relative to its folder.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Changeset {
    /// The binding's name.
    pub name: String,
    /// Its real folder.
    pub root: PathBuf,
    /// Every file and symlink that selecting would add, edit or delete, and every folder whose
    /// change no such path implies. Bytes that are not UTF-8 are spelled `\xNN`.
    pub changed_paths: Vec<String>,
    /// What happened to each of them, in the same order.
    pub(crate) kinds: Vec<&'static str>,
    /// How many more changes Git ignores.
    pub ignored: usize,
    /// How many more lie inside a `.git`, and are never applied.
    pub withheld: usize,
}

impl Changeset {
    pub(super) fn of(binding: &Binding) -> Self {
        let of_class = |class| binding.leaves().filter(move |it| it.class == class);
        let spell = |path: &Path| {
            if is_root(path) {
                ".".to_owned()
            } else {
                display_path(path)
            }
        };
        let mut listed: Vec<_> = of_class(Class::Ordinary)
            .map(|it| (spell(&it.path), it.kind()))
            .collect();
        listed.sort();
        let (changed_paths, kinds) = listed.into_iter().unzip();
        Self {
            name: binding.name.clone(),
            root: binding.root.clone(),
            changed_paths,
            kinds,
            ignored: of_class(Class::Ignored).count(),
            withheld: of_class(Class::Git).count(),
        }
    }
}

impl Binding {
    /// The changes, less each folder that only comes or goes with its content.
    pub(super) fn leaves(&self) -> impl Iterator<Item = &Change> {
        let next = self.changes.iter().skip(1).map(Some).chain([None]);
        let is_implied = |change: &Change, next: Option<&Change>| {
            change.only_adds_or_removes_a_folder()
                && next.is_some_and(|it| it.path.starts_with(&*change.path))
        };
        std::iter::zip(&self.changes, next)
            .filter(move |(it, next)| !is_implied(it, *next))
            .map(|(it, _)| it)
    }
}

impl Change {
    pub(super) fn only_adds_or_removes_a_folder(&self) -> bool {
        (is_folder(&self.before) && self.after.is_none())
            || (self.before.is_none() && is_folder(&self.after))
    }

    fn kind(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "added",
            (_, None) => "deleted",
            (Some(Node::Folder { .. }), Some(Node::Folder { .. })) => "mode",
            (Some(old), Some(new))
                if std::mem::discriminant(old) != std::mem::discriminant(new) =>
            {
                "type_changed"
            }
            _ => "modified",
        }
    }
}
