//! What people and agents do in a day, and how a seed becomes a list of it.

use std::ops::Range;

use gitfixture::Integration;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

pub const LANES: [Lane; 3] = ["a", "b", "c"];

/// The lane `lane/NAME`, or the main checkout.
pub type Lane = &'static str;
pub const MAIN: Lane = "main";

/// A move that is impossible when its turn comes is skipped, so any part of a day is a day too.
#[derive(Clone, Copy, Debug)]
pub enum Move {
    /// Makes the lane, on its old branch if that still exists.
    Open(Lane, Opening),
    In(Lane, Work),
    Team(Team),
    Shepherd(Ask),
}

#[derive(Clone, Copy, Debug)]
pub enum Opening {
    ByShepherd,
    From(&'static str),
    OnTopOf(Lane),
}

#[derive(Clone, Copy, Debug)]
pub enum Work {
    Edit(Edit),
    Hide(Edit, Hiding),
    /// An ignored file that exists nowhere else.
    Secret,
    Cache,
    Stage,
    Commit,
    Amend,
    Stash,
    Unstash,
    Reset(&'static str, &'static str),
    RevertLast,
    Rebase(&'static str),
    Merge(&'static str),
    /// Ends a stopped merge or rebase with one side's files.
    Resolve(&'static str),
    Abort,
    Detach,
    Push,
    Pull,
}

/// `file` and `line` count round those that there are.
#[derive(Clone, Copy, Debug)]
pub struct Edit {
    pub file: usize,
    pub line: usize,
    pub change: Change,
}

/// A word is `fine`, or one that the project's check looks for. All are equally long.
#[derive(Clone, Copy, Debug)]
pub enum Change {
    Replace(&'static str),
    Insert(&'static str),
    Cut,
    NewFile,
    DeleteFile,
    RenameFile,
}

#[derive(Clone, Copy, Debug)]
pub enum Hiding {
    AssumeUnchanged,
    SkipWorktree,
    SameSizeAndTime,
}

#[derive(Clone, Copy, Debug)]
pub enum Team {
    /// The teammate commits on the remote's copy of a lane, or of `main`.
    Commit(Lane, Edit),
    /// The pull request is merged, if it merges cleanly and passes.
    Merge(Lane, Integration),
    DeleteBranch(Lane),
    /// Reverts the commit that lies this far behind the remote's `main`.
    Revert(usize),
    /// Commits a file where lanes keep an ignored one.
    TrackSecret,
    Fetch,
    Gc,
}

#[derive(Clone, Copy, Debug)]
pub enum Ask {
    Verify(Lane),
    /// The check fails for a reason outside the lane.
    VerifyDuringOutage(Lane),
    /// `None` lands all that are ready.
    Land(Option<Lane>, &'static str),
    Snapshot(Lane),
    Remove(Lane, &'static str),
    Sweep(&'static str),
    FollowAdvice(Lane),
}

impl Move {
    pub fn lane(self) -> Option<Lane> {
        match self {
            Self::Open(lane, _)
            | Self::In(lane, _)
            | Self::Team(Team::Commit(lane, _) | Team::Merge(lane, _) | Team::DeleteBranch(lane)) => {
                Some(lane)
            }
            Self::Team(_) => None,
            Self::Shepherd(ask) => ask.lane(),
        }
    }
}

impl Ask {
    pub fn lane(self) -> Option<Lane> {
        match self {
            Self::Verify(lane)
            | Self::VerifyDuringOutage(lane)
            | Self::Snapshot(lane)
            | Self::Remove(lane, _)
            | Self::FollowAdvice(lane) => Some(lane),
            Self::Land(lane, _) => lane,
            Self::Sweep(_) => None,
        }
    }
}

/// Moves come in runs that people really make, or no lane would ever get as far as landing.
pub fn of_seed(seed: u64, length: usize) -> Vec<Move> {
    let mut runner = TestRunner::new(Config {
        rng_seed: RngSeed::Fixed(seed),
        ..Config::default()
    });
    let runs = vec(runs(), length).new_tree(&mut runner).unwrap().current();
    runs.into_iter().flatten().take(length).collect()
}

fn runs() -> impl Strategy<Value = Vec<Move>> {
    let fetch = Move::Team(Team::Fetch);
    let upstream = prop_oneof![
        4 => edits().prop_map(|it| Team::Commit(MAIN, it)),
        3 => (0..3usize).prop_map(Team::Revert),
        1 => Just(Team::TrackSecret),
    ];
    let ask = prop_oneof![
        methods().prop_map(|it| Ask::Land(None, it)),
        Just(Ask::Sweep("")),
    ];
    let in_main = prop_oneof![
        3 => Just(vec![fetch, Move::In(MAIN, Work::Pull), Move::In(MAIN, Work::Push)]),
        1 => works(MAIN, 1..2),
        2 => Just(vec![Move::Shepherd(Ask::FollowAdvice(MAIN))]),
    ];
    prop_oneof![
        10 => select(&LANES[..]).prop_flat_map(life_of),
        4 => upstream.prop_map(move |it| vec![Move::Team(it), fetch]),
        4 => in_main,
        2 => ask.prop_map(|it| vec![Move::Shepherd(it)]),
        1 => Just(vec![Move::Team(Team::Gc)]),
    ]
}

/// Work, a way to hand it over, perhaps more work, and a way to clear up.
fn life_of(lane: Lane) -> impl Strategy<Value = Vec<Move>> {
    let asks = |asks: &[Ask]| Vec::from_iter(asks.iter().copied().map(Move::Shepherd));
    let opening = prop_oneof![
        3 => Just(Opening::ByShepherd),
        3 => select(&["main", "origin/main"][..]).prop_map(Opening::From),
        2 => select(&LANES[..]).prop_map(Opening::OnTopOf),
    ];
    let beginning = (opening, edits()).prop_map(move |(opening, edit)| {
        let work = [Work::Edit(edit), Work::Commit].map(|it| Move::In(lane, it));
        [&[Move::Open(lane, opening)], &work[..]].concat()
    });
    let advice = move || (1..5usize).prop_map(move |it| asks(&vec![Ask::FollowAdvice(lane); it]));
    let verify = Ask::Verify(lane);
    let handover = prop_oneof![
        5 => pull_request(lane),
        2 => methods().prop_map(move |it| asks(&[verify, Ask::Land(Some(lane), it)])),
        2 => advice(),
        2 => Just(asks(&[verify])),
        1 => Just(asks(&[verify, Ask::VerifyDuringOutage(lane)])),
        1 => Just(asks(&[Ask::Snapshot(lane)])),
    ];
    let clearing = prop_oneof![
        5 => advice(),
        3 => Just(asks(&[Ask::Remove(lane, "")])),
        1 => Just(asks(&[Ask::Remove(lane, "--keep")])),
        2 => Just(asks(&[Ask::Sweep("")])),
        1 => Just(asks(&[Ask::Sweep("--idle 0s")])),
        3 => Just(Vec::new()),
    ];
    let parts = (
        beginning,
        works(lane, 0..3),
        handover,
        works(lane, 0..3),
        clearing,
    );
    parts.prop_map(|parts| <[_; 5]>::from(parts).concat())
}

fn pull_request(lane: Lane) -> impl Strategy<Value = Vec<Move>> {
    let by = select(&[Integration::Merge, Integration::Squash, Integration::Rebase][..]);
    let review = option::weighted(0.25, edits().prop_map(move |it| Team::Commit(lane, it)));
    let deletion = option::of(Just(Team::DeleteBranch(lane)));
    let revert = option::weighted(0.2, Just(Team::Revert(0)));
    (review, by, deletion, revert).prop_map(move |(review, by, deletion, revert)| {
        let merge = Some(Team::Merge(lane, by));
        let team = [review, merge, deletion, revert, Some(Team::Fetch)];
        let team = team.into_iter().flatten().map(Move::Team);
        Vec::from_iter([Move::In(lane, Work::Push)].into_iter().chain(team))
    })
}

fn methods() -> impl Strategy<Value = &'static str> {
    select(&["merge", "squash", "rebase"][..])
}

fn works(lane: Lane, count: Range<usize>) -> impl Strategy<Value = Vec<Move>> {
    let in_lane = move |work| Move::In(lane, work);
    vec(work(), count).prop_map(move |it| it.into_iter().flatten().map(in_lane).collect())
}

fn work() -> impl Strategy<Value = Vec<Work>> {
    use Work::*;
    let base = || select(&["main", "origin/main"][..]);
    let after_editing = select(&[Stage, Commit, Commit, Commit, Amend, Amend, Stash][..]);
    let hiding = select(
        &[
            Hiding::AssumeUnchanged,
            Hiding::SkipWorktree,
            Hiding::SameSizeAndTime,
        ][..],
    );
    let reset = (
        select(&["--hard", "--hard", "--soft", "--mixed"][..]),
        select(&["HEAD", "HEAD~", "HEAD~", "origin/main"][..]),
    );
    let update = prop_oneof![base().prop_map(Rebase), base().prop_map(Merge)];
    let conclusion = select(&[Resolve("--ours"), Resolve("--theirs"), Abort, Cache][..]);
    let single = select(&[Secret, Cache, Commit, Unstash, RevertLast, Push, Pull][..]);
    prop_oneof![
        2 => edits().prop_map(|it| vec![Edit(it)]),
        7 => (edits(), after_editing).prop_map(|(it, then)| vec![Edit(it), then]),
        2 => (edits(), hiding).prop_map(|(it, how)| vec![Hide(it, how)]),
        5 => reset.prop_map(|(mode, to)| vec![Reset(mode, to)]),
        5 => (update, conclusion).prop_map(|(update, then)| vec![update, then]),
        6 => single.prop_map(|it| vec![it]),
        1 => Just(vec![Detach]),
    ]
}

fn edits() -> impl Strategy<Value = Edit> {
    let word = || prop_oneof![8 => Just("fine"), 3 => select(&["bugs", "east", "west"][..])];
    let change = prop_oneof![
        8 => word().prop_map(Change::Replace),
        4 => word().prop_map(Change::Insert),
        2 => Just(Change::Cut),
        2 => Just(Change::NewFile),
        1 => Just(Change::DeleteFile),
        1 => Just(Change::RenameFile),
    ];
    (0..6usize, 0..6usize, change).prop_map(|(file, line, change)| Edit { file, line, change })
}
