//! What the pages show, where no browser is needed to tell.

use gitfixture::{Fixture, Integration, Step, Variant};

use super::server::Ui;

#[test]
fn a_stacked_lane_shows_its_own_work_or_its_whole_stack() {
    let mut fixture = Fixture::new(Variant::default());
    let branch = String::from("lane/demo.1");
    fixture.commit("parent.txt", "p\n").step(Step::AddLane {
        name: "child".into(),
        from: Some(branch.clone()),
    });
    fixture.commit("child.txt", "c\n").enter("{main}");
    fixture.step(Step::Integrate {
        branch,
        by: Integration::Squash,
    });
    let parent = fixture.path("{lane}");
    fixture.git(["worktree", "remove", parent.to_str().unwrap()]);

    let ui = Ui::start(&fixture);
    ui.page_with("/", "data-complete");
    ui.page_with("/lane?name=lane/child", "With its stack");
    let has_files = |since: &str| {
        let page = ui.get(&format!("/diff?name=lane/child&since={since}"));
        ["child.txt", "parent.txt"].map(|it| page.body().contains(it))
    };
    assert_eq!(has_files(""), [true, false]);
    assert_eq!(has_files("base"), [true, true]);
}
