//! A lane's whole life, played for real, of which the README shows a moment. And the README's claims.

use gitfixture::{Fixture, Variant};
use regex_lite::Regex;

use super::{assert_current, in_project, read, transcript};
use crate::herd::pasture::Pasture;
use crate::support::{SHEPHERD, load_scenario, run, with_shepherd_on_path};

/// Hides what differs from run to run: ids, times, ages, and the hash of the repository's path.
fn mask(text: &str) -> String {
    let varying = r"(agent-|task-|repos/[\w-]*)[0-9a-f]{8,}|\d{8}-\d{6}-\w+|\d{4}-\d\d-\d\dT[\d:.]+Z|\b(now|\d+[mhdy])\b(</tspan><tspan>)? *";
    Regex::new(varying)
        .unwrap()
        .replace_all(text, "…")
        .into_owned()
}

gitfixture::needs_tmux! {
    #[test]
    fn a_whole_life_and_its_picture_are_real_output() {
        let mut pasture = Pasture::new();
        let home = pasture.enter("{home}").path("{home}").display().to_string();
        let shell = with_shepherd_on_path(pasture.command("sh"));
        let path = "tests/manual/whole-life.md";
        let life = transcript::play("", &read(path), shell, |it| it.replace(&home, "/srv"));
        assert_current(path, &life.page, mask);

        let (command, board) = life.turns.iter().find(|(it, _)| it == "shepherd status").unwrap();
        let picture = anstyle_svg::Term::new().render_svg(&format!("$ {command}\n{board}"));
        assert_current("docs/board.svg", &picture, mask);

        // Whatever the transcript says, all three lanes have landed and are gone.
        pasture.enter("{home}/shop");
        assert_eq!(pasture.read("src/cache.conf"), "size=64\n");
        assert_eq!(pasture.read("src/parser.conf"), "strict=yes\n");
        assert_eq!(pasture.read("docs/usage.md"), "# Usage\nRun it.\n");
        assert_eq!(pasture.git(["worktree", "list"]).lines().count(), 1);
    }
}

#[test]
fn the_readmes_main_command_shows_a_board() {
    let readme = read("README.md");
    let line = readme
        .lines()
        .find_map(|it| it.strip_prefix("cargo run --release -- "));
    let mut fixture = Fixture::new(Variant::default());
    let ran = run(fixture
        .hide_edit("a.txt")
        .command(SHEPHERD)
        .args(line.unwrap().split(' ')));
    assert!(ran.code == 0 && ran.stdout.contains("1 hidden"), "{ran:?}");
}

#[test]
fn each_row_of_the_readmes_comparison_is_what_its_scenario_proves() {
    let readme = read("README.md");
    let rows = Regex::new(r"(?m)^\| \[.*\]\((scenarios/.*)\) \| (\w+).* \| (\w+).* \|$").unwrap();
    let rows = Vec::from_iter(rows.captures_iter(&readme));
    assert_eq!(rows.len(), readme.matches("](scenarios/").count());
    assert!(rows.len() >= 5);
    for row in rows {
        let scenario: toml::Value = load_scenario(&in_project(&row[1]));
        let proven = ["git_status", "verdict"].map(|key| scenario["expect"][key].as_str().unwrap());
        assert_eq!([&row[2], &row[3]], proven, "{}", &row[0]);
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading_and_every_page_is_listed() {
    let links = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        let kept = heading.replace(|c: char| !c.is_alphanumeric() && !" -".contains(c), "");
        kept.trim().to_lowercase().replace(' ', "-")
    };
    let readme = read("README.md");
    let mut pages = vec![in_project("README.md")];
    for entry in in_project("docs").read_dir().unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        assert!(readme.contains(&format!("(docs/{name})")), "{name}");
        pages.extend(name.ends_with(".md").then(|| entry.path()));
    }
    for page in pages {
        for link in links.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target = match &link[1] {
                "" => page.clone(),
                path => page.with_file_name(path),
            };
            let has = |wanted: &str| {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines()
                    .any(|it| it.starts_with('#') && anchor(it) == wanted)
            };
            let leads = target.exists() && link.get(2).is_none_or(|it| has(it.as_str()));
            assert!(leads, "{page:?}: {}", &link[0]);
        }
    }
}
