//! A day in the terminal: looking at lanes, going to them and choosing between them.

mod board;
mod compare;
mod diff;
mod each;
mod provisioning;
mod shells;
mod watch;

use gitfixture::{Fixture, Step};

fn sh<'a>(fixture: &'a mut Fixture, script: &str) -> &'a mut Fixture {
    let script = script.to_owned();
    fixture.step(Step::Shell { script })
}
