//! Plays a page in one shell, and gives it back with the output that its commands really had.

use std::process::Command;

use regex_lite::{Captures, Regex};

use crate::support::run;

const SEPARATOR: char = '\u{1e}';

pub struct Transcript {
    pub page: String,
    /// Each command, and its output in colour.
    pub turns: Vec<(String, String)>,
}

/// The script `stage` runs first, unseen, and must succeed. A block that follows "as `PATH`:" is saved
/// there. In a `console` block, commands start with `$ `.
pub fn play(
    stage: &str,
    page: &str,
    mut shell: Command,
    tidy: impl Fn(&str) -> String,
) -> Transcript {
    let blocks = Regex::new(r"(?s)(?:as `([^`]+)`:\n\n)?```(\w+)\n(.*?)```\n").unwrap();
    let prompts = Regex::new(r"(?m)^\$ ((?:.*\\\n)*.*)\n").unwrap();
    let commands_in = |block: &Captures<'_>| {
        let found = prompts.captures_iter(&block[3]);
        Vec::from_iter(found.map(|it| it[1].to_owned()))
    };

    let mut script = format!("set -e\n{{ :\n{stage}\n}} >&2\nset +e\nexec 2>&1\n");
    let mut commands = Vec::new();
    for block in blocks.captures_iter(page) {
        if let Some(path) = block.get(1) {
            script += &format!("cat >{} <<'END'\n{}END\n", path.as_str(), &block[3]);
        }
        for command in commands_in(&block) {
            script += &format!("{command}\ncode=$?; [ $code = 0 ] || echo \"[exit $code]\"\n");
            script += &format!("printf {SEPARATOR}\n");
            commands.push(command);
        }
    }
    let ran = run(shell.args(["-c", &script]).env("CLICOLOR_FORCE", "1"));
    let outputs = Vec::from_iter(ran.stdout.split_terminator(SEPARATOR).map(tidy));
    assert_eq!(outputs.len(), commands.len(), "{ran:?}");
    let turns = Vec::from_iter(commands.into_iter().zip(outputs));

    let mut remaining = turns.iter();
    let page = blocks.replace_all(page, |block: &Captures<'_>| {
        if &block[2] != "console" {
            return block[0].to_owned();
        }
        let played = remaining.by_ref().take(commands_in(block).len());
        let text: String = played
            .map(|(command, output)| format!("$ {command}\n{output}"))
            .collect();
        format!("```console\n{}```\n", anstream::adapter::strip_str(&text))
    });
    Transcript {
        page: page.into_owned(),
        turns,
    }
}
