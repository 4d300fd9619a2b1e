//! Lets the user pick a lane by typing a few of its letters.

use std::io::{ErrorKind, IsTerminal};

use dialoguer::FuzzySelect;
use dialoguer::console::Term;

use crate::base::error::{Code, Error, Result};
use crate::base::text::{ShellCommand, escape_controls};
use crate::front::cutting::cut_all;
use crate::lane::project::{Lane, Project};

/// `None` if the user gives up.
pub(super) fn pick(project: &Project) -> Result<Option<&Lane>> {
    if !std::io::stderr().is_terminal() {
        let problem = Error::new(
            Code::NoSuchLane,
            "there is no terminal to pick on; name a lane",
        );
        return Err(problem.try_running(ShellCommand::new("shepherd").arg("status")));
    }
    let terminal = Term::stderr();
    let lanes = Vec::from_iter(project.lanes.iter().filter(|it| it.path().is_dir()));
    // The list marks the chosen line, and cannot erase one that wraps.
    let room = usize::from(terminal.size().1).saturating_sub(3);
    let names = Vec::from_iter(lanes.iter().map(|it| escape_controls(&it.name)));
    let names = cut_all(&names, room);
    let list = FuzzySelect::new().with_prompt("Go to").items(names);
    let picked = list.report(false).interact_on_opt(&terminal);
    // After Ctrl-C it would stay hidden.
    let _ = terminal.show_cursor();
    match picked.map_err(std::io::Error::from) {
        Err(error) if error.kind() == ErrorKind::Interrupted => Ok(None),
        Err(error) => Err(Error::new(Code::Io, "cannot read the terminal").because(error)),
        Ok(position) => Ok(position.and_then(|it| lanes.get(it).copied())),
    }
}
