//! Random histories, checked against a model and against Git itself.

use std::collections::BTreeSet;

use gitfixture::{Fixture, Variant};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::Value;

use crate::support::edits::{actions, conversions};
use crate::support::model::Model;
use crate::support::{self, as_toml, column};

/// The report, which must be the same in both hashing modes.
fn agreed_report(fixture: &Fixture) -> Result<Value, TestCaseError> {
    let report = |mode| support::run(support::lane_check(fixture).args(["--hashing", mode])).json();
    let (auto, git) = support::without_writing(fixture, || (report("auto"), report("git")));
    prop_assert_eq!(&auto, &git);
    Ok(auto)
}

proptest! {
    #![proptest_config(support::property_config(48))]

    #[test]
    fn the_verdict_is_the_models(actions in vec(actions(), 1..7)) {
        let mut model = Model::new();
        let mut steps = actions.concat();
        steps.retain(|step| model.apply(step));
        let mut fixture = Fixture::new(Variant::default());
        let report = agreed_report(fixture.steps(&steps))?;

        let paths = BTreeSet::from_iter(column(&report["changes"], "path"));
        let dirty = report["dirty"].as_bool();
        let work = model.work();
        prop_assert_eq!(dirty, work.as_ref().map(|work| !work.is_empty()), "{}", as_toml(&steps));
        prop_assert_eq!(dirty.map(|_| paths), work, "{}", as_toml(&steps));
    }

    #[test]
    fn a_file_is_modified_exactly_when_git_would_stage_it(steps in conversions()) {
        let mut fixture = Fixture::new(Variant::default());
        let report = agreed_report(fixture.steps(&steps))?;

        // An index fresh from HEAD has no stat data, so `git add` reads every file.
        fixture.git(["read-tree", "--empty"]);
        fixture.git(["read-tree", "HEAD"]);
        fixture.git(["add", "--all"]);
        let staged = fixture.git(["diff", "--cached", "--name-only"]);
        let mut paths = column(&report["changes"], "path");
        paths.sort_unstable();
        prop_assert_eq!(paths, staged.lines().collect::<Vec<_>>(), "{}", as_toml(&steps));
    }
}
