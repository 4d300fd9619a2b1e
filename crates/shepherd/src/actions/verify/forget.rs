//! Drops a check that was run by mistake.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::error::{Code, Error, Result};
use crate::base::text::ShellCommand;
use crate::lane::evidence::{ProjectConfig, Receipt, Receipts};
use crate::lane::project::Project;
use crate::lane::status::Board;

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Forgotten {
    schema: &'static str,
    pub lane: String,
    pub check: String,
    /// How many receipts were deleted.
    pub receipts: usize,
}

/// `check` is a name, or the command of an unnamed check.
pub(crate) fn forget(project: &Project, lane: Option<&str>, check: &str) -> Result<Forgotten> {
    let (lane, board) = (project.named_or_current(lane)?, Board::new(project, None));
    let config = board.config(&board.target_of(lane)?)?;
    let stored = Receipts::of(&project.context().home()?, &project.open_lane(lane)?);
    let required = Error::new(
        Code::NotPermitted,
        format!("the project requires the check {check}, so its runs cannot be forgotten"),
    );
    let is_required = is_required(&config, check)
        || (stored.read()?.0.iter()).any(|it| is_meant(it, check) && config.requires(it));
    let damaged_name = if is_required { "" } else { check };
    match stored.forget(damaged_name, |it| {
        is_meant(it, check) && !config.requires(it)
    })? {
        0 if is_required => Err(required),
        0 => {
            let look = ShellCommand::new("shepherd").args(["status", &lane.name]);
            let message = format!(
                "{} has no check with the name or command {check:?}",
                lane.name
            );
            Err(Error::new(Code::InvalidValue, message).try_running(look))
        }
        receipts => Ok(Forgotten {
            schema: "shepherd.verify-forget.v1",
            lane: lane.name.clone(),
            check: check.to_owned(),
            receipts,
        }),
    }
}

fn is_required(config: &ProjectConfig, check: &str) -> bool {
    let mut commands = config.checks.iter().filter_map(|it| it.command.as_ref());
    config.check(check).is_some() || commands.any(|it| spells(check, it))
}

fn is_meant(receipt: &Receipt, check: &str) -> bool {
    receipt.check.as_str() == check || (!receipt.is_named() && spells(check, &receipt.command))
}

fn spells(text: &str, command: &[String]) -> bool {
    text == command.join(" ") || shlex::split(text).is_some_and(|it| it == command)
}
