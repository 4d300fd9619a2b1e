//! A file under `scenarios/carrier`: `doctor` names the damage for each host, and its fix works.

use std::path::Path;

use gitfixture::Step;
use serde::Deserialize;
use serde_json::json;

use crate::support::carrier::{carrier_for, examine, follow};
use crate::support::{column, without_writing};
use crate::trial::note;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Damage {
    about: String,
    /// By default, all.
    hosts: Option<Vec<String>>,
    steps: Vec<Step>,
    expect: Finding,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Finding {
    code: String,
    path: String,
}

const PARTS: [&str; 4] = ["<manifest>", "<hooks>", "<role>", "<marketplace>"];
#[rustfmt::skip]
const LAYOUTS: [(&str, [&str; 4]); 3] = [
    ("claude", [".claude-plugin/plugin.json", "hooks/hooks.json", "agents/coder.md", ".claude-plugin/marketplace.json"]),
    ("codex", [".codex-plugin/plugin.json", "hooks/hooks.json", "agents/coder.md", ".agents/plugins/marketplace.json"]),
    ("pi", ["package.json", "extensions/shepherd.js", "prompts/coder.md", ""]),
];

pub fn check(path: &Path) {
    let mut hosts_tried = 0;
    for (host, layout) in LAYOUTS {
        let text = std::fs::read_to_string(path).unwrap();
        let text = PARTS
            .iter()
            .zip(layout)
            .fold(text, |it, (from, to)| it.replace(from, to));
        let damage: Damage = toml::from_str(&text).unwrap();
        if damage.hosts.is_some_and(|it| !it.contains(&host.into())) {
            continue;
        }
        hosts_tried += 1;
        note(format!("{host}: {}", damage.about));
        let mut fixture = carrier_for(host);
        fixture.steps(&damage.steps);
        let ran = without_writing(&fixture, || examine(&fixture, host));
        let report = ran.json();
        assert_eq!((ran.code, &report["ok"]), (1, &json!(false)));
        assert_eq!(
            column(&report["diagnostics"], "code"),
            [&damage.expect.code],
            "{report}"
        );
        let (file, fix) = (
            fixture.path(&damage.expect.path),
            &report["diagnostics"][0]["command"],
        );
        let finding = report["findings"][0].as_str().unwrap();
        assert!(
            finding.starts_with(&format!("{}: ", file.display())),
            "{finding}"
        );
        assert!(finding.ends_with(fix.as_str().unwrap()), "{finding}");
        follow(&fixture, fix);
        assert_eq!(examine(&fixture, host).json()["findings"], json!([]));
    }
    assert_ne!(hosts_tried, 0);
}
