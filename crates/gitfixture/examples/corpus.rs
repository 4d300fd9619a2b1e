//! Runs any command in each scenario's lane, and lists the scenarios that it gets wrong.
//!
//! A command that fails has answered "unknown", one that prints anything "dirty", and any other "clean".

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use gitfixture::{Scenario, Variant, Verdict};

fn main() -> io::Result<ExitCode> {
    let words = Vec::from_iter(std::env::args_os().skip(1));
    let [folder, program, args @ ..] = &words[..] else {
        eprintln!("usage: corpus SCENARIOS PROGRAM [ARGUMENT...]");
        return Ok(ExitCode::from(2));
    };
    // The command runs in the lane, where a relative path would mean something else.
    let program = match program.as_encoded_bytes().contains(&b'/') {
        true => std::path::absolute(program)?.into(),
        false => program.clone(),
    };
    let wrong = run(folder.as_ref(), &program, args, &mut io::stdout())?;
    Ok(ExitCode::from(u8::from(wrong > 0)))
}

/// Gives the number of wrong answers.
fn run(
    folder: &Path,
    program: &OsString,
    args: &[OsString],
    out: &mut impl Write,
) -> io::Result<usize> {
    let (mut right, mut wrong, mut skipped) = (0, 0, 0);
    for file in Scenario::files_in(folder) {
        let scenario = Scenario::load(&file);
        let name = file.strip_prefix(folder).ok().filter(|_| folder.is_dir());
        let name = name.unwrap_or(&file).display();
        if let Some(need) = scenario.needs.iter().find(|it| !it.is_met()) {
            writeln!(out, "skipped {name}: needs {}", need.name())?;
            skipped += 1;
            continue;
        }
        // Under root, a `chmod` step changes its thread for good.
        let answer = std::thread::scope(|it| it.spawn(|| ask(&scenario, program, args)).join());
        let (answer, truth) = (answer.expect("the state was built")?, scenario.verdict);
        // "Dirty" and "unknown" both keep a worktree from being deleted.
        if (answer == Verdict::Clean) == (truth == Verdict::Clean) {
            right += 1;
        } else {
            writeln!(out, "wrong   {name}: said {answer}, is {truth}")?;
            wrong += 1;
        }
    }
    writeln!(out, "{right} right, {wrong} wrong, {skipped} skipped")?;
    Ok(wrong)
}

fn ask(scenario: &Scenario, program: &OsString, args: &[OsString]) -> io::Result<Verdict> {
    let fixture = scenario.build(Variant {
        layout: scenario.layouts[0],
        ..Variant::default()
    });
    let output = fixture.command(program).args(args).output()?;
    Ok(match output.stdout.is_empty() {
        _ if !output.status.success() => Verdict::Unknown,
        true => Verdict::Clean,
        false => Verdict::Dirty,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_readme_shows_real_output() {
        let readme = include_str!("../README.md");
        let (_, example) = readme.split_once("--example corpus -- ").unwrap();
        let (example, _) = example.split_once("```").unwrap();
        let (command, shown) = example.split_once('\n').unwrap();
        let words = Vec::from_iter(command.split(' ').map(OsString::from));
        let folder = Path::new("../..").join(&words[0]);

        let mut printed = Vec::new();
        run(&folder, &words[1], &words[2..], &mut printed).unwrap();
        assert_eq!(String::from_utf8(printed).unwrap(), shown);
    }

    #[test]
    fn a_false_alarm_is_wrong_too() {
        let file = Path::new("../../scenarios/lane-check/content/untouched.toml");
        let wrong = |it: &str| run(file, &it.into(), &[], &mut io::sink()).unwrap();
        assert_eq!(["true", "false", "pwd"].map(wrong), [0, 1, 1]);
    }
}
