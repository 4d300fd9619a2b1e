//! Follows a lane's files through the commits of its base, renames included.

use std::collections::{BTreeMap, BTreeSet};

use super::Historian;
use super::fate::{self, Fate, Likener, Likeness};
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::base::object_id::ObjectId;
use crate::git::{Delta, Object, Range};

type Changes = BTreeMap<GitPath, Delta>;

/// What one commit did to a file.
#[derive(Clone, Copy)]
struct Step {
    delta: Delta,
    is_revert: bool,
}

/// What a range of commits did to a file, oldest first.
struct Trail {
    steps: Vec<Step>,
    last_name: GitPath,
}

impl Step {
    fn plain(delta: Delta) -> Self {
        Self {
            delta,
            is_revert: false,
        }
    }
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
        let trails = self.trails(changes, tip, Range::LineAfter(fork))?;
        if trails.values().any(|it| it.steps.is_empty()) {
            return Ok(vec![Fate::Never]);
        }
        let mut fates = Vec::new();
        for ((path, change), trail) in std::iter::zip(changes, trails.values()) {
            fates.push(match self.fate(*change, &trail.steps)? {
                Fate::Never => self.fate_off_the_line(path, *change, trail, [fork, tip])?,
                fate => fate,
            });
            if fates.last() == Some(&Fate::Never) {
                break;
            }
        }
        Ok(fates)
    }

    /// What became of the `changes` between `holder`, which has them, and its descendant `tip`.
    pub(super) fn fates_since(
        &self,
        changes: &Changes,
        holder: ObjectId,
        tip: ObjectId,
    ) -> Result<Vec<Fate>> {
        let trails = self.trails(changes, tip, Range::Descendants(holder))?;
        let in_the_end = self.diff(holder, tip)?;
        let fate = |(change, trail): (&Delta, Trail)| {
            let mut steps = [&[Step::plain(*change)], &trail.steps[..]].concat();
            // A merge that discards its second parent's version shows no change of its own.
            let before = steps.last().and_then(|it| it.delta.after);
            let end = in_the_end.files.get(&trail.last_name);
            let end = end.filter(|it| it.after != before);
            steps.extend(end.map(|it| Step::plain(Delta { before, ..*it })));
            self.fate(*change, &steps)
        };
        (changes.values().zip(trails.into_values()))
            .map(fate)
            .collect()
    }

    /// A merge, as by `git pull`, can bring both the change and later edits of the same lines.
    fn fate_off_the_line(
        &self,
        path: &GitPath,
        change: Delta,
        line: &Trail,
        [fork, tip]: [ObjectId; 2],
    ) -> Result<Fate> {
        let commits = self.store.log(tip, Range::Beyond(&[fork]), &[path])?;
        let (commits, steps): (Vec<_>, Vec<_>) = (commits.iter())
            .filter_map(|it| Some((it.id, Step::plain(*it.files.get(path)?))))
            .filter(|(_, step)| !line.steps.iter().any(|it| it.delta == step.delta))
            .unzip();
        let likenesses = self.likenesses(change, &steps)?;
        let Some(holder) = likenesses.iter().rposition(|it| *it == Likeness::HasChange) else {
            return Ok(Fate::Never);
        };
        let changes = Changes::from([(path.clone(), change)]);
        let mut fates = self.fates_since(&changes, commits[holder], tip)?;
        Ok(fates.pop().unwrap_or(Fate::Never))
    }

    fn fate(&self, change: Delta, steps: &[Step]) -> Result<Fate> {
        // Nothing before the last exact copy matters.
        let last_copy = steps.iter().rposition(|it| it.delta.after == change.after);
        let steps = &steps[last_copy.unwrap_or(0)..];
        let likenesses = self.likenesses(change, steps)?.into_iter();
        Ok(fate::follow(
            likenesses.zip(steps.iter().map(|it| it.is_revert)),
        ))
    }

    fn likenesses(&self, change: Delta, steps: &[Step]) -> Result<Vec<Likeness>> {
        let by_id = |step: &Step| match step.delta.after {
            object if object == change.after => Some(Likeness::HasChange),
            object if object == change.before => Some(Likeness::LacksChange),
            None => Some(Likeness::Other),
            Some(_) => None,
        };
        let mut likenesses: Vec<_> = steps.iter().map(by_id).collect();
        if change.after.is_some()
            && likenesses.contains(&None)
            && let [Some(old), Some(new)] = &self.texts(&[change.before, change.after])?[..]
        {
            let mode = |object: Option<Object>| object.map(|it| it.mode);
            let has_mode =
                |it| mode(change.before) == mode(change.after) || mode(it) == mode(change.after);
            // Each version is read once, with the number of the step that made it.
            let (mut objects, mut makers) = (Vec::new(), Vec::new());
            for (number, Step { delta, .. }) in steps.iter().enumerate() {
                if objects.last() != Some(&delta.before) {
                    objects.push(delta.before);
                    makers.push(None);
                }
                objects.push(delta.after);
                makers.push(has_mode(delta.after).then_some(number));
            }
            let (mut likener, mut makers) = (Likener::new(old, new), makers.into_iter());
            let mut previous: Option<Vec<u8>> = None;
            self.read_texts(&objects, |text| {
                if let Some((number, text)) = makers.next().flatten().zip(text.as_ref()) {
                    let by_text = likener.liken(previous.as_deref().unwrap_or(text), text);
                    likenesses[number].get_or_insert(by_text);
                }
                previous = text;
            })?;
        }
        let or_other = |it: Option<Likeness>| it.unwrap_or(Likeness::Other);
        Ok(likenesses.into_iter().map(or_other).collect())
    }

    /// One for each of the `changes`, by the lane's name for the file.
    fn trails<'a>(
        &self,
        changes: &'a Changes,
        tip: ObjectId,
        range: Range<'_>,
    ) -> Result<BTreeMap<&'a GitPath, Trail>> {
        let mut names: BTreeSet<_> = changes.keys().cloned().collect();
        // Each rename brings a name that the log did not cover.
        loop {
            let start = |path: &'a GitPath| {
                let (steps, last_name) = (Vec::new(), path.clone());
                (path, Trail { steps, last_name })
            };
            let (known, mut trails) = (names.len(), BTreeMap::from_iter(changes.keys().map(start)));
            let mut followed: BTreeMap<_, _> =
                changes.iter().map(|it| (it.0.clone(), it)).collect();
            for commit in self.store.log(tip, range, &Vec::from_iter(&names))? {
                let mut renames = None;
                let touched = commit
                    .files
                    .iter()
                    .filter_map(|it| Some((it, *followed.get(it.0)?)));
                for ((path, delta), (origin, change)) in Vec::from_iter(touched) {
                    let Some(trail) = trails.get_mut(origin) else {
                        continue;
                    };
                    let mut delta = *delta;
                    if delta.after.is_none() && change.after.is_some() {
                        let renames = match &renames {
                            Some(renames) => renames,
                            None => renames.insert(self.store.renames_in(commit.id)?),
                        };
                        if let Some(to) = renames.get(path) {
                            delta.after = commit.files.get(to).and_then(|it| it.after);
                            trail.last_name = to.clone();
                            names.insert(to.clone());
                            followed.remove(path);
                            followed.insert(to.clone(), (origin, change));
                        }
                    }
                    let is_revert = commit.is_revert;
                    trail.steps.push(Step { delta, is_revert });
                }
            }
            if names.len() == known {
                return Ok(trails);
            }
        }
    }
}
