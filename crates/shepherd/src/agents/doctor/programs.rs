//! Looks for the programs that some commands start, and runs none of them.

use super::capability::Probed;
use super::machine::NO_REPOSITORY;
use crate::base::context::Context;
use crate::base::host::Host;
use crate::base::process;
use crate::base::text::display_path;
use crate::lane::project::Project;

pub(super) fn on_path(context: &Context, name: &str, cure: &'static str) -> Probed {
    match context.find_program(name) {
        Some(path) => Probed::Works(display_path(&path)),
        None => Probed::lacks(format!("{name} is not on PATH"), cure),
    }
}

pub(super) fn agent_hosts(context: &Context) -> Probed {
    let names = Host::ALL.map(Host::name).into_iter();
    match Vec::from_iter(names.filter(|it| context.find_program(it).is_some())) {
        found if found.is_empty() => Probed::lacks(
            "none of claude, codex and pi is on PATH",
            "install Claude Code, Codex or Pi",
        ),
        found => Probed::Works(found.join(", ")),
    }
}

pub(super) fn browser(context: &Context) -> Probed {
    let mut openers = process::browser_openers();
    match openers.find_map(|it| context.find_program(it.to_str()?)) {
        Some(path) => Probed::Works(display_path(&path)),
        None => Probed::lacks(
            "no program that opens a URL is on PATH",
            "install xdg-utils, or open the printed URL yourself",
        ),
    }
}

pub(super) fn pager(context: &Context, project: Option<&Project>) -> Probed {
    let here = project.and_then(|it| it.open_lane(it.current().ok()?).ok());
    let Some(presentation) = here.and_then(|it| it.diff_presentation().ok()) else {
        return NO_REPOSITORY;
    };
    let Some(command) = presentation.pager else {
        return Probed::Works("switched off".into());
    };
    match program_of(&command.to_string_lossy()) {
        Some(name) => on_path(context, &name, "install it, or set core.pager to another"),
        None => Probed::Untried("not tried, since only a shell can read its command"),
    }
}

/// The program of a shell command, if the command is no more than a program and its arguments.
fn program_of(command: &str) -> Option<String> {
    let is_plain = !command.contains(['|', '&', ';', '(', '$', '`', '~', '<', '>', '\n']);
    let words = shlex::split(command).filter(|_| is_plain)?;
    let is_prefix = |word: &str| word.contains('=') || matches!(word, "exec" | "command");
    words.into_iter().find(|it| !is_prefix(it))
}

#[cfg(test)]
mod tests {
    #[rstest::rstest]
    #[case("less", Some("less"))]
    #[case(
        "LESS=R exec '/my tools/delta' --side-by-side",
        Some("/my tools/delta")
    )]
    #[case("delta || less", None)]
    #[case("~/bin/pager", None)]
    #[case("'unclosed", None)]
    fn only_a_plain_command_names_its_program(
        #[case] command: &str,
        #[case] program: Option<&str>,
    ) {
        assert_eq!(super::program_of(command).as_deref(), program);
    }
}
