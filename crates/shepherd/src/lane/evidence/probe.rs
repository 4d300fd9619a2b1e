//! What the fuzzer holds a project's configuration and a receipt to.

#![allow(clippy::expect_used, reason = "a panic is a finding")]

use serde_json::{Value, json};

use super::{ProjectConfig, Receipt};

/// A configuration requires every check that a TOML reader with no schema finds in it.
pub(crate) fn config(bytes: &[u8]) -> Option<()> {
    let config = ProjectConfig::parse(bytes, "config").ok()?;
    let plain = json!(toml::from_slice::<toml::Table>(bytes).ok()?);
    let tables = plain.get("check").and_then(Value::as_array)?;
    assert_eq!(config.checks.len(), tables.len());
    for table in tables.iter().filter(|it| it.is_object()) {
        let check = table["name"].as_str().and_then(|it| config.check(it));
        let command = check.map(|it| json!(it.command));
        assert_eq!(command.as_ref(), Some(&table["command"]));
    }
    Some(())
}

/// A receipt has the same outcome, about the same content, after it is written again.
pub(crate) fn receipt(bytes: &[u8]) -> Option<()> {
    let receipt: Receipt = serde_json::from_slice(bytes).ok()?;
    let text = serde_json::to_string(&receipt).expect("a receipt can be written");
    let again: Receipt = serde_json::from_str(&text).expect("a written receipt can be read");
    assert_eq!(again.outcome(), receipt.outcome());
    assert!(again.repeats(&receipt));
    assert_eq!(again.contents().count(), receipt.contents().count());
    assert!(std::iter::zip(again.contents(), receipt.contents()).all(|(a, b)| a.is_same_as(b)));
    Some(())
}
