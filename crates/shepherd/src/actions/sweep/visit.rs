//! Judges one lane and, if the sweep is for real, acts on what it has just seen.

use std::collections::HashSet;
use std::time::Duration;

use super::rules::{self, Facts, Progress, Reason};
use super::{Action, Request, SweptLane};
use crate::actions::remove::{self, Ending, Refusal};
use crate::base::error::{Code, Error, Result};
use crate::base::fs::{self, Kind, Sighting};
use crate::lane::holdings::{Caches, Holdings, Role};
use crate::lane::project::{Condition, Lane, Project};
use crate::lane::status::Board;

pub(super) struct Visitor<'a> {
    pub project: &'a Project,
    pub request: &'a Request,
    pub board: Board<'a>,
    pub caches: Caches,
    /// The lanes that the command was given, or was started in.
    pub current: Vec<&'a Lane>,
}

impl Visitor<'_> {
    pub fn visit(&self, lane: &Lane, acts: bool) -> SweptLane {
        let mut row = SweptLane::left(lane, &[]);
        if lane.is_main || self.board.is_shared_branch(lane) {
            row.reasons.push(Reason::MainCheckout.to_string());
        } else if self.board.is_base_of_others(lane) {
            row.reasons.push(Reason::BaseOfOthers.to_string());
        } else if self.current.iter().any(|it| it.path() == lane.path()) {
            row.reasons.push(Reason::CurrentLane.to_string());
        } else if let Err(problem) = self.examine(lane, acts, &mut row) {
            row.has_failed = acts;
            row.object(&[problem]);
        }
        row
    }

    fn examine(&self, lane: &Lane, acts: bool, row: &mut SweptLane) -> Result<()> {
        let project = self.project;
        let holdings = Holdings::of(project, lane, &self.caches)?;
        if let Some(doubt) = holdings
            .doubts
            .first()
            .or(lane.incomplete.as_ref().filter(|_| !holdings.is_gone()))
        {
            return Err(doubt.clone());
        } else if holdings.condition == Condition::HalfMade {
            return project.open_lane(lane).map(drop);
        } else if holdings.start.head.branch() != lane.branch() {
            return Err(Error::new(
                Code::ChangedDuringCheck,
                "it switched branches during the sweep",
            ));
        }
        let facts = self.facts(lane, &holdings)?;
        let (is_finished, reasons) = rules::decide(facts, self.request.idle);
        row.reasons = reasons.iter().map(ToString::to_string).collect();
        let may_empty = self
            .request
            .caches
            .is_some_and(|limit| facts.quiet_for >= limit);
        if !is_finished && !may_empty {
            return Ok(());
        }

        let mut refusals = remove::refusals(project, lane, &holdings)?;
        let is_out_of_bounds = |it: &Refusal| it.is_occupant() || matches!(it, Refusal::Unknown(_));
        let may_empty = may_empty && !refusals.iter().any(is_out_of_bounds);
        if !is_finished {
            refusals.retain(is_out_of_bounds);
            row.object(&Vec::from_iter(
                refusals.iter().map(|it| it.explain(project, lane)),
            ));
        } else if let Err(problems) = self.remove(lane, &holdings, refusals, acts, row) {
            row.object(&problems);
        }
        if row.action == Action::Leave && may_empty {
            let contents = cache_contents(&holdings);
            if acts {
                fs::delete_seen(lane.path(), &contents)?;
            }
            row.empties_caches = contents.iter().any(|it| it.kind != Kind::Folder);
            row.bytes = fs::space_of(contents);
        }
        Ok(())
    }

    fn remove(
        &self,
        lane: &Lane,
        holdings: &Holdings,
        mut refusals: Vec<Refusal>,
        acts: bool,
        row: &mut SweptLane,
    ) -> Result<(), Vec<Error>> {
        let project = self.project;
        let explain =
            |all: &[Refusal]| Vec::from_iter(all.iter().map(|it| it.explain(project, lane)));
        // A detached HEAD may be held only by a lane that this sweep has removed.
        let needs_none = refusals.is_empty() && lane.branch().is_some();
        let draft = match remove::cover(project, lane, holdings, &mut refusals) {
            Ok(None) => return Err(explain(&refusals)),
            Ok(draft) => draft,
            Err(problem)
                if problem.code == Code::TooLarge
                    && needs_none
                    && remove::worktree_has_last_trace(&holdings.repo).is_ok_and(|it| !it) =>
            {
                row.reasons.push(Reason::NeedsNoSnapshot.to_string());
                None
            }
            Err(problem) => return Err(vec![problem]),
        };
        let may_go = |branch| {
            draft.is_some()
                || remove::branch_has_last_trace(&holdings.repo, branch).is_ok_and(|it| !it)
        };
        let head = (holdings.start.head.commit()).filter(|_| lane.branch().is_some_and(may_go));
        let delete_branch =
            head.and_then(|head| remove::branch_deletion(project, &self.board, lane, head));
        if acts {
            row.has_failed = true;
            let saved = draft
                .map(|it| it.store())
                .transpose()
                .map_err(|it| vec![it])?;
            row.snapshot = saved.map(|it| it.id);
            match remove::delete(project, lane, holdings).map_err(|it| vec![it])? {
                Ending::Removed => row.has_failed = false,
                Ending::Remains(problem) => row.object(&[problem]),
                Ending::Refused(late) => return Err(explain(&late)),
            }
        }
        row.action = Action::Remove;
        row.bytes = fs::space_of(&holdings.census.entries);
        row.delete_branch = delete_branch.map(|it| it.to_string());
        Ok(())
    }

    fn facts(&self, lane: &Lane, holdings: &Holdings) -> Result<Facts> {
        if holdings.is_gone() {
            return Ok(Facts {
                is_gone: true,
                ..Facts::default()
            });
        }
        let head = holdings.start.head.commit();
        let progress = match head
            .map(|it| self.board.progress(lane, &holdings.repo, it))
            .transpose()?
        {
            Some((_, true)) => Progress::Landed,
            Some((history, false)) if history.ahead > 0 => Progress::Open,
            _ => Progress::NoCommits,
        };
        let is_asked = self.request.idle.or(self.request.caches).is_some();
        Ok(Facts {
            is_gone: false,
            progress,
            changes: count_work(holdings, self.project.main()),
            quiet_for: is_asked
                .then(|| quiet_for(lane, holdings))
                .transpose()?
                .unwrap_or_default(),
        })
    }
}

/// A cache is no work even if Git does not ignore it. Nor is a link that shares the main checkout's files.
fn count_work(holdings: &Holdings, main: Option<&Lane>) -> usize {
    let top = holdings.repo.top();
    let is_shared = |link: &Sighting| {
        let target = top.join(&link.path).canonicalize().ok();
        (target.zip(main))
            .is_some_and(|(it, main)| it.starts_with(main.path()) && !it.starts_with(top))
    };
    let is_litter = |(entry, role): &(&Sighting, Role)| match role {
        Role::Cache | Role::InCache => true,
        Role::Untracked => entry.kind == Kind::Symlink && is_shared(entry),
        _ => false,
    };
    let litter = holdings.entries().filter(is_litter);
    let litter: HashSet<_> = litter.map(|(it, _)| it.path.as_path()).collect();
    (holdings.changes.iter())
        .filter(|it| !(it.kind.is_untracked() && litter.contains(it.exact_path.as_path())))
        .count()
}

/// A build is no edit. The `.git` file dates from the lane's creation, and a folder tells of a deletion.
fn quiet_for(lane: &Lane, holdings: &Holdings) -> Result<Duration> {
    let is_edit = |(entry, role): &(&Sighting, Role)| match role {
        Role::Cache | Role::InCache | Role::Foreign => false,
        Role::GitDir | Role::InRepository if entry.path.iter().any(|it| it == ".git") => {
            entry.path == std::path::Path::new(".git")
        }
        _ => true,
    };
    let mut times = Vec::from_iter(
        holdings
            .entries()
            .filter(is_edit)
            .map(|(it, _)| it.touched_at()),
    );
    let top = fs::look(lane.path())?.and_then(|it| it.modified().ok());
    times.extend(top.and_then(|it| jiff::Timestamp::try_from(it).ok()));
    for (_, repo) in holdings.tracked.repositories(&holdings.repo) {
        // Git rounds its times down to the second.
        let moved = repo.head_moved_at()?;
        times.extend(moved.and_then(|it| it.checked_add(Duration::from_secs(1)).ok()));
    }
    let now = holdings.repo.context().now();
    let quiet = now.duration_since(times.into_iter().max().unwrap_or(now));
    Ok(quiet.try_into().unwrap_or_default())
}

/// A cache's own folder stays, so that emptying it is no edit. So does what makes it a cache.
fn cache_contents(holdings: &Holdings) -> Vec<&Sighting> {
    let tops: HashSet<_> = holdings
        .with_role(Role::Cache)
        .map(|it| it.path.as_path())
        .collect();
    let is_marker = |entry: &Sighting| {
        entry.path.parent().is_some_and(|it| tops.contains(it))
            && [".gitignore", "CACHEDIR.TAG"]
                .iter()
                .any(|it| entry.path.ends_with(it))
    };
    holdings
        .with_role(Role::InCache)
        .filter(|it| !is_marker(it))
        .collect()
}
