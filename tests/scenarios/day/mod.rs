//! A team's day: seeded moves in three lanes and on a remote, with every promise held after each.
//!
//! The model has no Shepherd code in it. It knows what was written because it wrote it, and
//! learns the rest from Git and the disk. A failing day is shrunk, and saved as a story file.

mod asking;
mod content;
mod fault;
mod judge;
mod lies;
mod model;
mod moves;
mod people;
mod shrink;
mod stage;
mod trials;
mod witness;

use std::collections::BTreeMap;

use gitfixture::Fixture;
use serde_json::Value;

use crate::advice::rows;
use fault::{Fault, Kept};
use model::Model;
use moves::{Move, Team};
use stage::Stage;
pub use trials::trials;

/// What must happen now and then, or the promises about it would hold for nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Sight {
    Board,
    Landed,
    Passed,
    Ready,
    Hidden,
    Remembered,
    Advice,
    Landing,
    Removal,
}

type Sights = BTreeMap<Sight, usize>;

/// How a day is played.
#[derive(Clone, Copy)]
struct Rules<'a> {
    new_fixture: &'a dyn Fn() -> Fixture,
    /// Otherwise only the last board is judged, which makes shrinking much quicker.
    judges_every_move: bool,
    /// Makes the board lie, to show that the model notices.
    forge: fn(&mut Value),
    /// A script that does harm as if Shepherd had, for the same purpose.
    sabotage: Option<&'static str>,
}

struct Failure {
    fault: Fault,
    /// The moves up to the one that broke the promise.
    moves: Vec<Move>,
    story: String,
}

struct World {
    stage: Stage,
    model: Model,
    sights: Sights,
    sabotage: Option<&'static str>,
}

fn play(moves: &[Move], rules: Rules) -> Result<Sights, Box<Failure>> {
    let mut world = World {
        stage: Stage::new((rules.new_fixture)()),
        model: Model::default(),
        sights: Sights::new(),
        sabotage: rules.sabotage,
    };
    world.found_project();
    let mut played = Vec::new();
    let mut day = || {
        for next in moves {
            played.push(*next);
            if world.make(*next)? && rules.judges_every_move {
                world.judge(rules)?;
            }
        }
        world.judge(rules)?;
        world.end_the_day()
    };
    match day() {
        Ok(()) => Ok(world.sights),
        Err(fault) => Err(Box::new(Failure {
            story: (world.stage).story(fault.promise.words(), &fault.expectation),
            moves: played,
            fault,
        })),
    }
}

/// Those of `marks` that neither the repository nor a snapshot can give back.
pub fn beyond_recovery(fixture: &Fixture, marks: &content::Marks) -> content::Marks {
    let blobs = &witness::Blobs::default();
    witness::Witness { fixture, blobs }.beyond_recovery(marks)
}

impl World {
    /// Whether the move was possible, and reached our clone.
    fn make(&mut self, next: Move) -> Result<bool, Fault> {
        let made = match next {
            Move::Open(lane, opening) => self.open(lane, opening),
            Move::In(lane, work) => self.work(lane, work),
            Move::Team(team) => {
                (self.team(team)).filter(|()| matches!(team, Team::Fetch | Team::Gc))
            }
            Move::Shepherd(ask) if self.lacks_lane_of(ask) => None,
            Move::Shepherd(ask) => Some(self.ask(ask)?),
        };
        Ok(made.is_some())
    }

    fn judge(&mut self, rules: Rules) -> Kept {
        let mut board = self.stage.board();
        judge::hold_equal(&board, &self.stage.full_board())?;
        for row in board["lanes"].as_array_mut().unwrap() {
            (rules.forge)(row);
        }
        judge::hold_true(self.stage.witness(), &self.model, &board)?;
        self.see(Sight::Board);
        for row in rows(&board) {
            let mut changes = row["changes"].as_array().into_iter().flatten();
            let sights = [
                (Sight::Landed, row["landed"] == true),
                (Sight::Passed, row["checks"] == "passed"),
                (Sight::Ready, row["ready"] == true),
                (Sight::Hidden, changes.any(|it| it["hidden"] == true)),
                (Sight::Remembered, row["checked"] == "remembered"),
            ];
            for (sight, _) in sights.into_iter().filter(|(_, is_seen)| *is_seen) {
                self.see(sight);
            }
        }
        Ok(())
    }

    fn see(&mut self, sight: Sight) {
        *self.sights.entry(sight).or_default() += 1;
    }
}
