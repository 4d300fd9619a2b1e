//! Whether the base has a lane's content and, if not, what a merge would do.

use borsh::{BorshDeserialize, BorshSerialize};

use super::{Conflict, Historian, History, Standing, fate, overlap};
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::git::{Delta, Diff, Merge, Range, advice};

/// What is kept from one board to the next, which saves the merge and the base's log.
#[derive(BorshSerialize, BorshDeserialize)]
enum Kept {
    Integrated,
    Mergeable,
    Conflicting(Vec<GitPath>),
}

impl Historian {
    pub(super) fn remembered_standing(
        &self,
        history: &History,
        is_criss_cross: bool,
    ) -> Result<Standing> {
        let question = ("standing", history.base.commit, history.head);
        let mut is_final = true;
        let standing = match self.store.recall(&question) {
            Some(Kept::Integrated) => return Ok(Standing::Integrated),
            Some(Kept::Mergeable) => return Ok(Standing::Mergeable),
            Some(Kept::Conflicting(paths)) => {
                return Ok(Standing::Conflicting(Conflict {
                    with: history.base.clone(),
                    paths,
                    is_stale: false,
                }));
            }
            None => self.standing(history, is_criss_cross, &mut is_final)?,
        };
        let kept = match &standing {
            _ if !is_final => return Ok(standing),
            Standing::Integrated => Kept::Integrated,
            Standing::Mergeable => Kept::Mergeable,
            Standing::Conflicting(conflict) => Kept::Conflicting(conflict.paths.clone()),
            Standing::Unknown(_) => return Ok(standing),
        };
        self.store.keep(&question, &kept);
        Ok(standing)
    }

    /// `is_final` is cleared if the answer may change once a partial clone has fetched more.
    fn standing(
        &self,
        history: &History,
        is_criss_cross: bool,
        is_final: &mut bool,
    ) -> Result<Standing> {
        let (base, ours) = (history.base.commit, &history.changed);
        let theirs = self.diff(history.fork, base)?;
        let mut contested = ours.files.clone();
        contested.retain(|path, delta| theirs.files.get(path) != Some(delta));
        let is_agreed = contested.is_empty() && !self.deletes_what_was_renamed(history, &theirs)?;
        // With one fork, the two differences often settle the matter without a merge.
        let (standing, affected) = if is_agreed && !is_criss_cross {
            return Ok(Standing::Integrated);
        } else if !is_criss_cross && !overlap::may_conflict(ours, &theirs) {
            (Standing::Mergeable, None)
        } else {
            // Git calls it a conflict that a new file belongs in a folder that has moved.
            let is_relocated = |path: &GitPath| {
                let is_added = |object| {
                    (contested.values()).any(|it| it.before.is_none() && it.after == object)
                };
                !ours.files.contains_key(path)
                    && theirs.files.get(path).is_some_and(|it| is_added(it.after))
            };
            let (tree, paths) = match self.merge(base, history.head)? {
                Merge::Clean(tree) => (tree, None),
                Merge::Conflict(tree, paths) => (tree, Some(paths)),
            };
            let is_harmless = |paths: &Vec<_>| !paths.is_empty() && paths.iter().all(is_relocated);
            if paths.as_ref().is_none_or(is_harmless) && tree == self.store.tree_of(base)? {
                return Ok(Standing::Integrated);
            }
            let conflict = paths.map(|paths| Conflict {
                with: history.base.clone(),
                paths,
                is_stale: false,
            });
            (
                conflict.map_or(Standing::Mergeable, Standing::Conflicting),
                Some(tree),
            )
        };
        // The base may have taken the work and changed it since, which only its log can show.
        let is_untouched = |(path, delta): (&GitPath, &Delta)| {
            delta.before.is_some() && !theirs.files.contains_key(path)
        };
        if history.behind == 0 || contested.is_empty() || contested.iter().any(is_untouched) {
            return Ok(standing);
        }
        if let Some(merged) = affected {
            let changes = self.simulation()?.diff(base, merged)?.files;
            let conflicts = match &standing {
                Standing::Conflicting(conflict) => &conflict.paths[..],
                _ => &[],
            };
            let is_gone = |path| theirs.files.get(path).is_none_or(|it| it.after.is_none());
            let doubtful =
                |path| changes.contains_key(path) || conflicts.contains(path) || is_gone(path);
            let doubtful: Vec<_> = ours.files.keys().filter(|path| doubtful(*path)).collect();
            contested.retain(|path, _| doubtful.binary_search(&path).is_ok());
        }
        let others_are_held = contested.len() < ours.files.len();
        let fates = self.fates(&contested, history.fork, base);
        *is_final = fates.is_ok();
        match fates {
            Ok(fates) if !fates.is_empty() && fate::has_landed(&fates, others_are_held) => {
                Ok(Standing::Integrated)
            }
            Err(stop) if stop.is_cancellation() => Err(stop),
            // A partial clone may lack old versions. Work that landed and was edited since would
            // conflict, so only a clean merge can be believed without them.
            Err(problem) if standing != Standing::Mergeable => {
                let may_be_renamed = |it| theirs.files.get(it).is_none_or(|it| it.after.is_none());
                let paths = match contested.keys().any(may_be_renamed) {
                    true => Vec::new(),
                    false => Vec::from_iter(contested.keys().cloned()),
                };
                let fetch =
                    advice::fetch_versions(self.store.common_dir(), history.fork, base, &paths);
                Ok(Standing::Unknown(problem.try_running(fetch)))
            }
            _ => Ok(standing),
        }
    }

    /// A lane that only deletes files seems to agree with a base that has renamed them. Any other
    /// change that the base shares shows that the base did take the lane.
    fn deletes_what_was_renamed(&self, history: &History, theirs: &Diff) -> Result<bool> {
        let ours = &history.changed.files;
        if ours.is_empty()
            || ours.values().any(|it| it.after.is_some())
            || theirs.files.values().all(|it| it.before.is_some())
        {
            return Ok(false);
        }
        let (base, paths) = (history.base.commit, Vec::from_iter(ours.keys()));
        for commit in self
            .store
            .log(base, Range::LineAfter(history.fork), &paths)?
        {
            let renames = self.store.renames_in(commit.id)?;
            if paths.iter().any(|path| renames.contains_key(*path)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
