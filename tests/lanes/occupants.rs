//! Odd processes that the board and a removal must not take for readers.

use std::process::{Child, Stdio};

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

/// Starts a program in the lane whose main thread ends while another thread runs `script`. Linux
/// shows that program as ending. Returns it, and the id of its shell.
fn without_main_thread(fixture: &Fixture, script: &str) -> (Child, u32) {
    const SOURCE: &str = r#"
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
    std::fs::write(&source, SOURCE).unwrap();
    // Rust links with `cc`, so it is there.
    let mut cc = fixture.command("cc");
    cc.arg("-pthread").arg(&source).arg("-o").arg(&program);
    assert!(cc.status().unwrap().success());

    let mut parent = fixture.command(&program);
    parent.arg(format!(r#"{script}; echo $$ >"$PID"; read line"#));
    let parent = (parent.env("PID", &pid).stdin(Stdio::piped()).spawn()).unwrap();
    processes::wait_until("its main thread's end", || {
        !processes::is_running(parent.id())
    });
    (parent, processes::pid_in(&pid))
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn a_parent_whose_main_thread_has_ended_hides_no_occupant() {
    let mut fixture = Fixture::new(Variant::default());
    let (mut parent, shell) = without_main_thread(&fixture, "true");
    fixture.enter("{main}");
    let board = shepherd(&fixture, &["status", "--json", "../lane"]).json();
    parent.wait().unwrap();
    let listed = board["lanes"][0]["processes"].as_array().unwrap();
    assert!(listed.iter().any(|it| it["pid"] == shell), "{listed:?}");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn a_thread_that_outlives_the_main_thread_keeps_its_lane() {
    let mut fixture = Fixture::new(Variant::default());
    let (mut parent, _) = without_main_thread(&fixture, "cd /");
    fixture.enter("{main}");
    let removal = shepherd(&fixture, &["worktree", "remove", "../lane"]);
    parent.wait().unwrap();
    assert!(
        removal.code == 1 && (removal.stderr).contains(&format!("process {} ", parent.id())),
        "{removal:?}"
    );
}
