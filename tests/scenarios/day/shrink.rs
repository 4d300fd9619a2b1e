//! Cuts a failing day down until every move that is left is needed.

use super::moves::LANES;
use super::{Failure, Rules, play};

pub fn shrink(mut failure: Box<Failure>, mut rules: Rules) -> Box<Failure> {
    let promise = failure.fault.promise;
    let fails_alike = |moves: &[_], rules| {
        let failure = play(moves, rules).err();
        failure.filter(|it| it.fault.promise == promise)
    };
    let quick = Rules {
        judges_every_move: false,
        ..rules
    };
    // A fault of the memory may need the boards in between.
    if let Some(alike) = fails_alike(&failure.moves, quick) {
        (failure, rules) = (alike, quick);
    }
    for lane in LANES {
        let others = failure.moves.iter().filter(|it| it.lane() != Some(lane));
        if let Some(alike) = fails_alike(&Vec::from_iter(others.copied()), rules) {
            failure = alike;
        }
    }
    let mut width = failure.moves.len() / 2;
    while width > 0 {
        let length = failure.moves.len();
        // From the end, since later moves depend on earlier ones.
        let mut end = length;
        while end > 0 {
            let start = end.saturating_sub(width);
            let shorter = [&failure.moves[..start], &failure.moves[end..]].concat();
            if let Some(alike) = fails_alike(&shorter, rules) {
                failure = alike;
            }
            end = start.min(failure.moves.len());
        }
        if width > 1 || failure.moves.len() == length {
            width /= 2;
        }
    }
    failure
}
