//! What the forms do to files, where no browser is needed to tell.

use gitfixture::{Fixture, Integration, Step, Variant};
use serde_json::json;

use super::server::Ui;
use crate::support::shepherd;

const FILE: &str = "{home}/.shepherd/settings.toml";

fn revision(ui: &Ui, scope: &str) -> String {
    let page = ui.get(&format!("/settings?scope={scope}")).into_body();
    page.split_once("name=\"revision\" value=\"").unwrap().1[..16].to_owned()
}

#[test]
fn settings_keep_the_files_comments_and_other_peoples_changes() {
    let mut fixture = Fixture::new(Variant::default());
    let written = "# Mine\r\n[worktree]\r\npost_create_command = 'make' # slow\r\n\
                   disposable = [\r\n  'a', # first\r\n  'b', # second\r\n]\r\n";
    let ui = Ui::start(fixture.write(FILE, written));
    let save = |scope, revision: &str, fields: &[(&str, &str)]| {
        let fields = [&[("scope", scope), ("revision", revision)], fields].concat();
        ui.post("/settings", &fields)
    };
    let in_force = || {
        let it = shepherd(&fixture, &["settings", "worktree", "--repo", "--json"]).json();
        json!([
            it["postCreateCommand"],
            it["commandTimeoutMs"],
            it["disposable"]
        ])
    };

    let loaded = revision(&ui, "");
    let refused = save("", &loaded, &[("timeout", "soon"), ("disposable", "!a")]);
    assert_eq!(refused.status(), 422);
    assert_eq!(refused.body().matches("aria-invalid").count(), 2);
    assert_eq!(fixture.read(FILE), written);

    // A change to another section is no reason to refuse.
    shepherd(&fixture, &["settings", "snapshot", "--limit-mib", "7"]);
    let edits = [
        ("post_create", "one\r\ntwo"),
        ("timeout", " 2m "),
        ("disposable", "a\r\n\r\n c "),
    ];
    assert_eq!(save("", &loaded, &edits).status(), 303);
    assert_eq!(in_force(), json!(["one\ntwo", 120_000, ["a", "c"]]));
    for kept in [
        "# Mine\r\n",
        "# slow",
        "# first",
        "# second",
        "limitMib = 7",
    ] {
        assert_eq!(
            fixture.read(FILE).matches(kept).count(),
            1,
            "{}",
            fixture.read(FILE)
        );
    }
    let before = fixture.read(FILE);
    for stale in [&[("post_create", "mine")], &[("clear", "yes")]] {
        assert_eq!(save("", &loaded, stale).status(), 409);
    }
    assert_eq!(fixture.read(FILE), before);

    let here = |fields| save("repository", &revision(&ui, "repository"), fields).status();
    assert_eq!(
        here(&[("no_post_create", "yes"), ("post_create", "x")]),
        422
    );
    let unticked = revision(&ui, "repository");
    assert_eq!(here(&[("no_post_create", "yes"), ("disposable", "d")]), 303);
    let stale = save("repository", &unticked, &[("disposable", "d")]).into_body();
    assert_eq!(stale.matches("The file now has").count(), 1);
    assert!(stale.contains("(run none here)"));
    assert_eq!(in_force(), json!([null, 120_000, ["a", "c", "d"]]));
    assert_eq!(here(&[("timeout", "5000")]), 303);
    assert_eq!(in_force(), json!(["one\ntwo", 5000, ["a", "c"]]));
    assert_eq!(here(&[("clear", "yes")]), 303);
    assert!(!fixture.read(FILE).contains("repos"));
    assert_eq!(
        save("", &revision(&ui, ""), &[("clear", "yes")]).status(),
        303
    );
    assert_eq!(in_force(), json!([null, 300_000, []]));
    save("", &revision(&ui, ""), &[("create", "my-tool add")]);
    let saved = shepherd(&fixture, &["settings", "worktree", "--json"]).json();
    assert_eq!(saved["createCommand"], "my-tool add");

    fixture.write(FILE, "[worktree");
    ui.page_with("/settings", "The settings cannot be read");
    let unsaved = save("", &loaded, &[("post_create", "typed-text")]);
    assert!(unsaved.body().contains("typed-text") && fixture.read(FILE) == "[worktree");
}

#[test]
fn a_sweep_takes_only_what_was_confirmed_and_still_qualifies() {
    let mut fixture = Fixture::new(Variant::default());
    let names = ["confirmed", "resumed", "unseen"];
    for name in names {
        fixture.add_lane(name).commit(name, "work");
        fixture.step(Step::Integrate {
            branch: format!("lane/{name}"),
            by: Integration::Squash,
        });
    }
    let ui = Ui::start(fixture.enter("{main}"));
    assert_eq!(ui.get("/cleanup/plan?idle=30").status(), 422);
    let paths = names.map(|it| fixture.path("{repos}").join(it));
    fixture.write("{repos}/resumed/more", "work");

    let confirmed = [0, 1].map(|it| ("remove", paths[it].to_str().unwrap()));
    let page = ui.job("/cleanup", &confirmed);
    assert_eq!(paths.map(|it| it.exists()), [false, true, true]);
    assert!(
        page.contains("Removed 1 lane") && page.contains("resumed</strong> stays"),
        "{page}"
    );
}

#[test]
fn a_failed_hook_and_a_lost_repository_say_what_happened() {
    let mut fixture = Fixture::new(Variant::default());
    let ui = Ui::start(fixture.write(
        FILE,
        "[worktree]\npostCreateCommand = 'echo no-$((6*7)); false'",
    ));
    let page = ui.job("/new", &[("branch", "lane/hooked")]);
    assert!(
        page.contains("exited with 1") && page.contains("no-42"),
        "{page}"
    );
    assert!(
        ui.job("/lane/verify", &[("name", "main")])
            .contains("requires no check")
    );
    let unchecked = ui.page_with("/lane?name=lane/hooked", "class=\"facts\"");
    assert!(!unchecked.contains("primary\">Run checks"));
    assert_eq!(ui.post("/land", &[("lane", "nobody")]).status(), 404);

    let [git, aside] = ["{main}/.git", "{main}/aside"].map(|it| fixture.path(it));
    std::fs::rename(&git, &aside).unwrap();
    assert!(
        ui.page_with("/", "The repository cannot be read")
            .contains("data-outdated")
    );
    std::fs::rename(&aside, &git).unwrap();
    fixture.add_lane("later");
    ui.page_with("/", "data-lane=\"lane&#x2f;later\"");
}
