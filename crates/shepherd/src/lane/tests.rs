//! The board, in this process and with none of its environment.

use gitfixture::{Fixture, Variant};
use jiff::Timestamp;

use super::project::Project;
use super::status::{Board, Detail};
use crate::base::context::Context;

#[test]
fn a_board_takes_its_surroundings_from_the_context_alone() {
    let mut fixture = Fixture::new(Variant::default());
    // Only a Git that has the context's HOME ignores this file.
    fixture.write("{home}/.config/git/ignore", "personal\n");
    fixture.write("{main}/personal", "").hide_edit("a.txt");
    let command = fixture.command("shepherd");
    let variables = command
        .get_envs()
        .filter_map(|(name, value)| Some((name.into(), value?.into())));
    let context = Context::new(variables.collect(), || Timestamp::UNIX_EPOCH);
    fixture.take_git_calls();

    let project = Project::open(&context, fixture.lane()).unwrap();
    let lanes =
        Board::new(&project, None).statuses(&project.select(None).unwrap(), Detail::Everything);

    let dirty = Vec::from_iter(lanes.iter().map(|it| it.facts.verdict.dirty()));
    assert_eq!(dirty, [Some(false), Some(true)]);
    assert!(
        !fixture.take_git_calls().is_empty(),
        "the context's PATH leads to the recording Git"
    );
    assert_eq!(
        context.home().unwrap().path(),
        fixture.path("{home}/.shepherd")
    );
}
