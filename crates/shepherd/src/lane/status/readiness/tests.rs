//! Each row changes some facts about a ready lane, and says what follows.

use std::sync::Arc;

use super::*;
use crate::base::error::Code;
use crate::git::{Registration, Tip};
use crate::inspect::Verdict;
use crate::lane::history::{History, RevertedCommit, Standing};
use crate::lane::project::Lane;
use crate::lane::status::stack::Restack;

type Tweak = fn(&mut Facts);

const LAND: Action = Action::Land(Target::Open { into: None });
const COMMIT: Action = Action::Commit { submodule: None };
const STAGE: Action = Action::Stage {
    submodule: None,
    paths: Vec::new(),
};

fn id(digit: char) -> ObjectId {
    digit.to_string().repeat(40).parse().unwrap()
}

fn main_branch() -> Tip {
    let name = "refs/heads/main".parse().unwrap();
    Tip {
        name,
        commit: id('b'),
    }
}

fn details() -> Action {
    Action::ShowDetails("lane".into())
}

fn show_commits() -> Action {
    Action::ShowCommits {
        fork: id('f'),
        head: id('a'),
    }
}

fn decide_with(tweaks: &[Tweak]) -> Readiness {
    let mut lane = Lane::new(Registration::default(), false);
    lane.name = "lane".into();
    // Only an inspection can make a clean verdict, and `decide` goes by the changes alone.
    let mut facts = Facts::new(lane, Some(id('a')), Verdict::Dirty(Vec::new()));
    facts.history = Some(History {
        base: main_branch(),
        head: id('a'),
        fork: id('f'),
        ahead: 1,
        behind: 1,
        changed: Arc::default(),
        standing: Standing::Mergeable,
    });
    facts.evidence.state = CheckState::Passed;
    facts.scope = Scope::Unset;
    facts.target = Some(Target::Open { into: None });
    tweaks.iter().for_each(|tweak| tweak(&mut facts));
    decide(&facts)
}

fn stand(facts: &mut Facts, standing: Standing) {
    facts.history.as_mut().unwrap().standing = standing;
}

fn change(facts: &mut Facts, kind: ChangeKind, is_hidden: bool) {
    let mut change = Change::new("a.txt", kind);
    change.hidden = Some(is_hidden);
    facts.verdict = Verdict::Dirty([facts.verdict.changes(), &[change]].concat());
}

fn clash(facts: &mut Facts, is_stale: bool) {
    let (with, paths) = (main_branch(), Vec::new());
    stand(
        facts,
        Standing::Conflicting(Conflict {
            with,
            paths,
            is_stale,
        }),
    );
}

fn undo(facts: &mut Facts, path: &str) {
    facts.notices.push(Notice::RevertsBase(RevertedCommit {
        commit: id('b'),
        subject: String::new(),
        paths: vec![path.into()],
    }));
}

fn guard(facts: &mut Facts, has_failed: bool) {
    facts.guard_changes.push(GuardChange {
        check: "test".parse().unwrap(),
        paths: vec!["a.txt".into()],
        since: id('f'),
        has_failed,
    });
}

fn rewrite(facts: &mut Facts, may_rebase: bool) {
    let onto = id('d');
    facts.stack.parents.push(Parent {
        is_guess: false,
        branch: None,
        commit: id('c'),
        state: ParentState::Rewritten(Restack { onto, may_rebase }),
    });
}

const GUARDED: Tweak = |it| guard(it, false);
const WEAKENED: Tweak = |it| guard(it, true);
const REWRITTEN: Tweak = |it| rewrite(it, true);
const REWRITTEN_UNDER_A_MERGE: Tweak = |it| rewrite(it, false);
const WAITING: Tweak = |it| it.stack.waits_for = Some("below".into());
const EDITED: Tweak = |it| change(it, ChangeKind::Modified, false);
const STAGED: Tweak = |it| change(it, ChangeKind::Staged, false);
const HIDDEN: Tweak = |it| change(it, ChangeKind::Modified, true);
const REBASING: Tweak = |it| change(it, ChangeKind::UnfinishedRebase, false);
const UNKNOWN: Tweak = |it| it.verdict = Error::new(Code::Io, "unreadable").into();
const STALE: Tweak = |it| it.evidence.state = CheckState::Stale;
const OUTSIDE: Tweak = |it| it.scope = Scope::Outside(vec!["a.txt".into()]);
const CONFLICTING: Tweak = |it| clash(it, false);
const BASE_DIVERGED: Tweak = |it| clash(it, true);
const INTEGRATED: Tweak = |it| stand(it, Standing::Integrated);
const LANDED: Tweak = |it| {
    INTEGRATED(it);
    it.has_landed = Some(true);
};
const GONE: Tweak = |it| it.gone_upstream = Some("refs/remotes/origin/lane".parse().ok());
const SHARED: Tweak = |it| it.is_shared_branch = true;
const BASE_OF_OTHERS: Tweak = |it| it.is_base_of_others = true;
const MAIN_WORKTREE: Tweak = |it| it.lane.is_main = true;
const LOCKED: Tweak = |it| it.lane.registration.lock = Some(String::new());
const UNDOES_IT: Tweak = |it| undo(it, "a.txt");
const UNDOES_ANOTHER: Tweak = |it| undo(it, "b.txt");

#[rstest::rstest]
#[case::plain(&[], Some(LAND))]
#[case::with_a_notice(&[UNDOES_IT], Some(LAND))]
#[case::under_other_lanes(&[BASE_OF_OTHERS], Some(LAND))]
#[case::shared_branch(&[SHARED], None)]
#[case::upstream_gone(&[GONE], Some(show_commits()))]
fn a_ready_lane(#[case] tweaks: &[Tweak], #[case] next: Option<Action>) {
    let readiness = decide_with(tweaks);
    assert_eq!((readiness.is_ready, readiness.next), (true, next));
}

#[rstest::rstest]
#[case::unknown(&[UNKNOWN], Some(details()))]
#[case::edited(&[EDITED], Some(STAGE))]
#[case::staged(&[STAGED], Some(COMMIT))]
#[case::staged_and_edited_again(&[STAGED, EDITED], Some(Action::ShowWork))]
#[case::hidden(&[HIDDEN], Some(Action::RevealWork))]
#[case::in_mid_rebase(&[REBASING, CONFLICTING], Some(Action::RevealWork))]
#[case::hidden_comes_before_scope(&[HIDDEN, OUTSIDE], Some(Action::RevealWork))]
#[case::scope_comes_before_staging(&[EDITED, OUTSIDE], Some(Action::ShowPaths { since: None, paths: vec!["a.txt".into()] }))]
#[case::edit_on_a_shared_branch(&[EDITED, SHARED], Some(Action::ShowWork))]
#[case::hidden_on_a_shared_branch(&[HIDDEN, SHARED], Some(details()))]
#[case::edit_on_the_base_of_others(&[EDITED, BASE_OF_OTHERS], Some(Action::ShowWork))]
#[case::staged_undoing_of_the_base(&[STAGED, UNDOES_IT], Some(Action::ShowWork))]
#[case::staged_beside_a_committed_undoing(&[STAGED, UNDOES_ANOTHER], Some(COMMIT))]
#[case::unverified(&[STALE], Some(Action::Verify))]
#[case::conflict_comes_before_checks(&[CONFLICTING, STALE], Some(Action::Merge(id('b'))))]
#[case::conflict_with_a_diverged_base(&[BASE_DIVERGED], Some(details()))]
#[case::conflict_on_a_shared_branch(&[CONFLICTING, SHARED], Some(details()))]
#[case::conflict_and_upstream_gone(&[CONFLICTING, GONE], Some(show_commits()))]
#[case::guarded(&[GUARDED], Some(Action::VerifyBaseTests("test".parse().unwrap())))]
#[case::checks_come_before_guards(&[GUARDED, STALE], Some(Action::Verify))]
#[case::base_tests_failed(&[WEAKENED], Some(Action::ShowPaths { since: Some(id('f')), paths: vec!["a.txt".into()] }))]
#[case::rebase_comes_before_conflict(&[REWRITTEN, CONFLICTING], Some(Action::Rebase { onto: id('d'), from: id('c') }))]
#[case::commit_comes_before_rebase(&[REWRITTEN, STAGED], Some(COMMIT))]
#[case::rebase_would_copy_the_base(&[REWRITTEN_UNDER_A_MERGE], Some(Action::Merge(id('d'))))]
#[case::own_checks_come_before_waiting(&[WAITING, STALE], Some(Action::Verify))]
#[case::waiting_comes_before_conflict(&[WAITING, CONFLICTING], Some(Action::ShowDetails("below".into())))]
#[case::no_work(&[INTEGRATED, STALE], None)]
#[case::landed(&[LANDED, STALE, GONE], Some(Action::Remove { with_snapshot: false }))]
#[case::landed_and_edited(&[LANDED, EDITED], Some(STAGE))]
#[case::landed_and_unknown(&[LANDED, UNKNOWN], Some(details()))]
#[case::landed_and_locked(&[LANDED, LOCKED], Some(Action::ShowLock))]
#[case::landed_in_the_main_worktree(&[LANDED, MAIN_WORKTREE], None)]
#[case::landed_shared_branch(&[LANDED, SHARED], None)]
#[case::landed_base_of_others(&[LANDED, BASE_OF_OTHERS], None)]
fn a_lane_that_is_not_ready(#[case] tweaks: &[Tweak], #[case] next: Option<Action>) {
    let readiness = decide_with(tweaks);
    assert_eq!((readiness.is_ready, readiness.next), (false, next));
}
