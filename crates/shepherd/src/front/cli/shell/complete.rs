//! Completes the names that only a running Shepherd knows: lanes, checks and ids.
//!
//! Commands and flags come from the script that clap generates, which asks here first.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use clap::{Arg, Command};
use clap_complete::Shell;

use super::candidates::Kind;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::template::embedded;
use crate::base::text::is_terminal_control;
use crate::front::cli::{Passed, output};

/// Someone is waiting with a finger on the key.
const PATIENCE: Duration = Duration::from_secs(5);
const GENERATED_FUNCTION: &str = "_shepherd() {\n";

/// What a completion script runs
#[derive(clap::Args)]
#[command(hide = true)]
pub(in crate::front::cli) struct Args {
    /// The words after `shepherd`, up to and with the one being typed
    #[arg(last = true)]
    words: Vec<String>,
}

/// What is being typed, and what the words before it have said.
#[derive(Debug, PartialEq)]
struct Blank<'a> {
    kind: Kind,
    /// The `--flag=` that the value stands behind.
    flag: &'a str,
    start: &'a str,
    root: Option<&'a str>,
    lane: Option<&'a str>,
}

/// Prints one name a line, and passes if there is any.
pub(in crate::front::cli) fn run(
    context: &Context,
    mut cli: Command,
    args: Args,
) -> Result<Passed> {
    cli.build();
    let Some(blank) = blank(&cli, &args.words) else {
        return Ok(false);
    };
    let (context, root) = (context.within(Some(PATIENCE)), blank.root.unwrap_or("."));
    let names = blank.kind.names(&context, Path::new(root), blank.lane);
    let fits = |it: &String| it.starts_with(blank.start) && !it.contains(is_terminal_control);
    let names = BTreeSet::from_iter(names.unwrap_or_default().into_iter().filter(fits));
    let lines = names.iter().map(|name| format!("{}{name}\n", blank.flag));
    output::verbatim(&String::from_iter(lines)).map(|()| !names.is_empty())
}

/// Clap's script for `shell`, with the question for names added.
pub(in crate::front::cli) fn script(shell: Shell, mut cli: Command) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "shepherd", &mut script);
    let script = String::from_utf8_lossy(&script);
    let asking_first = |function: &str| {
        let start =
            format!("{function}\n{GENERATED_FUNCTION}    __shepherd_names \"$@\" && return\n");
        script.replacen(GENERATED_FUNCTION, &start, 1)
    };
    match shell {
        Shell::Bash => asking_first(embedded!("shell/names.bash")),
        Shell::Zsh => asking_first(embedded!("shell/names.zsh")),
        Shell::Fish => {
            let flags = BTreeSet::from_iter(flags_with_names(&cli, &[]));
            let flags = String::from_iter(flags.iter().map(|it| format!(" -l {it}")));
            format!(
                "{script}{}",
                embedded!("shell/names.fish").replace(" FLAGS", &flags)
            )
        }
        _ => script.into_owned(),
    }
}

fn flags_with_names<'a>(command: &'a Command, path: &[&'a str]) -> Vec<&'a str> {
    let own = command
        .get_arguments()
        .filter(|it| Kind::of(path, it).is_some());
    let below = |it: &'a Command| flags_with_names(it, &[path, &[it.get_name()]].concat());
    (own.filter_map(Arg::get_long)
        .chain(command.get_subcommands().flat_map(below)))
    .collect()
}

fn blank<'a>(cli: &'a Command, words: &'a [String]) -> Option<Blank<'a>> {
    let (typed, before) = words.split_last()?;
    let (mut command, mut path, mut position) = (cli, Vec::new(), 0);
    let (mut open_flag, mut values) = (None::<&Arg>, Vec::new());
    for word in before {
        if let Some(flag) = open_flag.take() {
            values.push((flag, word.as_str()));
        } else if word == "--" {
            return None;
        } else if let Some((flag, value)) = word.split_once('=').filter(|_| word.starts_with('-')) {
            values.extend(find_flag(command, flag).map(|flag| (flag, value)));
        } else if word.starts_with('-') {
            open_flag = find_flag(command, word);
        } else if let Some(inner) = command.find_subcommand(word).filter(|_| position == 0) {
            command = inner;
            path.push(inner.get_name());
        } else {
            position += 1;
        }
    }
    let (argument, start) = match (open_flag, typed.split_once('=')) {
        (Some(flag), _) => (flag, typed.as_str()),
        (None, Some((flag, start))) if flag.starts_with('-') => (find_flag(command, flag)?, start),
        _ if typed.starts_with('-') => return None,
        _ => {
            let positionals = || command.get_positionals().filter(|it| !it.is_last_set());
            let repeats = |it: &&Arg| it.get_num_args().is_some_and(|it| it.max_values() > 1);
            let repeated = || positionals().last().filter(repeats);
            (
                positionals().nth(position).or_else(repeated)?,
                typed.as_str(),
            )
        }
    };
    let value_of = |id: &str| {
        values
            .iter()
            .find(|(it, _)| it.get_id() == id)
            .map(|it| it.1)
    };
    Some(Blank {
        kind: Kind::of(&path, argument)?,
        flag: &typed[..typed.len() - start.len()],
        start,
        root: value_of("root"),
        lane: value_of("lane"),
    })
}

/// Only a flag that takes a value.
fn find_flag<'a>(command: &'a Command, word: &str) -> Option<&'a Arg> {
    command.get_opts().find(|flag| {
        let long = flag.get_long().map(|it| format!("--{it}"));
        let short = flag.get_short().map(|it| format!("-{it}"));
        [long, short].iter().flatten().any(|it| it == word)
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[rstest::rstest]
    #[case("cd ", Some(Kind::Lane))]
    #[case("cd one ", None)]
    #[case("compare -j 2 one two t", Some(Kind::Lane))]
    #[case("compare one two -- ", None)]
    #[case("diff --stat --against=", Some(Kind::Lane))]
    #[case("status --base ma", Some(Kind::Branch))]
    #[case("status --ba", None)]
    #[case("status --root ", None)]
    #[case("lane set ", Some(Kind::Lane))]
    #[case("worktree remove --keep ", Some(Kind::Lane))]
    #[case("worktree add ", Some(Kind::Branch))]
    #[case("verify --lane one --name ", Some(Kind::Check))]
    #[case("lane-check --run ", Some(Kind::Batch))]
    #[case("lane-check --name ", Some(Kind::Ledger))]
    #[case("snapshot restore ", Some(Kind::Snapshot))]
    #[case("task select ", Some(Kind::Run))]
    #[case("herd spawn ", Some(Kind::Definition))]
    #[case("herd delegate ", Some(Kind::Agent))]
    #[case("herd delegate one ", None)]
    #[case("herd wait one ", Some(Kind::Assignment))]
    #[case("", None)]
    fn what_is_being_typed(#[case] line: &str, #[case] kind: Option<Kind>) {
        let mut cli = crate::front::cli::Cli::command();
        cli.build();
        let words = Vec::from_iter(line.split(' ').map(str::to_owned));
        assert_eq!(blank(&cli, &words).map(|it| it.kind), kind);
    }
}
