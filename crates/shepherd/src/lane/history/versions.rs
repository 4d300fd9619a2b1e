//! Follows a lane's files through the commits of its base, renames included.

use std::collections::{BTreeMap, BTreeSet};

use super::Historian;
use super::edit::Edit;
use super::fate::{self, Fate, Likeness};
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::git::{Delta, Object, Range};

type Changes = BTreeMap<GitPath, Delta>;

/// What a commit of the base made of a file.
#[derive(Clone, Copy)]
struct Version {
    object: Option<Object>,
    is_revert: bool,
}

impl Historian {
    /// What became of the `changes`, made at `fork`, on the way to `tip`. The list ends at the
    /// first change that the base never had.
    pub(super) fn fates(
        &self,
        changes: &Changes,
        fork: ObjectId,
        tip: ObjectId,
    ) -> Result<Vec<Fate>> {
        let versions = self.versions(changes, fork, tip)?;
        if versions.len() < changes.len() {
            return Ok(vec![Fate::Never]);
        }
        let mut fates = Vec::new();
        for (change, versions) in std::iter::zip(changes.values(), versions.values()) {
            fates.push(self.fate(*change, versions)?);
            if fates.last() == Some(&Fate::Never) {
                break;
            }
        }
        Ok(fates)
    }

    fn fate(&self, change: Delta, versions: &[Version]) -> Result<Fate> {
        // Nothing before the last exact copy matters.
        let last_copy = versions.iter().rposition(|it| it.object == change.after);
        let versions = &versions[last_copy.unwrap_or(0)..];
        let by_id = |version: &Version| match version.object {
            object if object == change.after => Some(Likeness::HasChange),
            object if object == change.before => Some(Likeness::LacksChange),
            None => Some(Likeness::Other),
            Some(_) => None,
        };
        let mut likenesses: Vec<_> = versions.iter().map(by_id).collect();
        if change.after.is_some()
            && likenesses.contains(&None)
            && let [Some(old), Some(new)] = &self.texts(&[change.before, change.after])?[..]
        {
            let edit = Edit::between(old, new);
            let mode = |object: Option<Object>| object.map(|it| it.mode);
            let has_mode =
                |it| mode(change.before) == mode(change.after) || mode(it) == mode(change.after);
            let objects: Vec<_> = versions.iter().map(|it| it.object).collect();
            let (mut previous, mut rest) = (Some(old.clone()), likenesses.iter_mut().zip(&objects));
            self.read_texts(&objects, |text| {
                if let Some(((likeness @ None, object), text)) = rest.next().zip(text.as_ref())
                    && has_mode(*object)
                {
                    *likeness = Some(fate::liken(&edit, old, previous.as_deref(), text));
                }
                previous = text;
            })?;
        }
        let likenesses = likenesses
            .into_iter()
            .map(|it| it.unwrap_or(Likeness::Other));
        Ok(fate::follow(
            likenesses.zip(versions.iter().map(|it| it.is_revert)),
        ))
    }

    /// Oldest first, by the lane's name for the file. A file that no commit touched is left out.
    fn versions<'a>(
        &self,
        changes: &'a Changes,
        fork: ObjectId,
        tip: ObjectId,
    ) -> Result<BTreeMap<&'a GitPath, Vec<Version>>> {
        let mut names: BTreeSet<_> = changes.keys().cloned().collect();
        // Each rename brings a name that the log did not cover.
        loop {
            let (known, mut versions) = (names.len(), BTreeMap::<_, Vec<_>>::new());
            let mut followed: BTreeMap<_, _> =
                changes.iter().map(|it| (it.0.clone(), it)).collect();
            for commit in self
                .store
                .log(tip, Range::LineAfter(fork), &Vec::from_iter(&names))?
            {
                let mut renames = None;
                let touched = commit
                    .files
                    .iter()
                    .filter_map(|it| Some((it, *followed.get(it.0)?)));
                for ((path, delta), (origin, change)) in Vec::from_iter(touched) {
                    let mut object = delta.after;
                    if object.is_none() && change.after.is_some() {
                        let renames = match &renames {
                            Some(renames) => renames,
                            None => renames.insert(self.store.renames_in(commit.id)?),
                        };
                        if let Some(to) = renames.get(path) {
                            object = commit.files.get(to).and_then(|it| it.after);
                            names.insert(to.clone());
                            followed.remove(path);
                            followed.insert(to.clone(), (origin, change));
                        }
                    }
                    let is_revert = commit.is_revert;
                    versions
                        .entry(origin)
                        .or_default()
                        .push(Version { object, is_revert });
                }
            }
            if names.len() == known {
                return Ok(versions);
            }
        }
    }
}
