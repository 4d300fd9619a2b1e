//! What the pages show, where no browser is needed to tell.

use gitfixture::{Fixture, Variant};

use super::server::Ui;
use crate::support::run;

#[test]
fn a_stacked_lane_shows_its_own_work_or_its_whole_stack() {
    let mut fixture = Fixture::new(Variant::default());
    let script = "echo p >parent.txt; git add .; git commit -qm parent
        git worktree add -qb child ../child; cd ../child
        echo c >child.txt; git add .; git commit -qm child";
    assert_eq!(run(fixture.command("sh").args(["-ec", script])).code, 0);
    fixture.enter("{main}");
    fixture.git(["merge", "--squash", "lane/demo.1"]);
    fixture.git(["commit", "-m", "Squash"]);
    let parent = fixture.path("{lane}");
    fixture.git(["worktree", "remove", parent.to_str().unwrap()]);

    let ui = Ui::start(&fixture);
    ui.page_with("/", "data-complete");
    ui.page_with("/lane?name=child", "With its stack");
    let has_files = |since: &str| {
        let page = ui.get(&format!("/diff?name=child&since={since}"));
        ["child.txt", "parent.txt"].map(|it| page.body().contains(it))
    };
    assert_eq!(has_files(""), [true, false]);
    assert_eq!(has_files("base"), [true, true]);
}
