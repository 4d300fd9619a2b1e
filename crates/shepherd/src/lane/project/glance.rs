//! Finds one lane's ledger without opening the project, for a hook that runs before every edit.

use super::{Lane, Project, ledgers, recording};
use crate::base::context::Context;
use crate::git::{Layout, Registration};
use crate::lane::records::{self, Copies, Record};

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
    // As a rule, one of the project's ledgers names the branch, and the rest need no parsing.
    let named = lanes[0]
        .branch()
        .and_then(|it| records::read_mentioning(&root, it.short()).ok());
    let mut named = named.unwrap_or_default();
    named.retain(|it| ledgers::fits_exactly(it, &lanes[0]));
    if let Some(record) = named.into_iter().next() {
        return Some(record);
    }
    ledgers::attach(&mut lanes, &root, &layout.top);
    lanes[0].record.take().or_else(|| {
        let copies = Copies::of(&context.home().ok()?, &layout.common_dir, &root);
        let mut fits = |it: &Record| ledgers::best_fit(it, lanes.iter_mut()).is_some_and(|it| it.1);
        copies.lost().ok()?.into_iter().find(|it| fits(it))
    })
}
