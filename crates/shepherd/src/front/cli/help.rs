//! Lists the commands by the stage of a lane's life. Clap has no headings for subcommands.

use std::fmt::Write;

use clap::Command;

const STAGES: [(&str, &[&str]); 6] = [
    ("Start", &["init", "lane", "worktree", "settings"]),
    (
        "Work",
        &[
            "cd", "path", "each", "herd", "mcp", "fence", "task", "snapshot",
        ],
    ),
    (
        "Verify",
        &["status", "ui", "lane-check", "diff", "verify", "compare"],
    ),
    (
        "Hand over",
        &["handoff", "pr", "apply", "land", "ci-candidate", "sweep"],
    ),
    ("Install in an agent host", &["carrier", "doctor", "hook"]),
    (
        "Set up your shell and scripts",
        &["shell-init", "completions", "man", "schema"],
    ),
];

pub(super) fn grouped(cli: Command) -> Command {
    let (heading, literal) = (
        cli.get_styles().get_header(),
        cli.get_styles().get_literal(),
    );
    let mut template = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for (stage, names) in STAGES {
        let _ = writeln!(template, "\n{heading}{stage}:{heading:#}");
        for command in names.iter().filter_map(|name| cli.find_subcommand(name)) {
            let (name, about) = (command.get_name(), command.get_about().unwrap_or_default());
            let _ = writeln!(template, "  {literal}{name:<13}{literal:#} {about}");
        }
    }
    let _ = write!(
        template,
        "\n{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    );
    cli.help_template(template)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use regex_lite::Regex;

    use super::*;
    use crate::base::bundled::{ROLES, SKILLS};
    use crate::front::cli::Cli;

    #[test]
    fn every_command_has_a_stage() {
        let listed: Vec<_> = STAGES
            .iter()
            .flat_map(|(_, names)| *names)
            .copied()
            .collect();
        let cli = Cli::command();
        let shown = cli.get_subcommands().filter(|it| !it.is_hide_set());
        assert_eq!(Vec::from_iter(shown.map(Command::get_name)), listed);
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        let cli = Cli::command();
        let inner = cli.get_subcommands().flat_map(Command::get_subcommands);
        for command in cli
            .get_subcommands()
            .chain(inner)
            .filter(|it| !it.is_hide_set())
        {
            let help = command
                .get_after_help()
                .unwrap()
                .to_string()
                .replace("\\\n", "");
            let examples = help.lines().filter(|line| line.starts_with("  shepherd "));
            let examples: Vec<_> = examples.collect();
            assert!(!examples.is_empty(), "{}", command.get_name());
            examples.into_iter().for_each(assert_parses);
        }
    }

    #[test]
    fn every_command_in_the_roles_and_skills_parses() {
        let commands = Regex::new(r"(?m)^shepherd .*|`shepherd [^`]*").unwrap();
        for page in ROLES.iter().chain(&SKILLS) {
            let found: Vec<_> = commands.find_iter(page.text).collect();
            assert!(!found.is_empty() || ROLES.iter().any(|it| it.name == page.name));
            found
                .iter()
                .for_each(|it| assert_parses(it.as_str().trim_start_matches('`')));
        }
    }

    #[test]
    fn every_command_in_the_manual_parses() {
        let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let blocks = Regex::new(r"(?s)```(?:sh|console)\n.*?```").unwrap();
        let commands = Regex::new(r"(?m)(?:^|^\$ |\$\()(shepherd [^)\n]*)").unwrap();
        let pages = crate::base::fs::children(&root.join("docs")).unwrap();
        let mut found = 0;
        let pages = pages
            .iter()
            .filter(|it| it.extension().is_some_and(|it| it == "md"));
        for page in pages.chain([&root.join("README.md")]) {
            let text = std::fs::read_to_string(page).unwrap().replace("\\\n", "");
            for block in blocks.find_iter(&text) {
                for command in commands.captures_iter(block.as_str()) {
                    assert_parses(&command[1]);
                    found += 1;
                }
            }
        }
        assert!(found > 20, "{found}");
    }

    fn assert_parses(line: &str) {
        let words = shlex::split(line.split(['|', '>']).next().unwrap()).unwrap();
        if let Err(error) = Cli::command().try_get_matches_from(words) {
            panic!("{line}\n{error}");
        }
    }
}
