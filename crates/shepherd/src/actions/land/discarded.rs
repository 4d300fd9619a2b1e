//! Finds commits that would land although the lane that made them has let them go.
//!
//! A stack takes such a commit as handed over to the lane that still has it. Git cannot tell that
//! from a commit that was thrown away, so the user is told.

use std::collections::HashSet;

use super::Refusal;
use crate::base::error::{Code, Diagnostic, Result};
use crate::base::object_id::ObjectId;
use crate::git::{Tip, advice};
use crate::lane::project::{Lane, Project};
use crate::lane::status::LaneStatus;

pub(super) fn warnings(
    project: &Project,
    target: &Tip,
    rows: &[LaneStatus],
) -> Result<Vec<Refusal>> {
    let store = &project.store;
    let reflogs = store.reflogs(&Vec::from_iter(
        project.lanes.iter().filter_map(Lane::own_branch),
    ))?;
    let made_by = |lane: &Lane| -> HashSet<ObjectId> {
        let entries = lane.own_branch().and_then(|it| reflogs.get(it));
        let commits = entries
            .into_iter()
            .flatten()
            .filter(|it| it.subject.starts_with("commit"));
        commits.map(|it| it.commit).collect()
    };
    let (mut warnings, mut holders) = (Vec::new(), vec![target.commit]);
    for row in rows {
        let (lane, Some(head)) = (&row.facts.lane, row.facts.head) else {
            continue;
        };
        let (mut borrowed, own) = (store.graph_beyond(&[head], &holders)?, made_by(lane));
        borrowed.retain(|it| !own.contains(&it.id));
        holders.push(head);
        for maker in &project.lanes {
            let made = made_by(maker);
            let newest = borrowed.iter().rfind(|it| made.contains(&it.id));
            let Some((commit, tip)) = newest.map(|it| it.id).zip(maker.registration.head) else {
                continue;
            };
            if !store.graph_beyond(&[commit], &[tip])?.is_empty() {
                let message = format!(
                    "brings {commit:.12}, which {} made and no longer has",
                    maker.name
                );
                let show = advice::show_commits(lane.path(), target.commit, commit);
                warnings.push(Refusal::of(
                    lane,
                    Diagnostic::new(Code::Stacked, message).try_running(show),
                ));
            }
        }
    }
    Ok(warnings)
}
