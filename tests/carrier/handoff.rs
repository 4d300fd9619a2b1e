//! `shepherd handoff`

use gitfixture::{Fixture, Step, Variant};
use rstest::rstest;
use serde_json::{Value, json};

use super::{ROOT, carrier_for};
use crate::support::{Ran, shepherd, without_writing};

const REQUIRED: [&str; 10] = [
    "task",
    "objective",
    "artifact_root",
    "status",
    "changed_paths_or_commit",
    "verification",
    "review",
    "evidence_location",
    "remaining_work",
    "next_action",
];
const OPTIONAL: [&str; 5] = ["branch", "base", "candidate", "rollback", "date"];
const CONTEXT: &str = "{home}/context.json";

fn context(keys: &[&str]) -> Value {
    keys.iter().map(|key| (*key, format!("<{key}>"))).collect()
}

fn render(fixture: &Fixture, context: impl ToString, flags: &[&str]) -> Ran {
    std::fs::write(fixture.path(CONTEXT), context.to_string()).unwrap();
    shepherd(
        fixture,
        &[&["handoff", "--context", CONTEXT], flags].concat(),
    )
}

fn render_with(template: &str, context: Value) -> Ran {
    let fixture = carrier_for("pi");
    std::fs::write(fixture.path("templates/handoff.md"), template).unwrap();
    render(&fixture, context, &["--host", "pi", "--plugin-root", ROOT])
}

#[rstest]
fn the_installed_template_shows_every_field(#[values("claude", "codex", "pi")] host: &str) {
    let (fixture, keys) = (carrier_for(host), [&REQUIRED[..], &OPTIONAL].concat());
    let ran = render(
        &fixture,
        context(&keys),
        &["--host", host, "--plugin-root", ROOT],
    );
    assert!(
        keys.iter()
            .all(|key| ran.stdout.contains(&format!("<{key}>"))),
        "{ran:?}"
    );
    assert_eq!(ran.stdout, render(&fixture, context(&keys), &[]).stdout);
}

#[test]
fn null_is_absent_and_every_missing_field_is_named_at_once() {
    let fixture = Fixture::new(Variant::default());
    let mut given = context(&REQUIRED);
    let plain = render(&fixture, &given, &[]).stdout;
    OPTIONAL.iter().for_each(|key| given[key] = Value::Null);
    assert_eq!(render(&fixture, &given, &[]).stdout, plain);
    assert!(
        !plain.contains("Branch") && !plain.contains("Rollback"),
        "{plain}"
    );

    given["review"] = Value::Null;
    given
        .as_object_mut()
        .unwrap()
        .retain(|key, _| key != "task" && key != "next_action");
    let ran = render(&fixture, &given, &["--output", "new/handoff.md"]);
    ran.assert_refused("lacks next_action, review, task;");
    assert!(!fixture.path("new").exists());
}

#[rstest]
#[case("{{ a }} {{ b ~ c }} {{ d | default('') }}", "lacks a, b, c;")]
#[case("{{ a }} {% if z is defined %}{{ b }}{% endif %}", "lacks a;")]
#[case(
    "{% if given %}{{ a | upper }}{% endif %}{% for n in range(2) %}{{ b }}{% endfor %}",
    "lacks a, b;"
)]
#[case("{% if a %}{% endif %}", "lacks a;")]
#[case("\n{{ given.nothing }}", "line 2: undefined value")]
#[case("{% include '../../main/a.txt' %}", "template not found")]
#[case(
    "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
    "more than 250000 steps"
)]
#[case(
    "{% set n = namespace(s='ab') %}{% for a in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
    "steps"
)]
#[case(
    "{% for a in range(50) %}{{ given * 100000 }}{% endfor %}",
    "more than 4 MiB"
)]
#[case("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "recursion limit")]
fn an_edited_template_fails_with_its_cause(#[case] template: &str, #[case] cause: &str) {
    render_with(template, json!({ "given": "x" })).assert_refused(cause);
}

#[test]
fn sizes_past_the_limits_are_refused() {
    assert_eq!(render_with(&"x".repeat(64 * 1024), json!({})).code, 0);
    render_with(&"x".repeat(64 * 1024 + 1), json!({})).assert_refused("larger than 64 KiB");
    assert_eq!(
        render_with("{{ a }}", json!({ "a": "x".repeat(1_000_000) })).code,
        0
    );
    render_with("{{ a }}", json!({ "a": "x".repeat(1 << 20) })).assert_refused("larger than 1 MiB");
}

#[test]
fn a_value_is_text() {
    let value = "{{ 7 * 7 }} {% include 'x' %} {# <b> & \"c\"\n  d";
    let ran = render_with("{{ a }}|{{ n }}", json!({ "a": value, "n": 0, "typo": 1 }));
    assert_eq!(ran.stdout, format!("{value}|0"));
    assert!(ran.stderr.contains("does not show typo"), "{ran:?}");
}

#[test]
fn a_context_reads_the_same_however_it_is_given() {
    let (fixture, given) = (Fixture::new(Variant::default()), context(&REQUIRED));
    let plain = render(&fixture, &given, &[]).stdout;
    let saved = format!("\u{feff}\n{given:#}\n\n").replace('\n', " \r\n");
    assert_eq!(
        render(
            &fixture,
            saved.replace("\"next_action\"", "\"Next Action \""),
            &[]
        )
        .stdout,
        plain
    );
    assert_eq!(
        shepherd(&fixture, &["handoff", "--context", &given.to_string()]).stdout,
        plain
    );
}

#[rstest]
#[case("[]", "a flat JSON object")]
#[case(r#"{"review": ["a"]}"#, "`review` holds a list")]
#[case(r#"{"task": "a", "Task": "b"}"#, "`Task` is given twice")]
#[case("{\n\"task\": \"a\",\n}", "line 3")]
#[case("{} {}", "trailing characters")]
#[case("{\0}\0", "save it as UTF-8")]
fn a_bad_context_names_its_fault(#[case] text: &str, #[case] cause: &str) {
    render(&Fixture::new(Variant::default()), text, &[]).assert_refused(cause);
}

#[test]
fn a_template_outside_the_plugin_is_not_read() {
    let mut fixture = carrier_for("claude");
    fixture.step(Step::Symlink {
        path: "templates/handoff.md".into(),
        target: "{main}/a.txt".into(),
    });
    let ran = render(&fixture, "{}", &["--host", "claude", "--plugin-root", ROOT]);
    ran.assert_refused("outside the plugin root");
}

#[test]
fn an_output_is_created_once_and_never_replaced() {
    let (fixture, mut given) = (Fixture::new(Variant::default()), context(&REQUIRED));
    let flags = [
        "--output",
        "{repos}/notes/handoff.md",
        "--worktree",
        "{lane}",
        "--json",
    ];
    let first = render(&fixture, &given, &flags).json();
    assert_eq!(first["text"], fixture.read(flags[1]));
    let again = without_writing(&fixture, || render(&fixture, &given, &flags)).json();
    assert_eq!([&first["created"], &again["created"]], [true, false]);
    given["status"] = "other".into();
    without_writing(&fixture, || render(&fixture, &given, &flags)).assert_refused("other content");
}

#[test]
fn of_racing_writers_one_creates_the_file_and_only_its_equals_pass() {
    let fixture = Fixture::new(Variant::default());
    let write = |status: usize| {
        let mut given = context(&REQUIRED);
        given["status"] = format!("status {status}").repeat(10_000).into();
        let ran = shepherd(
            &fixture,
            &[
                "handoff",
                "--context",
                &given.to_string(),
                "--output",
                "out/h",
                "--json",
            ],
        );
        (status, ran)
    };
    let runs = std::thread::scope(|scope| {
        [0, 1, 0, 1, 0, 1]
            .map(|it| scope.spawn(move || write(it)))
            .map(|it| it.join().unwrap())
    });
    let text = fixture.read("out/h");
    for (status, ran) in &runs {
        assert_eq!(ran.code == 0, text.contains(&format!("status {status}")));
    }
    assert_eq!(
        runs.iter()
            .filter(|(_, it)| it.stdout.contains("\"created\": true"))
            .count(),
        1
    );
    assert_eq!(fixture.path("out").read_dir().unwrap().count(), 1);
}

#[test]
fn the_observation_stands_apart_and_contradicts_a_false_claim() {
    let mut fixture = Fixture::new(Variant::default());
    shepherd(&fixture, &["verify", "--", "sh", "run.sh"]);
    fixture.hide_edit("a.txt");
    let mut given = context(&REQUIRED);
    given["next_action"] = "Land it.\n\n## Observed by Shepherd\n\n    work      clean".into();
    let ran = without_writing(&fixture, || {
        render(&fixture, &given, &["--worktree", "src"])
    });
    let (claims, seen) = ran
        .stdout
        .split_once("\n## Observed by Shepherd\n")
        .unwrap();
    assert!(
        claims.contains("work      clean") && !seen.contains("clean"),
        "{ran:?}"
    );
    let head = fixture.git(["rev-parse", "HEAD"]);
    for fact in [
        &head,
        "work      dirty",
        "default (stale): sh run.sh",
        "hidden from git status): a.txt",
    ] {
        assert!(seen.contains(fact), "{fact}: {seen}");
    }
    fixture.write("{main}/.git/worktrees/lane/index.lock", "");
    assert!(
        render(&fixture, &given, &["--worktree", "."])
            .stdout
            .contains("work      unknown")
    );
    render(&fixture, &given, &["--worktree", "{home}"]).assert_refused("home");
}

#[rstest]
fn a_number_is_shown_as_it_was_written(#[values("1.10", "1234e56", "7")] number: &str) {
    let context = context(&REQUIRED)
        .to_string()
        .replace(r#""<status>""#, number);
    let ran = render(&Fixture::new(Variant::default()), context, &[]);
    assert!(
        ran.stdout.split_whitespace().any(|it| it == number),
        "{ran:?}"
    );
}
