//! What people and agents do in a day, and how a seed becomes a list of it.

use gitfixture::Integration;
use proptest::collection::vec;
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
    use Move::{In, Open, Shepherd as Asks, Team as Teammate};
    let lane = || select(&LANES[..]);
    let fetch = Teammate(Team::Fetch);
    let opening = prop_oneof![
        3 => Just(Opening::ByShepherd),
        3 => select(&["main", "origin/main"][..]).prop_map(Opening::From),
        2 => lane().prop_map(Opening::OnTopOf),
    ];
    let begin = (lane(), opening, edits()).prop_map(|(lane, opening, edit)| {
        let work = [Work::Edit(edit), Work::Commit].map(|it| In(lane, it));
        [&[Open(lane, opening)], &work[..]].concat()
    });
    let finish = select(&[Integration::Merge, Integration::Squash, Integration::Rebase][..]);
    let finish = (finish, any::<bool>(), 0..4usize, edits());
    let method = select(&["merge", "squash", "rebase"][..]);
    let keep = select(&["", "--keep"][..]);
    let endings = (finish, method, keep);
    let piece_of_work = (begin, vec(work(), 0..3), endings, 0..8);
    let piece_of_work = piece_of_work.prop_map(move |(mut moves, more, endings, ending)| {
        let ((by, deletes, review, edit), method, keep) = endings;
        let Open(lane, _) = moves[0] else {
            unreachable!()
        };
        moves.extend(more.into_iter().flatten().map(|it| In(lane, it)));
        match ending {
            0..3 => {
                moves.push(In(lane, Work::Push));
                moves.extend((review == 0).then_some(Teammate(Team::Commit(lane, edit))));
                moves.push(Teammate(Team::Merge(lane, by)));
                moves.extend(deletes.then_some(Teammate(Team::DeleteBranch(lane))));
                moves.push(fetch);
            }
            3 => moves.extend([Ask::Verify(lane), Ask::Land(Some(lane), method)].map(Asks)),
            4 => moves.extend([Asks(Ask::FollowAdvice(lane)); 4]),
            5 => moves.extend([Ask::Verify(lane), Ask::Remove(lane, keep)].map(Asks)),
            _ => moves.push(Asks(Ask::Verify(lane))),
        }
        moves
    });
    let anywhere = prop_oneof![6 => lane(), 1 => Just(MAIN)];
    let upstream = prop_oneof![
        2 => edits().prop_map(|it| Team::Commit(MAIN, it)),
        1 => (0..3usize).prop_map(Team::Revert),
    ];
    let ask = prop_oneof![
        2 => lane().prop_map(Ask::Verify),
        1 => lane().prop_map(Ask::VerifyDuringOutage),
        2 => select(&["merge", "squash", "rebase"][..]).prop_map(|it| Ask::Land(None, it)),
        2 => lane().prop_map(Ask::Snapshot),
        2 => (lane(), select(&["", "--keep"][..])).prop_map(|(it, keep)| Ask::Remove(it, keep)),
        4 => Just(Ask::Sweep("")),
        1 => Just(Ask::Sweep("--idle 0s")),
    ];
    prop_oneof![
        8 => piece_of_work,
        6 => (anywhere.clone(), work())
            .prop_map(|(lane, work)| Vec::from_iter(work.into_iter().map(|it| In(lane, it)))),
        3 => upstream.prop_map(move |it| vec![Teammate(it), fetch]),
        2 => Just(vec![fetch, In(MAIN, Work::Pull), In(MAIN, Work::Push)]),
        1 => Just(vec![Teammate(Team::Gc)]),
        7 => ask.prop_map(|it| vec![Asks(it)]),
        6 => (anywhere, 1..4usize).prop_map(|(it, times)| vec![Asks(Ask::FollowAdvice(it)); times]),
    ]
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
        select(&["--hard", "--soft", "--mixed"][..]),
        select(&["HEAD", "HEAD~", "HEAD~", "origin/main"][..]),
    );
    let update = prop_oneof![base().prop_map(Rebase), base().prop_map(Merge)];
    let conclusion = select(&[Resolve("--ours"), Resolve("--theirs"), Abort, Cache][..]);
    let single = select(&[Secret, Cache, Commit, Unstash, RevertLast, Push, Pull][..]);
    prop_oneof![
        2 => edits().prop_map(|it| vec![Edit(it)]),
        8 => (edits(), after_editing).prop_map(|(it, then)| vec![Edit(it), then]),
        2 => (edits(), hiding).prop_map(|(it, how)| vec![Hide(it, how)]),
        3 => reset.prop_map(|(mode, to)| vec![Reset(mode, to)]),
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
