//! Joins the pull requests that a caller has looked up to the lanes. Nothing here uses the network.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Board, Facts};
use crate::base::error::{Error, Result};
use crate::base::object_id::ObjectId;
use crate::git::Ancestry;
use crate::lane::history::{History, Standing};
use crate::lane::project::Lane;

/// What a forge has said of the lanes' branches. The default is that it was not asked.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pulls {
    /// By the lane's folder: the pull requests with its branch's name, newest first. Nothing is
    /// known of a lane that is not here.
    pub namesakes: BTreeMap<PathBuf, Vec<Pull>>,
    /// Why some lanes are not there.
    pub warning: Option<Error>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Pull {
    /// As `--repo` takes it.
    pub repo: String,
    pub number: u32,
    pub url: String,
    pub state: PullState,
    pub draft: bool,
    /// GitHub's summary of the head's checks. Null if the token may not read that.
    pub checks: Option<PullChecks>,
    pub review: PullReview,
    pub head: ObjectId,
    /// The name of the branch that it is for.
    pub base: String,
    /// Whether a push of the lane's branch goes to its head branch.
    #[serde(skip)]
    pub is_from_own_branch: bool,
    /// Whether it is for the user's own fork, while the default branch follows another repository.
    #[serde(skip)]
    pub is_aside: bool,
    /// Its latest commits, which this clone need not have.
    #[serde(skip)]
    pub commits: Vec<ObjectId>,
    #[serde(skip)]
    pub merge_commit: Option<ObjectId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PullState {
    Open,
    Merged,
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PullChecks {
    None,
    Pending,
    Passed,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PullReview {
    None,
    Required,
    Approved,
    ChangesRequested,
}

/// The pull request that is a lane's own.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct LanePull {
    #[serde(flatten)]
    pub pull: Pull,
    /// Whether its head is the lane's.
    pub at_head: bool,
    pub relation: Relation,
}

/// Where a pull request's head stands, seen from the lane's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "PullRelation")]
pub(crate) enum Relation {
    Same,
    /// It has all of the lane's commits, and more.
    Ahead,
    /// The lane has all of its commits, and more.
    Behind,
    /// Neither is known to contain the other.
    Apart,
}

impl LanePull {
    /// Whether it took all of the lane's commits into the branch called `target`.
    fn is_merged_into(&self, target: Option<&str>) -> bool {
        self.pull.state == PullState::Merged
            && target == Some(&self.pull.base)
            && !self.pull.is_aside
            && matches!(self.relation, Relation::Same | Relation::Ahead)
    }
}

impl Board<'_> {
    pub(super) fn add_pull(&self, facts: &mut Facts) {
        let lane = &facts.lane;
        let found = facts.head.map(|head| self.pull_of(lane, head));
        facts.knows_pull = self.pulls.namesakes.contains_key(lane.path())
            && found.as_ref().is_none_or(Result::is_ok);
        facts.pull = found.and_then(Result::ok).flatten();
        if let Some(history) = &mut facts.history
            && self.is_merged(lane, history)
        {
            history.standing = Standing::Integrated;
            facts.target_conflict = None;
        }
    }

    /// Whether a pull request proves that the lane has landed. Local history alone judges a lane
    /// whose commits the base has, and it may show that the base has since undone the merge.
    pub(super) fn is_merged(&self, lane: &Lane, history: &History) -> bool {
        let prove = || -> Result<bool> {
            let Some(found) = self.pull_of(lane, history.head)? else {
                return Ok(false);
            };
            if !found.is_merged_into(self.target_name(lane).as_deref()) {
                return Ok(false);
            }
            let (target, branches) = (self.target_of(lane)?, self.project.branches()?);
            let Some(merge) = found.pull.merge_commit else {
                return Ok(true);
            };
            // A local branch that lacks the merge may just have commits that are not pushed.
            let has_merge = self
                .historian
                .store()
                .ancestry(merge, target.newest().commit);
            let copy = branches.remote_copy(&target.own.name);
            let copy = copy.filter(|_| has_merge != Ok(Ancestry::Proven));
            let base = copy.as_ref().unwrap_or(target.newest());
            Ok(!self.historian.is_undone(merge, base)?)
        };
        history.ahead > 0 && lane.suspended_branch.is_none() && prove() == Ok(true)
    }

    /// What the remote calls the lane's target.
    fn target_name(&self, lane: &Lane) -> Option<String> {
        let target = self.target_of(lane).ok()?;
        (self.project.branches().ok()?).name_on_remote(&target.own.name)
    }

    fn pull_of(&self, lane: &Lane, head: ObjectId) -> Result<Option<LanePull>> {
        let namesakes = self.pulls.namesakes.get(lane.path());
        let Some(namesakes) = namesakes.filter(|it| !it.is_empty()) else {
            return Ok(None);
        };
        let store = self.historian.store();
        let base = self.base_of(lane).ok();
        let own = base.map(|it| store.commits_beyond(head, it.newest().commit));
        let own = own.transpose()?.unwrap_or_default();
        let descends = |commit: ObjectId| {
            store.find_commit(&commit.to_string()) == Ok(Some(commit))
                && store.ancestry(head, commit) == Ok(Ancestry::Proven)
        };
        let target = self.target_name(lane);
        let found = choose(namesakes, head, &own, target.as_deref(), descends);
        store.cancel().check().map(|()| found)
    }
}

/// A name proves little: a stranger's fork may have it, and so may a branch that was merged long
/// ago. So a pull request is the lane's if a push would update it, or if it has some of the lane's
/// `own` commits. `descends` tells whether a commit is known to descend from `head`.
fn choose(
    namesakes: &[Pull],
    head: ObjectId,
    own: &[ObjectId],
    target: Option<&str>,
    descends: impl Fn(ObjectId) -> bool,
) -> Option<LanePull> {
    let relate = |pull: &Pull| match () {
        () if pull.head == head => Some(Relation::Same),
        // Every pull request descends from a lane that has no commits.
        () if pull.commits.contains(&head) || (!own.is_empty() && descends(pull.head)) => {
            Some(Relation::Ahead)
        }
        () if own.contains(&pull.head) => Some(Relation::Behind),
        () if pull.is_from_own_branch && pull.state == PullState::Open => Some(Relation::Apart),
        () => (pull.commits.iter().any(|it| own.contains(it))).then_some(Relation::Apart),
    };
    let related = namesakes.iter().filter_map(|pull| {
        relate(pull).map(|relation| LanePull {
            pull: pull.clone(),
            at_head: relation == Relation::Same,
            relation,
        })
    });
    related.min_by_key(|it| {
        let rank = match it.pull.state {
            PullState::Open if it.pull.is_from_own_branch => 0,
            _ if it.is_merged_into(target) => 1,
            PullState::Open => 2,
            _ => 3,
        };
        (rank, !it.pull.is_from_own_branch)
    })
}

#[cfg(test)]
mod tests {
    use super::Relation::*;
    use super::*;

    fn id(digit: char) -> ObjectId {
        digit.to_string().repeat(40).parse().unwrap()
    }

    /// `STATE:COMMITS`, with a digit for each commit, and `!` in front for another fork's. One that is
    /// `staged` was merged into another branch than the target.
    fn pull((text, number): (&str, u32)) -> Pull {
        let (state, commits) = text.trim_start_matches('!').split_once(':').unwrap();
        Pull {
            repo: String::new(),
            number,
            url: String::new(),
            state: match state {
                "open" => PullState::Open,
                "merged" | "staged" => PullState::Merged,
                _ => PullState::Closed,
            },
            draft: false,
            checks: None,
            review: PullReview::None,
            head: id(commits.chars().last().unwrap()),
            base: if state == "staged" { "stage" } else { "main" }.into(),
            is_from_own_branch: !text.starts_with('!'),
            is_aside: false,
            commits: commits.chars().map(id).collect(),
            merge_commit: None,
        }
    }

    /// The lane's head is 2, and 9 is known to descend from it.
    #[rstest::rstest]
    #[case::open("12", "open:12", Some((0, Same, false)))]
    #[case::unpushed("12", "open:1", Some((0, Behind, false)))]
    #[case::rebased("12", "open:78", Some((0, Apart, false)))]
    #[case::merged("12", "merged:12", Some((0, Same, true)))]
    #[case::merged_after_review("12", "merged:123", Some((0, Ahead, true)))]
    #[case::longer_than_its_list("12", "merged:9", Some((0, Ahead, true)))]
    #[case::went_on_after_the_merge("12", "merged:1", Some((0, Behind, false)))]
    #[case::amended_after_the_merge("12", "merged:13", Some((0, Apart, false)))]
    #[case::closed("12", "closed:12", Some((0, Same, false)))]
    #[case::name_reused("12", "merged:78 closed:6", None)]
    #[case::name_reused_on_a_stale_base("", "merged:9", None)]
    #[case::strangers("12", "!open:78 !merged:6", None)]
    #[case::taken_over_in_a_fork("12", "closed:12 !merged:123", Some((1, Ahead, true)))]
    #[case::own_before_a_copy("12", "!open:12 open:1", Some((1, Behind, false)))]
    #[case::open_before_finished("12", "closed:12 merged:12 open:12", Some((2, Same, false)))]
    #[case::also_merged_elsewhere("12", "staged:12 merged:12", Some((1, Same, true)))]
    #[case::newest("12", "closed:1 closed:12", Some((0, Behind, false)))]
    fn a_namesake_is_the_lanes_only_by_its_branch_or_its_commits(
        #[case] own: &str,
        #[case] namesakes: &str,
        #[case] expected: Option<(u32, Relation, bool)>,
    ) {
        let namesakes = Vec::from_iter(namesakes.split(' ').zip(0..).map(pull));
        let own = Vec::from_iter(own.chars().map(id));
        let found = choose(&namesakes, id('2'), &own, Some("main"), |it| it == id('9'));
        assert!(!found.iter().any(|it| it.is_merged_into(Some("release"))));
        assert_eq!(
            found.map(|it| (it.pull.number, it.relation, it.is_merged_into(Some("main")))),
            expected
        );
    }
}
