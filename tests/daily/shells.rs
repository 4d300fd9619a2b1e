//! `path`, `cd` and completions, typed into real shells.

use std::time::{Duration, Instant};

use gitfixture::{Fixture, Variant};

use crate::support::{SHEPHERD, run, shepherd, with_shepherd_on_path};

const PATIENCE: Duration = Duration::from_secs(90);

/// A shell in a tmux server of its own.
struct Terminal<'a>(&'a Fixture);

impl Terminal<'_> {
    fn tmux(&self, args: &[&str]) -> String {
        let mut tmux = with_shepherd_on_path(self.0.command("tmux"));
        tmux.args(["-f", "/dev/null", "-S"])
            .arg(self.0.path("{home}/tmux"));
        run(tmux.env("LC_ALL", "C.UTF-8").args(args)).stdout
    }

    /// Presses the keys, and waits for `shown` to be on the screen.
    #[track_caller]
    fn press(&self, keys: &[&str], shown: &str) {
        self.tmux(&[&["send-keys", "--"], keys].concat());
        let (start, screen) = (Instant::now(), || self.tmux(&["capture-pane", "-p"]));
        while !screen().contains(shown) {
            assert!(start.elapsed() < PATIENCE, "no {shown:?} in:\n{}", screen());
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

gitfixture::needs_shells! {
    #[rstest::rstest]
    #[case("bash --norc", r#"eval "$(shepherd shell-init bash)""#)]
    #[case("zsh -f", r#"eval "$(shepherd shell-init zsh)""#)]
    #[case("fish --no-config", "shepherd shell-init fish | source")]
    fn a_shell_completes_names_and_goes_to_lanes(#[case] shell: &str, #[case] init: &str) {
        let mut fixture = Fixture::new(Variant::default());
        shepherd(&fixture, &["verify", "--name", "spelling", "--", "true"]);
        let saved = shepherd(&fixture, &["snapshot", "save"]).stdout;
        fixture.git(["worktree", "add", "-b", "parser", "../two words"]);
        let terminal = Terminal(fixture.enter("{main}"));
        terminal.tmux(&["new-session", "-d", "-x", "200", "-y", "100", shell]);
        terminal.press(&[init, "; expr 40 + 2000", "Enter"], "2040");

        let whereabouts = "; git log -1 --format=at:%D --decorate-refs=HEAD --decorate-refs=refs/heads";
        terminal.press(&["shepherd cd pars", "Tab"], "shepherd cd parser");
        terminal.press(&[whereabouts, "Enter"], "at:HEAD -> parser");
        terminal.press(&["shepherd worktr", "Tab"], "shepherd worktree");
        terminal.press(&["add fresh --cd", whereabouts, "Enter"], "at:HEAD -> fresh");
        terminal.press(&["shepherd verify --lane=lane/d", "Tab"], "--lane=lane/demo.1");
        terminal.press(&["--name spel", "Tab"], "--name spelling");
        terminal.press(&["C-u", "shepherd snapshot diff ", "Tab"], saved.trim());
        terminal.press(&["C-u", "shepherd cd", whereabouts, "Enter"], "Go to");
        terminal.press(&["dmo", "Enter"], "at:HEAD -> lane/demo.1");
        terminal.press(&["shepherd cd fresh; shepherd worktree remove .", whereabouts, "Enter"], "at:HEAD -> main");
        terminal.press(&["shepherd cd nowhere || expr 50 + 2000", "Enter"], "2050");
    }
}

#[test]
fn a_lanes_path_is_printed_and_a_mistyped_name_gets_the_nearest() {
    let mut fixture = Fixture::new(Variant::default());
    fixture.add_lane("parser").enter("{main}");
    let path = format!("{}\n", fixture.path("{repos}/parser").display());
    assert_eq!(shepherd(&fixture, &["path", "parser"]).stdout, path);
    assert_eq!(
        shepherd(&fixture, &["path", "--json"]).json()["name"],
        "main"
    );
    shepherd(&fixture, &["path", "parsr"]).assert_refused("did you mean lane/parser?");
    for words in [
        "worktree add next --from lane/parsr",
        "lane set lane/demo.1 --base-ref lane/parsr",
        "snapshot list lane/parsr",
    ] {
        let said = shepherd(&fixture, &Vec::from_iter(words.split(' '))).stderr;
        assert!(
            said.contains("did you mean lane/parser?"),
            "{words}: {said}"
        );
    }
    shepherd(&fixture, &["cd", "parser"]).assert_refused("shepherd shell-init bash");
    let mut picker = fixture.command(SHEPHERD);
    run(picker.arg("cd").env("SHEPHERD_CD_FILE", "/dev/null")).assert_refused("no terminal");
    shepherd(
        super::sh(&mut fixture, "rm -r ../parser"),
        &["path", "parser"],
    )
    .assert_refused("is gone");
}
