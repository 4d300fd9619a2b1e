//! `shepherd compare`

use gitfixture::{Fixture, Variant};
use serde_json::{Value, json};

use super::sh;
use crate::support::{column, shepherd, without_writing};

const CHECK: &str = r#"for t in tests/*.sh; do sh "$t" || exit 1; done"#;

/// `good` and `twin` fix an edge that `weak` misses. The work of `twin` is not committed.
fn attempts() -> Fixture {
    let mut fixture = Fixture::new(Variant::default());
    fixture
        .enter("{main}")
        .commit("check.sh", CHECK)
        .commit("tests/old.sh", "true");
    let config = "[[check]]\nname = 'test'\ncommand = ['sh', 'check.sh']";
    fixture.commit(".shepherd/config.toml", config);
    let (fix, test) = (
        "fix edge\n",
        "grep -q edge a.txt || { echo no edge; exit 1; }\n",
    );
    fixture
        .add_lane("good")
        .commit("a.txt", fix)
        .commit("tests/edge.sh", test);
    fixture
        .add_lane("twin")
        .write("a.txt", fix)
        .write("tests/edge.sh", test);
    fixture
        .add_lane("weak")
        .commit("a.txt", "fix\n")
        .commit("tests/fix.sh", "grep -q fix a.txt\n");
    fixture.enter("{main}");
    fixture
}

fn values(report: &Value, key: &str) -> Value {
    report["lanes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it[key].clone())
        .collect()
}

#[test]
fn crossing_the_tests_finds_the_weak_attempt() {
    let fixture = attempts();
    let words = [
        "compare", "good", "twin", "weak", "--cross", "--json", "-j2", "--", "sh", "check.sh",
    ];
    let report = without_writing(&fixture, || shepherd(&fixture, &words)).json();
    assert_eq!(column(&report["lanes"], "checks"), ["passed"; 3]);
    assert_eq!(
        values(&report, "same_as"),
        json!([["lane/twin"], ["lane/good"], []])
    );
    assert_eq!(
        values(&report, "only_paths"),
        json!([[], [], ["tests/fix.sh"]])
    );
    assert_eq!(values(&report, "insertions"), json!([2, 2, 2]));
    assert_eq!(values(&report, "ready"), json!([true, false, true]));
    assert_eq!(report["common_paths"], json!(["a.txt"]));
    let cross = report["cross"].as_array().unwrap();
    let failed = Value::from_iter(cross.iter().filter(|it| it["passed"] != true).cloned());
    assert_eq!(cross.len(), 6);
    assert_eq!(column(&failed, "tests"), ["lane/good", "lane/twin"]);
    assert_eq!(column(&failed, "code"), ["lane/weak"; 2]);

    let shown = shepherd(&fixture, &["compare", "good", "weak", "--cross"]).stdout;
    let matrix = "1 lane/good  passed      passed\n2 lane/weak  failed      passed\n";
    assert!(
        shown.contains(matrix) && shown.contains("| no edge"),
        "{shown}"
    );
}

#[test]
fn a_lanes_own_failing_test_does_not_count_against_the_others_tests() {
    let mut fixture = attempts();
    sh(
        fixture.enter("{repos}/twin"),
        "echo false >tests/broken.sh; echo false >tests/old.sh",
    );
    let report = shepherd(&fixture, &["compare", "good", "twin", "--cross", "--json"]).json();
    let passed = report["cross"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["passed"]);
    assert_eq!(Vec::from_iter(passed), [true, false]);
    assert_eq!(report["lanes"][1]["control"]["passed"], false);
    assert_eq!(column(&report["lanes"], "checks"), ["none"; 2]);
    shepherd(&fixture, &["compare", "good", "lane/good"]).assert_refused("two different lanes");
}
