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
    bash.args(["-c", "exec -a '' bash"]).stdin(Stdio::piped());
    let mut nameless = bash.spawn().unwrap();
    let pid = nameless.id();
    processes::wait_until("its exec", || {
        std::fs::read(format!("/proc/{pid}/cmdline")).unwrap() == b"\0"
    });
    fixture.enter("{main}");
    let removal = shepherd(&fixture, &["worktree", "remove", "../lane"]);
    processes::wait_until("the board to list it", || {
        let board = shepherd(&fixture, &["status", "--json", "../lane"]).json();
        board["lanes"][0]["processes"] == json!([{ "pid": pid, "name": "bash" }])
    });
    nameless.wait().unwrap();
    assert!(
        removal.code == 1 && removal.stderr.contains(&format!("process {pid} ")),
        "{removal:?}"
    );
}

/// Linux shows such a parent as ending for as long as its other threads run.
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn a_parent_whose_main_thread_has_ended_hides_no_occupant() {
    const PARENT: &str = r#"
        #include <pthread.h>
        #include <stdlib.h>
        void *run(void *command) { exit(system(command)); }
        int main(int count, char **words) {
            pthread_t thread;
            pthread_create(&thread, 0, run, words[1]);
            pthread_exit(0);
        }"#;
    let scratch = tempfile::tempdir().unwrap();
    let [source, program, pid] = ["parent.c", "parent", "pid"].map(|it| scratch.path().join(it));
    std::fs::write(&source, PARENT).unwrap();
    let mut fixture = Fixture::new(Variant::default());
    let mut cc = fixture.command("cc");
    cc.arg("-pthread").arg(&source).arg("-o").arg(&program);
    assert!(cc.status().unwrap().success());

    let mut parent = fixture.command(&program);
    parent.arg(r#"echo $$ >"$PID"; read line"#).env("PID", &pid);
    let mut parent = parent.stdin(Stdio::piped()).spawn().unwrap();
    let child = processes::pid_in(&pid);
    processes::wait_until("its main thread's end", || {
        !processes::is_running(parent.id())
    });
    fixture.enter("{main}");
    let board = shepherd(&fixture, &["status", "--json", "../lane"]).json();
    parent.wait().unwrap();
    assert_eq!(
        board["lanes"][0]["processes"],
        json!([{ "pid": child, "name": "sh" }])
    );
}
