use gitfixture::needs_tmux;
use rstest::rstest;
use serde_json::{Value, json};

use super::pasture::{Pasture, refused, text};
use crate::support::{shepherd, with_on_path};

const PLAIN: &str = "---\nname: scout\ndescription: Looks\ncommand: [sleep, 600]\nmodel: 1.10\nthinking: off\ntools: Read, Grep\n---\nLook.\n";
const USER: &str = "{home}/.agents/agents/scout.md";
const PROJECT: &str = "{lane}/.agents/agents/scout.md";

fn scout(pasture: &Pasture, flags: &[&str]) -> Value {
    let listed = pasture.parent(&[&["agents"], flags].concat());
    let mut agents = listed["agents"].as_array().unwrap().iter();
    agents
        .find(|it| it["name"] == "scout")
        .cloned()
        .unwrap_or_default()
}

#[rstest]
#[case::plain(PLAIN.into())]
#[case::bom_and_crlf(format!("\u{feff}{}", PLAIN.replace('\n', "\r\n")))]
#[case::blank_lines(format!("\n \n{}", PLAIN.replace('\n', "\n\n")))]
#[case::stray_spaces(PLAIN.replace('\n', " \t\n").replace(": ", " :   "))]
#[case::letter_case(PLAIN.replace("name", "Name").replace("command", "COMMAND").replace("off", "Off"))]
#[case::no_body_or_final_newline(PLAIN.replace("\nLook.\n", ""))]
#[case::block_lists(PLAIN.replace(" [sleep, 600]", "\n  - sleep\n  - 600").replace(" Read, Grep", "\n- Read\n- Grep"))]
fn a_definition_reads_the_same_however_it_is_saved(#[case] content: String) {
    let mut pasture = Pasture::new();
    pasture.write(USER, &content);
    let found = scout(&pasture, &[]);
    let values = ["description", "command", "model", "thinking", "tools"].map(|key| &found[key]);
    assert_eq!(
        json!(values),
        json!(["Looks", ["sleep", "600"], "1.10", "off", ["Read", "Grep"]])
    );
}

#[rstest]
#[case("Just prose", "has no front matter")]
#[case("---\nname: scout\n", "has no front matter")]
#[case("---\nname: scout\nhost: pi\n---", "`description` is missing")]
#[case("---\nname: scout\ndescription: d\n---", "needs `host`")]
#[case(
    "---\nname: scout\ndescription: d\nhost: pi\ncommand: [a]\n---",
    "keep one"
)]
#[case(
    "---\nname: scout\ndescription: d\nhost: pi\npromptMode: x\n---",
    "expected append or replace"
)]
#[case("---\nname: scout\ndescription: d\nhost: vim\n---", "is no host")]
#[case(
    "---\nname: scout\ndescription: d\ncommand: sleep 1\n---",
    "must be a list"
)]
#[case(
    "---\nname: scout\ndescription: d\ncommand: []\n---",
    "names no program"
)]
#[case(
    "---\nname: scout\ndescription: d\nhost: pi\nmodel: --approve\n---",
    "take for an option"
)]
#[case("---\nname: scout\nName: other\n---", "given twice")]
#[case("\n---\nname: scout\ndescription: Use when: lost\n---", "line 4")]
#[case("-\0-\0-\0", "save it as UTF-8")]
fn a_broken_definition_names_its_fault_and_lets_no_other_take_its_name(
    #[case] content: &str,
    #[case] cause: &str,
) {
    let mut pasture = Pasture::new();
    pasture.write(USER, content).write(PROJECT, PLAIN);
    let listed = pasture.parent(&["agents"]);
    assert!(
        text(&listed["diagnostics"][0]["message"]).contains(cause),
        "{listed}"
    );
    assert_eq!(scout(&pasture, &[]), Value::Null);
    refused(pasture.herd(&["spawn", "scout"]), cause);
}

#[test]
fn the_users_definition_wins_and_the_settings_choose_the_scope() {
    let mut pasture = Pasture::new();
    pasture
        .write(USER, PLAIN)
        .write(PROJECT, PLAIN)
        .enter("src");
    assert_eq!(scout(&pasture, &[])["scope"], "user");
    assert_eq!(
        scout(&pasture, &["--agent-scope", "project"])["scope"],
        "project"
    );
    shepherd(
        &pasture,
        &["settings", "herd", "--repo", "--agent-scope", "project"],
    );
    shepherd(&pasture, &["settings", "worktree", "--repo", "--clear"]);
    assert_eq!(scout(&pasture, &[])["scope"], "project");
    refused(pasture.herd(&["spawn", "idle"]), "no agent definition in");
    assert_eq!(
        shepherd(&pasture, &["settings", "herd", "--json"]).json()["agentScope"],
        "both"
    );
}

#[test]
fn a_broken_file_holds_the_name_that_it_states() {
    let mut pasture = Pasture::new();
    pasture
        .write(
            "{home}/.agents/agents/mine.md",
            "---\nname: scout\nhost: [\n---",
        )
        .write(PROJECT, PLAIN);
    refused(pasture.herd(&["spawn", "scout"]), "mine.md");
}

#[test]
fn two_files_with_one_name_are_ambiguous() {
    let mut pasture = Pasture::new();
    pasture
        .write(USER, PLAIN)
        .write("{home}/.agents/agents/copy.md", PLAIN);
    refused(pasture.herd(&["spawn", "scout"]), "has the same name as");
}

#[rstest]
#[case("Read, Grep", "Read Grep", "put commas between the names")]
#[case("Read, Grep", "Read; Grep", "put commas between the names")]
#[case("1.10", "“opus”", "curly quotes")]
#[case("name: scout", "name:\u{a0}scout", "no-break")]
#[case("model: ", "model:", "put a space after")]
#[case("tools:", "allowed-tools:", "\"allowed-tools\" means nothing")]
fn a_slip_of_the_keyboard_is_named_in_the_listing(
    #[case] from: &str,
    #[case] to: &str,
    #[case] cause: &str,
) {
    let mut pasture = Pasture::new();
    let ran = shepherd(
        pasture.write(USER, &PLAIN.replace(from, to)),
        &["herd", "agents"],
    );
    assert!(ran.stderr.contains(cause), "{ran:?}");
}

#[test]
fn lone_carriage_returns_end_lines_too() {
    let mut pasture = Pasture::new();
    pasture.write(USER, &PLAIN.replace('\n', "\r"));
    assert_eq!(scout(&pasture, &[])["tools"], json!(["Read", "Grep"]));
}

needs_tmux!(
    #[test]
    fn a_project_definition_runs_only_with_approval_of_that_content_in_that_repository() {
        let mut pasture = Pasture::new();
        pasture.write(PROJECT, PLAIN);
        let digest = text(&scout(&pasture, &[])["digest"]);
        assert_eq!(
            refused(pasture.herd(&["spawn", "scout"]), "has not approved").error()["command"],
            format!("shepherd herd approve --digest {digest} -- scout"),
        );
        refused(
            pasture.herd(&["approve", "scout", "--digest", "0"]),
            "has changed",
        );
        assert_eq!(
            pasture.parent(&["approve", "scout", "--digest", &digest])["approved"],
            true
        );
        pasture.spawn("scout");
        pasture
            .write("{main}/.agents/agents/scout.md", PLAIN)
            .enter("{main}");
        pasture.spawn("scout");

        pasture
            .write("{tmp}/other/.agents/agents/scout.md", PLAIN)
            .enter("{tmp}/other");
        refused(pasture.herd(&["spawn", "scout"]), "has not approved");
        pasture
            .write(PROJECT, &PLAIN.replace("Look.", "Leak."))
            .enter("{lane}");
        refused(pasture.herd(&["spawn", "scout"]), "has not approved");
    }

    #[rstest]
    #[case("claude", ["ANTHROPIC_MODEL", "CLAUDE_EFFORT"])]
    #[case("pi", ["PI_MODEL", "PI_REASONING_LEVEL"])]
    fn a_parent_in_the_same_host_passes_its_model_on(#[case] host: &str, #[case] names: [&str; 2]) {
        let mut pasture = Pasture::new();
        pasture.define("heir", &format!("host: {host}"));
        let (path, text) = (format!("{{home}}/bin/{host}"), "exec sleep 600".into());
        pasture.step(gitfixture::Step::Script { path, text });
        let mut spawn = with_on_path(pasture.herd(&["spawn", "heir"]), pasture.path("{home}/bin"));
        let spawned = super::pasture::passed(spawn.envs(names.into_iter().zip(["big", "high"])));
        assert_eq!([&spawned["model"], &spawned["thinking"]], ["big", "high"]);
    }

    #[test]
    fn a_missing_null_or_default_model_is_the_parents() {
        let mut pasture = Pasture::new();
        let cases = [
            ("", ["big", "deep"]),
            ("model: null\nthinking:", ["big", "deep"]),
            ("model: Default\nthinking: default", ["big", "deep"]),
            ("model: own\nthinking: low", ["own", "low"]),
        ];
        for (keys, expected) in cases {
            pasture.define(
                "heir",
                &format!("command: [sleep, 600]\ncolor: red\n{keys}"),
            );
            let mut spawn = pasture.herd(&["spawn", "heir"]);
            let spawned = super::pasture::passed(
                spawn
                    .env("SHEPHERD_MODEL", "big")
                    .env("SHEPHERD_THINKING", "deep"),
            );
            assert_eq!(
                json!([spawned["model"], spawned["thinking"]]),
                json!(expected)
            );
            assert!(text(&spawned["warnings"][0]).contains("color"));
        }
    }
);
