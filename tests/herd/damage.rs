//! A herd's database that has been damaged.

use serde_json::json;

use super::pasture::{Pasture, refused};
use crate::support::run;

const DATABASE: &str = "{home}/.shepherd/herds/test/herd.db";

#[test]
fn an_empty_database_is_named_and_its_advice_starts_a_new_herd() {
    let mut pasture = Pasture::new();
    pasture.parent(&["list"]);
    let log = format!("{DATABASE}-wal");
    pasture
        .write(DATABASE, "")
        .write(&log, "what may still be rescued");

    let ran = refused(pasture.herd(&["list"]), "is empty");
    let error = ran.error();
    assert!(error["path"].as_str().unwrap().ends_with("herd.db"));
    assert_eq!(pasture.read(&log), "what may still be rescued");

    let advice = error["command"].as_str().unwrap();
    assert_eq!(run(pasture.command("sh").args(["-c", advice])).code, 0);
    assert_eq!(pasture.parent(&["list"])["agents"], json!([]));
}

#[test]
fn a_file_that_is_no_database_is_named() {
    let mut pasture = Pasture::new();
    pasture.write(DATABASE, &"not SQLite".repeat(100));
    refused(pasture.herd(&["list"]), "herd.db");
}
