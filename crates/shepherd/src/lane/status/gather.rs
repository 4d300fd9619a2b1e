//! Gathers the facts about lanes, and shares between them whatever they have in common.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::activity::Activity;
use super::facts::Checkout;
use super::stack::Stacks;
use super::{Facts, LaneStatus, Notice, Overview, Pulls, Scope, readiness};
use crate::base::cache::Digest;
use crate::base::error::{Problems, Result};
use crate::base::logging::Timer;
use crate::base::object_id::ObjectId;
use crate::base::scheduler::Memo;
use crate::git::{Branches, PlainStatus, ReflogEntry, Repository, Tip};
use crate::inspect::{self, Baseline, Change, ChangeKind, Checked, Memory, Verdict};
use crate::lane::evidence::{Content, Evidence, ProjectConfig, Receipts};
use crate::lane::history::{Historian, History, Standing};
use crate::lane::holdings::{Caches, may_need_snapshot};
use crate::lane::project::{Base, Lane, Project};
use crate::lane::records::Field;

/// How much to find out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    /// The obstacles, except that a lane below it may not be ready.
    Alone,
    /// Enough to tell the obstacles.
    Obstacles,
    /// Also the notices, the remote's state, the other lanes and the next action.
    Everything,
}

pub(crate) struct Board<'a> {
    pub(super) project: &'a Project,
    pub historian: Historian,
    memory: Option<Memory>,
    /// Replaces every lane's own base.
    base: Option<Base>,
    pub(super) bases: Memo<Option<String>, Result<Base>>,
    configs: Memo<Tip, Result<Arc<ProjectConfig>>>,
    pub(super) stacks: Stacks,
    pub(super) pulls: Pulls,
    pub(super) activity: Option<Activity>,
    inspections: Memo<PathBuf, Arc<Inspection>>,
    histories: Memo<(PathBuf, ObjectId), Result<History>>,
    pub(super) stashes: OnceLock<Result<Vec<ReflogEntry>>>,
}

pub(super) struct Inspection {
    opened: Option<(Repository, Baseline)>,
    pub verdict: Verdict,
    checked: Checked,
    /// Stands for the lane's content, where the memory can vouch for that.
    fingerprint: Option<Digest>,
}

impl<'a> Board<'a> {
    pub fn new(project: &'a Project, base: Option<Base>) -> Self {
        Self {
            project,
            historian: Historian::new(&project.store),
            memory: None,
            base,
            bases: Memo::default(),
            configs: Memo::default(),
            stacks: Stacks::default(),
            pulls: Pulls::default(),
            activity: None,
            inspections: Memo::default(),
            histories: Memo::default(),
            stashes: OnceLock::new(),
        }
    }

    /// The board that people look at. The ref called `base`, if there is one, is every lane's base.
    /// Unless it `is_full`, it reads only what has changed since the last such board.
    pub fn for_display(project: &'a Project, base: Option<&str>, is_full: bool) -> Result<Self> {
        let base = base.map(|name| project.with_upstream(project.store.find_ref(name)?));
        let mut board = Self::new(project, base.transpose()?);
        board.memory = project.memory(is_full);
        if let Some(memory) = &board.memory {
            board.historian = Historian::new(&memory.attach_to(&project.store));
        }
        Ok(board)
    }

    /// Gives each lane its pull request, which may prove that the lane has landed.
    pub fn with_pulls(self, pulls: Pulls) -> Self {
        Self { pulls, ..self }
    }

    pub fn overview(&self) -> Overview {
        // Now, beside the lanes, so that no row has to wait for this.
        self.everyone();
        let base = self.base_named(None).ok();
        let branches = self.project.branches().ok();
        let fetched_at = branches.and_then(|it| self.project.store.fetched_at(it));
        Overview {
            fetched_at: fetched_at.and_then(|it| it.try_into().ok()),
            notices: self.project_notices(base.as_ref()),
            warning: self.pulls.warning.clone(),
            base,
        }
    }

    pub fn statuses(&self, lanes: &[&Lane], detail: Detail) -> Vec<LaneStatus> {
        self.stream(lanes, detail, |_, _| ())
    }

    /// Hands each status to `see` as soon as it is ready, with its place among `lanes`.
    pub fn stream(
        &self,
        lanes: &[&Lane],
        detail: Detail,
        see: impl Fn(usize, &LaneStatus) + Sync,
    ) -> Vec<LaneStatus> {
        let lanes = Vec::from_iter(lanes.iter().enumerate());
        let statuses = self
            .project
            .context()
            .scheduler()
            .map(&lanes, |(position, lane)| {
                let status = self.status(lane, detail);
                see(*position, &status);
                status
            });
        if let Some(memory) = &self.memory {
            self.historian.store().save_answers();
            memory.tidy(&self.project.folders());
        }
        statuses
    }

    /// A lane that cannot be read gets a status that says so.
    pub fn status(&self, lane: &Lane, detail: Detail) -> LaneStatus {
        let _timer = Timer::of_phase("status", lane.path());
        let inspection = self.inspection(lane);
        let opened = inspection.opened.as_ref();
        let head = opened.map_or(lane.registration.head, |(_, start)| start.head.commit());
        let mut facts = Facts::new(lane.clone(), head, inspection.verdict.clone());
        facts.checked = inspection.checked;

        let unfinished = lane.incomplete.iter().filter(|_| lane.is_registered);
        let mut problems = Problems(unfinished.chain(&lane.record_fault).cloned().collect());
        opened.and_then(|(repo, start)| problems.note(self.check_identity(lane, repo, start)));
        let base = problems.note(self.base_of(lane));
        (facts.notices).extend(problems.note(self.check_base(lane)).flatten());
        let target = problems
            .note(self.other_target(lane, base.as_ref()))
            .flatten();
        facts.history = head
            .filter(|_| base.is_some())
            .and_then(|head| problems.note(self.history(lane, head)));
        if let Some((target, head)) = target.as_ref().zip(head) {
            let history = problems.note(self.historian.history(
                target,
                head,
                self.pushed(lane).as_ref(),
            ));
            facts.target_conflict = history.and_then(|it| it.conflict().cloned());
        }
        if detail == Detail::Everything {
            self.add_pull(&mut facts);
        }
        if let Some(Standing::Unknown(problem)) = facts.history.as_ref().map(|it| &it.standing) {
            problems.0.push(problem.clone());
        }
        let target = target.as_ref().or(base.as_ref());
        if let Some((repo, start)) = opened {
            let evidence = self.evidence(repo, start, &inspection, target);
            facts.evidence = problems.note(evidence).unwrap_or_default();
            facts.checkout = self.checkout(repo, &facts.verdict);
        }
        let compared = facts.history.as_ref().map(|it| &it.base);
        facts.base = compared.or(base.as_ref().map(Base::newest)).cloned();
        facts.is_base = base
            .as_ref()
            .is_some_and(|it| lane.own_branch() == Some(&it.own.name));
        facts.is_shared_branch = facts.is_base || self.is_shared_branch(lane);
        facts.is_base_of_others = self.is_base_of_others(lane);
        facts.stack = problems
            .note(self.stack(&facts, detail))
            .unwrap_or_default();
        facts.scope = Scope::of(lane, &facts.verdict, facts.own_history());
        if let Some(Ok(config)) = target.map(|it| self.config(it)) {
            problems.note(self.add_test_changes(&mut facts, &config));
        }
        facts.notices.extend(Notice::of_stored_files(&facts));
        facts.problems = problems.0;

        if detail == Detail::Everything {
            let store = opened.map(|(repo, _)| &**repo);
            facts.recency = self.recency(&facts, opened.map(|(repo, _)| repo));
            self.add_remote_state(&mut facts);
            self.add_past(&mut facts, store, base.as_ref());
            if let Some((repo, _)) = opened.filter(|_| facts.has_landed == Some(true)) {
                let needs = Caches::of(self.project).and_then(|it| may_need_snapshot(repo, &it));
                facts.needs_snapshot = needs.unwrap_or(true);
            }
            self.add_lane_conflicts(&mut facts);
            facts.notices.extend(self.stray_edits(&facts));
            self.add_activity(&mut facts);
            if readiness::decide(&facts).is_ready {
                facts.target = target.map(|it| self.target_for(it));
            }
        }
        let updates = readiness::decide(&facts).updates();
        facts.update_needs_snapshot = (updates.into_iter())
            .any(|it| it.may_overwrite(self.project, self.historian.store(), &facts));
        facts.into()
    }

    pub(super) fn inspection(&self, lane: &Lane) -> Arc<Inspection> {
        self.inspections.get(lane.path().to_owned(), || {
            let repo = self.project.open_lane(lane);
            let opened = repo.and_then(|repo| Baseline::take(&repo).map(|start| (repo, start)));
            let (checked, fingerprint, verdict) = match (&opened, &self.memory) {
                (Ok((repo, start)), Some(memory)) => {
                    let recalled = inspect::recall(repo, start, memory);
                    (
                        recalled.checked,
                        recalled.fingerprint,
                        recalled.for_display(),
                    )
                }
                (Ok((repo, start)), None) => (Checked::Full, None, inspect::inspect(repo, start)),
                (Err(problem), _) => (Checked::Full, None, Verdict::from(problem.clone())),
            };
            Arc::new(Inspection {
                opened: opened.ok(),
                verdict,
                checked,
                fingerprint,
            })
        })
    }

    fn check_identity(&self, lane: &Lane, repo: &Repository, start: &Baseline) -> Result<()> {
        if let Some(leak) = self.project.hiding_leak().filter(|_| lane.is_main) {
            return Err(leak.describe(&self.project.store.shared_config_file()));
        }
        if let Some(listed) = lane.branch() {
            inspect::identity::check_branch(repo, &start.head, listed)?;
        }
        self.project.check_branch_unshared(repo, lane)
    }

    fn checkout(&self, repo: &Repository, verdict: &Verdict) -> Checkout {
        let is_inside = |it: &Lane| it.path() != repo.top() && it.path().starts_with(repo.top());
        let is_new_link =
            |it: &Change| it.kind.is_untracked() && repo.top().join(&it.exact_path).is_symlink();
        let may_be_placeholder = |it: &&Change| {
            it.kind == ChangeKind::Staged
                && it.submodule.is_none()
                && repo
                    .top()
                    .join(&it.exact_path)
                    .metadata()
                    .is_ok_and(|it| it.len() == 0)
        };
        let empty = Vec::from_iter(
            verdict
                .changes()
                .iter()
                .filter(may_be_placeholder)
                .map(|it| &it.exact_path),
        );
        let is_unstaged =
            |status: PlainStatus| empty.iter().any(|it| status.unstaged.contains(*it));
        Checkout {
            has_placeholder: !empty.is_empty() && repo.plain_status().is_ok_and(is_unstaged),
            is_sparse: repo.may_be_sparse(),
            holds_lanes: self.project.lanes.iter().any(is_inside),
            has_new_link: verdict.changes().iter().any(is_new_link),
        }
    }

    pub(super) fn base_named(&self, name: Option<&str>) -> Result<Base> {
        let look_up = || {
            self.bases
                .get(name.map(str::to_owned), || self.project.base(name))
        };
        self.base.clone().map_or_else(look_up, Ok)
    }

    /// The branch that `land` would judge the lane against, if that is not its base.
    fn other_target(&self, lane: &Lane, base: Option<&Base>) -> Result<Option<Base>> {
        let target = lane
            .field(Field::Target)
            .map(|name| self.base_named(Some(name)));
        Ok(target.transpose()?.filter(|target| Some(target) != base))
    }

    /// `--base origin/main` compares with exactly that ref, but a landing needs the local branch.
    fn target_for(&self, base: &Base) -> super::Target {
        let local = base
            .own
            .name
            .is_remote()
            .then(|| self.project.base(Some(base.own.name.as_str())));
        let local = local.and_then(Result::ok);
        self.target(local.as_ref().unwrap_or(base), self.base.is_some())
    }

    pub fn is_shared_branch(&self, lane: &Lane) -> bool {
        let default = self.bases.get(None, || self.project.base(None));
        default.is_ok_and(|it| lane.own_branch() == Some(&it.own.name))
            || lane.own_branch().is_some_and(Branches::is_usual_default)
    }

    pub(super) fn pushed(&self, lane: &Lane) -> Option<Tip> {
        self.project.branches().ok()?.pushed(lane.branch()?)
    }

    pub(super) fn is_published(&self, lane: &Lane) -> bool {
        let branches = self.project.branches().ok().zip(lane.own_branch());
        branches.is_some_and(|(branches, branch)| branches.is_published(branch))
    }

    pub(super) fn history(&self, lane: &Lane, head: ObjectId) -> Result<History> {
        self.histories.get((lane.path().to_owned(), head), || {
            let _timer = Timer::of_phase("history", lane.path());
            self.historian
                .history(&self.base_of(lane)?, head, self.pushed(lane).as_ref())
        })
    }

    pub fn config(&self, target: &Base) -> Result<Arc<ProjectConfig>> {
        let read = || ProjectConfig::of(&self.project.store, target).map(Arc::new);
        self.configs.get(target.own.clone(), read)
    }

    fn evidence(
        &self,
        repo: &Repository,
        start: &Baseline,
        inspection: &Inspection,
        target: Option<&Base>,
    ) -> Result<Evidence> {
        let config = target.map(|it| self.config(it));
        let config = config.transpose()?.unwrap_or_default();
        let receipts = Receipts::of(&repo.context().home()?, repo);
        Evidence::assess(repo, &receipts, &config, || {
            self.content(repo, start, inspection).ok()
        })
    }

    fn content(
        &self,
        repo: &Repository,
        start: &Baseline,
        inspection: &Inspection,
    ) -> Result<Content> {
        let store = self.historian.store();
        let question = inspection.fingerprint.map(|it| ("content", it));
        let kept =
            question.and_then(|it| serde_json::from_slice(&store.recall::<Vec<u8>>(&it)?).ok());
        let keep = |content: &Content| {
            question
                .iter()
                .zip(serde_json::to_vec(content))
                .for_each(|(it, json)| store.keep(it, &json))
        };
        kept.map_or_else(
            || Content::of(repo, start, &inspection.verdict).inspect(keep),
            Ok,
        )
    }
}
