//! Finds one lane's ledger without opening the project, for a hook that runs before every edit.

use super::{Lane, Project, ledgers, recording};
use crate::base::context::Context;
use crate::git::{Layout, Registration};
use crate::lane::records::{Copies, Record};

/// The ledger of a linked worktree, or the copy of one that has been deleted.
pub(crate) fn record_of(context: &Context, layout: &Layout) -> Option<Record> {
    if !layout.has_readable_head() {
        let project = Project::open(context, &layout.top).ok()?;
        return project.lane_at(&layout.top).ok()?.record.clone();
    }
    let registration = Registration {
        path: layout.top.clone(),
        branch: layout.own_branch(),
        ..Registration::default()
    };
    let mut lanes = [Lane::new(registration, false)];
    let root = recording::records_home(&lanes, &layout.common_dir);
    ledgers::attach(&mut lanes, &root, &layout.top);
    lanes[0].record.take().or_else(|| {
        let copies = Copies::of(&context.home().ok()?, &layout.common_dir, &root);
        let mut fits = |it: &Record| ledgers::best_fit(it, lanes.iter_mut()).is_some_and(|it| it.1);
        copies.lost().ok()?.into_iter().find(|it| fits(it))
    })
}
