//! The board and a removal agree on who works in a lane.

use std::process::Stdio;

use gitfixture::{Fixture, Variant};
use serde_json::json;

use crate::support::{processes, shepherd};

/// A starting reader looks like this for a moment. One that stays so is no reader.
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn a_process_with_no_command_line_is_an_occupant() {
    let mut fixture = Fixture::new(Variant::default());
    let mut bash = fixture.command("bash");
    bash.args(["-c", "exec -a '' cat"]).stdin(Stdio::piped());
    let mut nameless = bash.spawn().unwrap();
    let pid = nameless.id();
    processes::wait_until("its exec", || {
        std::fs::read(format!("/proc/{pid}/cmdline")).unwrap() == b"\0"
    });
    fixture.enter("{main}");
    let removal = shepherd(&fixture, &["worktree", "remove", "../lane"]);
    processes::wait_until("the board to list it", || {
        let board = shepherd(&fixture, &["status", "--json", "../lane"]).json();
        board["lanes"][0]["processes"] == json!([{ "pid": pid, "name": "cat" }])
    });
    nameless.wait().unwrap();
    assert!(
        removal.code == 1 && removal.stderr.contains(&format!("process {pid} ")),
        "{removal:?}"
    );
}
