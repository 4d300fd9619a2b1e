//! Gives a task's parameters their folders and values.

use std::path::{Path, PathBuf};

use super::declaration::variable;
use super::tree::Tree;
use super::{Grant, Task};
use crate::base::error::{Code, Error, Result};
use crate::base::fs;

/// A task whose every parameter has a value, and whose folders are disjoint.
#[derive(Clone, Debug)]
pub struct Bound {
    pub(super) task: Task,
    pub(super) roots: Vec<Root>,
    pub(super) arguments: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub(super) struct Root {
    pub name: String,
    pub grant: Grant,
    /// Canonical and UTF-8.
    pub path: PathBuf,
}

impl Task {
    pub(crate) fn bind_folders(
        &self,
        folders: impl IntoIterator<Item = (impl Into<String>, impl Into<PathBuf>)>,
        arguments: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Result<Bound> {
        self.check()?;
        let declared: Vec<_> = self.grants.iter().map(|(name, _)| name.clone()).collect();
        let paths: Vec<PathBuf> = in_declared_order("binding", &declared, folders)?;
        let values: Vec<String> = in_declared_order("argument", &self.arguments, arguments)?;

        let mut roots: Vec<Root> = Vec::new();
        for ((name, grant), path) in std::iter::zip(self.grants.clone(), paths) {
            let path = folder(&path)?;
            check_disjoint(&format!("the binding {name}"), &path, &roots)?;
            if grant == Grant::ReadWrite {
                check_outside_git_dir(&path)?;
            }
            roots.push(Root { name, grant, path });
        }
        Ok(Bound {
            task: self.clone(),
            roots,
            arguments: std::iter::zip(self.arguments.clone(), values).collect(),
        })
    }
}

/// The canonical path of a folder that exists.
pub(super) fn folder(path: &Path) -> Result<PathBuf> {
    match fs::canonical(path)? {
        real if !real.is_dir() => Err(Error::new(Code::InvalidValue, "is not a folder").at(path)),
        real if real.to_str().is_none() => Err(Error::not_utf8(real)),
        real => Ok(real),
    }
}

/// A hook or a setting written there would later run outside the jail.
pub(super) fn check_outside_git_dir(folder: &Path) -> Result<()> {
    match Tree::at(folder).is_in_git_dir(Path::new("")) {
        true => Err(Error::new(
            Code::InvalidValue,
            "is inside a Git directory, which a task may not write",
        )
        .at(folder)),
        false => Ok(()),
    }
}

/// Every path must belong to one grant at most, or two grants would compete.
pub(super) fn check_disjoint(what: &str, path: &Path, roots: &[Root]) -> Result<()> {
    match roots
        .iter()
        .find(|root| root.path.starts_with(path) || path.starts_with(&root.path))
    {
        None => Ok(()),
        Some(Root {
            name, path: other, ..
        }) => {
            let message = format!("{what} overlaps the binding {name}, at {}", other.display());
            Err(Error::new(Code::Overlap, message).at(path))
        }
    }
}

fn in_declared_order<T>(
    kind: &str,
    declared: &[String],
    given: impl IntoIterator<Item = (impl Into<String>, impl Into<T>)>,
) -> Result<Vec<T>> {
    let invalid = |message| Error::new(Code::InvalidValue, message);
    let mut values: Vec<Option<T>> = declared.iter().map(|_| None).collect();
    for (name, value) in given {
        let name = name.into();
        let slot =
            std::iter::zip(declared, &mut values).find(|(it, _)| variable(it) == variable(&name));
        let Some((_, slot)) = slot else {
            let known = if declared.is_empty() {
                "none".to_owned()
            } else {
                declared.join(", ")
            };
            return Err(invalid(format!(
                "the {kind} {name:?} is unknown; the task has: {known}"
            )));
        };
        if slot.replace(value.into()).is_some() {
            return Err(invalid(format!("the {kind} {name:?} is given twice")));
        }
    }
    let filled = std::iter::zip(declared, values);
    filled
        .map(|(name, value)| {
            value.ok_or_else(|| invalid(format!("the {kind} {name:?} is missing")))
        })
        .collect()
}
